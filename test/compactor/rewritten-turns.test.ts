import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildChatRequest,
  buildUserMessage,
  filterFolds,
  generateText,
  getRequestText,
} from "../support/chat.ts";
import { createRecordingCompactor, generateTurns, listRequests } from "../support/simulate-client.ts";

const TURN_COUNT = 60;
const CHAT = Array.from({ length: TURN_COUNT }, (_, turn) => [
  buildUserMessage(`What happened in week ${turn}?`),
  buildAssistantMessage(generateText(`week ${turn}`, 250)),
]).flat();

/** Sends each request of `CHAT` as `rewriteMessages` returns it. */
async function simulateClient(rewriteMessages) {
  let summaryCount = 0;
  const summarize = () => `Goal: review the year, part ${++summaryCount}.`;
  const compactor = createCompactor({ budget: 6000, summarize, onEvent() {} });
  const results = [];
  for (let turn = 1; turn < TURN_COUNT; turn++) {
    results.push(await compactor.prepare(buildChatRequest(rewriteMessages(CHAT.slice(0, 2 * turn + 1)))));
    await compactor.idle();
  }
  return { foldCount: filterFolds(results).length, summaryCount, sentText: getRequestText(results.at(-1).request) };
}

test("a client that removes inline reasoning from older responses reuses its folds", async () => {
  const baseline = await simulateClient((messages) => messages);
  const { foldCount } = await simulateClient((messages) =>
    messages.with(-2, buildAssistantMessage(`<think>\nCheck the diary.\n</think>\n\n${messages.at(-2).content}`)),
  );
  expect(foldCount).toBeLessThanOrEqual(baseline.foldCount + 1);
});

test("a redaction in inline reasoning removes the text from the digest", async () => {
  const compactor = createCompactor({ budget: 6000, onEvent() {} });
  const buildRequest = (code, length) =>
    buildChatRequest(
      CHAT.slice(0, length).with(1, buildAssistantMessage(`<think>The gate code is ${code}.</think>Little.`)),
    );
  const { recall, report } = await compactor.prepare(buildRequest("hx4471q", 61));
  expect(await recall({ id: "m1" })).toContain("hx4471q");
  const result = await compactor.prepare(buildRequest("[REDACTED]", 63));
  expect(getRequestText(result.request) + (await result.recall({ id: "m1" }))).not.toContain("hx4471q");
  expect([result.report.conversation, typeof report.conversation]).toEqual([report.conversation, "string"]);
});

test("a client that replaces each question after its answer does not start a summary on each request", async () => {
  const { foldCount, summaryCount, sentText } = await simulateClient((messages) =>
    messages.with(-1, buildUserMessage(`Standalone query ${messages.length}`)),
  );
  expect(summaryCount).toBeLessThan(2 * foldCount);
  expect(foldCount).toBeLessThan(TURN_COUNT / 5);
  expect(sentText).toContain("Goal: review the year");
});

test("recurring system messages do not displace one that was sent once", async () => {
  const instruction = { role: "system", content: "Réponds toujours en français, et ne cite jamais le journal intime." };
  const { sentText } = await simulateClient((messages) =>
    messages.flatMap((message, index) => {
      const notice = { role: "system", content: `Il est 9 h ${index}, le 6 mai 2031.` };
      return index === 0 || index % 2 === 1 ? message : [index === 2 ? instruction : notice, message];
    }),
  );
  expect(sentText).toContain(instruction.content);
});

test("a summary does not give one user's inline reasoning to another with the same messages", async () => {
  const { prepareAll } = createRecordingCompactor();
  const turns = generateTurns("faq", 40);
  const annMessages = turns.map((message) =>
    message.role === "user" ? message : buildAssistantMessage(`<think>ann-secret</think>${message.content}`),
  );
  const annRequests = listRequests([{ role: "system", content: "Your user is ann-secret." }, ...annMessages]);
  const storedIndex = (await createRecordingCompactor().prepareAll(annRequests)).findIndex(
    ({ report }) => report.action === "folded",
  );
  await prepareAll(annRequests.slice(0, storedIndex));
  const bobRequests = listRequests([{ role: "system", content: "Your user is Bob." }, ...turns]).slice(storedIndex);
  const results = await prepareAll(bobRequests);
  expect(filterFolds(results).length).toBeGreaterThan(0);
  expect(results.map(({ text }) => text).join()).not.toContain("ann-secret");
});
