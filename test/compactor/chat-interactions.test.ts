// Chat applications that combine retrieved passages, tools, a sliding window, and edit and regenerate buttons.
import { expect, test } from "vitest";
import { buildCallMessage, buildToolCall, buildToolResult, buildUserMessage, filterFolds } from "../support/chat.ts";
import {
  createRecordingCompactor,
  generateTurns,
  generateUniqueText,
  listRequests,
} from "../support/simulate-client.ts";

const buildPassage = (position) => generateUniqueText(`passage${position}`, 100);
const prependPassage = (text, position) => `${buildPassage(position)}\n\n${text}`;
const buildStep = (id) => [buildCallMessage(buildToolCall(id)), buildToolResult(id, generateUniqueText(id, 100))];
const chat = generateTurns("ann", 60);
const buildSteps = (label, count) => Array.from({ length: count }, (_, step) => buildStep(`${label}-${step}`)).flat();
const insertSteps = (messages, count) =>
  messages.flatMap((message, index) => [message, ...(index % 2 ? [] : buildSteps(`call${index}`, count))]);
const chatWithTools = insertSteps(chat, 1);

function rewriteLastQuestion(messages, rewrite) {
  const index = messages.findLastIndex(({ role }) => role === "user");
  return messages.with(index, buildUserMessage(rewrite(messages[index].content, index)));
}

function expectOneSummaryPerFold(results, summaryPrompts) {
  const statuses = filterFolds(results).map(({ report }) => report.summary.status);
  expect(statuses.length).toBeGreaterThan(2);
  expect(statuses).toEqual(statuses.map(() => "fresh"));
  expect(summaryPrompts.length).toBeLessThanOrEqual(statuses.length + 1);
}

test("a passage on the question's own line costs no summary", async () => {
  const { prepareAll, summaryPrompts } = createRecordingCompactor();
  const applyTemplate = (text, index) => `Context: ${buildPassage(index).replaceAll("\n", " ")} Question: ${text}`;
  const results = await prepareAll(listRequests(chat).map((messages) => rewriteLastQuestion(messages, applyTemplate)));
  expectOneSummaryPerFold(results, summaryPrompts);
});

test("a question that is replaced after its tools have run starts a branch", async () => {
  const { prepareAll, prepareMessages, summaryPrompts } = createRecordingCompactor();
  const messages = [...chat.slice(0, 9), ...buildSteps("call", 60)];
  await prepareAll(listRequests(messages.with(8, buildUserMessage("Delete ann-secret."))));
  expect(summaryPrompts.join()).toContain("ann-secret");
  expect((await prepareMessages(messages)).text).not.toContain("ann-secret");
});

test("a retry keeps the summary that its first attempt started", async () => {
  const { compactor, prepareMessages, summaryPrompts } = createRecordingCompactor();
  const results = [];
  const signedChat = chat.map((message, index) =>
    index % 2 ? { ...message, reasoning_content: "Thinking." } : message,
  );
  for (const messages of listRequests(signedChat)) {
    const result = await prepareMessages(rewriteLastQuestion(messages, prependPassage));
    await result.recover({ kind: "signature" });
    await compactor.idle();
    results.push(result);
  }
  expectOneSummaryPerFold(results, summaryPrompts);
});

test("a client that drops its oldest messages keeps them when it regenerates a turn with tools", async () => {
  const { prepareMessages } = createRecordingCompactor();
  for (let index = 0; index < chatWithTools.length; index += 4) {
    const messages = chatWithTools.slice(Math.max(0, index - 100), index + 3);
    await prepareMessages(messages.slice(0, -2));
    await prepareMessages([...messages.slice(0, -2), ...buildStep(`discarded-${index}`)]);
    await prepareMessages(messages.slice(0, -2));
    const { text, recall } = await prepareMessages(messages);
    expect(text).toContain("ann-q0");
    if (index > 100) expect(await recall({ query: "ann-a3" })).toContain("ann-a3 ");
  }
});

test("a summary does not keep a line that the user removed with the edit button", async () => {
  const { prepareAll, summaryPrompts } = createRecordingCompactor();
  const requests = listRequests(chat);
  const addSecret = (text) => `${generateUniqueText("ann-secret", 600)}\n${text}`;
  // The pasted text starts a summary, and the edited request is too small to start another.
  await prepareAll([...requests.slice(0, 12), rewriteLastQuestion(requests[12], addSecret)]);
  expect(summaryPrompts.join()).toContain("ann-secret");
  const results = await prepareAll(requests.slice(12));
  expect(filterFolds(results)).not.toEqual([]);
  expect(results.filter(({ text }) => text.includes("ann-secret")).length).toBe(0);
});

test.each([
  ["plain", (text) => text],
  ["retrieved", prependPassage],
])("a client that drops its oldest messages keeps them after it aborts a fold's %s request", async (_, rewrite) => {
  const { prepareMessages } = createRecordingCompactor();
  const requests = listRequests(chat);
  for (const messages of requests) {
    if ((await prepareMessages(rewriteLastQuestion(messages, rewrite))).report.action !== "folded") continue;
    const { text, report } = await prepareMessages([...messages.slice(4), buildUserMessage("And the hotel?")]);
    expect([report.action, text.includes("ann-q0")]).toEqual(["reused", true]);
    return;
  }
  expect.unreachable();
});

test("a client that drops its oldest messages keeps them after it edits the question of a fold", async () => {
  const { prepareAll, prepareMessages } = createRecordingCompactor({ summarize: false });
  const requests = listRequests(chat);
  const position = (await createRecordingCompactor({ summarize: false }).prepareAll(requests)).findIndex(
    ({ report }) => report.action === "folded",
  );
  await prepareAll(requests.slice(0, position + 1));
  const edited = chat.with(2 * position, buildUserMessage("And the hotel?"));
  await prepareMessages(edited.slice(0, 2 * position + 1));
  expect((await prepareMessages(edited.slice(4, 2 * position + 3))).text).toContain("ann-q0");
});
