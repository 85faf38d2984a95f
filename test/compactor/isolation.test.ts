import { describe, expect, test } from "vitest";
import { createCompactor, createMemoryStore, retain } from "../../src/index.ts";
import { findPossibleOnlyCopies } from "../../src/repository/conversation-repository.ts";
import { buildAssistantMessage, buildChatRequest, buildUserMessage, filterFolds } from "../support/chat.ts";
import {
  computeBill,
  createRecordingCompactor,
  generateAgentRun,
  generateTurns,
  generateUniqueText,
  getSentMessages,
  listRequests,
} from "../support/simulate-client.ts";

const requests = listRequests(generateTurns("ann", 70));
const longHistory = requests[40];
const deleteAll = async (store) => Promise.all((await store.list()).map(({ id }) => store.delete(id)));

describe("two users with one opening", () => {
  const opening = [buildUserMessage(generateUniqueText("handbook", 4500)), buildAssistantMessage("Ask me anything.")];

  test.each([
    ["different questions", (owner) => [...opening, ...generateTurns(owner, 30)]],
    [
      "different system prompts",
      (owner) => [
        { role: "system", content: `You help ${owner}.` },
        ...opening,
        buildUserMessage("Hello"),
        ...generateTurns(owner, 30).slice(1),
      ],
    ],
  ])("and %s are two conversations, and deleting one keeps the other", async (_, buildMessages) => {
    const { prepareAll, store } = createRecordingCompactor();
    const [ann, bob] = [
      (await prepareAll(listRequests(buildMessages("ann")).slice(1))).at(-1),
      (await prepareAll(listRequests(buildMessages("bob")).slice(1))).at(-1),
    ];
    expect(bob.text).not.toContain("ann-");
    expect(await store.list()).toHaveLength(2);
    await store.delete(ann.report.conversation);
    expect(await bob.recall({ query: "bob-a2" })).toContain("bob-a2 ");
    expect(await bob.recall({ query: "handbook" })).toContain("handbook ");
  });
});

describe("a summary that saw the system prompt", () => {
  async function prepareWithPrompts(getPrompt) {
    const compactor = createCompactor({ budget: 4000, store: createMemoryStore() });
    const defaultSummarizer = {
      summarize: () => "Goal: continue, from the transcript.",
      summarizeInContext: async ({ request }) => ({ text: `Goal: continue. Seen: ${request.messages[0].content}` }),
    };
    const results = [];
    for (const [turn, messages] of requests.entries()) {
      const request = buildChatRequest([{ role: "system", content: getPrompt(turn) }, ...messages]);
      results.push(await compactor.prepare(request, { defaultSummarizer }));
      await compactor.idle();
    }
    return results.map((result) => ({ ...result, text: JSON.stringify(result.request.messages.slice(1)) }));
  }

  test("is not sent under another", async () => {
    const results = await prepareWithPrompts((turn) => (turn < 45 ? "Account: first." : "Account: second."));
    expect(results[44].text).toContain("Account: first.");
    expect(results.slice(45).filter(({ text }) => text.includes("Account: first."))).toEqual([]);
  });

  test("is replaced by one from the transcript when the prompt changes on every request", async () => {
    const results = await prepareWithPrompts((turn) => `Clock: ${turn}.`);
    expect(results.at(-1).text).toContain("from the transcript");
    expect(filterFolds(results).length).toBeLessThan(10);
  });
});

describe("calibration", () => {
  const otherRequest = buildChatRequest(generateTurns("bob", 10).slice(0, -1));

  test.each([
    ["a referenced file", [{ type: "file", file: { file_id: "file-1" } }], 20_000],
    ["input that the request does not show", "Search the web.", 90_000],
  ])("a count that includes %s changes no other conversation", async (_, content, inputTokens) => {
    const compactor = createCompactor();
    const { tokensAfter } = (await compactor.prepare(otherRequest)).report;
    await (await compactor.prepare(buildChatRequest([buildUserMessage(content)]))).recordUsage({ inputTokens });
    expect((await compactor.prepare(otherRequest)).report.tokensAfter).toBe(tokensAfter);
  });

  test("a conversation that ends like another does not take its count", async () => {
    const compactor = createCompactor();
    const buildRequest = (text) =>
      buildChatRequest([buildUserMessage(text), buildAssistantMessage("OK"), buildUserMessage("More")]);
    await (await compactor.prepare(buildRequest("first"))).recordUsage({ inputTokens: 90_000 });
    expect((await compactor.prepare(buildRequest("second"))).report.tokensAfter).toBeLessThan(100);
  });

  test("an inferred limit belongs to its conversation, and a stated window to the endpoint", async () => {
    const compactor = createCompactor({ window: 32_000 });
    const getCeiling = async (request) => (await compactor.prepare(request)).report.ceiling;
    const ceiling = await getCeiling(otherRequest);
    await (await compactor.prepare(buildChatRequest(longHistory))).recover({ kind: "tokens" });
    expect(await getCeiling(buildChatRequest(requests[41]))).toBeLessThan(8000);
    expect(await getCeiling(otherRequest)).toBe(ceiling);

    const capped = { ...buildChatRequest(generateTurns("cyd", 40).slice(0, -1)), max_tokens: 16_000 };
    await (await compactor.prepare(capped)).recover({ kind: "tokens", limit: 4000, window: 20_000, sent: 7000 });
    expect(await getCeiling({ ...otherRequest, max_tokens: 1000 })).toBe(19_000);
  });
});

