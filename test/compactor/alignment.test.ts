import { describe, expect, test } from "vitest";
import { buildAssistantMessage, buildUserMessage, filterFolds } from "../support/chat.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import {
  computeBill,
  createRecordingCompactor,
  findRequestErrors,
  generateAgentRun,
  generateTurns,
  generateUniqueText,
  getSentMessages,
  listRequests,
} from "../support/simulate-client.ts";

const buildSystemMessage = (content) => ({ role: "system", content });
const chatRequests = listRequests(generateTurns("ann", 80));
const buildPassage = (position) => generateUniqueText(`passage${position}`, 100);
const rewriteQuestion = (messages, rewrite) => messages.with(-1, buildUserMessage(rewrite(messages.at(-1).content)));
const rewriteResults = (messages, isSelected, rewrite) =>
  messages.map((message, index) =>
    message.role === "tool" && isSelected(index, message) ? { ...message, content: rewrite(message.content) } : message,
  );

async function countBaselineFolds(requests) {
  return filterFolds(await createRecordingCompactor().prepareAll(requests)).length;
}

describe("a client keeps its checkpoints and summaries when it", () => {
  test.each([
    [
      "states the time before its question",
      (messages, turn) => messages.toSpliced(-1, 0, buildSystemMessage(`Time: ${turn}`)),
    ],
    ["changes its system prompt", (messages, turn) => [buildSystemMessage(`Time: ${turn}`), ...messages]],
    [
      "moves a note through its history",
      (messages) => messages.toSpliced(Math.max(0, messages.length - 12), 0, buildSystemMessage("Be brief.")),
    ],
    [
      "adds a passage to its question",
      (messages, turn) => rewriteQuestion(messages, (text) => `${buildPassage(turn)}\n\n${text}`),
    ],
    [
      "wraps its question in a template",
      (messages, turn) => rewriteQuestion(messages, (text) => `Context:\n${buildPassage(turn)}\nQuestion: ${text}`),
    ],
    [
      "sends a passage as a user message",
      (messages, turn) => messages.toSpliced(-1, 0, buildUserMessage(buildPassage(turn))),
    ],
    [
      "ends with a reminder",
      (messages, turn) => [...messages, buildUserMessage(`<system-reminder>Turn ${turn}</system-reminder>`)],
    ],
    ["loads only its newest messages", (messages) => messages.slice(-61)],
    [
      "loads its first and its newest messages",
      (messages) => (messages.length > 62 ? [messages[0], ...messages.slice(-60)] : messages),
    ],
  ])("%s", async (_, transform) => {
    const { prepareAll, store, summaryPrompts, warnings } = createRecordingCompactor();
    const results = await prepareAll(chatRequests.map(transform));
    const folds = filterFolds(results);
    expect(folds.length).toBeLessThanOrEqual((await countBaselineFolds(chatRequests)) + 2);
    expect(folds.map(({ report }) => report.summary.status)).toEqual(folds.map(() => "fresh"));
    expect(summaryPrompts.length).toBeLessThanOrEqual(folds.length + 1);
    expect(await store.list()).toHaveLength(1);
    expect(findRequestErrors(results)).toEqual([]);
    expect(warnings.filter(({ code }) => code === "unstable-history")).toEqual([]);
    expect(await results.at(-1).recall({ query: "ann-a3" })).toContain("ann-a3 ");
  });

  const getTokens = (step) => (step % 3 ? 60 : 500);
  const getToolName = (step) => (step % 2 ? "read_file" : "search");
  const agentRequests = listRequests(generateAgentRun("ann", 70, { getTokens, getToolName }));
  const isOld = (messages, age) => (index) => index < messages.length - age;
  test.each([
    ["blanks old results", (messages) => rewriteResults(messages, isOld(messages, 44), () => "[content cleared]")],
    [
      "cuts old results with no marker",
      (messages) => rewriteResults(messages, isOld(messages, 44), (text) => text.slice(0, 100)),
    ],
    [
      "cuts the middle of old results",
      (messages) =>
        rewriteResults(
          messages,
          isOld(messages, 44),
          (text) => `${text.slice(0, 40)}[${text.length - 80} chars omitted]${text.slice(-40)}`,
        ),
    ],
    [
      "blanks old results of one tool",
      (messages) =>
        rewriteResults(
          messages,
          (index) => index % 4 === 0 && index < messages.length - 44,
          () => "(gone)",
        ),
    ],
    [
      "blanks old large results",
      (messages) =>
        rewriteResults(
          messages,
          (index, { content }) => content.length > 1000 && index < messages.length - 44,
          () => "",
        ),
    ],
  ])("%s", async (_, transform) => {
    const { prepareAll, store } = createRecordingCompactor();
    const results = await prepareAll(agentRequests.map(transform));
    // The first changes cannot be told from redactions, and each costs a fold.
    expect(filterFolds(results).length).toBeLessThanOrEqual((await countBaselineFolds(agentRequests)) + 4);
    expect(await store.list()).toMatchObject([{ onlyCopy: true }]);
    expect(await results.at(-1).recall({ id: "m44" })).toContain(agentRequests.at(-1)[44].content);
  });

  test("clears one result with a harness's placeholder", async () => {
    const { prepareAll } = createRecordingCompactor();
    const messages = agentRequests.at(-1);
    const cleared = { ...messages[10], content: "[Old tool result content cleared]" };
    const { recall } = (await prepareAll([...agentRequests, messages.with(10, cleared)])).at(-1);
    expect(await recall({ id: "m10" })).toContain(messages[10].content);
  });
});

