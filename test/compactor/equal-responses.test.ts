// Two users in one scope send the same questions, and the model gives them the same first responses.
import { describe, expect, test } from "vitest";
import { createMemoryStore } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
} from "../support/chat.ts";
import {
  createRecordingCompactor,
  generateAgentRun,
  generateTurns,
  generateUniqueText,
  listRequests,
} from "../support/simulate-client.ts";

const generateOwnTurns = (owner) => generateTurns(owner, 8, 400).slice(1);

describe.each(["consecutive", "interleaved"])("in %s conversations, no text reaches the other user", (order) => {
  async function expectIsolation(annRequests, bobRequests) {
    const { prepareMessages } = createRecordingCompactor();
    if (order === "consecutive") for (const messages of annRequests) await prepareMessages(messages);
    for (const [index, messages] of bobRequests.entries()) {
      if (order === "interleaved") await prepareMessages(annRequests[index]);
      const { text, recall } = await prepareMessages(messages);
      expect(text).not.toContain("ann-");
      expect(await recall({ query: "secret" })).not.toContain("ann-");
    }
  }

  const generateHeader = (id) => generateUniqueText(`header ${id}`, 60);

  test.each([
    ["empty", () => "[]"],
    ["errors", () => "Error: permission denied"],
    ["notices with an ellipsis", () => "Still loading..."],
    ["prefixes of the other's", generateHeader],
    ["a common header and a notice", (id) => `${generateHeader(id)}\nNo rows.`],
  ])("whose results are %s", async (_, getBobResult) => {
    const buildRequests = (owner, getResult) =>
      listRequests([
        buildUserMessage("Show my account."),
        ...["call_0", "call_1", "call_2", "call_3"].flatMap((id) => [
          buildCallMessage(buildToolCall(id, "get_account", { section: id })),
          buildToolResult(id, getResult(id)),
        ]),
        ...generateOwnTurns(owner),
      ]);
    await expectIsolation(
      buildRequests("ann", (id) => `${generateHeader(id)}\n${generateUniqueText(`ann-secret ${id}`, 1400)}`),
      buildRequests("bob", getBobResult),
    );
  });

  test("whose messages differ only in `name`", async () => {
    const messages = generateTurns("shared", 30, 400);
    const buildRequests = (name) =>
      listRequests(messages.map((message) => (message.role === "user" ? { ...message, name } : message)));
    await expectIsolation(buildRequests("ann-secret"), buildRequests("bob-secret"));
  });

  test.each([0, 28])("whose harness text differs in message %i", async (messageIndex) => {
    const opening = generateTurns("shared", 15, 240).slice(0, -1);
    const buildRequests = (owner) =>
      listRequests([
        ...opening.with(
          messageIndex,
          buildUserMessage(`<system-reminder>${owner}-secret</system-reminder>\n${opening[messageIndex].content}`),
        ),
        ...["menu", "help"].flatMap((label) => [
          buildAssistantMessage(generateUniqueText(label, 900)),
          buildUserMessage(`More about the ${label}.`),
        ]),
        ...generateOwnTurns(owner),
      ]).slice(14);
    await expectIsolation(buildRequests("ann"), buildRequests("bob"));
  });
});

test.each([
  ["[removed]", () => "[removed]"],
  ["a sentence", () => "Tool output omitted to save context."],
  ["a prefix and an ellipsis", (text) => `${text.slice(0, 100)}...`],
  ["both ends", (text) => `${text.slice(0, 60)}\n...\n${text.slice(-60)}`],
])("a client with sequential call ids keeps recall if it shortens results to %s", async (_, shortenText) => {
  const { prepareAll, prepareMessages } = createRecordingCompactor({ summarize: false });
  const messages = generateAgentRun("ann", 20, { getTokens: () => 400 });
  await prepareAll(listRequests(messages).slice(0, -1));
  const { recall } = await prepareMessages(
    messages.map((message) =>
      message.role === "tool" ? { ...message, content: shortenText(message.content) } : message,
    ),
  );
  expect(await recall({ id: "m2" })).toContain(messages[2].content);
});

const buildReminder = (text) => `<system-reminder>${text}</system-reminder>`;
const FAQ = generateTurns("faq", 26);
const addReminder = (messages, index, text) =>
  messages.with(index, buildUserMessage(`${buildReminder(text)}\n${messages.at(index).content}`));
/** Ann's is the larger, so she has a checkpoint while Bob has none. */
const generateSecret = (owner, label = "") =>
  generateUniqueText(`${owner}-secret ${label}`, owner === "ann" ? 900 : 90);

