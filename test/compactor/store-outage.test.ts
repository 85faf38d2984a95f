import { expect, test } from "vitest";
import { classifyFailure, createCompactor, createMemoryStore } from "../../src/index.ts";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";

const REQUEST = {
  model: "gpt-4o",
  messages: Array.from({ length: 201 }, (_, index) =>
    (index % 2 === 0 ? buildUserMessage : buildAssistantMessage)(`Parcel ${index} arrived on time. `.repeat(10)),
  ),
};
const message = "This model's maximum context length is 8192 tokens. However, your messages resulted in 15000 tokens.";
const OVERFLOW = classifyFailure(400, { error: { code: "context_length_exceeded", message } });

function createCompactorWithOutage() {
  const store = { ...createMemoryStore() };
  const rejectCall = () => Promise.reject(new Error("The store is unavailable."));
  return {
    compactor: createCompactor({ store, onEvent: () => {} }),
    replica: createCompactor({ store, onEvent: () => {} }),
    store,
    startOutage: () => Object.assign(store, { get: rejectCall, put: rejectCall, note: rejectCall }),
  };
}

test("the token scale that was reported before a store outage applies during it", async () => {
  const { compactor, startOutage } = createCompactorWithOutage();
  const first = await compactor.prepare(REQUEST);
  const inputTokens = Math.round(1.2 * first.report.tokensAfter);
  await first.recordUsage({ inputTokens });
  startOutage();
  const { report } = await compactor.prepare(REQUEST);
  expect(report.tokensAfter / inputTokens).toBeCloseTo(1, 1);
});

test("the token limit that was learned before a store outage applies during it", async () => {
  const { compactor, startOutage } = createCompactorWithOutage();
  const first = await compactor.prepare(REQUEST);
  await first.recover(OVERFLOW);
  startOutage();
  const { report } = await compactor.prepare({ ...REQUEST, messages: REQUEST.messages.slice(2) });
  expect(report.tokensAfter).toBeLessThan(8192);
});

test("a replica that has only read the token scale applies it during a store outage", async () => {
  const { compactor, replica, startOutage } = createCompactorWithOutage();
  const first = await compactor.prepare(REQUEST);
  const inputTokens = Math.round(1.2 * first.report.tokensAfter);
  await first.recordUsage({ inputTokens });
  await replica.prepare(REQUEST);
  startOutage();
  const { report } = await replica.prepare(REQUEST);
  expect(report.tokensAfter / inputTokens).toBeCloseTo(1, 1);
});

test.each([
  ["applies it during a store outage", false],
  ["discards it when the store no longer has it", true],
])("a replica that has only read a token limit %s", async (_, isDeleted) => {
  const { compactor, replica, store, startOutage } = createCompactorWithOutage();
  await (await compactor.prepare(REQUEST)).recover(OVERFLOW);
  await replica.prepare(REQUEST);
  if (isDeleted) Object.assign(store, createMemoryStore());
  await replica.prepare(REQUEST);
  startOutage();
  const { report } = await replica.prepare({ ...REQUEST, messages: REQUEST.messages.slice(2) });
  expect(report.tokensAfter < 8192).toBe(!isDeleted);
});
