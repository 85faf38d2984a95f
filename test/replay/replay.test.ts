import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { buildReplayPolicies } from "../../src/replay/build-replay-policies.ts";
import { foldbackSubject, replay } from "../../src/replay/index.ts";
import { recommendSubject } from "../../src/replay/recommend-subject.ts";
import { InputError } from "../../src/util/errors.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { generateSession } from "./generate-session.ts";

const buildUserMessage = (content) => ({ role: "user", content });
const buildStep = (id, input, output) => [
  {
    role: "assistant",
    tool_calls: [{ id, type: "function", function: { name: "run", arguments: JSON.stringify(input) } }],
  },
  { role: "tool", tool_call_id: id, content: output },
];
const LINE = "const rate = lookUp(currency, date);";
/** Four requests, of 1, 3, 5 and 7 messages. The last response reuses two names and a line. */
const MESSAGES = [
  buildUserMessage("Please keep the public API as it is."),
  ...buildStep("a", { command: "read" }, `first_file.ts\n    ${LINE}`),
  ...buildStep("b", { command: "wait" }, "nothing"),
  ...buildStep("c", { command: "list" }, "second_file.ts"),
  ...buildStep("d", { paths: ["first_file.ts", "second_file.ts", "brand_new.ts"], old: LINE }, "done"),
];

/** Every message counts 100 tokens, whatever its parts. */
const countTokens = (text) => (text === "run" ? 0 : 96);
const buildSubject = (transformMessages, overrides) => ({
  name: "peer",
  create: (options) => ({
    prepare: async (request) => ({
      request: { ...request, messages: await transformMessages(request.messages, options) },
    }),
  }),
  ...overrides,
});
async function measureSubject(subject, { model, ...options } = {}) {
  const transcripts = [{ name: "t", request: { model, messages: MESSAGES } }];
  const { runs, uncompacted } = await replay({ transcripts, subjects: [subject], countTokens, ...options });
  return { ...runs[0], uncompacted };
}
const keepLastStep = (messages) =>
  messages.length > 3 ? [buildUserMessage("Go on."), ...messages.slice(-2)] : messages;

describe("any compactor", () => {
  test("that copies the history is billed like no compaction", async () => {
    const { uncompacted, ...run } = await measureSubject(buildSubject((messages) => structuredClone(messages)));
    // 700 tokens written at 1.25 and 900 read at 0.1, over 700 written.
    expect(uncompacted).toMatchObject({
      requests: 4,
      bill: 1.1,
      peakTokens: 700,
      cacheHits: 56.25,
      dollars: undefined,
    });
    expect(run).toMatchObject({ ...uncompacted, msPerRequest: expect.any(Number) });
  });

  test("that drops old messages loses their names, lines and user messages, and its cache hits", async () => {
    expect(await measureSubject(buildSubject(keepLastStep, { budget: 300 }))).toMatchObject({
      broken: 0,
      folds: 2,
      peakTokens: 300,
      cacheHits: 20,
      bill: 1.17,
      namesUsed: 3,
      namesLost: 66.67,
      linesLost: 100,
      asksLost: 100,
    });
  });

  test.each([
    ["A tool result has no call.", (messages) => messages.filter(({ role }) => role !== "assistant")],
    ["A tool call has no result.", (messages) => messages.filter(({ role }) => role !== "tool")],
    ["It does not open with the user's message.", (messages) => (messages.length > 1 ? messages.slice(1) : messages)],
    ["It lacks the newest message.", (messages) => messages.slice(0, 1)],
    ["budget exceeded", (messages) => (messages.length > 1 ? Promise.reject(new Error("budget exceeded")) : messages)],
  ])("is reported as broken with the error: %s", async (errorMessage, transformMessages) => {
    expect(await measureSubject(buildSubject(transformMessages))).toMatchObject({
      broken: 3,
      firstFault: `t, request 2: ${errorMessage}`,
    });
  });

  test("is reported as broken above its budget", async () => {
    const run = await measureSubject(buildSubject((messages) => messages, { budget: 500 }));
    expect(run).toMatchObject({ broken: 1, firstFault: "t, request 4: It has 700 tokens, and the limit is 500." });
  });

  test("is billed for its model calls, and blocking calls are counted separately", async () => {
    const blocking = await measureSubject(
      buildSubject((messages, { summarize }) => summarize("all").then(() => messages)),
    );
    const background = await measureSubject(buildSubject((messages, { summarize }) => summarize("all") && messages));
    expect(blocking).toMatchObject({ modelCalls: 4, blockingCalls: 4, bill: 3.74 });
    expect(background).toMatchObject({ modelCalls: 4, blockingCalls: 0, bill: 3.74 });
  });

  test("receives the size of each request", async () => {
    const sizes = [];
    const prepare = async (request) => ({ request, recordUsage: ({ inputTokens }) => void sizes.push(inputTokens) });
    await measureSubject({ name: "peer", create: () => ({ prepare }) });
    expect(sizes).toEqual([100, 300, 500, 700]);
  });

  test("is priced in the model's own tokens, and the models option overrides the catalogue", async () => {
    const identitySubject = buildSubject((messages) => messages);
    const models = { mine: { prices: { input: 10, output: 0, cacheRead: 1 } } };
    expect((await measureSubject(identitySubject, { model: "mine", models })).dollars).toBe(0.0079);
    const claude = (1.25 * (700 * 1.25 + 900 * 0.1)) / 1e6;
    expect((await measureSubject(identitySubject, { model: "claude-haiku-4-5" })).dollars).toBeCloseTo(claude, 6);
  });
});

