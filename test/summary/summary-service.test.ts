import { afterEach, describe, expect, test, vi } from "vitest";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { StoreError } from "../../src/util/errors.ts";
import { buildHistory, buildInput, buildMessage, buildText, createTestService } from "./fixtures.ts";

afterEach(() => vi.useRealTimers());

describe("scheduleSummary", () => {
  test("is pending until the model responds, and then fresh", async () => {
    const response = Promise.withResolvers();
    const { scheduleSummary, loadNewestSummary } = createTestService(() => response.promise);
    const job = scheduleSummary(buildInput(buildHistory(30)));
    expect(await loadNewestSummary(buildInput(buildHistory(32)))).toEqual({ status: "pending", summary: undefined });
    response.resolve({ text: "Notes.", usage: { inputTokens: 7 } });
    await job;
    const summary = { text: "Notes.", through: 29, usage: { inputTokens: 7 } };
    expect(await loadNewestSummary(buildInput(buildHistory(34)))).toEqual({ status: "fresh", summary });
  });

  test("makes one call for a range, across requests and replicas", async () => {
    const store = createMemoryStore();
    const replicas = [createTestService(undefined, { store }), createTestService(undefined, { store })];
    for (let length = 30; length < 45; length++) {
      await Promise.all(
        [...replicas, ...replicas].map(({ scheduleSummary }) => scheduleSummary(buildInput(buildHistory(length)))),
      );
    }
    expect(replicas.flatMap(({ calls }) => calls)).toHaveLength(1);
    for (const { loadNewestSummary } of replicas)
      expect((await loadNewestSummary(buildInput(buildHistory(45)))).status).toBe("fresh");
  });

  test("does not read the store once the range is summarized", async () => {
    const { scheduleSummary, store } = createTestService();
    await scheduleSummary(buildInput(buildHistory(30)));
    const get = vi.spyOn(store, "get");
    await scheduleSummary(buildInput(buildHistory(40)));
    expect(get).not.toHaveBeenCalled();
  });

  test("a branch does not reuse another branch's summary, and generates its own", async () => {
    const { scheduleSummary, loadNewestSummary, calls } = createTestService();
    await scheduleSummary(buildInput(buildHistory(30)));
    const branch = buildInput(buildHistory(32).with(28, buildMessage("user", "No, the other way.")));
    expect(await loadNewestSummary(branch)).toEqual({ status: "none", summary: undefined });
    await scheduleSummary(branch);
    expect(calls).toHaveLength(2);
  });

  test("extends the previous summary with all later messages", async () => {
    const { scheduleSummary, calls } = createTestService();
    await scheduleSummary(
      buildInput(buildHistory(50), {
        previousSummary: { text: "Earlier notes.", through: 24 },
        firstUnfoldedNumber: 30,
      }),
    );
    expect(calls[0].prompt).toContain("Earlier notes.");
    expect(calls[0].prompt.match(/tag-\d+/g)).toEqual(Array.from({ length: 25 }, (_, index) => `tag-${25 + index}`));
  });

  test("an unsummarized history of any length needs one call of a bounded size", async () => {
    const { scheduleSummary, calls } = createTestService();
    await scheduleSummary(buildInput(buildHistory(5000), { firstUnfoldedNumber: 5000 }));
    expect(calls).toHaveLength(1);
    expect(estimateTokens(calls[0].prompt)).toBeLessThan(33_000);
  });

  test("deleting a conversation deletes its summaries, also from the process that wrote them", async () => {
    const { scheduleSummary, loadNewestSummary, store } = createTestService();
    const input = buildInput(buildHistory(30));
    await scheduleSummary(input);
    expect((await loadNewestSummary(input)).status).toBe("fresh");
    await store.delete("c1");
    expect(await loadNewestSummary(input)).toEqual({ status: "none", summary: undefined });
  });

  test("a summary with no conversation stays in its process", async () => {
    const { scheduleSummary, loadNewestSummary, store } = createTestService();
    const input = buildInput(buildHistory(30), { conversationId: "" });
    await scheduleSummary(input);
    expect((await loadNewestSummary(input)).status).toBe("fresh");
    expect((await createTestService(undefined, { store }).loadNewestSummary(input)).status).toBe("none");
  });

  test("works while the store is unavailable", async () => {
    const rejectCall = () => Promise.reject(new StoreError("Down."));
    const { scheduleSummary, loadNewestSummary } = createTestService(undefined, {
      store: { get: rejectCall, put: rejectCall, note: rejectCall },
    });
    await scheduleSummary(buildInput(buildHistory(30)));
    expect((await loadNewestSummary(buildInput(buildHistory(30)))).status).toBe("fresh");
  });
});

