import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import { MIN_CONTEXT_TOKENS } from "../../src/policy/auto-budget.ts";
import {
  buildCallMessage,
  buildChatRequest,
  buildHistory,
  buildToolCall,
  filterFolds,
  generateText,
  repeatSteps,
  simulateConversation,
} from "../support/chat.ts";

const MINUTE_MS = 60_000;
const MODEL = "claude-opus-5";
const AUTO = { budget: "auto" };
const HISTORY = buildHistory(`su${repeatSteps(110)}`, { r: 1000 });

const CACHED = { isCached: true };

function runAuto(options = {}, messages = HISTORY, { callOptions = CACHED, ...simulation } = {}) {
  const compactor = createCompactor({ ...AUTO, ...options });
  const prepare = (request) => compactor.prepare(request, callOptions);
  return simulateConversation({ prepare }, messages, { model: MODEL, ...simulation });
}
const listFoldPositions = (results) =>
  results.flatMap(({ report }, index) => (report.action === "folded" ? index : []));
const withPrices = (prices) => ({ models: { [MODEL]: { prices: { input: 5, output: 25, ...prices } } } });

/** The positions of the requests that do not start with their predecessor. */
function listCacheMisses(results) {
  const texts = results.map(({ request }) => JSON.stringify(request.messages).slice(0, -1));
  return texts.flatMap((text, index) => (index > 0 && !text.startsWith(texts[index - 1]) ? index : []));
}

describe("the timing of folds", () => {
  test.each(["full", "replace"])("with %s history, only a fold changes the prefix", async (historyMode) => {
    const results = await runAuto({}, HISTORY, { historyMode });
    const folds = filterFolds(results);
    expect(folds.length).toBeGreaterThan(2);
    expect(folds.map(({ report }) => report.trigger)).toEqual(folds.map(() => "cost"));
    expect(listCacheMisses(results)).toEqual(listFoldPositions(results));
  });

  test("a process for each request folds as rarely, and keeps the prefix between folds", async () => {
    const prepare = (request) => createCompactor(AUTO).prepare(request, CACHED);
    const results = await simulateConversation({ prepare }, HISTORY.slice(0, 130), { model: MODEL });
    const misses = listCacheMisses(results);
    expect(misses.length).toBeGreaterThan(0);
    expect(misses.length).toBeLessThan(4);
    const { withFoldback, withoutFoldback } = results[misses[0] + 1].report.cost;
    expect(withFoldback).toBeLessThan(withoutFoldback);
  });

  test("replicas that share a store choose the budgets of a single process", async () => {
    const store = createMemoryStore();
    const replicas = [0, 1, 2].map(() => createCompactor({ ...AUTO, store }));
    const prepare = (request) => replicas[request.messages.length % 3].prepare(request, CACHED);
    const listChoices = (results) => results.map(({ report }) => [report.autoBudget, report.action]);
    expect(listChoices(await simulateConversation({ prepare }, HISTORY, { model: MODEL }))).toEqual(
      listChoices(await runAuto({ store: createMemoryStore() })),
    );
  });

  test("cheaper cache reads delay the fold, and free ones prevent it", async () => {
    const findFirstFold = async (prices) => listFoldPositions(await runAuto(withPrices(prices)))[0];
    const withoutCache = await findFirstFold({});
    expect(await findFirstFold({ cacheRead: 0.05, cacheWrite: 6 })).toBeGreaterThan(1.5 * withoutCache);
    expect(await findFirstFold({ cacheRead: 0 })).toBeUndefined();
    expect(await findFirstFold({ input: 0, output: 0 })).toBeLessThan(50);
  });

  test("Claude without cache markers is folded like a model with no cache", async () => {
    const model = "claude-fable-5-1";
    const unmarkedPositions = listFoldPositions(await runAuto({}, HISTORY, { model, callOptions: {} }));
    expect(unmarkedPositions).toEqual(listFoldPositions(await runAuto(withPrices({}))));
    expect(unmarkedPositions[0]).toBeLessThan(listFoldPositions(await runAuto({}, HISTORY, { model }))[0]);
  });

  test("an unknown model is folded at the usual ratios, and a small window still applies", async () => {
    expect(filterFolds(await runAuto({}, HISTORY, { model: "unheard-of" }))[0].report.trigger).toBe("cost");
    const results = await runAuto({ window: 16_000 }, HISTORY.slice(0, 60));
    expect(Math.max(...results.map(({ report }) => report.tokensAfter))).toBeLessThan(16_000);
  });

  test("a fold precedes a long-context tier", async () => {
    const messages = buildHistory(`su${repeatSteps(30)}`, { s: 15_000, r: 3000 });
    const findPeak = async (model) =>
      Math.max(...(await runAuto({}, messages, { model })).map(({ report }) => report.tokensAfter));
    expect(await findPeak("claude-sonnet-5")).toBeGreaterThan(100_000);
    expect(await findPeak("claude-haiku-5-5")).toBeLessThan(100_000);
  });

  test("a fold moves forward to a task boundary, and back from an edit", async () => {
    const options = withPrices({ cacheRead: 0.1, cacheWrite: 6 });
    const [position] = listFoldPositions(await runAuto(options));
    const endIndex = 2 + 2 * position;
    const withBoundary = HISTORY.toSpliced(endIndex - 8, 0, ...buildHistory("au", 20));
    expect(listFoldPositions(await runAuto(options, withBoundary))[0]).toBe(position - 3);
    const editInput = { file_path: "a.ts", old_string: "a", new_string: "b" };
    const withEdits = HISTORY.map((message, index) =>
      message.tool_calls && index >= endIndex - 6 && index < endIndex + 4
        ? buildCallMessage(buildToolCall(message.tool_calls[0].id, "Edit", editInput))
        : message,
    );
    expect(listFoldPositions(await runAuto(options, withEdits))[0]).toBe(position + 3);
  });
});

