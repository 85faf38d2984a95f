import { expect, test, vi } from "vitest";
import { createMemoryStore } from "../../src/index.ts";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";
import { createRecordingCompactor, generateTurns, generateUniqueText } from "../support/simulate-client.ts";

const BOATS = ["Albatross", "Barracuda", "Cormorant", "Dolphin"];
const OPTIONS = { summarize: false, budget: 12_000, retrievalTokens: 400 };
const chat = generateTurns("ann", 150).map((message, index) => {
  const boat = BOATS[(index - 11) / 20];
  if (!boat) return message;
  const fact = `The ${boat} is at berth ${index}.`;
  return buildAssistantMessage(`${generateUniqueText("before", 200)}\n${fact}\n${generateUniqueText("after", 200)}`);
});
const questions = BOATS.flatMap((boat) => [
  buildUserMessage(`Where is the ${boat}?`),
  buildAssistantMessage(`I looked up the ${boat} for you in our earlier messages.`),
]);
const requests = BOATS.map((_, index) => [...chat, ...questions.slice(0, 2 * index + 1)]);

const createChatCompactor = (store) => createRecordingCompactor({ ...OPTIONS, template: "Folded digest.", store });
const listExcerpts = ({ request }) =>
  request.messages.map(({ content }) => content).filter((content) => content.startsWith("<foldback-excerpts>"));

async function askQuestions(store) {
  const { prepareMessages } = createChatCompactor(store);
  const results = [];
  for (const request of requests) results.push(await prepareMessages(request));
  return results.at(-1);
}

test("the digest and each insertion are written once, however many checkpoints contain them", async () => {
  const store = createMemoryStore();
  const put = vi.spyOn(store, "put");
  const excerpts = listExcerpts(await askQuestions(store));
  expect(excerpts).toHaveLength(BOATS.length);
  const records = put.mock.calls.flatMap(([, records]) => records);
  for (const text of ["Folded digest.", ...excerpts]) {
    const copies = records.filter(({ value }) => JSON.stringify(value).includes(JSON.stringify(text).slice(1, -1)));
    expect(copies).toHaveLength(1);
    expect(copies[0].bytes).toBeGreaterThanOrEqual(text.length);
  }
});

test("another process sends the same request", async () => {
  const store = createMemoryStore();
  const { request } = await askQuestions(store);
  const result = await createChatCompactor(store).prepareMessages(requests.at(-1));
  expect(result.request).toEqual(request);
  expect(result.report.action).toBe("reused");
});

test("a checkpoint whose texts cannot be read is not used, so the history is folded again", async () => {
  const store = createMemoryStore();
  await askQuestions(store);
  const get = async (keys) => store.get(keys.map((key) => (key.startsWith("text:") ? "missing" : key)));
  const result = await createChatCompactor({ ...store, get }).prepareMessages(requests.at(-1));
  expect(result.report.action).toBe("folded");
  expect(result.text).toContain("Folded digest.");
});

test("a checkpoint that contains its texts is read", async () => {
  const store = createMemoryStore();
  const { request } = await askQuestions(store);
  const [{ id }] = await store.list();
  const loadText = async (key) => (await store.get([key]))[0];
  for (const key of (await store.keys(id)).filter((key) => key.startsWith("c2"))) {
    const value = structuredClone((await store.get([key]))[0]);
    Object.assign(value.fold, { digest: await loadText(value.fold.digestKey), digestKey: undefined });
    for (const { insertion } of [...value.coveredMessages, ...value.trailingMessages])
      if (insertion) Object.assign(insertion, { text: await loadText(insertion.textKey), textKey: undefined });
    await store.put(id, [{ key, value, bytes: 1 }]);
  }
  expect((await createChatCompactor(store).prepareMessages(requests.at(-1))).request).toEqual(request);
});
