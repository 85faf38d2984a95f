import { createOpenAI } from "@ai-sdk/openai";
import { generateText, wrapLanguageModel } from "ai";
import { afterEach, expect, test, vi } from "vitest";
import { foldbackMiddleware } from "../../src/integrations/ai-sdk/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";

afterEach(() => vi.restoreAllMocks());

/** Reports at most `window` input tokens, like a server that drops the oldest messages. */
function createTruncatingFetch(window) {
  const tokenCounts = [];
  async function fetch(_, { body }) {
    tokenCounts.push(Math.ceil(body.length / 4));
    const usage = { prompt_tokens: Math.min(window, tokenCounts.at(-1)), completion_tokens: 1 };
    const message = { role: "assistant", content: "Noted." };
    return Response.json({ choices: [{ index: 0, message, finish_reason: "stop" }], usage });
  }
  return { fetch, tokenCounts };
}

const buildMessages = (count) =>
  Array.from({ length: 2 * count + 1 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: index % 2 ? `Chapter ${index} describes the harbour and its ships. `.repeat(30) : `Tell me part ${index}.`,
  }));

function createFetchClient(fetch, model, baseUrl = "http://127.0.0.1:1/v1") {
  const compactingFetch = createFetch({ fetch, summarize: false });
  return async (messages) => {
    const init = { method: "POST", body: JSON.stringify({ model, messages }) };
    await (await compactingFetch(`${baseUrl}/chat/completions`, init)).text();
  };
}

function createFrameworkClient(fetch, modelName) {
  const model = wrapLanguageModel({
    model: createOpenAI({ apiKey: "test", baseURL: "http://127.0.0.1:1/v1", fetch }).chat(modelName),
    middleware: foldbackMiddleware({ summarize: false }),
  });
  return (messages) => generateText({ model, messages });
}

test.each([
  ["the fetch wrapper", createFetchClient],
  ["a framework's middleware", createFrameworkClient],
])("%s lowers the window when a server silently truncates its input", async (_, createClient) => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const { fetch, tokenCounts } = createTruncatingFetch(4_096);
  const sendMessages = createClient(fetch, "local-model");
  for (let count = 40; count < 50; count++) await sendMessages(buildMessages(count));
  expect(tokenCounts.map((count) => count > 4_096)).toEqual([true, ...Array(9).fill(false)]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("above 4096 tokens")]]);
});

test("a low count from a provider's own API does not lower the window", async () => {
  const { fetch, tokenCounts } = createTruncatingFetch(4_096);
  const sendMessages = createFetchClient(fetch, "gpt-5", "https://api.openai.com/v1");
  for (let count = 40; count < 45; count++) await sendMessages(buildMessages(count));
  expect(Math.min(...tokenCounts)).toBeGreaterThan(10_000);
});
