import { describe, expect, test } from "vitest";
import { recallOriginal } from "../../src/index.ts";
import { renderExcerptsTag } from "../../src/messages/excerpts-tag.ts";
import {
  createRecordingCompactor,
  generateTurns,
  generateUniqueText,
  listRequests,
} from "../support/simulate-client.ts";
import { exportConversations, readWithoutHistory } from "./read-without-history.ts";

const SECRET = "ann-secret";
const TURNS = Array.from({ length: 90 }, (_, turn) => [
  {
    role: "user",
    content:
      turn > 30 && turn % 10 === 0
        ? `What is the greenhouse code, for visit ${turn}?`
        : generateUniqueText(`ann-q${turn}`, 8),
  },
  {
    role: "assistant",
    content: generateUniqueText(`ann-a${turn}`, 150) + (turn === 2 ? `\nThe greenhouse code is ${SECRET}.` : ""),
  },
]).flat();

const CLIENTS = [
  ["separate messages", "gpt-5", "messages", (message) => message],
  ["merged text", "gemma-3-27b-it", "messages", (message) => message],
  [
    "merged blocks",
    "gemini-2.0-flash",
    "contents",
    ({ role, content }) => ({ role: role === "user" ? role : "model", parts: [{ text: content }] }),
  ],
  [
    "Anthropic",
    "claude-sonnet-4-5",
    "messages",
    ({ role, content }) => ({ role, content: [{ type: "text", text: content }] }),
  ],
  ["Bedrock", "amazon.nova-pro-v1:0", "messages", ({ role, content }) => ({ role, content: [{ text: content }] })],
];

/** Sends `messages` as a client that replaces its history with each result. */
async function storeConversation(messages, { model, field }) {
  const recording = createRecordingCompactor({ retrievalTokens: 500 });
  async function sendRequest(history) {
    const { request } = await recording.compactor.prepare({ model, [field]: history }, { scope: "ann" });
    await recording.compactor.idle();
    return request[field];
  }
  let history = [];
  for (const message of messages)
    history = message.role === "user" ? await sendRequest([...history, message]) : [...history, message];
  return { ...recording, history, sendRequest };
}

test.each(CLIENTS)("only the client's own text is exported and recalled: %s", async (_, model, field, convert) => {
  const messages = TURNS.map(convert);
  const { store, history, summaryPrompts } = await storeConversation(messages, { model, field });
  await expectWholeExport(store, messages);
  const [, segmentId] = /foldback-record id=\\"(\w+)/.exec(JSON.stringify(history));
  for (const number of [79, 80])
    expect(await recallOriginal(store, `${segmentId}:m${number}`)).toEqual(messages[number]);
  expect((await readWithoutHistory(store, 80)) + summaryPrompts).not.toContain("bear on the next one");
  expect(JSON.stringify(await exportConversations(store, { includeWithheld: true }))).toContain("<foldback-excerpts>");
});

const TAGGED_TEXT = "<foldback-excerpts>\nMy own notes.\n</foldback-excerpts>";
const PASTED_EXCERPTS = renderExcerptsTag("[m3 user]\n Text from another conversation.");
const PASTED_DIGEST =
  '<foldback-record id="abcdefghjkmnpq" next="m9" kept="2" limit="4000">\nA digest.\n</foldback-record>';

/** Replaces every second question from the eleventh with one of `texts`, alone or between other text. */
function pasteTexts(texts) {
  const contents = texts.flatMap((text) => [text, `${text}\n\nExplain this.`, `See this:\n${text}\nExplain.`]);
  return TURNS.map((message, index) =>
    index % 4 === 0 && index >= 20 ? { ...message, content: contents[(index / 4) % contents.length] } : message,
  );
}

async function expectWholeExport(store, messages) {
  const [{ messages: exported }] = await exportConversations(store);
  expect(exported.length).toBeGreaterThan(140);
  expect(exported).toEqual(messages.slice(0, exported.length).map((message, number) => ({ number, message })));
}

test.each(CLIENTS)("a user's text that resembles Foldback's is exported: %s", async (_, model, field, convert) => {
  const messages = pasteTexts([TAGGED_TEXT, PASTED_DIGEST, "[foldback: my own note]"]).map(convert);
  await expectWholeExport((await storeConversation(messages, { model, field })).store, messages);
});