describe("deletion", () => {
  test("is not undone by a summary that was running", async () => {
    const [started, response] = [Promise.withResolvers(), Promise.withResolvers()];
    function summarizeSlowly() {
      started.resolve();
      return response.promise;
    }
    const { compactor, store } = createRecordingCompactor({ summarize: summarizeSlowly });
    await compactor.prepare(buildChatRequest(longHistory));
    await started.promise;
    await deleteAll(store);
    response.resolve("Goal: continue the review.");
    await compactor.idle();
    expect(await store.list()).toEqual([]);
  });

  test("makes a full history store its originals again", async () => {
    const { prepareMessages, store } = createRecordingCompactor();
    await prepareMessages(longHistory);
    await deleteAll(store);
    expect(await (await prepareMessages(requests[41])).recall({ id: "m3" })).toContain("ann-a1 ");
  });

  test("is reported once to a history that was replaced", async () => {
    const { prepareMessages, store, warnings } = createRecordingCompactor();
    const messages = [...(await prepareMessages(longHistory)).request.messages, ...requests[41].slice(-2)];
    await prepareMessages(messages);
    await deleteAll(store);
    await prepareMessages([...messages, ...requests[42].slice(-2)]);
    await prepareMessages([...messages, ...requests[43].slice(-4)]);
    expect(warnings.filter(({ code }) => code === "originals-missing")).toHaveLength(1);
  });
});

test.each([
  ["one process", 1],
  ["six processes", 6],
])("a pasted digest is reported once in each conversation, by %s", async (_, processCount) => {
  const { request } = await createRecordingCompactor().prepareMessages(longHistory);
  const digest = request.messages.find(({ content }) => content.includes("<foldback-record"));
  const store = createMemoryStore();
  const processes = Array.from({ length: processCount }, () => createRecordingCompactor({ store }));
  for (const [owner, scope] of [
    ["bob", "a"],
    ["eve", "a"],
    ["kim", "b"],
  ]) {
    const messages = [digest, ...generateTurns(owner, 6).slice(1)];
    const warningCodes = [];
    for (const [index, history] of listRequests(messages).slice(0, 6).entries()) {
      const { report } = await processes[index % processCount].prepareMessages(history, { scope });
      warningCodes.push(report.warnings.map(({ code }) => code));
    }
    expect(warningCodes).toEqual([["originals-missing"], [], [], [], [], []]);
  }
});

test("a conversation may be an only copy until a later request shows its full history", async () => {
  const { prepareMessages, store } = createRecordingCompactor();
  const { conversation } = (await prepareMessages(longHistory)).report;
  expect([...(await findPossibleOnlyCopies(store, [conversation]))]).toEqual([conversation]);
  await prepareMessages(requests[41]);
  expect([...(await findPossibleOnlyCopies(store, [conversation]))]).toEqual([]);
});

test("a quoted clip marker does not make a store outage fail a full history", async () => {
  const rejectCall = () => Promise.reject(new Error("offline"));
  const store = { ...createMemoryStore(), get: rejectCall, put: rejectCall, note: rejectCall };
  const messages = generateAgentRun("ann", 30);
  messages[4] = { ...messages[4], content: "[foldback: output clipped; the original has id 0123456789abcd]" };
  const { report } = await createRecordingCompactor({ store }).prepareMessages(messages);
  expect(report.action).toBe("folded");
});

test("compactors with different strategies do not share a checkpoint", async () => {
  const store = createMemoryStore();
  const countSent = async (strategy) =>
    (await createRecordingCompactor({ store, strategy }).prepareMessages(longHistory)).request.messages.length;
  expect(await countSent(retain(12))).toBeGreaterThan(await countSent(retain(2)));
});

describe("stateless processes with the default store", () => {
  async function prepareStateless(messages, summarize) {
    const compactor = createCompactor({ budget: 4000, summarize });
    const result = await compactor.prepare(buildChatRequest(messages));
    await compactor.idle();
    return result;
  }

  test.each([
    ["a chat", requests],
    [
      "an agent with oversized results",
      listRequests(generateAgentRun("ann", 60, { getTokens: (step) => (step % 7 ? 200 : 3000) })),
    ],
  ])("keep the provider's cache and request no summary, for %s", async (_, histories) => {
    let summaryCount = 0;
    const results = [];
    for (const messages of histories) results.push(await prepareStateless(messages, () => `Notes ${++summaryCount}`));
    const stateful = await createRecordingCompactor({ summarize: false }).prepareAll(histories);
    expect(summaryCount).toBe(0);
    expect(computeBill(getSentMessages(results))).toBeLessThan(1.3 * computeBill(getSentMessages(stateful)));
    expect(Math.max(...results.map(({ report }) => report.tokensAfter))).toBeLessThanOrEqual(4000);
    expect((await prepareStateless(histories.at(-1))).request).toEqual(results.at(-1).request);
    expect(await results.at(-1).recall({ id: "m5" })).toMatch(/ann-a2|unit-2/);
  });

  test("give two users with a shared folded range different segments in one process", async () => {
    const compactor = createCompactor({ budget: 4000 });
    const digests = [];
    for (const owner of ["bob", "cyd"]) {
      const shared = [...requests[24], buildAssistantMessage(`For ${owner}.`), buildUserMessage("Thanks")];
      digests.push((await compactor.prepare(buildChatRequest(shared))).report);
    }
    expect(digests[0].conversation).not.toBe(digests[1].conversation);
    expect(/id="\w+"/.exec(digests[0].digest)[0]).not.toBe(/id="\w+"/.exec(digests[1].digest)[0]);
  });
});