describe("generateSummary", () => {
  test("calls the model once for concurrent and repeated calls, also across replicas", async () => {
    const store = createMemoryStore();
    const respondSlowly = () => new Promise((resolve) => setTimeout(resolve, 20, "Notes."));
    const replicas = [createTestService(respondSlowly, { store }), createTestService(respondSlowly, { store })];
    const generateOnAllReplicas = () =>
      Promise.all(
        [...replicas, ...replicas].map(({ generateSummary }) => generateSummary(buildInput(buildHistory(30)))),
      );
    const outcomes = [...(await generateOnAllReplicas()), ...(await generateOnAllReplicas())];
    expect(outcomes.map(({ summary }) => summary.text)).toEqual(Array(8).fill("Notes."));
    expect(replicas.flatMap(({ calls }) => calls)).toHaveLength(1);
  });

  test("extends a running background summary", async () => {
    const { scheduleSummary, generateSummary, calls } = createTestService((_, number) => `Notes ${number}.`);
    void scheduleSummary(buildInput(buildHistory(30)));
    expect((await generateSummary(buildInput(buildHistory(33)))).summary).toEqual({ text: "Notes 2.", through: 32 });
    expect(calls[1].prompt.match(/Notes 1|tag-\d+/g)).toEqual(["Notes 1", "tag-30", "tag-31", "tag-32"]);
  });

  test("a focus, or other options, get a summary of their own", async () => {
    const { generateSummary, calls, store } = createTestService();
    await generateSummary(buildInput(buildHistory(30)));
    await generateSummary(buildInput(buildHistory(30), { focus: "the failing test" }));
    expect(calls[1].prompt).toContain("the failing test");
    const other = createTestService(() => "Other notes.", { store, model: "gpt-5-mini" });
    expect((await other.generateSummary(buildInput(buildHistory(30)))).summary.text).toBe("Other notes.");
  });

  test("rejects immediately when its caller aborts, and aborts the summarizer's signal", async () => {
    const controller = new AbortController();
    const { generateSummary, calls } = createTestService(() => {
      controller.abort(new Error("Stop."));
      return Promise.withResolvers().promise;
    });
    await expect(generateSummary(buildInput(buildHistory(30), { signal: controller.signal }))).rejects.toThrow("Stop.");
    expect(calls[0].signal.aborted).toBe(true);
  });
});

describe("options", () => {
  test("are passed to the summarizer", async () => {
    const options = { model: "small", maxTokens: 300, maxTranscriptChars: 2000, summaryPrompt: "Write a haiku." };
    const { generateSummary, calls } = createTestService(undefined, options);
    await generateSummary(buildInput(buildHistory(60)));
    expect(calls).toMatchObject([{ model: "small", maxTokens: 300, system: "Write a haiku." }]);
    expect(/<transcript>\n(.*)\n<\/transcript>/s.exec(calls[0].prompt)[1].length).toBeLessThanOrEqual(2000);
  });

  test.each([
    [{ maxSummaryChars: 100 }, ({ length }) => length, 100],
    [{ maxTokens: 50 }, estimateTokens, 50],
    [{ budget: 4000 }, estimateTokens, 600],
  ])("%o bounds the summary", async (options, measureSize, max) => {
    const { summary } = await createTestService(() => buildText(2000), options).generateSummary(
      buildInput(buildHistory(30)),
    );
    expect(measureSize(summary.text)).toBeLessThanOrEqual(max);
    expect(measureSize(summary.text)).toBeGreaterThan(max / 2);
  });

  test.each([{ maxSummaryChars: 0 }, { maxTokens: 0 }, { summarize: false }])("%o calls no model", async (options) => {
    const summarize = vi.fn();
    const { generateSummary, calls } = createTestService(undefined, options);
    expect((await generateSummary(buildInput(buildHistory(30), { defaultSummarizer: { summarize } }))).status).toBe(
      "off",
    );
    expect([...calls, ...summarize.mock.calls]).toEqual([]);
  });
});

