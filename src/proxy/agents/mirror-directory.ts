import { randomUUID } from "node:crypto";
import {
  copyFileSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { isJsonObject, tryParseJson } from "../../util/json.ts";
import { applyChanges, listChanges } from "./json-changes.ts";

interface MirrorOptions {
  /** The entry that is neither linked nor copied back. */
  readonly omittedName: string;
  /** Whether to merge concurrent changes to the directory's JSON files, which requires reading them at the start. */
  readonly mergesJson?: boolean;
  /** Whether a file whose link the program deletes is deleted too, as credentials are at a logout. */
  readonly deletesFiles?: boolean;
  printWarning(message: string): void;
}

/** Undefined for a missing file. */
const getFileVersion = (path: string): bigint | undefined =>
  statSync(path, { bigint: true, throwIfNoEntry: false })?.mtimeNs;
const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();

/** Applies the changes between `initialText` and `copyPath` to `path`. Returns false unless all are JSON objects. */
function mergeJsonFile(copyPath: string, path: string, initialText: string): boolean {
  const currentText = readFileSync(path, "utf8");
  const [initial, saved, current] = [initialText, readFileSync(copyPath, "utf8"), currentText].map((text) =>
    tryParseJson(text),
  );
  if (![initial, saved, current].every(isJsonObject)) return false;
  writeFileSync(path, applyChanges(currentText, listChanges(initial, saved)));
  return true;
}

/**
 * Creates `mirror` with a link to each entry of `source`. Returns a function that copies to `source` the entries that
 * a program has since created in the mirror, or written by replacing their link. It never overwrites what another
 * process has written to `source` in the meantime.
 */
export function mirrorDirectory(source: string, mirror: string, options: MirrorOptions): () => void {
  const { omittedName, mergesJson, deletesFiles, printWarning } = options;
  const listNames = (directory: string): string[] => readdirSync(directory).filter((name) => name !== omittedName);
  const initialVersions = new Map<string, bigint | undefined>();
  const initialJsonTexts = new Map<string, string>();
  mkdirSync(mirror, { recursive: true });
  for (const name of existsSync(source) ? listNames(source) : []) {
    const path = join(source, name);
    symlinkSync(path, join(mirror, name));
    if (!isFile(path)) continue;
    initialVersions.set(path, getFileVersion(path));
    if (mergesJson && name.endsWith(".json")) initialJsonTexts.set(path, readFileSync(path, "utf8"));
  }

  function copyBackEntry(copyPath: string, path: string): void {
    const stats = lstatSync(copyPath);
    if (stats.isSymbolicLink() && readlinkSync(copyPath) === path) return;
    if (!existsSync(path)) cpSync(copyPath, path, { recursive: true, verbatimSymlinks: true });
    else if (stats.isDirectory() && statSync(path).isDirectory()) {
      for (const name of readdirSync(copyPath)) copyBackEntry(join(copyPath, name), join(path, name));
    } else if (!(stats.isFile() && isFile(path) && updateFile(copyPath, path))) {
      const conflictPath = `${path}.foldback-${randomUUID().slice(0, 8)}`;
      cpSync(copyPath, conflictPath, { recursive: true, verbatimSymlinks: true });
      printWarning(`Another process changed ${path} during this run, so the agent's version is ${conflictPath}.`);
    }
  }

  /** Returns false if `path` has changes that cannot be merged. */
  function updateFile(copyPath: string, path: string): boolean {
    if (getFileVersion(path) === initialVersions.get(path)) {
      // Unlike cpSync, this keeps `path` a link if it is one.
      copyFileSync(copyPath, path);
      return true;
    }
    if (readFileSync(copyPath).equals(readFileSync(path))) return true;
    return path.endsWith(".json") && mergeJsonFile(copyPath, path, initialJsonTexts.get(path) ?? "{}");
  }

  /** A file stays if it has changed, possibly by another process, or if its link was only renamed. */
  function deleteUnlinkedFiles(names: readonly string[]): void {
    const links = names.map((name) => join(mirror, name)).filter((path) => lstatSync(path).isSymbolicLink());
    const usedPaths = new Set([...names.map((name) => join(source, name)), ...links.map((path) => readlinkSync(path))]);
    for (const [path, version] of initialVersions) {
      if (usedPaths.has(path) || !existsSync(path)) continue;
      if (getFileVersion(path) === version) rmSync(path);
      else printWarning(`The agent deleted ${path}, but it is kept because it changed during this run.`);
    }
  }

  return () => {
    const names = listNames(mirror);
    for (const name of names) copyBackEntry(join(mirror, name), join(source, name));
    // If the omitted entry is gone too, a cleaner of temporary files has emptied the mirror.
    if (deletesFiles && existsSync(join(mirror, omittedName))) deleteUnlinkedFiles(names);
  };
}
