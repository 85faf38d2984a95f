import { readFileSync } from "node:fs";
import { coerceMessageLikeToMessage } from "@langchain/core/messages";
import { modelMessageSchema } from "ai";
import { describe, expect, test } from "vitest";
import { formats } from "../../src/providers/registry.ts";
import { validate } from "../../src/providers/validate.ts";
import { findValidationError } from "../support/provider/index.ts";
import { PIXEL_PNG_BASE64, readAsFile, readMessageLines, serializeJsonLines } from "./input-files.ts";

const FORMAT_NAMES = Object.keys(formats);
const example = JSON.parse(readFileSync("examples/conversation.json", "utf8"));
const convertRequest = async (request, to, options = {}) =>
  (await readAsFile(JSON.stringify(request), { to, ...options })).request;
const buildCall = (id, text = "{}") => ({ id, type: "function", function: { name: "run", arguments: text } });
const buildResult = (id, content) => ({ role: "tool", tool_call_id: id, content });
const getValidationErrors = (request) => validate(request).filter(({ severity }) => severity === "error");

const irregularRequest = {
  messages: [
    { role: "system", content: "Be brief." },
    { role: "assistant", content: "Hello." },
    { role: "user", content: [{ type: "image_url", image_url: { url: `data:image/png;base64,${PIXEL_PNG_BASE64}` } }] },
    { role: "user", content: "Half an emoji: \ud83d" },
    {
      role: "assistant",
      content: " ",
      tool_calls: [buildCall("a|b", "a patch"), buildCall("same", '{"text":"\\ud83d"}')],
    },
    buildResult("a|b", ""),
    buildResult("same", "First."),
    { role: "developer", content: "Be briefer." },
    { role: "assistant", content: null, tool_calls: [buildCall("same", "")] },
    buildResult("same", "Second."),
    { role: "user", content: "Thanks." },
  ],
};

describe.each(FORMAT_NAMES)("%s", (name) => {
  test("is detected after conversion, and round-trips the example's messages and tools", async () => {
    const converted = await convertRequest(example, name);
    expect((await readAsFile(JSON.stringify(converted))).format).toBe(name);
    expect(await convertRequest(converted, "openai-chat")).toMatchObject(example);
  });

  test.each(FORMAT_NAMES)("converts to a valid request in %s", async (to) => {
    expect(getValidationErrors(await convertRequest(await convertRequest(example, name), to))).toEqual([]);
  });

  test("is read from JSON Lines of its messages", async () => {
    const { messages } = formats[name].getRequestFields(await convertRequest(example, name));
    const omitSystemLines = (lines) => lines.filter((line) => !line.startsWith("system"));
    expect(omitSystemLines(await readMessageLines(serializeJsonLines(messages)))).toEqual(
      omitSystemLines(await readMessageLines(JSON.stringify(example))),
    );
  });

  test.each(["claude-opus-4-7", "gpt-5", "gemini-3-pro", "qwen3", "devstral"])(
    "repairs an irregular history for %s",
    async (model) => {
      const source = await convertRequest(irregularRequest, name === "langchain" ? "ai-sdk" : "langchain");
      const request = await convertRequest(source, name, { model });
      expect(getValidationErrors(request)).toEqual([]);
      for (const expectedText of [PIXEL_PNG_BASE64, "a patch", "Be briefer.", "First.", "Second.", "Thanks."]) {
        expect(JSON.stringify(request)).toContain(expectedText);
      }
    },
  );
});

test.each([
  ["openai-responses", "gpt-5"],
  ["anthropic", "claude-opus-4-7"],
  ["gemini", "gemini-3-pro"],
  ["bedrock", "anthropic.claude-opus-4-7"],
])("the strict provider accepts a request converted to %s", async (name, model) => {
  for (const request of [example, irregularRequest]) {
    expect(findValidationError(name, await convertRequest(request, name, { model }), model)).toBeUndefined();
  }
});

test("the frameworks accept converted messages", async () => {
  for (const message of (await convertRequest(irregularRequest, "ai-sdk")).messages) modelMessageSchema.parse(message);
  const messages = (await convertRequest(irregularRequest, "langchain", { model: "gpt-5" })).messages.map(
    coerceMessageLikeToMessage,
  );
  expect(messages.map(({ type }) => type).join(" ")).toBe("system ai human human ai tool tool system ai tool human");
  expect(messages[4].tool_calls[0].args).toEqual({ input: "a patch" });
});

test("a request that is already in the target format is unchanged except for the model", async () => {
  expect(await convertRequest({ ...irregularRequest, model: "a" }, "openai-chat", { model: "b" })).toEqual({
    ...irregularRequest,
    model: "b",
  });
});

test("conversion preserves pins and reports omitted content", async () => {
  const image = { type: "image", source: { type: "file", file_id: "file_1" } };
  const messages = [
    { role: "user", content: [image], pinned: true },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "Hm.", signature: "s" },
        { type: "text", text: "Hi." },
      ],
    },
  ];
  const { request, warnings } = await readAsFile(JSON.stringify({ messages, temperature: 0 }), { to: "openai-chat" });
  expect(request.messages).toEqual([
    { role: "user", content: "[image left out]", pinned: true },
    { role: "assistant", content: "Hi." },
  ]);
  expect(warnings.join("\n")).toMatch(/temperature.*1 reasoning block.*1 media file/s);
});

test("a server-side history cannot be converted", async () => {
  await expect(convertRequest({ previous_response_id: "r", input: "Go on." }, "anthropic")).rejects.toThrow(
    "only its provider",
  );
});

test("a long sequence of user messages is merged into one message, in order", async () => {
  const texts = Array.from({ length: 1500 }, (_, index) => `note ${index}`);
  const { contents } = await convertRequest(
    { messages: texts.map((content) => ({ role: "user", content })) },
    "gemini",
  );
  expect(contents).toEqual([{ role: "user", parts: texts.map((text) => ({ text })) }]);
});
