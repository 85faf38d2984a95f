import { expect, test } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import { buildChatRequest } from "../support/chat.ts";
import { generateAgentRun, generateTurns, listRequests } from "../support/simulate-client.ts";

const usage = { inputTokens: 70, outputTokens: 9 };

test("each event of concurrent tenants has the scope, conversation id and request id of its cause", async () => {
  const events = [];
  const compactor = createCompactor({
    budget: 4000,
    store: createMemoryStore(),
    summarize: async ({ prompt }) => ({ text: `Notes on ${/north|south/.exec(prompt)}.`, usage }),
    embedTexts: () => Promise.reject(new Error("down")),
    onEvent: (event) => events.push(event),
  });
  const conversationIds = {};
  async function runTenant(scope) {
    for (const [index, messages] of listRequests(generateTurns(scope, 50)).entries()) {
      const { report } = await compactor.prepare(buildChatRequest(messages), { scope, requestId: `${scope}-${index}` });
      conversationIds[scope] = report.conversation;
      await compactor.idle();
    }
  }
  await Promise.all(["north", "south"].map(runTenant));

  expect(new Set(events.map(({ type }) => type))).toEqual(
    new Set(["before-compaction", "after-compaction", "summary", "warning"]),
  );
  for (const { scope, conversationId, requestId, type, summary } of events) {
    expect(requestId).toMatch(`${scope}-`);
    expect(conversationId).toBe(conversationIds[scope]);
    if (type === "summary") expect(summary).toMatchObject({ text: `Notes on ${scope}.`, usage });
  }
});

test("a subscriber receives one event for each call, and a retry keeps its request id", async () => {
  const [listenerEvents, events] = [[], []];
  const compactor = createCompactor({ budget: 50_000, onEvent: (event) => listenerEvents.push(event) });
  const unsubscribe = compactor.subscribe((event) => event.operation && events.push(event));
  const request = buildChatRequest(generateAgentRun("north", 30));
  const result = await compactor.prepare(request);
  expect(listenerEvents).toEqual([]);
  await result.recover({ kind: "tokens", limit: 5000 });
  await compactor.compact({ messages: 7 }, { requestId: "invalid" }).catch(() => {});
  unsubscribe();
  await compactor.prepare(request);

  const { requestId, report, manifest } = result;
  expect(events).toMatchObject([
    { type: "request", operation: "prepare", requestId, report, manifest },
    { type: "request", operation: "recover", requestId, report: { action: "folded" } },
    { type: "request-failed", operation: "compact", requestId: "invalid" },
  ]);
});

test.each([
  [1000, ["budget-too-small"]],
  [8000, []],
])("with a system prompt of 2,000 tokens and a budget of %i, bestEffort warns %j", async (budget, expectedCodes) => {
  const codes = [];
  const compactor = createCompactor({ budget, onEvent: ({ type, code }) => type === "warning" && codes.push(code) });
  const messages = [
    { role: "system", content: "rule ".repeat(2000) },
    { role: "user", content: "Hello." },
  ];
  for (let callIndex = 0; callIndex < 2; callIndex++) await compactor.prepare(messages, { bestEffort: true });
  expect(codes).toEqual(expectedCodes);
});