describe("a range of three times the summarizer's window", () => {
  const countRequestTokens = ({ system, prompt, maxTokens }) => estimateTokens(system + prompt) + maxTokens;

  test("is split into chunks that fit, each extending the previous chunk's summary", async () => {
    const { generateSummary, calls } = createTestService((_, number) => `Notes ${number}.`, { summaryWindow: 8000 });
    const { summary } = await generateSummary(buildInput(buildHistory(120)));
    expect(summary.text).toBe(`Notes ${calls.length}.`);
    expect(Math.max(...calls.map(countRequestTokens))).toBeLessThan(8000);
    expect(calls[1].prompt).toContain("Notes 1.");
    expect(calls.flatMap(({ prompt }) => prompt.match(/tag-\d+/g))).toHaveLength(119);
  });

  test("is retried in chunks after an overflow error, and the window is cached", async () => {
    const { generateSummary, calls } = createTestService((request) => {
      if (countRequestTokens(request) <= 8000) return "Notes.";
      throw Object.assign(new Error("This model's maximum context length is 8000 tokens."), { status: 400 });
    });
    expect((await generateSummary(buildInput(buildHistory(120)))).status).toBe("fresh");
    expect((await generateSummary(buildInput(buildHistory(120, "other")))).status).toBe("fresh");
    expect(calls.filter((call) => countRequestTokens(call) > 8000)).toHaveLength(1);
  });
});

