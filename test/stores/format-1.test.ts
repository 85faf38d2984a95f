import { expect, test } from "vitest";
import { getAnchorHash } from "../../src/history/fingerprint-message.ts";
import { createCompactor, createMemoryStore, recallOriginal } from "../../src/index.ts";
import { exportConversation } from "../../src/repository/export-conversation.ts";
import { buildChatRequest } from "../support/chat.ts";
// The records of two folds in format 1. Users have such records, so this file is never regenerated.
import stored from "./format-1.json" with { type: "json" };

async function createStoreFromFixture() {
  const store = createMemoryStore();
  await store.put(
    stored.conversation,
    stored.records.map((record) => ({ ...record, bytes: 1 })),
  );
  return store;
}

const createCompactorFromFixture = async () =>
  createCompactor({ store: await createStoreFromFixture(), retentionWindow: 1 });

test("a full history finds its stored checkpoint", async () => {
  const { request } = await (await createCompactorFromFixture()).prepare(buildChatRequest(stored.history));
  expect(request.messages).toEqual(stored.sent);
});

test("a full history with names finds its stored checkpoint", async () => {
  const history = stored.history.map((message) => (message.role === "user" ? { ...message, name: "kim" } : message));
  const { report } = await (await createCompactorFromFixture()).prepare(buildChatRequest(history));
  expect([report.action, report.conversation]).toEqual(["reused", stored.conversation]);
});

test("anchor hashes equal those in stored checkpoints", () => {
  expect([
    getAnchorHash({ role: "user", authorName: "Kim", parts: [{ type: "text", text: "Pay invoice 4711." }] }, {}),
    getAnchorHash({ role: "assistant", parts: [{ type: "text", text: "Paid." }] }, {}),
  ]).toEqual(["1dbzj43qv5", "6y0s14238d"]);
});

test("a replaced history recalls the originals of both folds", async () => {
  const prepared = await (await createCompactorFromFixture()).prepare(buildChatRequest(stored.sent));
  expect(prepared.report.warnings).toEqual([]);
  expect(await prepared.recall({ id: "m2" })).toContain("invoice 4711 is overdue");
  expect(await prepared.recall({ id: "m4" })).toContain("invoice 4712 is paid");
});

// The note that format 1 has after a response to `stored.history`.
const USAGE_KEY = "u8kjxd6zetetzscznd87592bg66d53j20jsfdts5mze1ssqq48pcma6bt05asr3xmcr8wfyny2";
const USAGE_NOTE = {
  calibration: { scale: 1 },
  digest: "f0pje0qh1be60k",
  usage: { inputTokens: 200, outputTokens: 5 },
};

test.each([
  ["after the first checkpoint", { redactedIndex: 4, otherIndex: 2 }],
  ["before every checkpoint", { redactedIndex: 2, otherIndex: 4 }],
])("a result %s that the first request redacts is withheld", async (_, { redactedIndex, otherIndex }) => {
  const store = await createStoreFromFixture();
  if (redactedIndex === 2) await store.note(USAGE_KEY, USAGE_NOTE, { ttlMs: 60_000 });
  const history = stored.history.with(redactedIndex, { ...stored.history[redactedIndex], content: "[redacted]" });
  await createCompactor({ store, retentionWindow: 1 }).prepare(buildChatRequest(history));
  expect(await recallOriginal(store, `${USAGE_NOTE.digest}:m${redactedIndex}`)).toBeUndefined();
  expect(await recallOriginal(store, `${USAGE_NOTE.digest}:m${otherIndex}`)).toEqual(stored.history[otherIndex]);
});

test("a result that is redacted after one request is withheld from the stored originals", async () => {
  const store = await createStoreFromFixture();
  const compactor = createCompactor({ store, retentionWindow: 1 });
  const { report } = await compactor.prepare(buildChatRequest(stored.history));
  const segmentId = /id=\\"(\w+)/.exec(JSON.stringify(stored.sent))[1];
  expect(report.action).toBe("reused");
  expect(await recallOriginal(store, `${segmentId}:m2`)).toEqual(stored.history[2]);
  await compactor.prepare(buildChatRequest(stored.history.with(2, { ...stored.history[2], content: "[redacted]" })));
  expect(await recallOriginal(store, `${segmentId}:m2`)).toBeUndefined();
});

test("an export has the originals of both folds", async () => {
  const store = await createStoreFromFixture();
  const { messages } = await exportConversation(store, (await store.list())[0], {});
  expect(messages).toEqual([1, 2, 3, 4].map((number) => ({ number, message: stored.history[number] })));
});
