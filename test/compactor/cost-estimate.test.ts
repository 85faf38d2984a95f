import { describe, expect, test, vi } from "vitest";
import { describeCost } from "../../src/cli/describe-cost.ts";
import { createCompactor } from "../../src/index.ts";
import { buildCostModel, computeCost } from "../../src/policy/cost-model.ts";
import { findRequestedTtl } from "../../src/providers/catalogue/cache-markers.ts";
import { convertCompactorEvent } from "../../src/proxy/events.ts";
import { createMonitor } from "../../src/proxy/monitor.ts";
import { foldbackSubject, replay } from "../../src/replay/index.ts";
import { buildChatRequest, buildHistory, repeatSteps, simulateConversation } from "../support/chat.ts";

const HISTORY = buildHistory(`su${repeatSteps(80)}a`, { s: 2000, r: 500 });
const sumCosts = (results, name) => results.reduce((sum, { report }) => sum + report.cost[name], 0);
const simulate = (options, simulation) =>
  simulateConversation(createCompactor({ budget: 12_000, ...options }), HISTORY.slice(0, -1), simulation);

test.each(["full", "replace"])("with %s history, the estimates add up to a replay's bill", async (historyMode) => {
  const results = await simulate({}, { historyMode });
  const { uncompacted, runs } = await replay({
    transcripts: [{ name: "t", request: buildChatRequest(HISTORY) }],
    subjects: [foldbackSubject({ name: "12k", options: { budget: 12_000 } })],
  });
  expect(sumCosts(results, "withFoldback") / runs[0].dollars).toBeCloseTo(1, 1);
  expect(sumCosts(results, "withoutFoldback") / uncompacted.dollars).toBeCloseTo(1, 1);
});

test("every summary is billed once, also if it is discarded", async () => {
  let callCount = 0;
  function summarize() {
    const finish = ++callCount === 1 ? "length" : "stop";
    return { text: "Goal: check.", finish, usage: { inputTokens: 1e6, outputTokens: 1e6 } };
  }
  const extraCost = sumCosts(await simulate({ summarize, waitForSummary: true }), "withFoldback");
  expect(callCount).toBeGreaterThan(2);
  expect(extraCost / callCount).toBeCloseTo(1.25 + 10, 0);
});

test("the totals of the proxy count each summary once, also after the last request", async () => {
  const { emitEvent, totals } = createMonitor({});
  const summarize = vi.fn(() => ({ text: "Goal: check.", usage: { inputTokens: 1e6, outputTokens: 1e6 } }));
  const onEvent = (event) => event.type === "summary" && emitEvent(convertCompactorEvent(event));
  const compactor = createCompactor({ budget: 12_000, summarize, onEvent });
  for (let length = 2; summarize.mock.calls.length < 3; length += 2) {
    const { report } = await compactor.prepare(buildChatRequest(HISTORY.slice(0, length)));
    emitEvent({ event: "request", status: 200, cost: report.cost });
    await compactor.idle();
  }
  expect(totals.costs.usd.withFoldback).toBeCloseTo(3 * (1.25 + 10), 0);
});

describe("a Claude request", () => {
  const MARKER = { type: "ephemeral" };
  const buildRequest = (length, fields) => ({
    ...buildChatRequest(HISTORY.slice(0, length), "claude-opus-5"),
    ...fields,
  });
  const getUncachedFraction = ({ cost, tokensAfter }) => cost.withFoldback / ((5 * tokensAfter) / 1e6);

  test("without markers has the input price, except for a reported read of the system prompt", async () => {
    const { report, recordUsage } = await createCompactor().prepare(buildRequest(6));
    expect(getUncachedFraction(report)).toBeCloseTo(1, 6);
    await recordUsage({ inputTokens: 3000, cachedTokens: 2500 });
    expect(report.cost.withFoldback).toBeCloseTo((2500 * 0.5 + 500 * 5) / 1e6, 6);
  });

  test.each([
    { cache_control: MARKER },
    { providerOptions: { anthropic: { cacheControl: MARKER } } },
    { modelSettings: { cache_control: MARKER } },
  ])("with %j is cached", async (fields) => {
    const { report } = await createCompactor().prepare(buildRequest(60, fields), { format: "openai-chat" });
    expect(getUncachedFraction(report)).toBeLessThan(0.2);
  });

  test("is cached once the provider has reported a read of its messages", async () => {
    const compactor = createCompactor();
    const { report, recordUsage } = await compactor.prepare(buildRequest(58));
    await recordUsage({ inputTokens: report.tokensAfter, cachedTokens: report.tokensAfter - 800 });
    expect(getUncachedFraction((await compactor.prepare(buildRequest(60))).report)).toBeLessThan(0.2);
  });
});

test("reported usage replaces the estimate, and a miss without a fold applies to both sides", async () => {
  const { report, recordUsage } = (await simulate({})).findLast(({ report }) => report.action === "reused");
  await recordUsage({ inputTokens: 8000, cachedTokens: 0 });
  expect(report.cost.withFoldback).toBeCloseTo((8000 * 1.25) / 1e6, 6);
  expect(report.cost.withoutFoldback).toBeCloseTo(((8000 + report.tokensBefore - report.tokensAfter) * 1.25) / 1e6, 6);
});

test("an unchanged request costs the same on both sides, in tokens if the model has no prices", async () => {
  const { report, recordUsage } = await createCompactor().prepare(buildChatRequest(HISTORY.slice(0, 8), "unheard-of"));
  await recordUsage({ inputTokens: 5000, cachedTokens: 1000 });
  expect(report.cost).toEqual({ withFoldback: 5100, withoutFoldback: 5100, unit: "tokens" });
});

test.each([
  ["claude-opus-5", undefined, { cacheWrite: 1e5, cacheRead: 9e5 }, 0.625 + 0.45],
  ["claude-opus-5", "1h", { cacheWrite: 1e5 }, 1],
  ["gpt-5.6-sol", undefined, { cacheRead: 272_000 }, 0.1088],
  ["gpt-5.6-sol", undefined, { cacheRead: 1e6, output: 1e5 }, 2 * 0.4 + 1.5 * 2],
  ["gpt-4", undefined, { cacheRead: 1000 }, 0.03],
])("%s with the lifetime %s bills %j", (model, requestedTtl, tokens, expected) => {
  expect(computeCost(buildCostModel({ model, requestedTtl }), tokens)).toBeCloseTo(expected, 6);
});

test.each([
  [{}, { content: [{ text: "a" }, { cache_control: { type: "ephemeral", ttl: "1h" } }] }, "1h"],
  [{}, { content: [{ cachePoint: { type: "default", ttl: "1h" } }] }, "1h"],
  [{}, { providerOptions: { anthropic: { cacheControl: { ttl: "1h" } } } }, "1h"],
  [{ prompt_cache_options: { ttl: "12h" } }, { content: "a" }, "12h"],
  [{ cache_control: null }, { content: [null, { cache_control: { ttl: 5 } }] }, undefined],
])("finds the cache lifetime in %j with %j", (request, message, expected) => {
  expect(findRequestedTtl(request, [message])).toBe(expected);
});

test.each([
  [{ withFoldback: 1, withoutFoldback: 4, unit: "usd" }, "$1.00 with Foldback, $4.00 without (75% less)"],
  [{ withFoldback: 120, withoutFoldback: 100, unit: "tokens" }, "20% more with Foldback, at usual prices"],
  [{ withFoldback: 0, withoutFoldback: 0, unit: "usd" }, "$0.000 with Foldback, $0.000 without (about the same)"],
])("describes the cost %j", (cost, expected) => {
  expect(describeCost(cost)).toBe(expected);
});
