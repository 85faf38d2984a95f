import { describe, expect, test } from "vitest";
import { createMemoryStore, exportScope } from "../../src/index.ts";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";
import { createRecordingCompactor, generateAgentRun, generateTurns } from "../support/simulate-client.ts";

const options = { scope: "team" };
const foldedOpening = generateTurns("shared", 30).slice(0, -1);
const clippedOpening = generateAgentRun("shared", 1, { getTokens: () => 6000 });
const exportText = async (store) => JSON.stringify(await Array.fromAsync(exportScope(store, "team")));

/** A user who sends `opening`, and then an answer and a question for each turn. Each request uses a new process. */
function createUser(store, owner, { opening = foldedOpening, mode = "full", sharedTurnCount = 0 } = {}) {
  const turns = generateTurns(owner, 90).slice(1);
  turns.splice(0, sharedTurnCount, ...generateTurns("equal", 2).slice(1, 1 + sharedTurnCount));
  const user = { results: [], messages: opening };
  user.send = async (requestCount = 1) => {
    for (let count = 0; count < requestCount; count++) {
      const sent = mode === "drop" && user.results.length > 0 ? user.messages.slice(-45) : user.messages;
      const result = await createRecordingCompactor({ store, summarize: false }).prepareMessages(sent, options);
      user.results.push(result);
      user.messages = [...(mode === "replace" ? result.request.messages : user.messages), ...turns.splice(0, 2)];
    }
    return user.results.at(-1);
  };
  return user;
}

describe.each([
  ["keep their histories", {}],
  ["replace their histories", { mode: "replace" }],
  ["drop their oldest messages", { mode: "drop" }],
  ["replace their histories after a clip", { mode: "replace", opening: clippedOpening }],
  ["replace their histories and get one equal response", { mode: "replace", sharedTurnCount: 1 }],
])("two users with one first request, who %s", (_, settings) => {
  test.each([
    ["the first, before another fold", 0, 2],
    ["the second, before another fold", 1, 2],
    ["the first, after more folds", 0, 25],
    ["the second, after more folds", 1, 25],
  ])("are deleted apart: %s", async (_, deletedIndex, requestCount) => {
    const store = createMemoryStore();
    const owners = ["ann", "bob"];
    const users = owners.map((owner) => createUser(store, owner, settings));
    for (let count = 0; count <= requestCount; count++) for (const user of users) await user.send();
    const [[deleted], [kept], keptOwner] = [users.splice(deletedIndex, 1), users, owners[1 - deletedIndex]];
    await store.delete(deleted.results.at(-1).report.conversation);
    expect(await exportText(store)).toMatch(/shared-[ar]0 /);
    expect(await exportText(store)).not.toContain(`${owners[deletedIndex]}-`);

    expect(await (await kept.send()).recall({ query: "shared-a0 shared-r0" })).toMatch(/shared-[ar]0 /);
    const result = await kept.send(25);
    expect(await result.recall({ query: "shared-a0 shared-r0" })).toMatch(/shared-[ar]0 /);
    expect(await result.recall({ query: `${keptOwner}-a1` })).toContain(`${keptOwner}-a1 `);
    const alone = createUser(createMemoryStore(), keptOwner, settings);
    await alone.send(kept.results.length);
    expect(kept.results.map(({ text }) => text)).toEqual(alone.results.map(({ text }) => text));

    await store.delete(result.report.conversation);
    expect(await store.list()).toEqual([]);
  });
});

test("concurrent first requests become one conversation each, and any one survives the others", async () => {
  const store = createMemoryStore();
  const users = ["ann", "bob", "cyd"].map((owner) => createUser(store, owner, { mode: "replace" }));
  for (let count = 0; count < 3; count++) await Promise.all(users.map((user) => user.send()));
  expect(await store.list()).toMatchObject(users.map(() => ({ onlyCopy: true })));
  for (const deleted of users.slice(1).reverse()) {
    await store.delete(deleted.results.at(-1).report.conversation);
    for (const user of users.slice(0, users.indexOf(deleted)))
      expect(await (await user.send()).recall({ id: "m1" })).toContain("shared-a0 ");
  }
});

