import { parseExactJson } from "../../util/exact-numbers.ts";
import { type JsonObject, tryParseJson } from "../../util/json.ts";
import { abbreviateText } from "./text.ts";

export const MAX_INLINE_STRING_LENGTH = 300;
const MAX_INLINE_ITEMS = 40;

export const isScalar = (value: unknown): boolean => typeof value !== "object" || value === null;

/** Parses `text` if it is a JSON object or array. A number that parsing would change, such as `19.90`, becomes a string. */
export function parseJsonContainer(text: string): object | undefined {
  if (!/^\s*(?:\{\s*["}]|\[\s*[[\]{"\d-])/.test(text)) return undefined;
  try {
    return parseExactJson(text, "") as object;
  } catch (error) {
    // A reviver exceeds the stack size on deeply nested input.
    return error instanceof RangeError ? (tryParseJson(text) as object) : undefined;
  }
}

/** Formats `value` on one line, without quotes, which would cost as many tokens as the data. */
export function formatInline(value: unknown, depth = 0): string {
  if (typeof value === "string") return abbreviateText(value, MAX_INLINE_STRING_LENGTH) || '""';
  if (typeof value !== "object" || value === null) return String(value);
  if (depth > 2) return "…";
  const items = Array.isArray(value)
    ? value.slice(0, MAX_INLINE_ITEMS + 1).map((item) => formatInline(item, depth + 1))
    : Object.keys(value)
        .slice(0, MAX_INLINE_ITEMS + 1)
        .map((key) => `${formatInline(key)}: ${formatInline((value as JsonObject)[key], depth + 1)}`);
  const list = items.fill("…", MAX_INLINE_ITEMS).join(", ");
  return Array.isArray(value) ? `[${list}]` : `{${list}}`;
}
