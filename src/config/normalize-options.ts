import { OptionsError } from "../util/errors.ts";
import { parseTokenSize, SIZE_OPTIONS } from "./parse-token-size.ts";

export type Table = Readonly<Record<string, unknown>>;

export const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);

export const toSnakeCase = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
export const toCamelCase = (key: string): string =>
  key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

/** The keys at this depth are model and tool names, which are preserved verbatim. */
const USER_KEY_DEPTH = 1;
/** No option is nested deeper than `models.NAME.prices.cache_read`. */
const MAX_DEPTH = 3;

/** Converts keys to camel case, and token sizes such as "32k" to numbers. */
export function normalizeOptions(value: unknown, depth = 0): unknown {
  if (!isTable(value) || depth > MAX_DEPTH) return value;
  const entries = new Map<string, unknown>();
  for (const [rawKey, child] of Object.entries(value)) {
    const key = depth === USER_KEY_DEPTH ? rawKey : toCamelCase(rawKey);
    if (entries.has(key)) throw new OptionsError(`${toSnakeCase(key)} is set twice, once as ${key}.`);
    const size = typeof child === "string" && SIZE_OPTIONS.has(key) ? parseTokenSize(child) : undefined;
    entries.set(key, size ?? normalizeOptions(child, depth + 1));
  }
  return Object.fromEntries(entries);
}