describe("the floor on context", () => {
  test("a conversation under it is unchanged at any price, pause and system prompt", async () => {
    const sizes = fc.record({ s: fc.constantFrom(10, 60_000), r: fc.integer({ min: 300, max: 9000 }) });
    const property = fc.asyncProperty(sizes, fc.constantFrom({}, { cacheRead: 1 }), async (tokenCounts, prices) => {
      const messages = buildHistory(`su${repeatSteps((0.85 * MIN_CONTEXT_TOKENS) / tokenCounts.r)}`, tokenCounts);
      const compactor = createCompactor({ ...AUTO, ...withPrices(prices) });
      const prepare = (request) => compactor.prepare(request, { timeMs: request.messages.length * 99 * MINUTE_MS });
      const results = await simulateConversation({ prepare }, messages, { model: MODEL });
      expect(new Set(results.map(({ report }) => report.action))).toEqual(new Set(["none"]));
    });
    await fc.assert(property, { seed: 16, numRuns: 8 });
  });

  test("a large result is not clipped, and stays for the next response too", async () => {
    const content = generateText("manual", 90_000);
    const results = await runAuto({}, HISTORY.slice(0, 90).with(61, { ...HISTORY[61], content }));
    const includesResult = ({ request }) => request.messages.some((message) => message.content === content);
    expect(results.filter(includesResult).length).toBeGreaterThanOrEqual(2);
    expect(includesResult(results.at(-1))).toBe(false);
  });
});

describe("an expired cache", () => {
  /** Two requests above the floor and below the regular budget, on two replicas. */
  async function findTriggerAfter(pauseMs, { fields = {}, model = "claude-fable-5-1" } = {}) {
    const store = createMemoryStore();
    const prepareAt = (length, timeMs) =>
      createCompactor({ ...AUTO, store }).prepare(
        { ...buildChatRequest(HISTORY.slice(0, length), model), ...fields },
        { ...CACHED, format: "openai-chat", timeMs },
      );
    await prepareAt(70, 1e12);
    return (await prepareAt(72, 1e12 + pauseMs)).report.trigger;
  }

  test.each([
    ["a pause within the lifetime", 4 * MINUTE_MS, {}, undefined],
    ["a longer pause", 6 * MINUTE_MS, {}, "cacheExpired"],
    [
      "a pause within the request's own lifetime",
      50 * MINUTE_MS,
      { fields: { cache_control: { ttl: "1h" } } },
      undefined,
    ],
    ["a pause within another provider's lifetime", 600 * MINUTE_MS, { model: "deepseek-flash" }, undefined],
    ["a clock that moves backwards", -600 * MINUTE_MS, {}, undefined],
  ])("%s", async (_, pauseMs, request, expected) => {
    expect(await findTriggerAfter(pauseMs, request)).toBe(expected);
  });
});

test("a fold is postponed until its summary has finished", async () => {
  const summary = Promise.withResolvers();
  const compactor = createCompactor({ ...AUTO, model: "gpt-5-nano", summarize: () => summary.promise });
  const results = await simulateConversation(compactor, HISTORY.slice(0, 120), { model: MODEL });
  expect(filterFolds(results)).toEqual([]);
  expect(results.at(-1).report.skipped).toBe("summary-pending");
  summary.resolve("Goal: check every file.");
  await compactor.idle();
  const { report } = await compactor.prepare(buildChatRequest(HISTORY.slice(0, 122), MODEL));
  expect(report).toMatchObject({ action: "folded", summary: { status: "fresh" } });
});

test("rejects a negative price and an unknown budget", () => {
  expect(() => createCompactor({ ...AUTO, ...withPrices({ cacheRead: -1 }) })).toThrow("must be at least 0");
  expect(() => createCompactor({ budget: "cheap" })).toThrow('or "auto"');
});