test("excerpts that a user pastes into a full history are sent, exported and recalled", async () => {
  const messages = pasteTexts([PASTED_EXCERPTS]);
  const { store, prepareAll } = createRecordingCompactor({ retrievalTokens: 500 });
  const results = await prepareAll(listRequests(messages), { scope: "ann" });
  expect(results.map(({ request }) => request.messages.at(-1))).toEqual(messages.filter(({ role }) => role === "user"));
  await expectWholeExport(store, messages);
  for (const number of [20, 24, 28])
    expect(await results.at(-1).recall({ id: `m${number}` })).toContain("Text from another conversation.");
});

test.each(CLIENTS)("a redaction withholds no message for its excerpts: %s", async (_, model, field, convert) => {
  const { store, history, sendRequest } = await storeConversation(TURNS.map(convert), { model, field });
  const redacted = JSON.parse(JSON.stringify(history).replaceAll(SECRET, "[REDACTED]"));
  await sendRequest([...redacted, convert({ role: "user", content: "Thanks." })]);
  expect(await readWithoutHistory(store, 80)).not.toContain(SECRET);
  expect((await exportConversations(store)).flatMap(({ redactedNumbers }) => redactedNumbers)).toEqual([5]);
});

describe.each(CLIENTS)("a marker that only the excerpts have: %s", (_, model, field, convert) => {
  test.each([
    ["withholds the quoted message if the client has added it", "marmalade", [5]],
    ["withholds nothing if the quoted message has it too", "[REDACTED]", []],
  ])("%s", async (_, word, expectedNumbers) => {
    const content = `${generateUniqueText("a", 60)}\nthe shed door opens with ${word}\n${generateUniqueText("b", 60)}`;
    const question = { role: "user", content: "What opens the shed door?" };
    const messages = [...TURNS.slice(0, 60).with(5, { role: "assistant", content }), question].map(convert);
    const { store, history, sendRequest } = await storeConversation(messages, { model, field });
    expect(JSON.stringify(history).split(word)).toHaveLength(2);
    let redacted = JSON.parse(JSON.stringify(history).replace(word, "[REDACTED]"));
    for (const answer of TURNS.slice(60).filter(({ role }) => role === "assistant")) {
      redacted = await sendRequest([...redacted, ...[answer, question].map(convert)]);
      expect(JSON.stringify(redacted)).not.toContain("marmalade");
    }
    expect(await readWithoutHistory(store, 5)).not.toContain("marmalade");
    expect((await exportConversations(store)).flatMap(({ redactedNumbers }) => redactedNumbers)).toEqual(
      expectedNumbers,
    );
  });
});

describe.each(CLIENTS)("a marker in the retained first request: %s", (_, model, field, convert) => {
  test.each([
    ["withholds it if the client has added it", "marmalade", [0]],
    ["withholds nothing if the stored message has it too", "[REDACTED]", []],
  ])("%s", async (_, word, expectedNumbers) => {
    const task = { role: "user", content: `Plan the visit. The password is ${word}.` };
    const messages = generateTurns("ann", 21).with(0, task).slice(0, -1).map(convert);
    const { compactor, store, history } = await storeConversation(messages, { model, field });
    const redacted = JSON.parse(JSON.stringify(history).replace(word, "[REDACTED]"));
    const result = await compactor.prepare({ model, [field]: redacted }, { scope: "ann" });
    expect(await result.recall({ id: "m1" })).toContain("ann-a0");
    expect(await readWithoutHistory(store, 0)).not.toContain("marmalade");
    expect((await exportConversations(store)).flatMap(({ redactedNumbers }) => redactedNumbers)).toEqual(
      expectedNumbers,
    );
  });
});

test("a digest that was merged with an image is not exported", async () => {
  const [, model, field, convert] = CLIENTS[2];
  const image = { inlineData: { mimeType: "image/png", data: "QUJD" } };
  const messages = TURNS.map(convert);
  messages[0].parts.push(image);
  const { store } = await storeConversation(messages, { model, field });
  const json = JSON.stringify(await exportConversations(store));
  expect(json).toContain(JSON.stringify(image));
  expect(json).not.toContain("<foldback-");
});
