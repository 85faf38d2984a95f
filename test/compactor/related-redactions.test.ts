import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { createMemoryStore } from "../../src/index.ts";
import { buildCallMessage, buildToolCall, buildToolResult, buildUserMessage } from "../support/chat.ts";
import {
  createRecordingCompactor,
  generateAgentRun,
  generateTurns,
  generateUniqueText,
  listRequests,
} from "../support/simulate-client.ts";
import { exportConversations, readWithoutHistory } from "./read-without-history.ts";

const SECRET = "ann-secret";
const options = { scope: "ann" };

const replaceText = (messages, from, to) => JSON.parse(JSON.stringify(messages).replaceAll(from, to));
const addText = (messages, index, text) =>
  messages.with(index, { ...messages[index], content: `${text} ${messages[index].content ?? ""}` });
const buildRandomId = (label) => `call_${createHash("sha256").update(label).digest("hex").slice(0, 24)}`;
const withRandomIds = (messages) => replaceText(messages, /ann-c\d+/g, buildRandomId);
const listRedactedNumbers = async (store) =>
  (await exportConversations(store)).flatMap(({ redactedNumbers }) => redactedNumbers);

/** Sends every request of `messages`, and returns a function that sends one more from another process. */
async function storeConversation(messages, compactorOptions) {
  const { prepareAll, store } = createRecordingCompactor(compactorOptions);
  await prepareAll(listRequests(messages), options);
  async function sendRequest(request, { budget = 4000, format } = {}) {
    const { compactor } = createRecordingCompactor({ ...compactorOptions, store, budget });
    await compactor.prepare({ model: "gpt-5", ...request }, { ...options, format });
    await compactor.idle();
  }
  return { store, sendRequest };
}

describe("a redacted result is withheld although no checkpoint aligns", () => {
  const original = addText(generateAgentRun("ann", 30), 6, SECRET);
  const redacted = replaceText(original, SECRET, "xxx");

  test.each([
    ["an earlier response has changed", { messages: addText(redacted, 3, "Reading.") }, [3, 6]],
    ["a later response has changed", { messages: addText(redacted, 21, "Reading.") }, [6, 21]],
    ["a step has been removed", { messages: redacted.toSpliced(9, 2) }, [6]],
    ["a message has been added", { messages: redacted.toSpliced(3, 0, buildUserMessage("Go on.")) }, [6]],
    ["the client has returned to an earlier turn", { messages: addText(redacted, 21, "Other.").slice(0, 23) }, [6, 21]],
    ["the model is new", { model: "gpt-4.1", messages: redacted }, [6]],
    ["the budget is new", { messages: redacted }, [6], { budget: 5000 }],
    ["the new model folds nothing", { messages: redacted }, [6], { budget: 100_000 }],
  ])("%s", async (_, request, expectedNumbers, sendOptions) => {
    const { store, sendRequest } = await storeConversation(original);
    expect(await readWithoutHistory(store, 6)).toContain(SECRET);
    await sendRequest(request, sendOptions);
    expect(await readWithoutHistory(store, 6)).not.toContain(SECRET);
    expect(await listRedactedNumbers(store)).toEqual(expectedNumbers);
  });

  test("in the conversation of every earlier model", async () => {
    const { store, sendRequest } = await storeConversation(original.slice(0, 41));
    await sendRequest({ model: "gpt-4o", messages: original.slice(0, 51) });
    await sendRequest({ model: "gpt-4.1", messages: original.slice(0, 59) });
    expect(await listRedactedNumbers(store)).toEqual([]);
    await sendRequest({ model: "gpt-4.1", messages: redacted });
    expect(await readWithoutHistory(store, 6)).not.toContain(SECRET);
    expect(await listRedactedNumbers(store)).toEqual([6, 6, 6]);
  });

  test("after the store has failed during the search", async () => {
    const store = createMemoryStore();
    const get = vi.fn(store.get);
    const { prepareAll, prepareMessages, warnings } = createRecordingCompactor({ store: { ...store, get } });
    await prepareAll(listRequests(original), options);
    const edited = addText(redacted, 1, "Reading.");
    get.mockImplementation((keys) =>
      keys.some((key) => key.startsWith("related:")) ? Promise.reject(new Error("down")) : store.get(keys),
    );
    await prepareMessages(edited, options);
    expect(warnings[0].code).toBe("store-failed");
    get.mockImplementation(store.get);
    await prepareMessages([...edited, ...generateAgentRun("ann", 31).slice(-2)], options);
    expect(await readWithoutHistory(store, 6)).not.toContain(SECRET);
  });

  test("and a branch that still sends the old text does not withhold the replacement", async () => {
    const { store, sendRequest } = await storeConversation(original.slice(0, 51));
    await sendRequest({ model: "gpt-4.1", messages: redacted });
    await sendRequest({ messages: original });
    expect(await listRedactedNumbers(store)).toEqual([6]);
    expect(await readWithoutHistory(store, 6)).toContain("xxx ann-r2");
  });
});

