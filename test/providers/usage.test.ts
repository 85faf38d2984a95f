import { expect, test } from "vitest";
import { formats } from "../../src/providers/registry.ts";

const parseStreamUsage = (name, events) =>
  events.reduce((usage, event) => formats[name].parseUsage(event, usage), undefined);

const claude = {
  input_tokens: 4000,
  cache_creation_input_tokens: 6000,
  cache_read_input_tokens: 90_000,
  output_tokens: 50,
};
const responses = { input_tokens: 100_000, output_tokens: 50, input_tokens_details: { cached_tokens: 90_000 } };
const converse = { inputTokens: 4000, cacheWriteInputTokens: 6000, cacheReadInputTokens: 90_000, outputTokens: 50 };
const usageMetadata = {
  promptTokenCount: 100_000,
  cachedContentTokenCount: 90_000,
  candidatesTokenCount: 20,
  thoughtsTokenCount: 30,
};
const usage_metadata = { input_tokens: 100_000, output_tokens: 50, input_token_details: { cache_read: 90_000 } };

// biome-ignore format: one payload per line
test.each([
  ["openai-chat", { usage: { prompt_tokens: 100_000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 90_000 } } }],
  ["openai-chat", { usage: { prompt_cache_hit_tokens: 90_000, prompt_cache_miss_tokens: 10_000, completion_tokens: 50 } }],
  ["openai-chat", { choices: [], usage: { prompt_tokens: 100_000, completion_tokens: 50 }, timings: { cache_n: 90_000 } }],
  ["openai-chat", { choices: [{}], timings: { cache_n: 90_000, prompt_n: 10_000, predicted_n: 50 } }],
  ["openai-responses", { usage: responses }],
  ["openai-responses", { type: "response.completed", response: { usage: responses } }],
  ["anthropic", { usage: claude }],
  ["gemini", { usageMetadata }],
  ["gemini", [{ candidates: [] }, { usageMetadata }]],
  ["gemini", { usageMetadata: { ...usageMetadata, initialPromptTokenCount: 100_000, promptTokenCount: 250_000 } }],
  ["bedrock", { usage: converse }],
  ["bedrock", { metadata: { usage: converse } }],
  ["ai-sdk", { usage: { inputTokens: 100_000, outputTokens: 50, inputTokenDetails: { cacheReadTokens: 90_000 } } }],
  ["ai-sdk", { type: "finish", usage: { inputTokens: { total: 100_000, cacheRead: 90_000 }, outputTokens: { total: 50 } } }],
  ["langchain", { usage_metadata }],
  ["langchain", { type: "constructor", kwargs: { usage_metadata } }],
])("%s counts cached tokens once: %j", (name, payload) => {
  const usage = { inputTokens: 100_000, outputTokens: 50, cachedTokens: 90_000 };
  expect(formats[name].parseUsage(payload)).toEqual(usage);
  expect(parseStreamUsage(name, [{ usage: null }, payload, { type: "ping" }, "[DONE]"])).toEqual(usage);
});

test("Anthropic's later counts overwrite the earlier ones, one by one", () => {
  const start = { type: "message_start", message: { usage: { ...claude, output_tokens: 1 } } };
  const buildDeltaEvent = (usage) => ({ type: "message_delta", usage });
  expect(
    parseStreamUsage("anthropic", [
      start,
      buildDeltaEvent({ output_tokens: 9 }),
      buildDeltaEvent({ input_tokens: 0, output_tokens: 50 }),
    ]),
  ).toEqual({
    inputTokens: 100_000,
    outputTokens: 50,
    cachedTokens: 90_000,
  });
  expect(
    parseStreamUsage("anthropic", [start, buildDeltaEvent({ input_tokens: 5000, cache_creation_input_tokens: null })])
      .inputTokens,
  ).toBe(101_000);
});

test("after a server-side compaction, the context is that of the last message iteration", () => {
  const iterations = [
    { type: "message", input_tokens: 150_000 },
    { type: "message", input_tokens: 3000, cache_read_input_tokens: 0 },
    { type: "compaction", input_tokens: 180_000 },
  ];
  const events = [{ message: { usage: claude } }, { usage: { input_tokens: 333_000, iterations } }];
  expect(parseStreamUsage("anthropic", events).inputTokens).toBe(3000);
});

test("zero counts are treated as a placeholder", () => {
  expect(formats["openai-chat"].parseUsage({ usage: { prompt_tokens: 0, completion_tokens: 0 } })).toBeUndefined();
});

test("a response in a history is parsed with its usage and cost", () => {
  const usage = { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12, cost: 0.5 };
  expect(formats["openai-chat"].parseMessage({ role: "assistant", content: "Hi", usage }).usage).toEqual({
    inputTokens: 10,
    outputTokens: 2,
    totalTokens: 12,
    cost: 0.5,
  });
});
