import type { PolicyOptions } from "../policy/options-schema.ts";
import { parseOptions } from "../policy/parse-options.ts";
import { OptionsError } from "../util/errors.ts";
import { isTable, normalizeOptions, type Table, toCamelCase, toSnakeCase } from "./normalize-options.ts";

/** One option as the user wrote it. */
export interface Setting {
  readonly key: string;
  readonly value: unknown;
  /** The `file:line` or the environment variable of the setting, or of its entry at `nestedKeys`. */
  getLocation(...nestedKeys: string[]): string;
}

/** Prefixes each OptionsError with the location, and formats its keys as `table` has them. */
function parseTable(table: Table, getLocation: () => string): PolicyOptions {
  const formatKey = (key: string): string =>
    Object.keys(table).find((rawKey) => toCamelCase(rawKey) === key) ?? toSnakeCase(key);
  try {
    return parseOptions(normalizeOptions(table), formatKey);
  } catch (cause) {
    throw cause instanceof OptionsError ? new OptionsError(`${getLocation()}: ${cause.message}`, { cause }) : cause;
  }
}

/** Validates after adding each setting, so that an error has the location of the setting that caused it. */
export function parseSettings(settings: readonly Setting[]): PolicyOptions {
  let table: Table = {};
  let options: PolicyOptions = {};
  for (const { key, value, getLocation } of settings) {
    if (isTable(value)) {
      parseTable({ [key]: {} }, getLocation);
      for (const [name, entry] of Object.entries(value))
        parseTable({ [key]: { [name]: entry } }, () => getLocation(name));
    }
    table = { ...table, [key]: value };
    options = parseTable(table, getLocation);
  }
  return options;
}
