import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createMemoryStore } from "../../src/index.ts";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";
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

const BUDGET = 4000;
/** A folded request and a summary's prompt are each at most about the budget, in the bill's unit of characters. */
const FOLD_AND_SUMMARY_COST = 2 * BUDGET * 6;
const PARAMETERS = { seed: Number(process.env.SEED ?? 2027), numRuns: Number(process.env.RUNS ?? 25) };

const generateMessages = (owner, isAgent) => (isAgent ? generateAgentRun(owner, 50) : generateTurns(owner, 60));
const findStepStart = (messages, index) =>
  Math.max(
    0,
    messages.findLastIndex(({ role }, other) => other <= index && role !== "tool"),
  );
const resolveIndex = (messages, index) =>
  index < 0 ? Math.max(0, messages.length + index) : Math.min(index, messages.length - 1);
const rewriteContent = (messages, index, rewrite) =>
  messages[index].content === null
    ? messages
    : messages.with(index, { ...messages[index], content: rewrite(messages[index].content) });

/** Each maps the full history at a turn to what the client sends. A negative index counts from the end. */
const CLIENTS = {
  append: () => (messages) => messages,
  slide:
    ({ length }) =>
    (messages) =>
      messages.slice(findStepStart(messages, messages.length - length)),
  inject:
    ({ index }) =>
    (messages, turn) =>
      messages.toSpliced(findStepStart(messages, resolveIndex(messages, index)), 0, {
        role: "system",
        content: `Clock: ${turn}`,
      }),
  shorten:
    ({ length }) =>
    (messages) =>
      messages.map((message, index) =>
        message.role === "tool" && index < messages.length - length / 2
          ? { ...message, content: `${message.content.slice(0, 300)}… [truncated]` }
          : message,
      ),
  redact:
    ({ index, turn: startTurn }) =>
    (messages, turn) =>
      turn < startTurn ? messages : rewriteContent(messages, Math.min(Math.abs(index), startTurn), () => "[withheld]"),
  branch:
    ({ index, turn: startTurn }) =>
    (messages, turn) => {
      const branchIndex = Math.max(1, 2 * startTurn - Math.abs(index));
      if (turn < startTurn) return messages;
      const kept = messages.slice(0, findStepStart(messages, branchIndex));
      const start = kept.at(-1)?.role === "assistant" ? 0 : 1;
      return [...kept, ...generateTurns("fork", turn - startTurn + 2).slice(start, -1)];
    },
  rewrite:
    ({ index }) =>
    (messages, turn) =>
      rewriteContent(messages, resolveIndex(messages, index), (text) => `${text} (${turn})`),
};

const clientArbitrary = fc.record({
  kind: fc.constantFrom(...Object.keys(CLIENTS)),
  isAgent: fc.boolean(),
  index: fc.integer({ min: -30, max: 30 }),
  length: fc.integer({ min: 6, max: 80 }),
  turn: fc.integer({ min: 1, max: 45 }),
});

test("whatever a client does to its history, requests are valid, fit and cost no more than without compaction", async () => {
  const property = fc.asyncProperty(clientArbitrary, async (client) => {
    const histories = listRequests(generateMessages("ann", client.isAgent)).map(CLIENTS[client.kind](client));
    const { prepareAll, summaryPrompts } = createRecordingCompactor({ budget: BUDGET });
    const results = await prepareAll(histories);
    const inputErrors = findRequestErrors(histories.map((messages) => ({ request: { model: "gpt-5", messages } })));
    if (inputErrors.length === 0) expect(findRequestErrors(results)).toEqual([]);
    expect(Math.max(...results.map(({ report }) => report.tokensAfter))).toBeLessThanOrEqual(BUDGET);
    for (const [turn, { request }] of results.entries())
      expect(request.messages).toContainEqual(histories[turn].at(-1));
    // A summary is billed as the integrations request it: a cache read of its request.
    const summaryCost = 0.1 * summaryPrompts.join("").length;
    expect(computeBill(getSentMessages(results)) + summaryCost).toBeLessThanOrEqual(
      1.05 * computeBill(histories) + FOLD_AND_SUMMARY_COST,
    );
  });
  await fc.assert(property, PARAMETERS);
});

test("no text crosses between tenants or conversations that share an opening and a store", async () => {
  const userArbitrary = fc.record({ scope: fc.constantFrom("north", "south"), client: clientArbitrary });
  const openingArbitrary = fc.record({
    turnCount: fc.integer({ min: 0, max: 30 }),
    documentTokens: fc.constantFrom(10, 3300, 5000),
  });
  const property = fc.asyncProperty(
    fc.array(userArbitrary, { minLength: 3, maxLength: 4 }),
    openingArbitrary,
    async (users, shared) => {
      const opening = [
        buildUserMessage(generateUniqueText("handbook", shared.documentTokens)),
        buildAssistantMessage("Ask me anything."),
        ...generateTurns("faq", shared.turnCount),
      ];
      const store = createMemoryStore();
      const replicas = [createRecordingCompactor({ store }), createRecordingCompactor({ store })];
      const historiesByUser = users.map(({ client }, user) =>
        listRequests([...opening, ...generateMessages(`user${user}`, client.isAgent).slice(0, 45)])
          .slice(shared.turnCount + 1)
          .map(CLIENTS[client.kind](client)),
      );
      for (let turn = 0; turn < historiesByUser[0].length - 1; turn++) {
        for (const [user, { scope }] of users.entries()) {
          const result = await replicas[(turn + user) % 2].prepareMessages(historiesByUser[user][turn], { scope });
          const recalled = turn % 5 ? "" : await result.recall({ query: "a1 r1 q1" });
          expect(`${result.text} ${recalled}`).not.toMatch(new RegExp(`user(?!${user})\\d-`));
        }
      }
    },
  );
  await fc.assert(property, { ...PARAMETERS, numRuns: Math.ceil(PARAMETERS.numRuns / 2) });
});