test("two users who call compact with the same messages are deleted apart", async () => {
  const { compactor, prepareMessages, store } = createRecordingCompactor();
  const results = [];
  for (const owner of ["ann", "bob"]) {
    const { request } = await compactor.compact({ model: "gpt-5", messages: foldedOpening }, options);
    const messages = [...request.messages, ...generateTurns(owner, 3).slice(1, -1)];
    results.push({ messages, ...(await prepareMessages(messages, options)) });
  }
  await store.delete(results[0].report.conversation);
  expect(await (await prepareMessages(results[1].messages, options)).recall({ id: "m1" })).toContain("shared-a0 ");
});

test.each([
  ["a retry", [[], [], ["Yes."], ["Yes.", "Done."]]],
  ["a rewritten response", [[], ["<think>Hm.</think> Yes."], ["Yes.", "Done."]]],
  [
    "a rewritten response after a retry",
    [[], [], ["<think>Hm.</think> Yes."], ["Yes.", "Done."], ["Yes.", "Done.", "Bye."]],
  ],
])("%s keeps one conversation", async (_, responseLists) => {
  const { prepareMessages, store } = createRecordingCompactor();
  for (const responses of responseLists) {
    const turns = responses.flatMap((text) => [buildAssistantMessage(text), buildUserMessage("Go on.")]);
    await prepareMessages([...foldedOpening, ...turns], options);
  }
  expect(await store.list()).toHaveLength(1);
});

test("a user who diverged unnoticed is forked once the store has the only copy", async () => {
  const { prepareAll, prepareMessages, store } = createRecordingCompactor();
  const [{ request, report }] = await prepareAll([foldedOpening, foldedOpening], options);
  const getTurns = (owner, turnCount) => generateTurns(owner, turnCount).slice(1, -1);
  const replaced = [...request.messages, ...getTurns("bob", 4)];
  await prepareAll(
    [[...foldedOpening, ...getTurns("ann", 2)], [...foldedOpening, ...getTurns("bob", 3)], replaced],
    options,
  );
  await store.delete(report.conversation);
  expect(await (await prepareMessages(replaced, options)).recall({ id: "m1" })).toContain("shared-a0 ");
});

test("a fork's redaction of a shared result withholds both copies", async () => {
  const { prepareAll, store } = createRecordingCompactor();
  const opening = generateAgentRun("shared", 30);
  const withResult = (content) => opening.with(4, { ...opening[4], content });
  const [first, second] = ["ann", "bob"].map((owner) => generateTurns(owner, 3).slice(1, -1));
  const original = withResult("The key is shared-secret.");
  await prepareAll([original, original, [...original, ...first], [...original, ...second.slice(0, 2)]], options);
  await prepareAll([[...withResult("The key is hidden."), ...second]], options);
  expect(await store.list()).toHaveLength(2);
  expect(await exportText(store)).not.toContain("shared-secret");
});

test("a deleted user who continues in the same process does not join the other's conversation", async () => {
  const { prepareMessages, store } = createRecordingCompactor({ summarize: false });
  const { request } = await prepareMessages(foldedOpening, options);
  await prepareMessages(foldedOpening, options);
  const sendTurns = async (owner, turnCount) =>
    (await prepareMessages([...request.messages, ...generateTurns(owner, turnCount).slice(1, -1)], options)).report;
  const [deleted, kept] = [await sendTurns("ann", 2), await sendTurns("bob", 2)];
  await store.delete(deleted.conversation);
  await sendTurns("bob", 3);
  const { action, conversation } = await sendTurns("ann", 30);
  expect(action).toBe("folded");
  expect(conversation).not.toBe(kept.conversation);
});
