import { describe, expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildChatRequest,
  buildHistory,
  buildUserMessage,
  countExactTokens,
  filterFolds,
  generateText,
  getRequestText,
  repeatSteps,
  simulateConversation,
} from "../support/chat.ts";

describe("far below the ceiling, with no keep rule", () => {
  const messages = buildHistory(`s${`u${repeatSteps(2)}a`.repeat(5)}u`, { r: 200 });

  test.each([{ messageThreshold: 12 }, { turnThreshold: 4 }, { onTurnEnd: true }, { tokenThreshold: 0 }])(
    "%o folds",
    async (options) => {
      const { report } = await createCompactor(options).prepare(buildChatRequest(messages));
      expect(report.action).toBe("folded");
      expect(report.messagesAfter).toBeLessThan(12);
    },
  );

  test.each([false, true])("a manual compaction makes a short chat shorter (max: %s)", async (max) => {
    const { report } = await createCompactor().compact(buildChatRequest(buildHistory(`s${"ua".repeat(12)}u`, 30)), {
      max,
    });
    expect(report.tokensAfter).toBeLessThan(report.tokensBefore);
  });
});

test("a history far over the message threshold is reduced by one eviction window per fold", async () => {
  const results = await simulateConversation(
    createCompactor({ preset: "forge" }),
    buildHistory(`su${repeatSteps(310)}`, { r: 20 }),
  );
  expect(results.at(-1).report.messagesAfter).toBeLessThan(200);

  const uncached = await createCompactor({ preset: "forge" }).prepare(
    buildChatRequest(buildHistory(`su${repeatSteps(300)}`, { r: 20 })),
  );
  expect(uncached.report.range.length).toBeGreaterThan(100);
  expect(uncached.report.range.length).toBeLessThanOrEqual(120);
});

test("with a keep rule just below the token trigger, folds end below it and are infrequent", async () => {
  const options = { tokenThreshold: 6000, keepRecentTokens: 5500 };
  const results = await simulateConversation(
    createCompactor(options),
    buildHistory(`su${repeatSteps(150)}`, { r: 50 }),
  );
  const folds = filterFolds(results);
  expect(folds.length).toBeLessThan(20);
  for (const { report } of folds) expect(report.tokensAfter).toBeLessThan(6000);
});

test("a retry whose last message has grown is folded again", async () => {
  const compactor = createCompactor({ budget: 4000, messageThreshold: 20, evictionWindow: 0.2 });
  const earlier = [...buildHistory(`u${repeatSteps(12)}`, { r: 240 }), buildAssistantMessage("Done")];
  await compactor.prepare(buildChatRequest([...earlier, buildUserMessage("Next")]));
  const { request } = await compactor.prepare(
    buildChatRequest([...earlier, buildUserMessage(generateText("paste", 1800))]),
  );
  expect(countExactTokens(request)).toBeLessThanOrEqual(4000);
});

test("on such a retry, the digest shrinks if a keep rule retains all other messages", async () => {
  const compactor = createCompactor({ budget: 4000, retentionWindow: 4 });
  const earlier = [...buildHistory(`u${repeatSteps(20)}`, { r: 220 }), buildAssistantMessage("Done")];
  const first = await compactor.prepare(buildChatRequest([...earlier, buildUserMessage("Next")]));
  const largeMessage = buildUserMessage(generateText("paste", 4200 - first.report.tokensAfter));
  const { request } = await compactor.prepare(buildChatRequest([...earlier, largeMessage]));
  expect(countExactTokens(request)).toBeLessThanOrEqual(4000);
});

describe("with few tokens available", () => {
  test.each([200, 300])("a chat fits a budget of %i", async (budget) => {
    for (const { request } of await simulateConversation(
      createCompactor({ budget }),
      buildHistory(`s${"ua".repeat(40)}u`, 10),
    ))
      expect(countExactTokens(request)).toBeLessThanOrEqual(budget);
  });

  test("large results fit beside a system prompt of three quarters of the budget", async () => {
    const messages = buildHistory(`su${repeatSteps(8)}`, { s: 3000, r: 2000 });
    for (const { request } of await simulateConversation(createCompactor({ budget: 4000 }), messages))
      expect(countExactTokens(request)).toBeLessThanOrEqual(4000);
  });

  test("a hundred parallel results fit, each with its marker", async () => {
    const { request } = await createCompactor({ budget: 4500 }).prepare(
      buildChatRequest(buildHistory(`ut${"r".repeat(100)}`, { r: 300 })),
    );
    expect(countExactTokens(request)).toBeLessThanOrEqual(4500);
    expect(getRequestText(request).match(/output clipped/g)).toHaveLength(100);
  });
});

describe("messages after the last response", () => {
  test("a large user message is not clipped when another user message follows it", async () => {
    const userMessages = [buildUserMessage(generateText("paste", 5000)), buildUserMessage("Sum that up")];
    const { request } = await createCompactor({ budget: 4000 }).prepare(
      buildChatRequest([...buildHistory("ua"), ...userMessages]),
    );
    expect(request.messages.slice(-2)).toEqual(userMessages);
  });

  test("results are retained when a user message follows them", async () => {
    const messages = buildHistory(`u${repeatSteps(9)}u`, { r: 500 });
    const { request, report } = await createCompactor({ budget: 4000 }).prepare(buildChatRequest(messages));
    expect(report.action).toBe("folded");
    expect(request.messages.slice(-3)).toEqual(messages.slice(-3));
  });

  test("a step is not clipped on a scale that the provider has not confirmed", async () => {
    const messages = buildHistory(`u${repeatSteps(4)}`, { r: 930 });
    const { request } = await createCompactor({ budget: 4000 }).prepare(buildChatRequest(messages, "claude-opus-5-5"));
    expect(request.messages.at(-1)).toBe(messages.at(-1));
  });
});

test("a keep rule still applies to messages that were reordered around a system message", async () => {
  const systemMessage = { role: "system", content: "Be brief." };
  const messages = [
    ...buildHistory("sutr", { r: 900 }),
    systemMessage,
    ...buildHistory(`${repeatSteps(3)}auua`, { r: 900 }),
    buildUserMessage("Next"),
  ];
  const compactor = createCompactor({ retentionWindow: 4 });
  const { request } = await compactor.compact(buildChatRequest(messages), { max: true });
  expect((await compactor.compact(buildChatRequest(messages), { max: true })).request).toEqual(request);
});
