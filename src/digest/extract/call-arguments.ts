import type { CallPart } from "../../messages/message.ts";
import { isJsonObject, type JsonObject } from "../../util/json.ts";
import { runToCompletion } from "../../util/yield-to-event-loop.ts";
import { splitJsonContainer } from "../clip/split-json-container.ts";
import { parseJsonContainer } from "./json.ts";

/** The argument names that editing tools use for the replaced text and for its replacement. */
export const OLD_TEXT_KEY = /^(?:old_?(?:str|string|text)|search|find)$/i;
export const NEW_TEXT_KEY = /^(?:new_?(?:str|string|text|source)|contents?|file_text|text|replace(?:ment)?)$/i;

/** Describing a call scans its arguments many times, so further arguments are ignored. */
const MAX_ARGUMENT_COUNT = 1000;
const MAX_UNCOUNTED_LENGTH = 20_000;

/** Truncates the text, because parsing an object of many keys takes more than linear time. */
function limitArgumentCount(json: string): string {
  if (json.length <= MAX_UNCOUNTED_LENGTH || json[0] !== "{") return json;
  const members = runToCompletion(splitJsonContainer(json, MAX_ARGUMENT_COUNT));
  return members.length === MAX_ARGUMENT_COUNT ? `{${members}}` : json;
}

/** Free-form text becomes the argument `input`. The nested arguments of built-in provider tools are unwrapped. */
export function parseArguments(call: CallPart): JsonObject {
  const parsed = parseJsonContainer(limitArgumentCount(call.arguments));
  if (!isJsonObject(parsed)) return call.arguments.trim() ? { input: parsed ?? call.arguments } : {};
  const nested = parsed.action ?? parsed.operation;
  return isJsonObject(nested) && Object.keys(parsed).length === 1 ? nested : parsed;
}

/** Converts an argument to text. `["bash", "-lc", script]` becomes `script`. */
export function getArgumentText(value: unknown): string {
  if (!Array.isArray(value)) return typeof value === "string" || typeof value === "number" ? String(value) : "";
  const argv = value.filter((item) => typeof item === "string");
  return (/^-l?c$/.test(argv[1] ?? "") ? argv.slice(2) : argv).join(" ");
}

export const hasKey = (args: JsonObject, pattern: RegExp): boolean =>
  Object.keys(args).some((key) => pattern.test(key) && args[key] != null);
