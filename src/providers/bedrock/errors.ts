import { asJsonObject, type JsonObject } from "../../util/json.ts";
import type { ErrorPatterns } from "../provider.ts";

export const errorPatterns: ErrorPatterns = {
  rateLimit: ["too many tokens, please wait"],
  byteOverflow: ["too many images"],
};

export function hasWindowStopReason({ stopReason, messageStop }: JsonObject): boolean {
  return [stopReason, asJsonObject(messageStop).stopReason].includes("model_context_window_exceeded");
}
