import { expect, test } from "vitest";
import { createCompactor, validate } from "../../src/index.ts";
import { hashMessage } from "../../src/messages/hash-message.ts";
import { formats } from "../../src/providers/registry.ts";
import { buildUserMessage, generateText } from "../support/chat.ts";

const responses = formats["openai-responses"];
const name = "plan.pdf";
const parseBlock = (format, block) =>
  formats[format].parseMessage({ role: "user", content: [block], parts: [block] }).parts[0];

test.each(["openai-chat", "openai-responses", "langchain"])(
  "%s parses an author's name and does not hash it",
  (format) => {
    const message = formats[format].parseMessage({ ...buildUserMessage("Hi"), name: "ines" });
    expect(message.authorName).toBe("ines");
    expect(hashMessage(message)).toBe(hashMessage(formats[format].parseMessage(buildUserMessage("Hi"))));
  },
);

test.each([
  ["openai-chat", { type: "file", file: { file_id: "f", filename: name } }],
  ["openai-responses", { type: "input_file", file_data: "data:text/plain;base64,aGk=", filename: name }],
  ["anthropic", { type: "document", title: name, source: { type: "text", data: "hi" } }],
  ["gemini", { fileData: { fileUri: "gs://b/f", displayName: name } }],
  ["bedrock", { document: { name, format: "pdf", source: { bytes: "aGk=" } } }],
  ["ai-sdk", { type: "file", filename: name, mediaType: "application/pdf", data: "aGk=" }],
  ["langchain", { type: "file", fileId: "f", metadata: { filename: name } }],
])("%s parses an attachment's name", (format, block) => {
  expect(parseBlock(format, block).name).toBe(name);
});

test.each([
  ["data:text/csv;charset=utf-8,caf%C3%A9%0A1+1&2=100%", "café\n1+1&2=100%"],
  ["data:,abcd", "abcd"],
])("the data URL %s is text", (file_data, text) => {
  expect(parseBlock("openai-responses", { type: "input_file", file_data })).toEqual({ type: "text", text });
});

test("the frames of a video read are media", () => {
  const output = { frames: [{ image_url: "data:image/png;base64,aGk=", timestamp_seconds: 0 }] };
  const { parts } = responses.parseMessage({ type: "video_read_call_output", call_id: "v", output });
  expect(parts).toMatchObject([{ type: "opaque" }, { type: "media", kind: "image" }]);
});

test("a deferred tool is billed for what the provider loads", () => {
  const tool = {
    type: "function",
    name: "refund",
    description: "Refunds.",
    parameters: { title: "SCHEMA" },
    defer_loading: true,
  };
  expect(responses.parseTools([tool]).text).toBe('[{"name":"refund","description":"Refunds."}]');
  const { text, names } = responses.parseTools([{ type: "namespace", name: "shop", tools: [tool] }]);
  expect(text).not.toContain("refund");
  expect(names).toEqual(["shop", "refund"]);
  expect(formats.anthropic.parseTools([{ name: "refund", input_schema: {}, defer_loading: true }]).text).toBe("");
});

test.each(["tools", "input"])("a deferred recall tool in %s is offered", async (field) => {
  const tools = [
    { type: "namespace", name: "memory", tools: [{ type: "function", name: "foldback_recall", defer_loading: true }] },
  ];
  const input = [
    ...(field === "input" ? [{ type: "additional_tools", role: "developer", tools }] : []),
    buildUserMessage("Read it."),
    { type: "function_call", call_id: "a", name: "read", arguments: "{}" },
    { type: "function_call_output", call_id: "a", output: generateText("log", 9000) },
  ];
  const body = { model: "gpt-5", input, ...(field === "tools" && { tools }) };
  const { request } = await createCompactor({ budget: 4000, onEvent() {} }).prepare(body);
  expect(request.input.at(-1).output).toContain("foldback_recall");
});

test("Gemini accepts an upper-case role and a single part", async () => {
  const contents = [
    { role: "USER", parts: { text: "Read it." } },
    { role: "MODEL", parts: { functionCall: { name: "read" } } },
    { role: "USER", parts: { functionResponse: { name: "read", response: { output: generateText("log", 9000) } } } },
  ];
  expect(validate({ contents })).toEqual([]);
  const { request, report } = await createCompactor({ budget: 4000, onEvent() {} }).prepare({ contents });
  expect(request.contents.slice(0, 2)).toEqual(contents.slice(0, 2));
  expect(report.tokensAfter).toBeLessThan(4000);
});

test.each([
  ["gemini", undefined, 100e6],
  ["gemini", "https://firebasevertexai.googleapis.com/v1beta", 20 * 2 ** 20],
  ["anthropic", "https://bedrock-runtime.eu-west-1.amazonaws.com", 20e6],
])("the byte limit of %s at %s is %d", (format, baseUrl, maxBytes) => {
  expect(formats[format].getConstraints([], undefined, baseUrl).maxBytes).toBe(maxBytes);
});