describe("a summarizer that fails", () => {
  const previousSummary = { text: "Earlier notes.", through: 3 };

  test.each([
    ["throws", () => Promise.reject(new Error("Boom.")), /Boom/],
    ["hangs", () => Promise.withResolvers().promise, /did not respond within/],
    ["returns nothing", () => undefined, /no text/],
    ["returns whitespace", () => " \n", /no text/],
    ["is truncated", () => ({ text: "Half a", finish: "length" }), /truncated/],
    ["calls a tool", () => ({ text: "Let me look.", finish: "tool-call" }), /called a tool/],
    ["repeats a word", () => "the ".repeat(50), /repetitive/],
    ["repeats a sentence", () => "The user asked the assistant to go on with the task. ".repeat(6), /repetitive/],
    ["returns more than its input", ({ prompt }) => prompt.repeat(2), /longer/],
  ])("one that %s keeps the previous summary", async (_, response, error) => {
    const expected = { status: "failed", summary: previousSummary, error: expect.stringMatching(error) };
    const input = buildInput(buildHistory(30), { previousSummary });
    const options = { summaryTimeoutMs: error.test("The summarizer did not respond within 50 ms.") ? 50 : 60_000 };
    expect(await createTestService(response, options).generateSummary(input)).toEqual(expected);
    const { scheduleSummary, loadNewestSummary, outcomes } = createTestService(response, options);
    await scheduleSummary(input);
    expect([await loadNewestSummary(input), ...outcomes]).toEqual([expected, expected]);
  });

  test("is retried with exponential backoff, and delays no other conversation", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const { scheduleSummary, calls } = createTestService(() => Promise.reject(new Error("Boom.")));
    const attemptSeconds = [];
    for (let seconds = 0; seconds < 120; seconds += 5) {
      await new Promise((resolve) => setTimeout(resolve, 3));
      await scheduleSummary(buildInput(buildHistory(30)));
      if (calls.length > attemptSeconds.length) attemptSeconds.push(seconds);
      vi.advanceTimersByTime(5000);
    }
    expect(attemptSeconds).toEqual([0, 15, 45, 105]);
    await scheduleSummary(buildInput(buildHistory(30, "other")));
    expect(calls).toHaveLength(5);
  });

  test("is not called until its Retry-After has elapsed", async () => {
    const throttleError = Object.assign(new Error("Slow down."), {
      status: 429,
      headers: new Headers({ "retry-after": "60" }),
    });
    const { scheduleSummary, generateSummary, calls } = createTestService(() => Promise.reject(throttleError));
    await scheduleSummary(buildInput(buildHistory(30)));
    await scheduleSummary(buildInput(buildHistory(300)));
    expect(await generateSummary(buildInput(buildHistory(300)))).toMatchObject({
      status: "failed",
      error: "Slow down.",
    });
    expect(calls).toHaveLength(1);
  });

  test("backs off across processes that share a store", async () => {
    const store = createMemoryStore();
    const failSummary = vi.fn(() => Promise.reject(new Error("Boom.")));
    for (let length = 30; length < 40; length++)
      await createTestService(failSummary, { store }).scheduleSummary(buildInput(buildHistory(length)));
    expect(failSummary).toHaveBeenCalledTimes(1);
    expect(
      await createTestService(failSummary, { store }).loadNewestSummary(buildInput(buildHistory(40))),
    ).toMatchObject({
      error: "The summarizer failed on an earlier request.",
    });
  });

  test("keeps no process alive in the background", async () => {
    const countTimers = () => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
    const called = Promise.withResolvers();
    const initialTimerCount = countTimers();
    void createTestService(() => called.resolve() ?? Promise.withResolvers().promise).scheduleSummary(
      buildInput(buildHistory(30)),
    );
    await called.promise;
    expect(countTimers()).toBeLessThanOrEqual(initialTimerCount);
  });
});

describe("with a default summarizer", () => {
  async function getScheduledSummaryText({
    options = {},
    input = {},
    messages = buildHistory(30),
    response = { text: "In context." },
  }) {
    const defaultSummarizer = { summarize: () => "Plain.", summarizeInContext: async () => response };
    const { scheduleSummary, outcomes } = createTestService(undefined, { summarize: undefined, ...options });
    await scheduleSummary(buildInput(messages, { defaultSummarizer, request: {}, ...input }));
    return outcomes[0].summary.text;
  }

  test("reuses the request", async () => {
    expect(await getScheduledSummaryText({})).toBe("In context.");
  });

  test("sends no transcript to a provider that has just throttled it", async () => {
    const throttleError = Object.assign(new Error("Slow down."), { status: 429 });
    const defaultSummarizer = { summarize: vi.fn(), summarizeInContext: () => Promise.reject(throttleError) };
    const { scheduleSummary, outcomes } = createTestService(undefined, { summarize: undefined });
    await scheduleSummary(buildInput(buildHistory(30), { defaultSummarizer, request: {} }));
    expect(outcomes).toMatchObject([{ status: "failed", error: "Slow down." }]);
    expect(defaultSummarizer.summarize).not.toHaveBeenCalled();
  });

  test.each([
    ["the model calls a tool", { response: { text: "", finish: "tool-call" } }],
    ["another model is named", { options: { model: "small" } }],
    ["the transcript is capped", { options: { maxTranscriptChars: 5000 } }],
    ["most of the range is folded", { input: { firstUnfoldedNumber: 25 } }],
    [
      "a message is droppable",
      { messages: [...buildHistory(30), { ...buildMessage("user", "Psst."), flags: { droppable: true } }] },
    ],
  ])("sends a transcript when %s", async (_, scenario) => {
    expect(await getScheduledSummaryText(scenario)).toBe("Plain.");
  });
});
