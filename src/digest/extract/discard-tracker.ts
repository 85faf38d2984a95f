import type { PathChange } from "./digest-entry.ts";
import type { WorkingDirectory } from "./find-working-directory.ts";

/** Bounds the comparisons for one path. */
const MAX_PATTERNS = 30;
const MAX_WILDCARDS = 2;

/** A brace or bracket expression matches any text in one segment. A match includes the files under it. */
function compileGlob(glob: string): RegExp {
  let wildcardCount = 0;
  const source = glob.replace(/(\*\*\/?\*?)|([*?]+|\[[^\]]*\]|\{[^}]*\})|[^*?[{]+|./g, (text, deep, shallow) => {
    if (!deep && !shallow) return RegExp.escape(text);
    wildcardCount++;
    return deep ? ".*" : "[^/]*";
  });
  return new RegExp(wildcardCount > MAX_WILDCARDS ? "(?!)" : `^${source}(?:/|$)`);
}

/** The form in which paths are compared: relative to `directory`, with forward slashes and no trailing one. */
export const normalizePath = (path: string, directory: WorkingDirectory): string =>
  directory.relativizePaths(path).replaceAll("\\", "/").replace(/\/$/, "") || ".";

/** The parent of a normalized path. A path outside a known `directory` is not under `.`. */
export function getParentPath(path: string, directory: WorkingDirectory): string | undefined {
  const end = path.lastIndexOf("/");
  if (end > 0) return path.slice(0, end);
  return path === "." || (directory.path && /^(?:[/~]|[A-Z]:)/i.test(path)) ? undefined : ".";
}

/** Tracks the commands that may have undone earlier changes. Changes must be recorded newest first. */
export class DiscardTracker {
  readonly #directory: WorkingDirectory;
  /** These do not affect committed changes. */
  readonly #discards = new Map<string, "stashed" | "undone">();
  readonly #invalidatedPaths = new Set<string>();
  readonly #patterns = new Map<string, RegExp>();
  #unstashCount = 0;

  constructor(directory: WorkingDirectory) {
    this.#directory = directory;
  }

  recordChange({ path, type }: PathChange): void {
    if (type === "committed") this.#discards.clear();
    else if (type === "unstashed") this.#unstashCount++;
    else if (type === "stashed" && this.#unstashCount > 0) this.#unstashCount--;
    else if (type === "stashed" || type === "discarded" || type === "reverted")
      this.#discards.set(normalizePath(path, this.#directory), type === "stashed" ? type : "undone");
    else if (type === "invalidated" && !/[*?[{]/.test(path))
      this.#invalidatedPaths.add(normalizePath(path, this.#directory));
    else if (type === "invalidated" && this.#patterns.size < MAX_PATTERNS)
      this.#patterns.getOrInsertComputed(normalizePath(path, this.#directory), compileGlob);
  }

  /** What the recorded commands may have done to an earlier change of `rawPath`. */
  findDiscard(rawPath: string): "stashed" | "undone" | undefined {
    if (this.#discards.size + this.#invalidatedPaths.size + this.#patterns.size === 0) return undefined;
    const path = normalizePath(rawPath, this.#directory);
    for (let ancestor: string | undefined = path; ancestor; ancestor = getParentPath(ancestor, this.#directory)) {
      if (this.#invalidatedPaths.has(ancestor)) return "undone";
      if (this.#discards.has(ancestor)) return this.#discards.get(ancestor);
    }
    const isOutside = this.#directory.path !== undefined && /^[/~]/.test(path);
    for (const [glob, pattern] of this.#patterns)
      if ((!isOutside || /^[/~]/.test(glob)) && pattern.test(path)) return "undone";
    return undefined;
  }
}
