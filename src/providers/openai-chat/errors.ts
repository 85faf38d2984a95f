import { asArray, asJsonObject, type JsonObject } from "../../util/json.ts";
import type { ErrorPatterns } from "../provider.ts";

export const errorPatterns: ErrorPatterns = {
  byteOverflow: ["string_above_max_length|image_dimensions_too_large"],
  tokenOverflow: [
    "context_length_exceeded|maximum context length|reduce the length of the messages|'messages': array too long",
  ],
  quotaLimit: ["tokens per min.{0,20}limit #"],
  quotaRequested: ["requested #"],
  windowTokens: ["maximum (?:context|prompt) length (?:is |of |\\()#"],
  inputTokens: ["resulted in # tokens"],
  // The second pattern is vLLM's variant of OpenAI's message.
  outputTokens: ["# (?:in|for) the (?:completion|output)", "requested # output tokens"],
  totalTokens: ["you requested (?:about )?# tokens"],
};

export function hasWindowStopReason({ choices, usage }: JsonObject): boolean {
  const finishReason = asJsonObject(asArray(choices)[0]).finish_reason;
  if (finishReason === "length") return asJsonObject(usage).completion_tokens === 0;
  return finishReason === "model_context_window_exceeded";
}
