import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type ParseError, parse } from "jsonc-parser";
import { decodeUnicode } from "../../util/decode-text.ts";
import { describeSystemError } from "../../util/describe-system-error.ts";
import { OptionsError } from "../../util/errors.ts";
import { isJsonObject, type JsonObject } from "../../util/json.ts";

/** Returns undefined if there is no such file. Another failure throws, because the file may name the user's gateway. */
export function readOptionalFile(path: string): string | undefined {
  try {
    return decodeUnicode(readFileSync(path));
  } catch (cause) {
    if (/^E(?:NOENT|NOTDIR|ISDIR)$/.test((cause as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw new OptionsError(`Cannot read ${path}: ${describeSystemError(cause as Error)}.`, { cause });
  }
}

/** Parses a JSON object that may have comments. `location` names its file, flag or variable in the error. */
export function parseJsonConfig(text: string | undefined, location: string): JsonObject {
  const errors: ParseError[] = [];
  const config: unknown =
    parse(text?.trim() ?? "", errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors.length === 0 && isJsonObject(config)) return config;
  throw new OptionsError(`${location} must contain a JSON object.`);
}

export const readJsonConfig = (path: string): JsonObject => parseJsonConfig(readOptionalFile(path), path);

/** Writes a file that only the user can read, and returns its path. */
export function writePrivateFile(directory: string, name: string, content: string | object): string {
  const path = join(directory, name);
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o600 });
  return path;
}

/** Lists `directory` and its ancestors, nearest first. */
export function listAncestors(directory: string): string[] {
  return dirname(directory) === directory ? [directory] : [directory, ...listAncestors(dirname(directory))];
}
