import { expect, test } from "vitest";
import { formats } from "../../src/providers/registry.ts";
import * as unions from "./sdk-unions.ts";

/** The fields that any block or item requires, so that only its type determines how it is parsed. */
const FIELDS = {
  ...{ id: "a", call_id: "a", tool_use_id: "a", toolUseId: "a", toolCallId: "a", approval_request_id: "a" },
  ...{ name: "run", toolName: "run", refusal: "No.", content: [{ type: "text", text: "Hi." }] },
};
const buildItem = (type) => ({
  ...FIELDS,
  type,
  role: "user",
  ...(!/^(clock|video)_/.test(type) && { arguments: "{}" }),
});
const buildResponse = (block) => ({ role: "assistant", content: [block] });
const buildTagged = (fields) => (type) =>
  buildResponse({ ...FIELDS, type, ...(/text/.test(type) && { text: "Hi." }), ...fields });
const buildKeyed = (field) => ({ [field]: field === "text" ? "Hi." : { ...FIELDS, text: { text: "Hi." } } });

test.each([
  ["RESPONSES_ITEMS", "openai-responses", buildItem],
  ["RESPONSES_BLOCKS", "openai-responses", buildTagged()],
  ["CHAT_BLOCKS", "openai-chat", buildTagged()],
  ["ANTHROPIC_BLOCKS", "anthropic", buildTagged({ source: {} })],
  ["GEMINI_FIELDS", "gemini", (field) => ({ role: "model", parts: [buildKeyed(field)] })],
  ["BEDROCK_FIELDS", "bedrock", (field) => buildResponse(buildKeyed(field))],
  ["AI_SDK_PARTS", "ai-sdk", buildTagged({ output: {} })],
  ["LANGCHAIN_BLOCKS", "langchain", buildTagged()],
])("%s matches the parser", (unionName, format, buildMessage) => {
  const expected = { ...unions }[unionName];
  const getFirstPartType = (type) => formats[format].parseMessage(buildMessage(type)).parts[0]?.type ?? "none";
  expect(Object.fromEntries(Object.keys(expected).map((type) => [type, getFirstPartType(type)]))).toEqual(expected);
});
