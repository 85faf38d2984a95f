import { describe, expect, test } from "vitest";
import { createCompactor, createResponseHook, evict, max, min, retain } from "../../src/index.ts";
import {
  buildChatRequest,
  buildHistory,
  buildUserMessage,
  countExactTokens,
  filterFolds,
  formatPattern,
  getRequestText,
  repeatSteps,
  simulateConversation,
} from "../support/chat.ts";

const prepareMessages = (options, messages, model = undefined) =>
  createCompactor(options).prepare(buildChatRequest(messages, model));

describe("triggers", () => {
  test.each([
    [{ tokenThreshold: 900 }, "tokenThreshold"],
    [{ window: 10_000, tokenThresholdPercentage: 0.1 }, "tokenThreshold"],
    [{ triggerTokens: 900 }, "triggerTokens"],
    [{ budget: 3000, minRemaining: 2000 }, "minRemaining"],
    [{ turnThreshold: 3 }, "turnThreshold"],
    [{ messageThreshold: 10 }, "messageThreshold"],
    [{ onTurnEnd: true }, "onTurnEnd"],
    [{ budget: 1500 }, "budget"],
    [{ window: 1600 }, "window"],
    [{ turnThreshold: 4, messageThreshold: 11, tokenThreshold: 5000 }, undefined],
    [{ budget: 1000, enabled: false }, undefined],
  ])("%j fires %s", async (options, trigger) => {
    const { report } = await prepareMessages(
      { retentionWindow: 1, ...options },
      buildHistory("sutrautrau", { r: 800 }),
    );
    expect(report.trigger).toBe(trigger);
    expect(report.action).toBe(trigger ? "folded" : "none");
  });

  test("triggers count the context that is sent, and the digest does not count as a turn", async () => {
    for (const historyMode of ["full", "replace"]) {
      const results = await simulateConversation(
        createCompactor({ turnThreshold: 5, retentionWindow: 1 }),
        buildHistory("ua".repeat(11).slice(0, -1), 40),
        { historyMode },
      );
      expect(results.map(({ report }) => (report.range ? "F" : ".")).join("")).toBe("....F..F..F");
    }
  });

  test("a trigger at the window is clamped, with a warning", async () => {
    const { report } = await prepareMessages(
      { preset: "compression", window: 8000 },
      buildHistory(`u${repeatSteps(20)}`, { r: 220 }),
    );
    expect(report.trigger).toBe("triggerTokens");
    expect(report.warnings.map(({ code }) => code)).toEqual(["trigger-clamped"]);
  });

  test("a ceiling under minRemaining does not compact on every request", async () => {
    const results = await simulateConversation(
      createCompactor({ preset: "headroom", window: 8192 }),
      buildHistory(`u${repeatSteps(60)}`, { r: 200 }),
      { model: "local" },
    );
    expect(filterFolds(results).length).toBeGreaterThan(0);
    expect(filterFolds(results).length).toBeLessThan(10);
    for (const { request } of results) expect(countExactTokens(request)).toBeLessThan(8192);
  });

  test("a count that no fold can lower does not fold on every request", async () => {
    const results = await simulateConversation(
      createCompactor({ messageThreshold: 10, retentionWindow: 20 }),
      buildHistory(`u${repeatSteps(50)}`, 30),
    );
    expect(filterFolds(results).length).toBeLessThan(12);
  });
});

describe("ranges", () => {
  const compactPattern = async (options, pattern, compactOptions = {}) =>
    createCompactor(options).compact(buildChatRequest(buildHistory(pattern, { r: 400, a: 100 })), compactOptions);

  test("su[trtr]tra", async () => {
    const { request, report } = await compactPattern({ retentionWindow: 2 }, "sutrtrtra");
    expect(formatPattern(request)).toBe("suDtra");
    expect(report).toMatchObject({ trigger: "manual", range: { start: 2, end: 5, length: 4 } });
  });

  test("the eviction window bounds a compaction, and max disables it", async () => {
    const pattern = `su${repeatSteps(20)}`;
    expect((await compactPattern({ preset: "forge" }, pattern)).report.range).toMatchObject({ start: 2, end: 9 });
    expect((await compactPattern({ preset: "forge" }, pattern, { max: true })).report.range).toMatchObject({
      start: 2,
      end: 35,
    });
  });

  test("of several keep rules, the one that retains the most applies", async () => {
    const pattern = "sutrautrautrautra";
    expect(formatPattern((await compactPattern({ keepRecentMessages: 1, keepRecentTurns: 2 }, pattern)).request)).toBe(
      "suDutrautra",
    );
    expect(formatPattern((await compactPattern({ keepRecentTurns: 1, keepRecentTokens: 700 }, pattern)).request)).toBe(
      "suDtrautra",
    );
  });

  test("a custom strategy acts as a keep rule", async () => {
    const pattern = `su${repeatSteps(10)}`;
    expect(formatPattern((await compactPattern({ strategy: min(evict(0.25), retain(2)) }, pattern)).request)).toBe(
      `suD${repeatSteps(8)}`,
    );
    expect(formatPattern((await compactPattern({ strategy: max(evict(0.25), retain(2)) }, pattern)).request)).toBe(
      "suDtr",
    );
  });

  test("under the compression preset, a digest that saves nothing is discarded", async () => {
    const request = buildChatRequest(buildHistory("uauau"));
    const prepared = await createCompactor({ preset: "compression", keepRecentMessages: 0 }).compact(request);
    expect(prepared.request).toBe(request);
    expect(prepared.report.skipped).toBe("no-smaller");
  });
});

