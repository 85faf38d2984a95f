import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { buildChatRequest, buildHistory, countExactTokens } from "../support/chat.ts";

const messages = buildHistory(`su${"tr".repeat(40)}`, { r: 200 });
const buildRequestAtStep = (step) => buildChatRequest(messages.slice(0, 2 + 2 * step));

test("reported usage sets the baseline and the scale for the next request", async () => {
  const compactor = createCompactor({ budget: 6000 });
  for (let step = 1; step <= 40; step++) {
    const prepared = await compactor.prepare(buildRequestAtStep(step));
    const reportedTokens = Math.round(1.6 * countExactTokens(prepared.request));
    expect(reportedTokens).toBeLessThanOrEqual(6000);
    if (step > 5) expect(Math.abs(prepared.report.tokensAfter / reportedTokens - 1)).toBeLessThan(0.12);
    await prepared.recordUsage({ inputTokens: reportedTokens });
  }
});

test("usage from before a fold does not trigger another fold", async () => {
  const compactor = createCompactor({ budget: 6000 });
  const before = await compactor.prepare(buildRequestAtStep(20));
  await before.recordUsage({ inputTokens: 5900 });
  expect((await compactor.prepare(buildRequestAtStep(21))).report.action).toBe("folded");
  await before.recordUsage({ inputTokens: 5900 });
  expect((await compactor.prepare(buildRequestAtStep(22))).report.action).toBe("reused");
});

test("a spike is accepted only when it is reported twice", async () => {
  const compactor = createCompactor({ budget: 6000 });
  const actions = [];
  for (const [step, inputTokens] of [
    [8, 1700],
    [9, 7000],
    [10, 7200],
    [11, 0],
  ]) {
    const prepared = await compactor.prepare(buildRequestAtStep(step));
    actions.push(prepared.report.action);
    await prepared.recordUsage({ inputTokens });
  }
  expect(actions).toEqual(["none", "none", "none", "folded"]);
});

test("an exact counter replaces the estimate", async () => {
  const { report } = await createCompactor({ countTokens: (text) => text.length }).prepare(
    buildChatRequest([{ role: "user", content: "12345" }]),
  );
  expect(report.tokensAfter).toBe(9);
});

test("usage without inputTokens is rejected", async () => {
  const prepared = await createCompactor().prepare(buildRequestAtStep(1));
  await expect(prepared.recordUsage({ prompt_tokens: 5 })).rejects.toThrow("recordUsage needs inputTokens");
});

test("a stated limit is learned for that endpoint only, and a quota is not", async () => {
  const compactor = createCompactor();
  const prepareAtEndpoint = (baseUrl, step = 30) => compactor.prepare(buildRequestAtStep(step), { baseUrl });
  const retried = await (await prepareAtEndpoint("http://a.test")).recover({ kind: "tokens", limit: 4000, sent: 6500 });
  expect(countExactTokens(retried.request)).toBeLessThan(4000);
  expect((await prepareAtEndpoint("http://a.test", 2)).report.ceiling).toBe(3500);

  const limited = await (await prepareAtEndpoint("http://b.test", 25)).recover({ kind: "quota", limit: 3000 });
  expect(countExactTokens(limited.request)).toBeLessThan(3000);
  expect((await prepareAtEndpoint("http://b.test", 2)).report.ceiling).toBeGreaterThan(100_000);
});

test("no limit is learned from a rejection when no smaller request is possible", async () => {
  const compactor = createCompactor();
  const prepared = await compactor.prepare(buildChatRequest(buildHistory("u", 500)));
  expect(await prepared.recover({ kind: "tokens" })).toBeUndefined();
  expect((await compactor.prepare(buildRequestAtStep(10))).report.action).toBe("none");
});

test.each([
  ["omits cached tokens", () => 3],
  ["comes from a server that truncates prompts", (tokens) => Math.min(tokens, 1500)],
])("a count that %s does not disable compaction", async (_, getReportedTokens) => {
  const compactor = createCompactor({ budget: 6000 });
  for (let step = 1; step <= 40; step++) {
    const prepared = await compactor.prepare(buildRequestAtStep(step));
    expect(countExactTokens(prepared.request)).toBeLessThanOrEqual(6000);
    await prepared.recordUsage({ inputTokens: getReportedTokens(countExactTokens(prepared.request)) });
  }
});

test("the usage of a clipped request is the baseline for a full or a replaced history", async () => {
  const compactor = createCompactor({ budget: 3000 });
  const full = buildHistory("utr", { r: 5000 });
  const prepared = await compactor.prepare(buildChatRequest(full));
  await prepared.recordUsage({ inputTokens: 777 });
  for (const request of [buildChatRequest(full), prepared.request])
    expect((await compactor.prepare(request)).report.tokensAfter).toBe(777);
});