describe("a client that changes its format", () => {
  const steps = Array.from({ length: 12 }, (_, step) =>
    ["a", "b"].map((name) => ({
      id: buildRandomId(name + step),
      text: generateUniqueText(step === 2 && name === "b" ? SECRET : `ann-${name}${step}`, 250),
    })),
  );
  const task = buildUserMessage("Review every module.");
  const chatMessages = steps.flatMap((calls) => [
    buildCallMessage(...calls.map(({ id }) => buildToolCall(id, "run", {}))),
    ...calls.map(({ id, text }) => buildToolResult(id, text)),
  ]);
  const buildAnthropicRequest = (convertText) => ({
    model: "claude-sonnet-4-5",
    max_tokens: 1000,
    messages: [
      task,
      ...steps.flatMap((calls) => [
        { role: "assistant", content: calls.map(({ id }) => ({ type: "tool_use", id, name: "run", input: {} })) },
        buildUserMessage(
          calls.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: convertText(text) })),
        ),
      ]),
    ],
  });

  test.each([
    ["redacts one of two parallel results", (text) => text.replace(SECRET, "xxx"), [9]],
    ["changes nothing else", (text) => text, []],
    ["serializes every result differently", (text) => JSON.stringify({ output: text }), []],
  ])("%s", async (_, convertText, expectedNumbers) => {
    const { store, sendRequest } = await storeConversation([task, ...chatMessages]);
    await sendRequest(buildAnthropicRequest(convertText), { format: "anthropic" });
    expect(await listRedactedNumbers(store)).toEqual(expectedNumbers);
    expect((await readWithoutHistory(store, 9)).includes(SECRET)).toBe(expectedNumbers.length === 0);
  });
});