function listClearedRequests(owner) {
  const isOwnResult = ({ role }, index) => role === "tool" && index < 10;
  const messages = generateAgentRun("faq", 40).map((message, index) =>
    isOwnResult(message, index) ? { ...message, content: generateSecret(owner, index) } : message,
  );
  return listRequests(messages).map((request) =>
    request.map((message, index) =>
      isOwnResult(message, index) && index < request.length - 8
        ? { ...message, content: "[Old tool result content cleared]" }
        : message,
    ),
  );
}

async function expectNoForeignText(getClient, requests) {
  for (const [owner, messages] of requests) {
    const { text, recall } = await getClient().prepareMessages(messages);
    expect(text + (await recall({ query: "secret" }))).not.toContain(owner === "ann" ? "bob-" : "ann-");
  }
}

const listHarnessRequests = (owner) => listRequests(addReminder(FAQ, 0, generateSecret(owner)));
const listUsersRequests = (listUserRequests) =>
  ["ann", "bob"].map((owner) => listUserRequests(owner).map((messages) => [owner, messages]));

describe.each([
  ["harness text", listHarnessRequests],
  [
    "a system message",
    (owner) => listRequests(FAQ.toSpliced(3, 0, { role: "system", content: generateSecret(owner) })),
  ],
  ["results that are cleared later", listClearedRequests],
  [
    "harness text that is removed after a summary has seen it",
    (owner) =>
      listRequests(FAQ).map((request) =>
        request.length <= 16 ? addReminder(request, 0, generateSecret(owner).repeat(2)) : request,
      ),
  ],
  [
    "harness text, in a client that edits its last question",
    (owner) => listRequests(addReminder(FAQ, 0, `${owner}-secret`)).map((request) => addReminder(request, -1, "Now")),
  ],
])("no text reaches a user whose history differs only in %s", (_, listUserRequests) => {
  const [ann, bob] = listUsersRequests(listUserRequests);
  test.each([
    ["after the other", [...ann, ...bob]],
    ["in turns with the other", ann.flatMap((request, index) => [request, bob[index]])],
    ["before and after the other", [...bob.slice(0, 12), ...ann, ...bob.slice(12)]],
  ])("who sends %s", async (_, requests) => {
    const client = createRecordingCompactor();
    await expectNoForeignText(() => client, requests);
  });
});

test("a user with less harness text gets none of the earlier user's, if each request reaches a new process", async () => {
  const store = createMemoryStore();
  await expectNoForeignText(() => createRecordingCompactor({ store }), listUsersRequests(listHarnessRequests).flat());
});

test("users of a scripted assistant keep conversations that have only a summary", async () => {
  const { prepareMessages, store } = createRecordingCompactor();
  const ids = [];
  for (const tokenCount of [900, 710, 520, 330, 140]) {
    const requests = listRequests(FAQ.with(0, buildUserMessage(generateUniqueText("opening", tokenCount))));
    let id = "";
    while (!id) id = (await prepareMessages(requests.shift())).report.conversation;
    ids.push(id);
  }
  expect((await store.list()).map(({ id }) => id).sort()).toEqual(ids.sort());
});

test("a replayed conversation whose last question has a varying reminder folds no more often than the original", async () => {
  const { prepareAll, store } = createRecordingCompactor();
  const foldCounts = [];
  for (const owner of ["ann", "bob"]) {
    const requests = listRequests(generateTurns("faq", 40, 300));
    const results = await prepareAll(requests.map((request) => addReminder(request, -1, `${owner}-secret`)));
    foldCounts.push(results.filter(({ report }) => report.action === "folded").length);
    expect(results.map(({ text }) => text).join()).not.toContain(owner === "ann" ? "bob-" : "ann-");
  }
  expect(foldCounts[1]).toBeLessThanOrEqual(foldCounts[0]);
  expect((await store.list()).length).toBeLessThanOrEqual(2);
});

test("sending each request again with another reminder causes no additional fold", async () => {
  async function countFolds(reminders) {
    const requests = listRequests(generateTurns("faq", 40, 300)).flatMap((request) =>
      reminders.map((reminder) => addReminder(request, -1, reminder)),
    );
    const results = await createRecordingCompactor().prepareAll(requests);
    return results.filter(({ report }) => report.action === "folded").length;
  }
  const foldCount = await countFolds(["first"]);
  expect(foldCount).toBeGreaterThan(2);
  expect(await countFolds(["first", "second"])).toBe(foldCount);
});
