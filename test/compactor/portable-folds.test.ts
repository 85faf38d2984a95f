import { hash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { createCompactor, createMemoryStore, deleteScope, exportScope, listScope } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { buildChatRequest, getRequestText } from "../support/chat.ts";
import { generateTurns } from "../support/simulate-client.ts";

const scope = "orchard";
const EDITED = "The pears ship on the ninth.";
const turns = generateTurns("pear", 90);
const getHistory = (count) => turns.slice(0, 2 * count);
const buildRequest = (messages, content = "You plan harvests.") =>
  buildChatRequest([{ role: "system", content }, ...messages], "gpt-5");
const getNextRequest = (count) => buildRequest(turns.slice(0, 2 * count + 1));

function createService() {
  const store = createMemoryStore();
  const prompts = [];
  const summarize = async ({ prompt }) => ({ text: `Generated notes ${prompts.push(prompt)}.` });
  const createReplica = (options) => createCompactor({ budget: 6000, store, summarize, ...options });
  const compactor = createReplica();
  async function prepareRequest(request) {
    const result = await compactor.prepare(request, { scope });
    await compactor.idle();
    return { ...result, text: getRequestText(result.request) };
  }
  const dumpRecords = async () =>
    JSON.stringify(await Promise.all((await store.list()).map(async ({ id }) => store.get(await store.keys(id)))));
  return { store, prompts, compactor, createReplica, prepareRequest, dumpRecords };
}

describe("a client that drops its oldest messages", () => {
  const getWindow = (count, size = 20) => turns.slice(Math.max(0, 2 * count - size), 2 * count + 1);

  test.each([
    ["the window", getWindow(12).slice(0, -1), (count) => getWindow(count, 18)],
    ["its full history", getHistory(12), (count) => getWindow(count, 18)],
    ["a window after its first message", getHistory(12), (count) => [turns[0], ...getWindow(count, 18).slice(1)]],
    ["messages that it then drops", getHistory(12), (count) => getWindow(count, 14), 3],
  ])("gets the manual fold of %s", async (_, history, getMessages, through = history.length - 7) => {
    const { createReplica, prepareRequest } = createService();
    await createReplica().compact(history, { scope, summary: EDITED, through });
    const { text, report } = await prepareRequest(buildRequest(getMessages(12)));

    expect(report.trigger).toBe("manual");
    expect(text).toContain(EDITED);
    expect(text).toContain(turns[19].content);
    if (through > 3) expect(text).not.toContain(turns[17].content);
    for (const count of [13, 14, 15])
      expect((await prepareRequest(buildRequest(getMessages(count)))).text).toContain(EDITED);
  });

  test("gets the manual fold of a history with over 2,000 parts", async () => {
    const { createReplica, prepareRequest } = createService();
    const longTurns = generateTurns("plum", 1101);
    await createReplica().compact(longTurns.slice(0, 2200), { scope, summary: EDITED });
    expect((await prepareRequest(buildRequest(longTurns.slice(100, 2201)))).text).toContain(EDITED);
  });

  test("gets no manual fold with a short overlap, a changed message or a gap after a response", async () => {
    const { compactor, prepareRequest } = createService();
    await compactor.compact(getHistory(12), { scope, summary: EDITED });
    const window = getWindow(12, 18);
    const changed = window.with(3, { role: "assistant", content: `${window[3].content}!` });
    for (const messages of [getWindow(12, 6), changed, [...turns.slice(0, 2), ...window]])
      expect((await prepareRequest(buildRequest(messages))).text).not.toContain(EDITED);
  });

  test.each([scope, undefined])("gets the fold of a much longer history only with a scope (%s)", async (scope) => {
    const { compactor } = createService();
    await compactor.compact(getHistory(60), { scope, summary: EDITED });
    const { request } = await compactor.prepare(buildRequest(getWindow(60, 16)), { scope });
    expect(getRequestText(request).includes(EDITED)).toBe(scope !== undefined);
  });

  test("keeps its automatic summary and its conversation in a manual fold", async () => {
    const { compactor, prepareRequest, prompts, store } = createService();
    for (let count = 1; count < 69; count++) await prepareRequest(buildRequest(getWindow(count, 80)));
    const result = await prepareRequest(buildRequest(getWindow(69, 80)));
    await compactor.compact(turns.slice(60, 140), { scope, max: true });

    expect(prompts.at(-1)).toContain(/Generated notes \d+/.exec(result.text)[0]);
    expect((await prepareRequest(buildRequest(getWindow(70, 78)))).report.trigger).toBe("manual");
    expect(await listScope(store, scope)).toHaveLength(1);
  });
});

describe("compact without the request's model", () => {
  async function prepareLongHistory() {
    const service = createService();
    for (let count = 1; count < 79; count++) await service.prepareRequest(getNextRequest(count));
    const result = await service.prepareRequest(getNextRequest(79));
    return { ...service, lastSummary: /Generated notes \d+/.exec(result.text)[0] };
  }

  test("continues the newest automatic summary, unless a message that it covers has changed", async () => {
    const { createReplica, prompts, lastSummary } = await prepareLongHistory();
    const options = { scope, max: true, preview: true };
    await createReplica().compact(getHistory(80), options);
    expect(prompts.at(-1)).toContain(lastSummary);
    expect(prompts.at(-1)).not.toContain("pear-a3 ");

    const { content } = turns[7];
    const redacted = { role: "assistant", content: `${content.slice(0, 200)}#${content.slice(201)}` };
    const promptCount = prompts.length;
    await createReplica().compact(getHistory(80).with(7, redacted), options);
    expect(prompts.slice(promptCount).join()).not.toContain(lastSummary);
  });

  test("uses no automatic summary that covers messages after `through`", async () => {
    const { createReplica, prompts } = await prepareLongHistory();
    await createReplica({ budget: 50_000 }).compact(getHistory(80), { scope, through: 9, preview: true });
    expect(prompts.at(-1)).not.toContain("Generated notes");
  });

  test("uses no automatic summary that followed an undone edit", async () => {
    const { compactor, prepareRequest } = createService();
    await compactor.compact(getHistory(10), { scope, summary: EDITED });
    for (let count = 10; count < 60; count++) await prepareRequest(getNextRequest(count));
    await compactor.undo(getHistory(60), { scope });
    const { request } = await compactor.compact(getHistory(60), { scope, preview: true });
    expect(JSON.stringify(request)).not.toContain(EDITED);
  });
});

describe("deletion", () => {
  test.each([
    ["the scope", ({ store }) => deleteScope(store, scope)],
    ["the conversation", ({ store }, { report }) => store.delete(report.conversation)],
  ])("of %s removes an edited summary and its manual fold", async (_, deleteData) => {
    for (const count of [10, 50]) {
      for (const history of [getHistory(count), getNextRequest(count).messages.slice(0, -1)]) {
        const service = createService();
        const { compactor, prepareRequest, store } = service;
        for (let earlier = 1; earlier < count; earlier++) await prepareRequest(getNextRequest(earlier));
        await compactor.compact(history, { scope, summary: EDITED });
        expect(JSON.stringify(await Array.fromAsync(exportScope(store, scope)))).toContain(EDITED);
        await deleteData(service, await prepareRequest(getNextRequest(count)));

        expect(await store.list()).toEqual([]);
        expect((await prepareRequest(getNextRequest(count + 1))).text).not.toContain(EDITED);
      }
    }
  });
});

describe("a manual fold without a scope", () => {
  function createSender(compactor) {
    const fetch = createFetch({ compactor, fetch: async (_, { body }) => Response.json({ choices: [], body }) });
    return async (key, request) => {
      const init = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(request) };
      return (await fetch("http://localhost/v1/chat/completions", init)).text();
    };
  }

  test("applies to one credential that has all of its messages, and is deleted with that scope", async () => {
    const { compactor, store, dumpRecords } = createService();
    const sendRequest = createSender(compactor);
    await compactor.compact(getHistory(10));
    expect(await sendRequest("shorter", getNextRequest(9))).not.toContain("<foldback-record");
    expect(await sendRequest("first", getNextRequest(10))).toContain("Generated notes");
    expect(await sendRequest("second", getNextRequest(10))).not.toContain("<foldback-record");

    await sendRequest("first", getNextRequest(11));
    await compactor.compact(getHistory(12), { summary: EDITED });
    expect(await sendRequest("first", getNextRequest(12))).toContain(EDITED);
    await deleteScope(store, hash("sha256", "first"));
    expect(await dumpRecords()).toBe("[]");
    expect(await sendRequest("first", getNextRequest(12))).not.toContain("<foldback-record");
  });

  test.each([
    ["a later compact", (compactor) => compactor.compact(getHistory(10)).then(() => compactor.compact(getHistory(20)))],
    [
      "unscoped requests",
      (compactor) => compactor.prepare(getNextRequest(50)).then(() => compactor.compact(getHistory(51))),
      51,
    ],
  ])("gives no credential a conversation with %s", async (_, createFold, count = 10) => {
    const { compactor, createReplica, store } = createService();
    await createFold(compactor);
    const sent = await createSender(createReplica({ budget: 50_000 }))("stranger", getNextRequest(count));
    expect(sent).not.toContain("<foldback-record");
    expect(await listScope(store, hash("sha256", "stranger"))).toEqual([]);
  });

  test("gives an edited summary to no credential that sends only some of its messages", async () => {
    const { compactor } = createService();
    const sendRequest = createSender(compactor);
    await compactor.compact(getHistory(10), { summary: EDITED });
    expect(await sendRequest("shorter", getNextRequest(9))).not.toContain(EDITED);
    expect(await sendRequest("first", getNextRequest(10))).toContain(EDITED);
    expect(await sendRequest("second", getNextRequest(10))).not.toContain(EDITED);
  });
});
