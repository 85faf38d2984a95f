import { asJsonObject, type JsonObject } from "../../util/json.ts";
import type { ErrorPatterns } from "../provider.ts";

export const errorPatterns: ErrorPatterns = {
  invalidSignature: [
    "invalid `?signature`? in `?thinking|invalid `?data`? in `?redacted_thinking",
    "thinking`? blocks in the latest assistant message cannot be modified|bound to a different conversation",
  ],
  byteOverflow: [
    "request_too_large|exceeds the maximum (allowed number of bytes|size)",
    "image dimensions exceed|image exceeds|too much media",
  ],
  windowTokens: ["# maximum", "context limit: # \\+ # > #"],
  inputTokens: ["too long: # tokens", "context limit: #"],
  outputTokens: ["context limit: # \\+ #"],
};

export function hasWindowStopReason({ stop_reason, delta }: JsonObject): boolean {
  return [stop_reason, asJsonObject(delta).stop_reason].includes("model_context_window_exceeded");
}
