import { expect, test } from "vitest";
import { deleteScope } from "../../src/index.ts";
import { buildUserMessage } from "../support/chat.ts";
import { createRecordingCompactor, generateAgentRun, generateTurns, listRequests } from "../support/simulate-client.ts";

const options = { scope: "team" };
const REQUESTS = listRequests(generateTurns("ann", 60));

test.each([
  ["rewrites an old message", (messages, turn) => messages.with(0, buildUserMessage(`Hello (${turn})`))],
  [
    "redacts its opening",
    (messages, turn) => (turn < 35 ? messages : messages.with(0, buildUserMessage("[REDACTED]"))),
  ],
  ["drops its oldest messages", (messages) => messages.slice(-30)],
])("deleting the newest id of a client that %s empties the store", async (_, rewriteMessages) => {
  const { store, prepareAll } = createRecordingCompactor();
  const results = await prepareAll(REQUESTS.map(rewriteMessages), options);
  expect(await store.delete(results.at(-1).report.conversation)).toBe(true);
  expect(await store.list()).toEqual([]);
});

test.each([
  ["once", (messages, step) => messages.with(0, buildUserMessage(`Review part ${Math.floor(step / 25)}.`))],
  ["every few steps", (messages, step) => messages.with(0, buildUserMessage(`Review part ${Math.floor(step / 7)}.`))],
  ["while it drops messages", (messages, step) => [buildUserMessage(`Step ${step}`), ...messages.slice(1).slice(-40)]],
])("an agent with random call ids keeps one id if it rewrites its task %s", async (_, rewriteMessages) => {
  const { store, prepareAll } = createRecordingCompactor();
  const requests = listRequests(generateAgentRun("call_Xk29fLq8Zp4w", 35)).map(rewriteMessages);
  const results = await prepareAll(requests, options);
  const ids = new Set(results.flatMap(({ report }) => report.conversation ?? []));
  expect(ids.size).toBe(1);
  expect((await store.list()).map(({ id }) => id)).toEqual([...ids]);
});

test("the report of a request that stores only a summary has the conversation's id", async () => {
  const { store, prepareMessages } = createRecordingCompactor();
  for (const messages of REQUESTS.slice(0, 25)) {
    const { report } = await prepareMessages(messages, options);
    expect((await store.list()).map(({ id }) => id)).toEqual(report.conversation ? [report.conversation] : []);
  }
});

test.each([
  ["another text", { 2: "bob-secret" }],
  ["a marker and another text", { 0: "[REDACTED]", 2: "bob-secret" }],
])("a user with equal responses to %s does not join the first user's conversation", async (_, texts) => {
  const { store, prepareAll } = createRecordingCompactor();
  const requests = listRequests(generateTurns("faq", 45).with(2, buildUserMessage("ann-secret")));
  const annId = (await prepareAll(requests.slice(0, 35), options)).at(-1).report.conversation;
  const bobRequests = requests
    .slice(35)
    .map((messages) => messages.map((message, index) => (texts[index] ? buildUserMessage(texts[index]) : message)));
  for (const { report, text } of await prepareAll(bobRequests, options)) {
    expect(report.conversation).not.toBe(annId);
    expect(text).not.toContain("ann-secret");
  }
  expect(await store.list()).toHaveLength(2);
  await deleteScope(store, "team");
  expect(await store.list()).toEqual([]);
});

test("a user who redacts a shared opening and then diverges gets none of the other user's text", async () => {
  const { prepareAll } = createRecordingCompactor();
  const opening = generateTurns("faq", 30);
  await prepareAll(listRequests([...opening, ...generateTurns("ann", 20)]), options);
  const bobMessages = [...opening.with(0, buildUserMessage("[REDACTED]")), ...generateTurns("bob", 20)];
  for (const { text, recall } of await prepareAll(listRequests(bobMessages).slice(30), options))
    expect(text + (await recall({ query: "a1 q1" }))).not.toContain("ann-");
});

const redactOpening = (messages) => messages.with(0, buildUserMessage("My key is [REDACTED]"));
const buildOpening = (key) => generateTurns("faq", 45).with(0, buildUserMessage(`My key is ${key}`));

/** Sends the requests of `messages` until one is stored. */
async function prepareUntilStored({ prepareMessages }, messages) {
  for (const [turn, request] of listRequests(messages).entries()) {
    const id = (await prepareMessages(request, options)).report.conversation;
    if (id) return { id, turn };
  }
  throw new Error("No request was stored.");
}

test.each([1, 2])("a redaction %d turns after the first stored request keeps the id", async (turnCount) => {
  const client = createRecordingCompactor();
  const { id, turn } = await prepareUntilStored(client, buildOpening("ann-secret"));
  const requests = listRequests(buildOpening("ann-secret"))
    .map((messages, index) => (index < turn + turnCount ? messages : redactOpening(messages)))
    .slice(turn + 1);
  for (const { report, text } of (await client.prepareAll(requests, options)).slice(turnCount - 1)) {
    expect(report.conversation).toBe(id);
    expect(text).not.toContain("ann-secret");
  }
  await client.store.delete(id);
  expect(await client.store.list()).toEqual([]);
});

test.each(["ann", "bob"])(
  "a redacted copy with other responses gets another id when %s continues first",
  async (first) => {
    const client = createRecordingCompactor();
    const { turn } = await prepareUntilStored(client, buildOpening("ann-secret"));
    const ids = [];
    for (const owner of [first, first === "ann" ? "bob" : "ann"]) {
      const messages = [...buildOpening("ann-secret").slice(0, 2 * turn + 1), ...generateTurns(owner, 15).slice(1)];
      const requests = listRequests(owner === "ann" ? messages : redactOpening(messages)).slice(turn + 1);
      const results = await client.prepareAll(requests, options);
      for (const { text, recall } of results)
        expect(text + (await recall({ id: "m0" }))).not.toContain(owner === "ann" ? "bob-" : "ann-");
      ids.push(results.at(-1).report.conversation);
    }
    expect(ids[0]).not.toBe(ids[1]);
    await client.store.delete(ids[0]);
    expect((await client.store.list()).map(({ id }) => id)).toEqual([ids[1]]);
  },
);

test("a redacted history that matches two users of a scripted assistant does not join the other user", async () => {
  const { prepareAll } = createRecordingCompactor();
  const listUserRequests = (key) => listRequests(buildOpening(key));
  await prepareAll(listUserRequests("bob-secret").slice(0, 35), options);
  const annId = (await prepareAll(listUserRequests("ann-secret").slice(0, 35), options)).at(-1).report.conversation;
  for (const { report } of await prepareAll(listUserRequests("bob-secret").slice(35).map(redactOpening), options))
    expect(report.conversation).not.toBe(annId);
});
