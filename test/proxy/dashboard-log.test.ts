import { expect, test } from "vitest";
import { formats } from "../../src/providers/registry.ts";
import { createAttemptRecorder } from "../../src/proxy/dashboard/create-attempt-recorder.ts";
import { DashboardLog } from "../../src/proxy/dashboard/dashboard-log.ts";
import { generateTurns } from "../support/simulate-client.ts";
import { buildChatBody } from "./support.ts";

/** Returns a function that records a request as forwarded unchanged, and resolves when the log has all of it. */
function createRecorder(log) {
  let finished = Promise.withResolvers();
  const startCall = createAttemptRecorder({
    isShadow: false,
    onError: (error) => finished.reject(error),
    updateDashboard(update) {
      if (update.type === "outcome") finished.resolve();
      return log.applyUpdate(structuredClone(update));
    },
  });
  return (clientRequest, { scope = "tenant", format = "openai-chat" } = {}) => {
    finished = Promise.withResolvers();
    const call = startCall({ format: formats[format], model: undefined, scope, credentials: [] });
    call.recordAttempt({ clientRequest, response: Promise.resolve({ status: 200 }) });
    return finished.promise;
  };
}

const listAttemptCounts = (log) => [...log.conversations.values()].map(({ attempts }) => attempts.length).sort();
function buildBody(stepCount, task) {
  const body = buildChatBody(stepCount);
  body.messages[1].content = task;
  return body;
}

test("requests share their unchanged messages", async () => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  for (let stepCount = 0; stepCount <= 60; stepCount++) await recordRequest(buildChatBody(stepCount));
  expect(listAttemptCounts(log)).toEqual([61]);
  expect(log.byteCount).toBeLessThan(5 * JSON.stringify(buildChatBody(60)).length);
});

test("the old text of a changed result is deleted from earlier requests", async () => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  const listTexts = () =>
    [...[...log.conversations.values()][0].messages.values()].map(({ json }) => Buffer.from(json).toString());
  const withResult = (stepCount, content) => {
    const body = buildChatBody(stepCount);
    body.messages.find(({ role }) => role === "tool").content = content;
    return body;
  };
  for (const stepCount of [2, 3]) await recordRequest(withResult(stepCount, "The door code is marmalade."));
  expect(listTexts().join()).toContain("marmalade");
  await recordRequest(withResult(4, "The door code is hidden."));
  expect(listAttemptCounts(log)).toEqual([3]);
  expect(listTexts().join()).not.toContain("marmalade");
  expect(listTexts()).toHaveLength(buildChatBody(4).messages.length + 1);
});

test("interleaved conversations stay apart, even with equal steps or in another scope", async () => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  for (let stepCount = 0; stepCount < 5; stepCount++) {
    await recordRequest(buildBody(stepCount, "Rename the module."));
    await recordRequest(buildBody(stepCount, "Write the changelog."));
    await recordRequest(buildBody(stepCount, "Write the changelog."), { scope: "other" });
  }
  expect(listAttemptCounts(log)).toEqual([5, 5, 5]);
});

test("a conversation continues when its system prompt changes and its oldest messages are dropped", async () => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  for (let stepCount = 4; stepCount < 10; stepCount++) {
    const { messages } = buildChatBody(stepCount);
    const opening = [
      { role: "system", content: `Step ${stepCount}` },
      { role: "user", content: `Resumed at ${stepCount}` },
    ];
    await recordRequest({ messages: [...opening, ...messages.slice(-8)] });
  }
  expect(listAttemptCounts(log)).toEqual([6]);
});

test("the memory limit deletes idle conversations, then old requests, and leaves the newest request whole", async () => {
  const log = new DashboardLog(200_000);
  const recordRequest = createRecorder(log);
  await recordRequest(buildBody(3, "An idle conversation."));
  for (let index = 0; index < 100; index++) {
    const body = buildChatBody(2);
    body.messages[0].content = `Prompt ${index}. ${"Be brief. ".repeat(500)}`;
    await recordRequest(body);
    expect(log.byteCount).toBeLessThanOrEqual(200_000);
  }
  const [conversation, ...others] = log.conversations.values();
  expect(others).toEqual([]);
  expect(conversation.findDetail(1)).toBeUndefined();
  for (const number of [conversation.firstNumber, 100]) {
    const { history } = conversation.findDetail(number);
    expect(history.filter((hash) => conversation.messages.has(hash))).toHaveLength(6);
    expect(new TextDecoder().decode(conversation.messages.get(history[0]).json)).toContain(`Prompt ${number - 1}.`);
  }
});

test("a request that alone exceeds the memory limit is not kept whole", async () => {
  const log = new DashboardLog(50_000);
  await createRecorder(log)(buildChatBody(1, { lines: 5_000 }));
  expect(log.byteCount).toBeLessThanOrEqual(50_000);
});