describe("a user's text or a response", () => {
  const chat = generateTurns("ann", 40).slice(0, -1);

  test.each([
    ["a folded question", 6, "[REDACTED]"],
    ["a folded answer", 7, "****"],
    ["a second question", 2, "<email>"],
    ["a third question", 4, "{{EMAIL}}"],
    ["the first question", 0, "<EMAIL_ADDRESS>"],
  ])("is withheld if a marker replaces part of %s", async (_, index, marker) => {
    const original = addText(chat, index, SECRET);
    const { store, sendRequest } = await storeConversation(original);
    expect(await readWithoutHistory(store, index)).toContain(SECRET);
    await sendRequest({ messages: replaceText(original, SECRET, marker) });
    expect(await readWithoutHistory(store, index)).not.toContain(SECRET);
  });

  test("is withheld if a marker replaces part of a last question that a summary covers", async () => {
    let coveredCount = 0;
    for (const request of listRequests(chat).slice(10, 30)) {
      const original = addText(request, request.length - 1, SECRET);
      const { store, sendRequest } = await storeConversation(original);
      if (JSON.stringify(await exportConversations(store)).includes(SECRET)) coveredCount++;
      await sendRequest({ messages: replaceText(original, SECRET, "[REDACTED]") });
      expect(JSON.stringify(await exportConversations(store))).not.toContain(SECRET);
    }
    expect(coveredCount).toBeGreaterThan(0);
  });

  test("is withheld with a result, if random call ids show that the conversation is the same", async () => {
    const original = addText(addText(withRandomIds(generateAgentRun("ann", 30)), 0, SECRET), 6, SECRET);
    const { store, sendRequest } = await storeConversation(original);
    await sendRequest({ messages: replaceText(original, SECRET, "someone") });
    expect(await readWithoutHistory(store, 6)).not.toContain(SECRET);
    expect(await listRedactedNumbers(store)).toEqual([0, 6]);
  });

  test.each([
    ["an edited question", addText(chat, 6, "Also:")],
    [
      "a new question that has a marker",
      [...chat.slice(0, 30), buildUserMessage("*** Start again, and explain each of those parts ***")],
    ],
  ])("is not withheld for %s", async (_, messages) => {
    const { store, sendRequest } = await storeConversation(chat);
    await sendRequest({ messages });
    expect(await listRedactedNumbers(store)).toEqual([]);
  });
});

test("a marker shows a redaction although other questions differ, as for another user of a scripted assistant", async () => {
  const buildChat = (name, city) => addText(addText(generateTurns("ann", 40).slice(0, -1), 4, name), 8, city);
  const { store, sendRequest } = await storeConversation(buildChat("Ann", "Ghent"));
  await sendRequest({ messages: buildChat("[NAME]", "Springfield") });
  expect(await listRedactedNumbers(store)).toEqual([4, 8]);
});

test("another user of a scripted agent redacts nothing", async () => {
  const buildRun = (name) => addText(addText(generateAgentRun("ann", 30), 0, name), 6, name);
  const { store, sendRequest } = await storeConversation(buildRun("Ann"));
  await sendRequest({ messages: buildRun("Bob") });
  expect(await listRedactedNumbers(store)).toEqual([]);
});

test.each([
  ["another conversation", 0],
  ["a branch", 41],
])("%s whose other calls have the same random ids redacts nothing", async (_, sharedLength) => {
  const original = withRandomIds(generateAgentRun("ann", 40));
  const other = replaceText(replaceText(original, "modules/", "tests/"), /ann-(?=r|task)/g, "bob-");
  const { store, sendRequest } = await storeConversation(original);
  await sendRequest({ messages: [...original.slice(0, sharedLength), ...other.slice(sharedLength)] });
  expect(await listRedactedNumbers(store)).toEqual([]);
});

test("results that a rule shortens under a new model are not withheld", async () => {
  const original = withRandomIds(generateAgentRun("ann", 30));
  const { store, sendRequest } = await storeConversation(original);
  const shortenResult = (message, index) =>
    message.role === "tool" && index < 50
      ? { ...message, content: `${message.content.slice(0, 80)}[truncated]` }
      : message;
  await sendRequest({ model: "gpt-4.1", messages: original.map(shortenResult) });
  expect(await listRedactedNumbers(store)).toEqual([]);
});