describe("Foldback", () => {
  const buildFoldbackSubject = (budget, overrides) =>
    foldbackSubject({ name: "foldback", options: { budget }, ...overrides });
  const replayRequest = async (request, subjects, format) =>
    (await replay({ transcripts: [{ name: "t", request, format }], subjects })).runs;

  test.each(["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "ai-sdk", "langchain"])(
    "replays a session in %s",
    async (format) => {
      const [run] = await replayRequest(
        convertChatRequest(generateSession(120), format),
        [buildFoldbackSubject(8_000)],
        format,
      );
      expect(run).toMatchObject({ requests: 120, broken: 0, modelCalls: 0 });
      expect(run.folds).toBeGreaterThan(1);
      expect(run.peakTokens).toBeLessThanOrEqual(8_000);
    },
  );

  test("has the same bill with the full history as with its previous result", async () => {
    const property = fc.asyncProperty(fc.nat(), fc.integer({ min: 4_000, max: 12_000 }), async (seed, budget) => {
      const subjects = [buildFoldbackSubject(budget), { ...buildFoldbackSubject(budget), replacesHistory: false }];
      const [replacing, full] = await replayRequest(generateSession(100, { seed }), subjects);
      expect([replacing.broken, full.broken]).toEqual([0, 0]);
      expect(replacing.bill / full.bill).toBeCloseTo(1, 1);
    });
    await fc.assert(property, { seed: 1, numRuns: 5 });
  });

  test("calls the placeholder summarizer in the background, and never the summarizer in the options", async () => {
    const options = { budget: 16_000, summarize: () => expect.unreachable(), summaryUrl: "http://127.0.0.1:9" };
    const subjects = [false, true].map((withSummary) => buildFoldbackSubject(16_000, { options, withSummary }));
    const [without, summarized] = await replayRequest(generateSession(200), subjects);
    expect(without.modelCalls).toBe(0);
    expect(summarized).toMatchObject({ broken: 0, blockingCalls: 0 });
    expect(summarized.bill).toBeGreaterThan(without.bill);
  });

  test("rejects a transcript without a response", async () => {
    await expect(replayRequest([buildUserMessage("Hello")], [buildFoldbackSubject(4_000)])).rejects.toThrow(InputError);
  });
});

test("recommendSubject selects the unbroken subject that saves most at a small loss, or else loses least", () => {
  const buildMetrics = (name, bill, namesVisible, broken = 0) => ({ name, bill, namesVisible, broken });
  const [tiny, small, medium, large] = [
    buildMetrics("tiny", 1, 99, 3),
    buildMetrics("small", 2, 90),
    buildMetrics("medium", 3, 98),
    buildMetrics("large", 4, 100),
  ];
  expect(recommendSubject([large, tiny, medium, small], { bill: 9 }).name).toBe("medium");
  expect(recommendSubject([large, { ...small, namesVisible: 96 }], { bill: 9 }).name).toBe("small");
  expect(recommendSubject([large, small], { bill: 4 }).name).toBe("small");
  expect(recommendSubject([large, { ...small, namesVisible: 60 }], { bill: 4 }).name).toBe("large");
  expect(recommendSubject([large], { bill: 4 }).reason).toContain("saves no money");
  expect(recommendSubject([tiny, small], { bill: 9 })).toMatchObject({
    name: "small",
    reason: expect.stringContaining("larger budget"),
  });
});

test("default budgets apply only when no policy option is set", () => {
  const transcripts = [{ name: "t", request: [buildUserMessage("word ".repeat(70_000))] }];
  const listPolicyNames = (choices) =>
    buildReplayPolicies({ options: {}, ...choices }, transcripts).map(({ name }) => name);
  expect(listPolicyNames({})).toEqual(["auto", "16k", "32k", "64k"]);
  expect(buildReplayPolicies({ options: {} }, Array(30).fill(transcripts[0])).map(({ name }) => name)).toEqual([
    "auto",
    "16k",
    "64k",
  ]);
  expect(listPolicyNames({ options: { budget: 4_500 } })).toEqual(["4500"]);
  expect(listPolicyNames({ options: { turnThreshold: 5 } })).toEqual(["your options"]);
  expect(listPolicyNames({ presets: ["default", "forge"], budgets: [8_000] })).toEqual(["default 8k", "forge 8k"]);
});

describe("with timestamps", () => {
  const MINUTE_MS = 60_000;
  const models = { priced: { prices: { input: 10, output: 50, cacheRead: 1, cacheWrite: 20 }, cacheTtlMs: MINUTE_MS } };
  const replayAt = (timestampsMs) =>
    replay({
      transcripts: [{ name: "t", request: { model: "priced", messages: MESSAGES }, timestampsMs }],
      subjects: [buildSubject((messages) => messages)],
      countTokens,
      models,
    });

  test.each([
    ["no pause", () => 1, 0, 700 * 20 + 900],
    ["a pause before the last request", (index) => (index < 6 ? 1 : 3 * MINUTE_MS), 1, 1200 * 20 + 400],
    ["a clock that moves backwards", (index) => (20 - index) * 9 * MINUTE_MS, 0, 700 * 20 + 900],
  ])("%s determines the cache misses of every row", async (_, getTimeMs, cacheExpiries, microdollars) => {
    const { uncompacted, runs } = await replayAt(MESSAGES.map((_, index) => getTimeMs(index)));
    const expected = { cacheExpiries, dollars: microdollars / 1e6 };
    expect([uncompacted, ...runs]).toMatchObject([expected, expected]);
  });
});
