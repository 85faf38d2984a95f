import { expect, onTestFinished, test } from "vitest";
import { findValidationError, startProvider } from "./index.ts";

const ID = "abcdefghi";
const user = { role: "user", content: "Hi." };
const assistant = { role: "assistant", content: "Hello." };
const call = { role: "assistant", tool_calls: [{ id: ID, function: { name: "f", arguments: "{}" } }] };
const result = { role: "tool", tool_call_id: ID, content: "ok" };
const toolUse = { role: "assistant", content: [{ type: "tool_use", id: ID, name: "f", input: {} }] };
const markedBlock = { type: "text", text: "a", cache_control: { type: "ephemeral" } };
const callItem = { type: "function_call", call_id: ID, name: "f", arguments: "{}" };
const outputItem = { type: "function_call_output", call_id: ID, output: "ok" };
const citingResponse = {
  role: "assistant",
  content: [{ type: "text", text: "a", citations: [{ document_index: 0 }] }],
};
const runningResult = { role: "user", content: [{ type: "tool_result", tool_use_id: ID, status: "running" }] };
const geminiUser = { role: "user", parts: [{ text: "Hi." }] };
const geminiCall = { role: "model", parts: [{ functionCall: { name: "f" } }] };
const geminiResult = { role: "user", parts: [{ functionResponse: { name: "f", response: {} } }] };
const text = { role: "user", content: [{ text: "Hi." }] };

test.each([
  ["openai-chat", "gpt-5", { messages: [user, result] }, /must be a response to/],
  ["openai-chat", "gpt-5", { messages: [user, call, user] }, /must be followed by tool messages/],
  ["openai-chat", "gpt-5", { messages: [{ role: "user", content: "\ud83d" }] }, /surrogate/],
  ["openai-chat", "mistral-large", { messages: [user, call, result, user] }, /'user' after role 'tool'/],
  ["openai-chat", "gemma-3", { messages: [user, user] }, /must alternate/],
  ["openai-chat", "deepseek-v4", { messages: [user, call, result] }, /reasoning_content/],
  ["openai-chat", "anthropic/claude-opus-5.5", { messages: [user, assistant] }, /prefill/],
  ["openai-responses", "gpt-5", { input: [{ type: "function_call_output", call_id: ID }] }, /No tool call/],
  ["openai-responses", "gpt-5", { input: [{ type: "reasoning", id: "rs_1r_0", summary: [] }, user] }, /following item/],
  ["openai-responses", "gpt-5", { input: [{ ...assistant, id: "msg_1r_1" }, user] }, /required 'reasoning' item/],
  ["openai-responses", "deepseek-v4", { input: [user, callItem, user, outputItem] }, /No tool output/],
  ["anthropic", "claude-opus-5-5", { messages: [user, citingResponse, user] }, /citation index/],
  ["anthropic", "claude-opus-5-5", { messages: [user, toolUse, runningResult] }, /wait tool/],
  ["anthropic", "claude-opus-5-5", { messages: [user, toolUse, user] }, /without `tool_result`/],
  ["anthropic", "claude-opus-5-5", { messages: [{ role: "user", content: " " }] }, /non-whitespace/],
  ["anthropic", "claude-opus-5-5", { messages: [{ role: "user", content: Array(5).fill(markedBlock) }] }, /Found 5/],
  ["gemini", "gemini-2.5-pro", { contents: [geminiCall, geminiResult] }, /after a user turn/],
  ["gemini", "gemini-2.5-pro", { contents: [geminiUser, geminiCall, geminiUser] }, /number of function response parts/],
  ["gemini", "gemini-3-pro", { contents: [geminiUser, geminiCall, geminiResult] }, /missing a thought_signature/],
  ["bedrock", "amazon.nova-pro", { messages: [text, text] }, /must alternate/],
])("%s rejects an invalid request for %s: %#", (format, model, body, reason) => {
  expect(findValidationError(format, body, model)).toMatch(reason);
});

async function startClaudeClient() {
  const provider = await startProvider();
  onTestFinished(provider.close);
  const baseBody = { model: "claude-opus-5-5", max_tokens: 9, thinking: { type: "adaptive" } };
  return async (messages) =>
    (
      await fetch(`${provider.url}/v1/messages`, { method: "POST", body: JSON.stringify({ ...baseBody, messages }) })
    ).json();
}

test("thinking is bound to its prefix, and may be removed from either end but not the middle", async () => {
  const sendMessages = await startClaudeClient();
  const messages = [user];
  for (const _ of [1, 2, 3])
    messages.push({ role: "assistant", content: (await sendMessages(messages)).content }, user);
  const findError = (edited) => findValidationError("anthropic", { model: "claude-opus-5-5", messages: edited });
  const findErrorWithoutThinking = (index) => findError(messages.with(index, { role: "assistant", content: "Done." }));
  expect([findError(messages), findErrorWithoutThinking(1), findErrorWithoutThinking(5)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect(findErrorWithoutThinking(3)).toMatch(/bound to a different conversation/);
  expect(findError(messages.with(0, { role: "user", content: "Hi!" }))).toMatch(/bound to a different conversation/);
});

test("Claude caches only prefixes that end at a cache marker", async () => {
  const sendMessages = await startClaudeClient();
  const longBlock = { type: "text", text: "word ".repeat(2000) };
  const fetchCachedTokens = async (...content) =>
    (await sendMessages([{ role: "user", content }])).usage.cache_read_input_tokens;
  expect([
    await fetchCachedTokens(longBlock),
    await fetchCachedTokens(longBlock, markedBlock),
    await fetchCachedTokens(longBlock, markedBlock, markedBlock),
  ]).toEqual([0, 0, 2507]);
  expect(await fetchCachedTokens({ ...longBlock, text: `A ${longBlock.text}` }, markedBlock)).toBe(0);
});
