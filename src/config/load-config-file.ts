import { readFile } from "node:fs/promises";
import { type ParseError, parse as parseJson, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { decodeText } from "../util/decode-text.ts";
import { describeSystemError } from "../util/describe-system-error.ts";
import { OptionsError } from "../util/errors.ts";
import { FORGE_TABLE, isFoldbackKey, isForgeConfig, isUnusedCompactKey } from "./forge-config.ts";
import { isTable, type Table } from "./normalize-options.ts";
import type { Setting } from "./parse-settings.ts";

async function readTextFile(filePath: string): Promise<string> {
  const bytes = await readFile(filePath).catch((cause: Error) => {
    throw new OptionsError(`Cannot read the config file ${filePath}: ${describeSystemError(cause)}.`, { cause });
  });
  const text = decodeText(bytes);
  if (text === undefined) throw new OptionsError(`${filePath} is not UTF-8 text. Save it as UTF-8.`);
  return text;
}

const getLineNumber = (text: string, offset: number): number => text.slice(0, offset).split("\n").length;

function parseJsonDocument(text: string, filePath: string): unknown {
  const errors: ParseError[] = [];
  const document: unknown = parseJson(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return document === undefined ? {} : document;
  const description = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  throw new OptionsError(`${filePath}:${getLineNumber(text, error.offset)}: Invalid JSON document: ${description}`);
}

async function parseYamlDocument(text: string, filePath: string): Promise<unknown> {
  const { parse, YAMLError } = await import("yaml");
  try {
    // An empty value is an unset option.
    return parse(text, (_key, value) => value ?? undefined, { merge: true, logLevel: "error" }) ?? {};
  } catch (cause) {
    const location = cause instanceof YAMLError ? `${filePath}:${cause.linePos?.[0].line ?? 1}` : filePath;
    const [description] = (cause as Error).message.split(/ at line \d|\n/);
    throw new OptionsError(`${location}: Invalid YAML document: ${description}`, { cause });
  }
}

/** The parser's messages do not name the remedy for `budget = 64k` or for a Windows path in double quotes. */
function getTomlHint(line: string): string {
  if (/^[^=]*=\s*(?!true\b|false\b)[\d.]*[a-z]/i.test(line)) return '. Put text and sizes in quotes, such as "64k".';
  return /"[a-z]:\\/i.test(line) ? ". Put a path with backslashes in single quotes." : "";
}

async function parseDocument(text: string, filePath: string): Promise<unknown> {
  if (/\.ya?ml$/i.test(filePath)) return parseYamlDocument(text, filePath);
  try {
    return /\.jsonc?$/i.test(filePath) || /^\s*\{/.test(text) ? parseJsonDocument(text, filePath) : parseToml(text);
  } catch (cause) {
    if (cause instanceof RangeError) throw new OptionsError(`${filePath} is nested too deeply to be a config file.`);
    if (!(cause instanceof TomlError)) throw cause;
    const hint = getTomlHint(text.split("\n")[cause.line - 1] ?? "");
    throw new OptionsError(`${filePath}:${cause.line}: ${cause.message.split("\n")[0]}${hint}`, { cause });
  }
}

/** Searches `text` for each key of `keyPath` in sequence, because the TOML parser does not report key positions. */
function findKeyLocation(keyPath: readonly string[], text: string, filePath: string): string {
  let offset = 0;
  for (const key of keyPath) {
    const keyPattern = new RegExp(`(?<![\\w-])${RegExp.escape(key)}(?=["']?\\s*[=:.\\]])(?<!^[ \\t]*(?:#|//).*)`, "gm");
    keyPattern.lastIndex = offset;
    if (!keyPattern.test(text)) return filePath;
    offset = keyPattern.lastIndex;
  }
  return `${filePath}:${getLineNumber(text, offset)}`;
}

/** Loads the settings of a TOML, JSON or YAML file. Keys of a Forge config that have no effect are a warning. */
export async function loadConfigFile(filePath: string, onWarning: (message: string) => void): Promise<Setting[]> {
  const text = await readTextFile(filePath);
  const document = await parseDocument(text, filePath);
  if (!isTable(document)) throw new OptionsError(`${filePath} must contain an object of options.`);

  const listSettings = (table: Table, ...parentKeys: string[]): Setting[] =>
    Object.entries(table)
      .filter(([key]) => key !== "$schema")
      .map(([key, value]) => ({
        key,
        value,
        getLocation: (...nestedKeys) => findKeyLocation([...parentKeys, key, ...nestedKeys], text, filePath),
      }));

  if (!isForgeConfig(document, filePath)) return listSettings(document);
  const { [FORGE_TABLE]: compactTable = {}, ...topLevelTable } = document;
  if (!isTable(compactTable)) return listSettings({ [FORGE_TABLE]: compactTable });
  const topLevelSettings = listSettings(topLevelTable);
  const compactSettings = listSettings(compactTable, FORGE_TABLE);
  const unusedKeys = [
    ...topLevelSettings.flatMap(({ key }) => (isFoldbackKey(key) ? [] : key)),
    ...compactSettings.flatMap(({ key }) => (isUnusedCompactKey(key) ? `${FORGE_TABLE}.${key}` : [])),
  ];
  if (unusedKeys.length > 0) onWarning(`${filePath}: These keys have no effect in Foldback: ${unusedKeys.join(", ")}.`);
  return [
    ...topLevelSettings.filter(({ key }) => isFoldbackKey(key)),
    ...compactSettings.filter(({ key }) => !isUnusedCompactKey(key)),
  ];
}
