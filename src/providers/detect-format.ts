import { InputError } from "../util/errors.ts";
import { asArray, asJsonObject, type JsonObject } from "../util/json.ts";
import type { Format, FormatName } from "./format.ts";
import type { DetectionStage } from "./provider.ts";
import { formats, providers } from "./registry.ts";
import { getRequestBody } from "./shared/request-body.ts";

const RULES_BY_STAGE = Map.groupBy(
  Object.values(providers)
    .flatMap(({ format, detectionRules }) => detectionRules.map((rule) => ({ format, priority: 0, ...rule })))
    .sort((a, b) => b.priority - a.priority),
  ({ stage }) => stage,
);

/** Returns the format called `name`, or without `name`, the format that the providers' detection rules select. */
export function detectFormat(request: unknown, name?: string): Format {
  if (name !== undefined) {
    if (Object.hasOwn(formats, name)) return formats[name as FormatName];
    throw new InputError(`Unknown format "${name}". The formats are ${Object.keys(formats).join(", ")}.`);
  }
  const body = getRequestBody(request, "messages");
  const format = matchRules("body", body) ?? matchMessages(body);
  if (format) return format;
  throw new InputError(
    "The request is in no known format: it has none of the fields messages, input, contents and prompt.",
  );
}

function matchRules(stage: DetectionStage, value: unknown): Format | undefined {
  const fields = asJsonObject(value);
  return RULES_BY_STAGE.get(stage)?.find((rule) => rule.isMatch(fields, value))?.format;
}

/** Every format has such messages, so a long chat need not be tested against each rule. */
function isPlainTextMessage(message: unknown): boolean {
  const fields = asJsonObject(message);
  for (const key in fields) if (key !== "role" && key !== "content") return false;
  return typeof fields.content === "string" && (fields.role === "user" || fields.role === "assistant");
}

function matchMessages(body: JsonObject): Format | undefined {
  if (body.messages === undefined) return undefined;
  for (const message of asArray(body.messages)) {
    if (isPlainTextMessage(message)) continue;
    const format = matchRules("message", message) ?? matchBlocks(message) ?? matchRules("message-fallback", message);
    if (format) return format;
  }
  // Plain text messages parse identically in several formats, and an inserted user message is valid in all of them.
  // The fallback rules therefore only need to locate the system prompt and the tools.
  return matchRules("body-fallback", body);
}

function matchBlocks(message: unknown): Format | undefined {
  for (const block of asArray(asJsonObject(message).content)) {
    const format = asJsonObject(block).type === "text" ? undefined : matchRules("block", block);
    if (format) return format;
  }
  return undefined;
}
