import { asArray, asJsonObject, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { Provider } from "../provider.ts";
import { ollamaFormat } from "./format.ts";
import { ollamaWriter } from "./write-messages.ts";

function hasOllamaBodyFields({ messages, options, keep_alive, think }: JsonObject): boolean {
  const { num_ctx, num_predict } = asJsonObject(options);
  return Array.isArray(messages) && [num_ctx, num_predict, keep_alive, think].some((value) => value !== undefined);
}

/** A call in Chat Completions has a type, and its arguments are a string. */
function hasOllamaMessageFields({ images, tool_calls }: JsonObject): boolean {
  const call = asJsonObject(asArray(tool_calls)[0]);
  return typeof asArray(images)[0] === "string" || (!call.type && isJsonObject(asJsonObject(call.function).arguments));
}

export const ollamaProvider: Provider = {
  format: ollamaFormat,
  messageWriter: ollamaWriter,
  // Ollama truncates its input by default. With `truncate: false`, a shared pattern matches its error.
  errorPatterns: {},
  detectionRules: [
    // Clients also add Ollama's fields to Chat Completions requests, so the messages take precedence.
    { stage: "message", priority: 5, isMatch: hasOllamaMessageFields },
    { stage: "body-fallback", priority: 55, isMatch: hasOllamaBodyFields },
  ],
};
