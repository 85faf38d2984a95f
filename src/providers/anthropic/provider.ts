import { asArray, asJsonObject, asObjects, asString, type JsonObject } from "../../util/json.ts";
import type { Provider } from "../provider.ts";
import { errorPatterns, hasWindowStopReason } from "./errors.ts";
import { anthropicFormat } from "./format.ts";
import { anthropicWriter } from "./write-messages.ts";

const BLOCK_TYPE_PATTERN = /(^|_)tool_(use|result|addition|removal)$|^(compaction|search_result)$/;

function hasAnthropicBodyFields({ tools, system, anthropic_version, thread }: JsonObject): boolean {
  return system !== undefined || Boolean(asJsonObject(asArray(tools)[0]).input_schema || anthropic_version || thread);
}

/** Weak evidence, because gateways also accept Claude's names and blocks in Chat Completions. */
function hasClaudeModelOrBlock({ max_tokens, model, messages }: JsonObject): boolean {
  if (max_tokens && asString(model)?.startsWith("claude-")) return true;
  return asObjects(messages).some(
    ({ content }) =>
      typeof content !== "string" &&
      asObjects(content).some(({ type, source, signature }) => source || signature || type === "redacted_thinking"),
  );
}

export const anthropicProvider: Provider = {
  format: anthropicFormat,
  messageWriter: anthropicWriter,
  errorPatterns,
  hasWindowStopReason,
  detectionRules: [
    { stage: "block", isMatch: ({ type }) => BLOCK_TYPE_PATTERN.test(asString(type) ?? "") },
    { stage: "body-fallback", priority: 30, isMatch: hasAnthropicBodyFields },
    { stage: "body-fallback", priority: 10, isMatch: hasClaudeModelOrBlock },
  ],
};
