import { describe, expect, test } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import { generateText } from "../support/chat.ts";

describe.each([
  {
    format: "anthropic",
    field: "messages",
    token: { fallback_credit_token: "credit" },
    buildMessage: (isUser, content) => ({ role: isUser ? "user" : "assistant", content }),
  },
  {
    format: "gemini",
    field: "contents",
    token: { continuationToken: "next" },
    buildMessage: (isUser, text) => ({ role: isUser ? "user" : "model", parts: [{ text }] }),
  },
])("a continuation in $format", ({ format, field, token, buildMessage }) => {
  async function continueResponse({ messageCount, window }) {
    const compactor = createCompactor({ budget: 3000, window, store: createMemoryStore(), onEvent() {} });
    const messages = Array.from({ length: messageCount }, (_, index) =>
      buildMessage(index % 2 === 0, generateText(`message${index}`, 150)),
    );
    const partialResponse = buildMessage(false, generateText("partial", 5000));
    const first = await compactor.prepare({ [field]: messages }, { format });
    const second = await compactor.prepare({ ...token, [field]: [...messages, partialResponse] }, { format });
    return { expected: [...first.request[field], partialResponse], actual: second.request[field] };
  }

  test.each([9, 61])("repeats the earlier request of %i messages, even over the budget", async (messageCount) => {
    const { expected, actual } = await continueResponse({ messageCount, window: 100_000 });
    expect(actual).toEqual(expected);
  });

  test("is compacted when it exceeds the window", async () => {
    const { expected, actual } = await continueResponse({ messageCount: 9, window: 6500 });
    expect(JSON.stringify(actual).length).toBeLessThan(JSON.stringify(expected).length);
  });
});
