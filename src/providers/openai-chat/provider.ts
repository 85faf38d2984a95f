import { asArray, asJsonObject, type JsonObject } from "../../util/json.ts";
import type { Provider } from "../provider.ts";
import { errorPatterns, hasWindowStopReason } from "./errors.ts";
import { openaiChatFormat } from "./format.ts";
import { openaiChatWriter } from "./write-messages.ts";

const BODY_FIELDS = ["max_completion_tokens", "stream_options", "response_format", "reasoning_effort", "functions"];
const MESSAGE_FIELDS = ["tool_call_id", "function_call", "thinking_blocks", "reasoning_details"];

function hasChatBodyFields(body: JsonObject): boolean {
  const { role } = asJsonObject(asArray(body.messages)[0]);
  return role === "system" || role === "developer" || BODY_FIELDS.some((field) => field in body);
}

export const openaiChatProvider: Provider = {
  format: openaiChatFormat,
  messageWriter: openaiChatWriter,
  errorPatterns,
  hasWindowStopReason,
  detectionRules: [
    { stage: "message", isMatch: ({ tool_calls }) => asArray(tool_calls)[0] },
    { stage: "message", isMatch: (message) => MESSAGE_FIELDS.some((field) => message[field]) },
    { stage: "block", isMatch: ({ type }) => type === "image_url" || type === "input_audio" },
    { stage: "body-fallback", priority: 50, isMatch: ({ tools }) => asJsonObject(asArray(tools)[0]).function },
    { stage: "body-fallback", priority: 20, isMatch: hasChatBodyFields },
    // The default format.
    { stage: "body-fallback", priority: Number.NEGATIVE_INFINITY, isMatch: () => true },
  ],
};
