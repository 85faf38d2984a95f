import { InputError } from "../../util/errors.ts";
import { asArray, asJsonObject, asString, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { Provider } from "../provider.ts";
import { aiSdkFormat } from "./format.ts";
import { aiSdkWriter } from "./write-messages.ts";

/** UI messages have `parts` like Gemini's contents, but each part has a `type`. */
function rejectUiMessage({ parts, content }: JsonObject): false {
  if (content !== undefined || !asJsonObject(asArray(parts)[0]).type) return false;
  throw new InputError("The request contains AI SDK UI messages. Pass them through convertToModelMessages first.");
}

const hasSdkOptions = ({ model, tools, maxOutputTokens, instructions }: JsonObject): boolean =>
  isJsonObject(model) || isJsonObject(tools) || Boolean(maxOutputTokens || instructions);

const hasSystemMessage = ({ system }: JsonObject): boolean =>
  isJsonObject(system) || Boolean(asJsonObject(asArray(system)[0]).role);

export const aiSdkProvider: Provider = {
  format: aiSdkFormat,
  messageWriter: aiSdkWriter,
  errorPatterns: {},
  detectionRules: [
    { stage: "body", priority: -10, isMatch: ({ messages, prompt }) => messages === undefined && prompt !== undefined },
    { stage: "message", priority: 40, isMatch: rejectUiMessage },
    {
      stage: "block",
      priority: 10,
      isMatch: (part) => typeof part.type === "string" && (part.image || part.mediaType),
    },
    { stage: "block", isMatch: ({ type }) => /^tool-|^reasoning$/.test(asString(type) ?? "") },
    { stage: "message-fallback", isMatch: ({ providerOptions }) => providerOptions },
    { stage: "body-fallback", priority: 60, isMatch: hasSdkOptions },
    { stage: "body-fallback", priority: 40, isMatch: hasSystemMessage },
  ],
};