describe("a client that drops its oldest messages", () => {
  test.each(["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock"])(
    "is sent the same bytes as one that keeps them, in %s",
    async (format) => {
      async function prepareLast(transform) {
        const { compactor } = createRecordingCompactor({ summarize: false });
        const results = [];
        for (const messages of chatRequests) {
          const request = convertChatRequest({ model: "gpt-5", messages: transform(messages) }, format);
          results.push(await compactor.prepare(request, { format, model: "gpt-5" }));
        }
        const result = results.at(-1);
        return { text: JSON.stringify(result.request).replace(/id=\\"\w+/, ""), m3: await result.recall({ id: "m3" }) };
      }
      expect(await prepareLast((messages) => messages.slice(-61))).toEqual(await prepareLast((messages) => messages));
    },
  );

  test("continues in another process, and reports its own indexes", async () => {
    const first = createRecordingCompactor();
    await first.prepareAll(chatRequests.slice(0, 60).map((messages) => messages.slice(-61)));
    const results = await createRecordingCompactor({ store: first.store }).prepareAll(
      chatRequests.slice(60).map((messages) => messages.slice(-61)),
    );
    expect(results[0].text).toContain("ann-q0");
    expect(results.map(({ report }) => report.messagesBefore)).toEqual(results.map(() => 61));
    expect(filterFolds(results)[0].report.range.end).toBeLessThan(61);
    expect(await first.store.list()).toMatchObject([{ onlyCopy: true }]);
  });

  test("keeps its digest and its originals when short calls slide past the fold without reaching the next", async () => {
    const { prepareAll, store } = createRecordingCompactor();
    const getTokens = (step) => (step < 14 ? 400 : 150);
    const run = generateAgentRun("call_Xk29fLq8Zp4w", 45, { getToolName: () => "ls", getTokens });
    const results = await prepareAll(listRequests(run).map(([task, ...steps]) => [task, ...steps.slice(-16)]));
    expect(await store.list()).toHaveLength(1);
    expect(await results.at(-1).recall({ id: "m4" })).toContain(run[4].content);
    expect(findRequestErrors(results)).toEqual([]);
  });

  test("is not confused with a user who has the same boilerplate", async () => {
    const boilerplate = Array.from({ length: 200 }, () => [
      buildUserMessage("Status?"),
      buildAssistantMessage(generateUniqueText("nothing", 30)),
    ]).flat();
    const { prepareMessages } = createRecordingCompactor();
    await prepareMessages([...generateTurns("ann", 2), ...boilerplate, buildUserMessage("Status?")]);
    const result = await prepareMessages([...boilerplate, buildUserMessage("Status?")]);
    expect(result.text + (await result.recall({ query: "ann-a1" }))).not.toContain("ann-a1 ");
    expect(result.text).not.toContain("ann-q0");
  });
});

describe("a redacted result is withheld from the request, the summary and recall", () => {
  const SECRET = "ann-secret";
  const appendSecret = (text) => `${SECRET} ${generateUniqueText("key", 20)}\n${text}`;
  test.each([
    ["text replaced inside it", [6], (text) => text.replace(SECRET, "xxx")],
    ["the same text replaced in the two oldest", [2, 4], (text) => text.replace(SECRET, "[x]")],
    ["one blanked", [6], () => "[removed]"],
    ["the oldest blanked", [2], () => "[content cleared]"],
    ["two blanked that no rule selects", [6, 12], () => "[content cleared]"],
    ["the oldest blanked with a notice of redaction", [2, 4, 6], () => "[REDACTED]"],
  ])("%s", async (_, indexes, redact) => {
    const isSelected = (index) => indexes.includes(index);
    const requests = listRequests(rewriteResults(generateAgentRun("ann", 60), isSelected, appendSecret));
    const { prepareAll, store, summaryPrompts } = createRecordingCompactor();
    const before = (await prepareAll(requests.slice(0, 35))).at(-1);
    expect(before.text).toContain(SECRET);
    const oldSegmentId = /id=\\"(\w+)/.exec(before.text)[1];
    summaryPrompts.length = 0;

    const results = await prepareAll(
      requests.slice(35).map((messages) => rewriteResults(messages, isSelected, redact)),
    );
    expect(results.slice(0, 2).map(({ report }) => report.action)).toEqual(["folded", "reused"]);
    const queries = [{ id: `m${indexes[0]}` }, { query: "key secret" }, { id: `${oldSegmentId}:m${indexes[0]}` }];
    const recalled = await Promise.all([results[0], results.at(-1)].flatMap(({ recall }) => queries.map(recall)));
    expect([...results.map(({ text }) => text), ...summaryPrompts, ...recalled].join()).not.toContain(SECRET);
    expect((await store.list()).map(({ id }) => id)).toEqual([before.report.conversation]);
  });

  test("and a client that has dropped older messages still recalls those", async () => {
    const requests = listRequests(rewriteResults(generateAgentRun("ann", 60), (index) => index === 80, appendSecret));
    const { prepareAll, prepareMessages } = createRecordingCompactor();
    await prepareAll(requests.slice(0, -1).map((messages) => messages.slice(-60)));
    const redacted = rewriteResults(
      requests.at(-1),
      (index) => index === 80,
      () => "[removed]",
    );
    const result = await prepareMessages(redacted.slice(-60));
    expect(result.text + (await result.recall({ id: "m80" }))).not.toContain(SECRET);
    expect(await result.recall({ id: "m4" })).toContain("ann-r1");
  });
});

test("a result that a harness sends as user text is redacted too", async () => {
  const buildRun = (output) =>
    generateTurns("ann", 40).map((message, index) =>
      index === 4 ? buildUserMessage(`[execute_command for 'env'] Result:\n${output}`) : message,
    );
  const { prepareAll, prepareMessages } = createRecordingCompactor();
  await prepareAll(listRequests(buildRun("TOKEN=ann-secret")).slice(0, -1));
  const result = await prepareMessages(buildRun("TOKEN=").slice(0, -1));
  expect(result.text + (await result.recall({ id: "m4" }))).not.toContain("ann-secret");
});

test("changed rules in a folded message rebuild the digest, and a custom ephemeral tag does not", async () => {
  const buildHistory = (turn, suffix) =>
    chatRequests[turn].with(4, buildUserMessage(`${chatRequests[turn][4].content}\n${suffix}`));
  const { prepareMessages } = createRecordingCompactor({ persistentTags: ["policy"], ephemeralTags: ["clock"] });
  await prepareMessages(buildHistory(30, "<policy>Quote prices in euros.</policy>\n<clock>1</clock>"));
  const retimed = await prepareMessages(buildHistory(31, "<policy>Quote prices in euros.</policy>\n<clock>2</clock>"));
  expect(retimed.report.action).toBe("reused");
  const changed = await prepareMessages(buildHistory(32, "<policy>Quote prices in pounds.</policy>"));
  expect(changed.report.action).toBe("folded");
  expect(changed.text).not.toContain("euros");
});

test("an edited message starts a branch from the newest checkpoint before it", async () => {
  const { prepareAll, prepareMessages } = createRecordingCompactor();
  const results = await prepareAll(chatRequests);
  const position = results.indexOf(filterFolds(results)[1]) + 2;
  const branch = await prepareMessages(rewriteQuestion(chatRequests[position], () => "Something else?"));
  expect(branch.request.messages.slice(0, -1)).toEqual(results[position].request.messages.slice(0, -1));
  const laterSegmentId = /id=\\"(\w+)/.exec(results.at(-1).text)[1];
  expect(await branch.recall({ id: `${laterSegmentId}:m121` })).not.toContain("ann-a60");
});

describe("a client that changes a compacted message on every request", () => {
  const stampMessage = (getIndex) => (messages, turn) => {
    const index = Math.max(0, getIndex(messages));
    return messages.with(index, { ...messages[index], content: `${messages[index].content} (as of ${turn})` });
  };

  test.each([
    ["its first message", () => 0],
    ["its newest response", (messages) => messages.length - 2],
    ["the question before the last", (messages) => messages.length - 3],
  ])("%s: is warned, pays for few summaries and is not billed more", async (_, getIndex) => {
    const histories = chatRequests.map(stampMessage(getIndex));
    const { prepareAll, warnings, summaryPrompts, store } = createRecordingCompactor();
    const results = await prepareAll(histories);
    const warning = warnings.findLast(({ code }) => code === "unstable-history");
    expect(warning.message).toContain(`message ${getIndex(histories.at(-2))} `);
    expect(summaryPrompts.length).toBeLessThanOrEqual(4);
    expect((await store.list()).length).toBeLessThanOrEqual(4);
    expect(computeBill(getSentMessages(results))).toBeLessThan(computeBill(histories));
  });

  test("gets summaries again once it stops", async () => {
    const histories = chatRequests.map((messages, turn) => stampMessage(() => 0)(messages, Math.min(turn, 40)));
    const results = await createRecordingCompactor().prepareAll(histories);
    expect(filterFolds(results).at(-1).report.summary.status).toBe("fresh");
    expect(results.at(-1).report.warnings.map(({ code }) => code)).not.toContain("unstable-history");
  });
});
