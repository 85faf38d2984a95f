import { describe, expect, test } from "vitest";
import {
  createCompactor,
  createMemoryStore,
  deleteScope,
  exportScope,
  listScope,
  StoreError,
} from "../../src/index.ts";
import { buildChatRequest, buildUserMessage, getRequestText } from "../support/chat.ts";
import { generateTurns, generateUniqueText, listRequests } from "../support/simulate-client.ts";

const scope = "harbor";
const EDITED = "The ferry leaves at 07:40.\nThe user paid for two cabins.";
const turns = generateTurns("ferry", 70).filter(({ role }) => role !== "system");
/** The first `count` questions with their answers. */
const getHistory = (count) => turns.slice(0, 2 * count);
/** As a framework sends the next question: with a model and a system prompt that `compact` did not receive. */
const getNextRequest = (count, model = "gpt-5") =>
  buildChatRequest([{ role: "system", content: "You book ferries." }, ...turns.slice(0, 2 * count + 1)], model);

function createReplicas(options = {}) {
  const store = createMemoryStore();
  const prompts = [];
  const summarize = async ({ prompt }) => ({ text: `Generated notes ${prompts.push(prompt)}.` });
  const createReplica = () => createCompactor({ budget: 6000, store, summarize, ...options });
  return { store, prompts, first: createReplica(), second: createReplica(), createReplica };
}

async function prepareTurns(compactor, startCount, endCount) {
  const results = [];
  for (let count = startCount; count <= endCount; count++) {
    results.push(await compactor.prepare(getNextRequest(count), { scope }));
    await compactor.idle();
  }
  return results;
}

const listRecords = async (store) =>
  Promise.all((await store.list()).map(async ({ id }) => store.get((await store.keys(id)).sort())));