test("media data is omitted, and an unreadable message is kept as JSON", async () => {
  const log = new DashboardLog();
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "QUJD".repeat(50_000) } };
  const messages = [{ role: "user", content: [image] }, { role: "narrator" }];
  await createRecorder(log)({ messages }, { format: "anthropic" });
  const text = [...[...log.conversations.values()][0].messages.values()].map(({ json }) => Buffer.from(json)).join();
  expect(text).toContain("[200000 characters of base64]");
  expect(text).toContain("narrator");
  expect(text.length).toBeLessThan(2_000);
});

const listTexts = (log) =>
  [...log.conversations.values()]
    .flatMap(({ title, messages }) => [title, ...messages.values().map(({ json }) => Buffer.from(json))])
    .join();

test.each([
  ["a result", [5], "none"],
  ["the task", [1], "[REDACTED]"],
  ["a response", [4], "****"],
  ["the newest response and its result", [12, 13], "<EMAIL>"],
])("the old text is deleted when a client redacts %s", async (_, indexes, replacement) => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  const buildEditedBody = (stepCount, text) => {
    const body = buildChatBody(stepCount);
    for (const index of indexes) body.messages[index].content = `Write to ${text}.`;
    return body;
  };
  await recordRequest(buildEditedBody(6, "ann@example.com"));
  expect(listTexts(log)).toContain("ann@example.com");
  await recordRequest(buildEditedBody(7, replacement));
  expect(listTexts(log)).not.toContain("ann@example.com");
});

test("a new message with a marker deletes nothing", async () => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  const { messages } = buildChatBody(3);
  await recordRequest({ messages: messages.with(0, { role: "system", content: "The first prompt." }) });
  await recordRequest({ messages: [...messages, { role: "user", content: "Why is it [REDACTED]?" }] });
  expect(listTexts(log)).toContain("The first prompt.");
});

test.each([
  ["in a system message", (text) => ({ role: "system", content: text }), undefined],
  ["in a question that is sent again without the later turns", (text) => ({ role: "user", content: text }), 7],
])("the old text is deleted after a redaction %s", async (_, buildMessage, length) => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  const buildMessages = (text) => generateTurns("ann", 80).with(6, buildMessage(`Write to ${text}.`));
  await recordRequest({ messages: buildMessages("ann@example.com") });
  expect(listTexts(log)).toContain("ann@example.com");
  await recordRequest({ messages: buildMessages("[REDACTED]").slice(0, length) });
  expect(listTexts(log)).not.toContain("ann@example.com");
});

const LONG_TEXT = Array.from({ length: 2000 }, (_, index) => `word${index}`).join(" ");
const buildQuestion = (content) => ({ role: "user", content });

test.each([
  ["Write to ann-secret.", "Write to [REDACTED: email]."],
  ["ann-secret lives at 4 Mill Lane", "[NAME] lives at [ADDRESS]"],
  ["Call ann-secret", "Call <PHONE>"],
  ["请把发票寄给ann-secret谢谢", "请把发票寄给***谢谢"],
  [LONG_TEXT.replace("word900", "ann-secret"), LONG_TEXT.replace("word900", "[NAME]")],
  [`Summarise this: ann-secret ${LONG_TEXT}`, "Summarise this: [REDACTED]"],
])("a question that is redacted and sent alone deletes the old text in its scope (%#)", async (oldText, text) => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  await recordRequest({ messages: generateTurns("ann", 4).with(0, buildQuestion(oldText)) });
  await recordRequest({ messages: [buildQuestion(text)] }, { scope: "other" });
  expect(listTexts(log)).toContain("ann-secret");
  await recordRequest({ messages: [buildQuestion(text)] });
  expect(listTexts(log)).not.toContain("ann-secret");
});

test("the old text is deleted when a client returns to an earlier turn, and then sends a redacted question", async () => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  const opening = generateTurns("ann", 2);
  for (const questions of [["Write to ann-secret."], [], ["Write to [NAME]."]])
    await recordRequest({ messages: [...opening, ...questions.map(buildQuestion)] });
  expect(listTexts(log)).not.toContain("ann-secret");
});

test.each([
  ["another conversation", [], "What does [REDACTED] mean in this invoice?"],
  ["a conversation with the same template", [], "Review the invoice of ***another customer*** and list its errors."],
  ["a repeated question", [buildQuestion("Review the invoice of ann-secret.")], "Review the invoice of [NAME]."],
])("a marker in %s deletes nothing", async (_, previousMessages, text) => {
  const log = new DashboardLog();
  const recordRequest = createRecorder(log);
  const messages = [buildQuestion("Review the invoice of ann-secret.")];
  await recordRequest({ instructions: "The first request.", messages });
  await recordRequest({ messages: [...previousMessages, buildQuestion(text)] });
  expect(listTexts(log)).toContain("The first request.");
});
