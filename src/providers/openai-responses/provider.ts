import { asString, isJsonObject, type JsonObject } from "../../util/json.ts";
import type { Provider } from "../provider.ts";
import { errorPatterns } from "./errors.ts";
import { openaiResponsesFormat } from "./format.ts";
import { openaiResponsesWriter } from "./write-messages.ts";

const hasInputFields = (body: JsonObject): boolean =>
  body.input !== undefined || Boolean(body.previous_response_id || body.conversation);

export const openaiResponsesProvider: Provider = {
  format: openaiResponsesFormat,
  messageWriter: openaiResponsesWriter,
  errorPatterns,
  detectionRules: [
    { stage: "body", priority: 20, isMatch: (body) => body.messages === undefined && hasInputFields(body) },
    // A request may consist of only a stored prompt.
    { stage: "body", isMatch: ({ messages, prompt }) => messages === undefined && isJsonObject(prompt) },
    { stage: "message", priority: 20, isMatch: ({ type, role }) => type === "additional_tools" || (type && !role) },
    { stage: "block", isMatch: ({ type }) => /^(input_(text|image|file)|output_text)$/.test(asString(type) ?? "") },
  ],
};
