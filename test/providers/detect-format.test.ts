import { expect, test } from "vitest";
import { InputError } from "../../src/index.ts";
import { detectFormat } from "../../src/providers/detect-format.ts";
import { formats } from "../../src/providers/registry.ts";
import { buildAssistantMessage, buildChatRequest, buildHistory, buildUserMessage } from "../support/chat.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";

const messages = [buildUserMessage("Hi"), buildAssistantMessage("Hello"), buildUserMessage("Bye")];
const system = { role: "system", content: "Be brief." };
const thinkingMessage = buildAssistantMessage([{ type: "thinking", thinking: "Hm", signature: "s" }]);
const claude = { model: "claude-opus-5", max_tokens: 100 };

test.each(Object.keys(formats))("a tool loop in %s", (name) => {
  expect(
    detectFormat(convertChatRequest(buildChatRequest(buildHistory("sutrtrrau"), "claude-opus-5"), name)).name,
  ).toBe(name);
});

test.each([
  ["an array of plain messages", messages, "openai-chat"],
  ["plain messages for Claude", { ...claude, messages }, "anthropic"],
  ["Claude behind a gateway, by its name", { ...claude, model: "anthropic/claude-opus-5", messages }, "openai-chat"],
  ["Claude behind a gateway, by its system message", { ...claude, messages: [system, ...messages] }, "openai-chat"],
  [
    "Claude behind a gateway, by its tools",
    { ...claude, messages, tools: [{ type: "function", function: {} }] },
    "openai-chat",
  ],
  ["Claude behind a gateway, by a field", { ...claude, messages, stream_options: {} }, "openai-chat"],
  ["Claude's thinking", [buildUserMessage("Hi"), thinkingMessage], "anthropic"],
  ["Claude's thinking in a gateway's chat", [system, buildUserMessage("Hi"), thinkingMessage], "openai-chat"],
  [
    "Claude's thinking before a gateway's calls",
    [buildUserMessage("Hi"), thinkingMessage, ...buildHistory("utr")],
    "openai-chat",
  ],
  ["a system field", { system: "Be brief.", messages }, "anthropic"],
  ["Anthropic's tools", { model: "local", messages, tools: [{ name: "run", input_schema: {} }] }, "anthropic"],
  [
    "a complete response object in the history",
    [buildUserMessage("Hi"), { type: "message", role: "assistant", content: [{ type: "tool_use" }] }],
    "anthropic",
  ],
  ["a model object", { model: { modelId: "gpt-5" }, system: "Be brief.", messages }, "ai-sdk"],
  ["a prompt", { prompt: "Hi" }, "ai-sdk"],
  ["input text", { input: "Hi" }, "openai-responses"],
  ["a stored prompt", { prompt: { id: "pmpt_1" } }, "openai-responses"],
  ["contents text", { contents: "Hi" }, "gemini"],
  ["untyped blocks", { messages: [buildUserMessage([{ text: "Hi" }])] }, "bedrock"],
  ["pairs", [["human", "Hi"]], "langchain"],
  [
    "LangChain's calls under a role",
    [buildUserMessage("Hi"), { role: "assistant", tool_calls: [{ name: "run", args: {} }] }],
    "langchain",
  ],
])("%s", (_, request, name) => {
  expect(detectFormat(request).name).toBe(name);
});

test("stops at the first message that matches a rule", () => {
  const toolLoop = buildHistory("utr");
  Object.defineProperty(toolLoop, 3, { get: () => expect.unreachable() });
  expect(detectFormat(toolLoop).name).toBe("openai-chat");
});

test("an explicit name overrides detection", () => {
  expect(detectFormat(messages, "ai-sdk")).toBe(formats["ai-sdk"]);
});

test.each([
  [messages, "cohere", 'Unknown format "cohere". The formats are openai-chat, openai-responses'],
  [messages, "constructor", "Unknown format"],
  [{ history: [] }, undefined, "none of the fields messages, input, contents and prompt"],
  ["Hi", undefined, "The request must be an object or an array of messages"],
  [[{ id: "1", role: "user", parts: [{ type: "text", text: "Hi" }] }], undefined, "convertToModelMessages"],
])("rejects %j as %s", (request, name, message) => {
  expect(() => detectFormat(request, name)).toThrow(InputError);
  expect(() => detectFormat(request, name)).toThrow(message);
});