describe("precedence", () => {
  const longHistory = buildHistory(`su${repeatSteps(30)}`, { r: 300 });

  test("the fired trigger overrides the eviction window", async () => {
    const { report } = await prepareMessages({ preset: "forge", tokenThreshold: 5000 }, longHistory);
    expect(report.tokensAfter).toBeLessThan(5000);
    expect(report.yielded).toEqual(["evictionWindow"]);
  });

  test("a keep rule overrides the budget", async () => {
    const { request, report } = await prepareMessages({ budget: 3000, retentionWindow: 24 }, longHistory);
    expect(request.messages.slice(-24)).toEqual(longHistory.slice(-24));
    expect(report.yielded).toEqual(["budget"]);
  });

  test("the window overrides a keep rule", async () => {
    const { request, report } = await prepareMessages({ window: 3000, retentionWindow: 24 }, longHistory);
    expect(countExactTokens(request)).toBeLessThan(2625);
    expect(report.yielded).toEqual(["retentionWindow"]);
  });

  test("a single-turn history is compacted despite keepRecentTurns", async () => {
    const { report } = await prepareMessages(
      { preset: "headroom", budget: 8000, minRemaining: 1000, keepRecentTokens: 1000 },
      longHistory,
    );
    expect(report.tokensAfter).toBeLessThan(7000);
    expect(report.yielded).toEqual(["keepRecentTurns"]);
  });

  test("the window option overrides the catalogue, except under the headroom preset", async () => {
    const getWindow = async (options) =>
      (await prepareMessages(options, [buildUserMessage("Hi")], "gpt-4o")).report.window;
    expect(await getWindow({ window: 9000 })).toBe(9000);
    expect(await getWindow({ window: 9000, preset: "headroom" })).toBe(128_000);
    expect(await getWindow({ models: { "gpt-4o": { window: 7000 } }, preset: "headroom" })).toBe(7000);
  });
});

describe.each(["full", "replace"])("flagged messages (%s history)", (historyMode) => {
  test("a pinned step is retained by every fold, and the flag is not serialized", async () => {
    const messages = buildHistory(`sutr${repeatSteps(40)}`, { r: 250 });
    messages[3] = { ...messages[3], pinned: true };
    const results = await simulateConversation(createCompactor({ budget: 3000 }), messages, { historyMode });
    const { request } = results.at(-1);
    expect(filterFolds(results).length).toBeGreaterThan(2);
    expect(formatPattern(request)).toMatch(/^suDtr/);
    expect(request.messages[4].content).toBe(messages[3].content);
    expect(JSON.stringify(request)).not.toContain("pinned");
  });

  test("droppable messages are removed, and omitted from the digest", async () => {
    const messages = buildHistory(`sutrauu${repeatSteps(30)}`, { r: 250 });
    const isDroppable = (_message, native) => native.content === "<u6>";
    const { request } = (
      await simulateConversation(createCompactor({ budget: 3000, isDroppable }), messages, { historyMode })
    ).at(-1);
    expect(getRequestText(request)).toContain("<u5>");
    expect(getRequestText(request)).not.toContain("<u6>");
  });
});

test("the usage of removed responses is summed", async () => {
  const compactor = createCompactor({ retentionWindow: 2 });
  const messages = buildHistory(`u${repeatSteps(3)}`, { r: 300 });
  for (const endIndex of [1, 3, 5]) {
    const prepared = await compactor.prepare(buildChatRequest(messages.slice(0, endIndex)));
    await prepared.recordUsage({ inputTokens: 150 * endIndex, outputTokens: 10, cost: 0.25 });
  }
  const { report } = await compactor.compact(buildChatRequest(messages));
  expect(report.removedUsage).toEqual({ inputTokens: 600, outputTokens: 20, cost: 0.5 });
});

test("the response hook compacts, and logs the trigger and the range", async () => {
  const lines = [];
  const hook = createResponseHook(createCompactor({ messageThreshold: 8, retentionWindow: 3 }), {
    log: (line) => lines.push(line),
  });
  expect(formatPattern(await hook(buildChatRequest(buildHistory("sutrt", 200))))).toBe("sutrt");
  expect(formatPattern(await hook(buildChatRequest(buildHistory("sutrtrtrt", 200))))).toBe("suDtrt");
  expect(lines).toEqual(["foldback: compacted trigger=messageThreshold start=2 end=5 length=4"]);
});

test("events are emitted before and after a compaction", async () => {
  const events = [];
  const { report } = await prepareMessages(
    { budget: 1500, onEvent: (event) => events.push(event) },
    buildHistory(`u${repeatSteps(9)}`, { r: 300 }),
  );
  expect(events).toMatchObject([
    { type: "before-compaction", trigger: "budget", tokens: report.tokensBefore, ceiling: 1500 },
    { type: "after-compaction", report },
  ]);
});

test.each([
  [{ budgte: 5 }, 'Unknown option "budgte".'],
  [{ evictionWindow: 1.5 }, 'Option "evictionWindow" must be at most 1, not 1.5.'],
  [{ budget: "32k" }, 'Option "budget" must be a number, or "auto", not "32k".'],
  [{ preset: "fast" }, 'Option "preset" must be "forge" or "compression" or "headroom", not "fast".'],
  [{ models: { mine: { window: 0 } } }, 'Option "models.mine.window" must be at least 1, not 0.'],
  [{ summarize: "yes" }, 'Option "summarize" must be a function.'],
  [{ retentionWindow: 1, keepRecentMessages: 2 }, "are aliases"],
])("%j is rejected", (options, message) => {
  expect(() => createCompactor(options)).toThrow(message);
});