test("a secret that is replaced with a marker in any messages is withheld, under any model", async () => {
  const base = withRandomIds(generateAgentRun("ann", 24));
  const indexes = fc.uniqueArray(fc.nat(base.length - 1), { minLength: 1, maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(indexes, fc.constantFrom("gpt-5", "gpt-4.1"), async (secretIndexes, model) => {
      const original = secretIndexes.reduce((messages, index) => addText(messages, index, SECRET), base);
      const { store, sendRequest } = await storeConversation(original);
      await sendRequest({ model, messages: replaceText(original, SECRET, "[REDACTED]") });
      expect(JSON.stringify(await exportConversations(store))).not.toContain(SECRET);
    }),
    { seed: Number(process.env.SEED ?? 2027), numRuns: Number(process.env.RUNS ?? 20) },
  );
});

test("a client that replaces its history is not compared with its folded messages", async () => {
  const { prepareMessages, store } = createRecordingCompactor({ summarize: false });
  const getRecords = vi.spyOn(store, "get");
  let messages = [];
  for (const message of generateTurns("ann", 80)) {
    messages = [...messages, message];
    if (message.role !== "user") continue;
    const result = await prepareMessages(messages, options);
    await result.recordUsage({ inputTokens: result.report.tokensAfter });
    messages = result.request.messages;
  }
  const originalsKeys = getRecords.mock.calls.flat(2).filter((key) => key.startsWith("originals:"));
  const readCounts = Object.values(Object.groupBy(originalsKeys, String)).map(({ length }) => length);
  expect(readCounts.length).toBeGreaterThan(5);
  // One read for the next digest, and one for the search index.
  expect(Math.max(...readCounts)).toBeLessThanOrEqual(2);
});

test("a replaced history is the same conversation under a new model, although it lacks the folded messages", async () => {
  const { compactor, prepareMessages, store } = createRecordingCompactor();
  const { request } = await prepareMessages(generateAgentRun("ann", 30), options);
  const messages = replaceText(request.messages, "ann-r29 ", "[REDACTED] ");
  await compactor.prepare({ model: "gpt-4.1", messages }, options);
  expect(await listRedactedNumbers(store)).toEqual([60]);
});

describe("a marker is found", () => {
  const run = withRandomIds(generateAgentRun("ann", 30));
  const chat = generateTurns("ann", 40).slice(0, -1);
  const addSecrets = (messages, isIncluded) =>
    messages.map((message, index) => (isIncluded(index) ? addText(messages, index, SECRET)[index] : message));
  const reminder = buildUserMessage(`<system-reminder>Call ${SECRET} today.</system-reminder>`);
  const longQuestion = buildUserMessage(generateUniqueText(SECRET, 6000));

  test.each([
    ["in every message", addSecrets(run, () => true)],
    ["in every newer response", addSecrets(chat, (index) => index > 30 && index % 2 === 1)],
    ["in a later system message", chat.toSpliced(8, 0, { role: "system", content: `Call ${SECRET} today.` })],
    ["in harness text", chat.toSpliced(8, 0, reminder)],
    ["in reasoning", chat.with(7, { ...chat[7], reasoning_content: `Call ${SECRET} today.` })],
    ["in a clipped first question", chat.slice(0, 3).with(0, longQuestion)],
    ["in a question that is sent again without the later turns", addText(chat, 10, SECRET), 11],
  ])("%s", async (_, original, length) => {
    for (const model of ["gpt-5", "gpt-4.1"]) {
      const { store, sendRequest } = await storeConversation(original);
      expect(await readWithoutHistory(store, 0)).toContain(SECRET);
      await sendRequest({ model, messages: replaceText(original, SECRET, "[REDACTED]").slice(0, length) });
      expect(await readWithoutHistory(store, 0)).not.toContain(SECRET);
    }
  });

  test("in a request with `fresh`", async () => {
    const original = addText(run, 6, SECRET);
    const { prepareAll, prepareMessages, store } = createRecordingCompactor();
    await prepareAll(listRequests(original), options);
    await prepareMessages(replaceText(original, SECRET, "[REDACTED]"), { ...options, fresh: true });
    expect(await listRedactedNumbers(store)).toEqual([6]);
  });

  test.each([
    ["[REDACTED]", [6]],
    [`${SECRET} ***important***`, []],
  ])("in the digest of a replaced history: %s", async (replacement, expectedNumbers) => {
    const { prepareMessages, store } = createRecordingCompactor();
    let history = [];
    const laterTexts = [];
    for (const [index, message] of addText(chat, 6, SECRET).entries()) {
      history = [...(index === 50 ? replaceText(history, SECRET, replacement) : history), message];
      if (message.role === "assistant") continue;
      const { request, text } = await prepareMessages(history, options);
      history = request.messages;
      if (index >= 50) laterTexts.push(text);
    }
    expect(await listRedactedNumbers(store)).toEqual(expectedNumbers);
    expect(laterTexts.join().includes(SECRET)).toBe(expectedNumbers.length === 0);
    expect((await readWithoutHistory(store, 6)).includes(SECRET)).toBe(expectedNumbers.length === 0);
    expect(laterTexts.at(-1)).toContain("ann-q0");
  });
});

test("an earlier model's digest is not sent after the client has dropped a message that it redacted", async () => {
  const original = addText(generateAgentRun("ann", 45), 24, SECRET);
  const { compactor } = createRecordingCompactor();
  const sentRequests = [];
  for (let length = 3; length <= original.length; length += 2) {
    const history = length < 63 ? original : replaceText(original, SECRET, "[REDACTED]");
    const messages = [history[0], ...history.slice(Math.max(1, length - 40), length)];
    const model = length === 63 || length === 65 ? "gpt-4.1" : "gpt-5";
    const { request } = await compactor.prepare({ model, messages }, options);
    await compactor.idle();
    if (length >= 63) sentRequests.push(request);
  }
  expect(JSON.stringify(sentRequests)).not.toContain(SECRET);
});

describe("nothing is withheld", () => {
  const chat = generateTurns("ann", 40).slice(0, -1);

  test.each([
    ["a label", `[URGENT] ${chat[10].content}`],
    ["emphasis", `***${chat[10].content}***`],
    ["a short new question", "Use [TODO] comments instead"],
  ])("if an edited question has %s", async (_, content) => {
    const { store, sendRequest } = await storeConversation(chat);
    await sendRequest({ messages: chat.with(10, buildUserMessage(content)) });
    expect(await listRedactedNumbers(store)).toEqual([]);
  });

  test("if a placeholder replaces each image", async () => {
    const addPart = (part) =>
      chat.map((message) =>
        message.role === "user" ? buildUserMessage([{ type: "text", text: message.content }, part]) : message,
      );
    const image = { type: "image_url", image_url: { url: "https://example.com/chart.png" } };
    const { store, sendRequest } = await storeConversation(addPart(image));
    await sendRequest({ model: "gpt-4.1", messages: addPart({ type: "text", text: "[IMAGE]" }) });
    expect(await listRedactedNumbers(store)).toEqual([]);
  });

  test("if a client that truncates old results returns to an earlier turn", async () => {
    const truncateOldResults = (messages) =>
      messages.map((message, index) =>
        message.role === "tool" && index < messages.length - 10
          ? { ...message, content: `${message.content.slice(0, 80)}[truncated]` }
          : message,
      );
    const requests = listRequests(withRandomIds(generateAgentRun("ann", 90))).map(truncateOldResults);
    const { prepareAll, store } = createRecordingCompactor();
    await prepareAll([...requests, ...requests.filter((_, step) => step % 7 === 0).reverse()], options);
    expect(await listRedactedNumbers(store)).toEqual([]);
  });
});

test("the usage of an earlier request does not make a branch load every stored segment", async () => {
  const store = createMemoryStore();
  const keys = vi.fn(store.keys);
  const { prepareMessages } = createRecordingCompactor({ store: { ...store, keys } });
  const messages = generateAgentRun("ann", 30);
  const result = await prepareMessages(messages, options);
  await result.recordUsage({ inputTokens: result.report.tokensAfter });
  for (const key of await store.keys(result.report.conversation))
    if (key.startsWith("c2")) await store.put(result.report.conversation, [{ key, value: null, bytes: 1 }]);
  await createRecordingCompactor({ store: { ...store, keys }, budget: 4000 }).prepareMessages(messages, options);
  expect(keys).not.toHaveBeenCalled();
});