describe("compact", () => {
  test("ends the fold at `through` on another replica, and the requests after it only append", async () => {
    const { first, second } = createReplicas();
    await prepareTurns(second, 9, 9);
    const { report } = await first.compact(getHistory(10), { scope, through: 7 });
    const [folded, next] = await prepareTurns(second, 10, 11);

    expect(report.range.end).toBe(7);
    expect(folded.report).toMatchObject({
      trigger: "manual",
      range: { end: 8 },
      summary: { text: "Generated notes 1." },
    });
    expect(folded.request.messages.slice(-13)).toEqual(turns.slice(8, 21));
    expect(next.report.action).toBe("reused");
    expect(next.request.messages.slice(0, -2)).toEqual(folded.request.messages);
  });

  test("applies after a regenerated response, a pause of some turns or a change of model", async () => {
    for (const request of [getNextRequest(9), getNextRequest(13), getNextRequest(22, "gpt-4.1")]) {
      const { first, second } = createReplicas();
      await first.compact(getHistory(10), { scope, summary: EDITED });
      expect(getRequestText((await second.prepare(request, { scope })).request)).toContain(EDITED);
    }
  });

  test("applies to no other scope, and to no history that differs in the middle of a text", async () => {
    const { first } = createReplicas();
    await first.compact(getHistory(10), { scope, summary: EDITED });
    const request = getNextRequest(10);
    const { content } = request.messages[4];
    const changed = { role: "assistant", content: `${content.slice(0, 200)}#${content.slice(201)}` };
    const results = [
      await first.prepare(request),
      await first.prepare(request, { scope: "airport" }),
      await first.prepare({ ...request, messages: request.messages.with(4, changed) }, { scope }),
    ];
    expect(results.map(({ report }) => report.action)).toEqual(["none", "none", "none"]);
  });

  test("`through` restores messages that an automatic fold removed, in the same stored conversation", async () => {
    const { first, store } = createReplicas();
    const results = await prepareTurns(first, 1, 45);
    const count = results.findIndex(({ report }) => report.action === "folded") + 2;
    const through = results[count - 2].report.range.end - 7;
    await first.compact(getHistory(count), { scope, through });
    const [{ report }] = await prepareTurns(first, count, count);

    expect(report.range.end).toBe(through + 1);
    expect(await listScope(store, scope)).toHaveLength(1);
    await deleteScope(store, scope);
    expect((await prepareTurns(first, 12, 12))[0].report.action).toBe("none");
  });

  test("a preview stores nothing, and gives the range that the same call then folds", async () => {
    const events = [];
    const { first, store, prompts } = createReplicas({ onEvent: ({ type }) => events.push(type) });
    const { report } = await first.compact(getHistory(10), { scope, preview: true, focus: "prices" });

    expect(report).toMatchObject({
      action: "folded",
      conversation: undefined,
      summary: { text: "Generated notes 1." },
    });
    expect(events).toEqual(["summary"]);
    expect(await listRecords(store)).toEqual([]);
    expect((await prepareTurns(first, 10, 10))[0].report.action).toBe("none");
    expect((await first.compact(getHistory(10), { scope })).report.range).toEqual(report.range);
    expect(prompts).toHaveLength(2);
  });

  test.each([
    ["a short summary", EDITED],
    ["a summary of the maximum size", generateUniqueText("itinerary", 1150)],
  ])("%s that a user edited is in every later request and summary prompt", async (_, summary) => {
    const { first, second, prompts } = createReplicas();
    await first.compact(getHistory(10), { scope, summary });
    expect(prompts).toEqual([]);
    const results = await prepareTurns(second, 10, 69);

    const foldCount = results.filter(({ report }) => report.action === "folded").length;
    expect(foldCount).toBeGreaterThan(2);
    expect(foldCount).toBeLessThan(8);
    for (const { request, report } of results) {
      expect(getRequestText(request)).toContain(summary);
      expect(report.tokensAfter).toBeLessThanOrEqual(6000);
    }
    expect(prompts[0]).toContain(summary.slice(0, 50));
    expect(getRequestText(results.at(-1).request)).toContain("Generated notes");
    const { report } = await first.compact(getHistory(69), { scope, preview: true });
    expect(report.summary.text).toContain(summary);
  });

  test("an edited summary survives when the caller replaces its history with each result", async () => {
    const { first } = createReplicas();
    let { request } = await first.compact(buildChatRequest(getHistory(10)), { summary: EDITED });
    for (const message of turns.slice(20)) {
      request = { ...request, messages: [...request.messages, message] };
      if (message.role === "user") ({ request } = await first.prepare(request));
      await first.idle();
    }
    expect(getRequestText(request).split(EDITED)).toHaveLength(2);
    expect(await first.undo(request)).toBe(false);
  });

  test("a second edit replaces the summary, and folds no further message", async () => {
    const { first } = createReplicas();
    const original = await first.compact(getHistory(10), { scope, summary: "The first wording." });
    const edited = await first.compact(getHistory(10), { scope, summary: EDITED });
    const [{ request }] = await prepareTurns(first, 10, 10);

    expect(edited.request).toHaveLength(original.request.length);
    expect(getRequestText(request)).toContain(EDITED);
    expect(getRequestText(request)).not.toContain("The first wording.");
  });

  test.each([
    [{ through: 20 }, /"through" must be an index below 20/],
    [{ through: -1 }, /"through" must be a message index/],
    [{ through: 3, max: true }, /exclude each other/],
    [{ summary: " " }, /"summary" must be a string that is not blank/],
    [{ summary: "word ".repeat(4000) }, /"summary" must have at most/],
  ])("rejects invalid options and stores nothing (%#)", async (options, message) => {
    const { first, store } = createReplicas();
    await expect(first.compact(getHistory(10), options)).rejects.toThrow(message);
    await expect(first.prepare(getHistory(10), { preview: true })).rejects.toThrow("Pass it to compact.");
    expect(await listRecords(store)).toEqual([]);
  });
});

describe("undo", () => {
  test("restores the earlier request on every replica, one call of compact at a time", async () => {
    const { first, second, createReplica, store } = createReplicas();
    const original = (await prepareTurns(second, 1, 45)).at(-1);
    await first.compact(getHistory(45), { scope, summary: EDITED });
    const [afterFirst] = await prepareTurns(second, 45, 45);
    await first.compact(getHistory(45), { scope, max: true, summary: "Nothing else matters." });
    expect(getRequestText((await prepareTurns(second, 45, 45))[0].request)).toContain("Nothing else matters.");

    for (const expected of [afterFirst, original]) {
      expect(await createReplica().undo(getHistory(45), { scope })).toBe(true);
      for (const replica of [second, first, createReplica()])
        expect((await prepareTurns(replica, 45, 45))[0].request).toEqual(expected.request);
    }
    expect(await first.undo(getHistory(45), { scope })).toBe(false);
    expect(await listScope(store, scope)).toHaveLength(1);
  });

  test("removes an edited summary from the folds and summaries that followed it", async () => {
    const { first, second } = createReplicas({
      summarize: async ({ prompt }) => ({ text: /07:40/.test(prompt) ? "At 07:40." : "None." }),
    });
    await first.compact(getHistory(10), { scope, summary: EDITED });
    await prepareTurns(second, 10, 50);
    expect(await first.undo(getHistory(50), { scope: "airport" })).toBe(false);
    expect(await first.undo(getHistory(50), { scope })).toBe(true);
    for (const { request } of await prepareTurns(second, 51, 69))
      expect(getRequestText(request)).not.toContain("07:40");
  });

  test("withholds the summary, and those that continued it, from an export", async () => {
    const { first, second, store } = createReplicas({
      summarize: async ({ prompt }) => ({ text: /07:40/.test(prompt) ? `At 07:40, ${prompt.length}.` : "None." }),
    });
    const exportSummaries = async (options) => (await Array.fromAsync(exportScope(store, scope, options)))[0].summaries;
    await first.compact(getHistory(8), { scope, summary: "An earlier edit." });
    await first.compact(getHistory(10), { scope, summary: EDITED });
    await prepareTurns(second, 10, 69);
    const stored = await exportSummaries();
    expect(stored).toEqual(expect.arrayContaining([EDITED, expect.stringContaining("At 07:40")]));
    await first.undo(getHistory(69), { scope });
    expect(await exportSummaries()).toEqual(["An earlier edit."]);
    expect(await exportSummaries({ includeWithheld: true })).toEqual(stored);
  });

  test.each([
    ["at once", 10, "first"],
    ["on another replica", 10, "second"],
    ["after later summaries have continued it", 45, "first"],
  ])("keeps a model's summary out of later folds: %s", async (_, undoCount, replicaName) => {
    const replicas = createReplicas({
      summarize: async ({ prompt }) => ({ text: `${/CABINS/.test(prompt) ? "CABINS" : "Notes"} ${prompt.length}.` }),
    });
    const { first, store } = replicas;
    expect((await first.compact(getHistory(10), { scope, focus: "CABINS" })).report.summary.text).toContain("CABINS");
    await prepareTurns(first, 10, undoCount);
    await first.undo(getHistory(undoCount), { scope });
    const results = await prepareTurns(replicas[replicaName], undoCount, 69);
    expect(getRequestText(results.at(-1).request)).toContain("Notes");
    expect(JSON.stringify(results.map(({ request }) => request))).not.toContain("CABINS");
    expect(JSON.stringify(await Array.fromAsync(exportScope(store, scope)))).not.toContain("CABINS");
  });

  test("works on the requests of a caller that uses prepare, and compact works again after it", async () => {
    const compactor = createCompactor({ budget: 6000 });
    const request = buildChatRequest(listRequests(turns)[10]);
    for (let round = 0; round < 2; round++) {
      const compacted = await compactor.compact(request);
      expect((await compactor.prepare(request)).request).toEqual(compacted.request);
      await compactor.undo(request);
      expect((await compactor.prepare(request)).request).toBe(request);
    }
  });

  test("rejects while the store is unavailable", async () => {
    const store = { ...createMemoryStore(), get: () => Promise.reject(new Error("down")) };
    await expect(createCompactor({ store }).undo([buildUserMessage("Hello")])).rejects.toThrow(StoreError);
  });
});
