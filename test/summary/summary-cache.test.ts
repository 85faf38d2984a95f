import { expect, test } from "vitest";
import { createSummaryCache } from "../../src/repository/summary-cache.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { hashStrings } from "../../src/util/hash-strings.ts";
import { buildHistory, numberMessages } from "./fixtures.ts";

const messages = numberMessages(buildHistory(3));
const lastMessage = messages.at(-1);
// The key and the records below are stored format 1, written out independently of the encoder.
const key = `summary:${hashStrings(["small", ...Array(5).fill("undefined"), "8000"]).slice(0, 8)}:${lastMessage.prefixHash}`;
const createCache = (store) => createSummaryCache(store, { model: "small", budget: 8000 });

test("stores a summary and its lease in format 1", async () => {
  const store = createMemoryStore();
  const summary = { text: "Notes.", through: 2 };
  await createCache(store).acquireSummaryLease(lastMessage, 60_000);
  expect(await store.get([key.replace("summary", "summarising")])).toEqual([true]);
  await store.put("c1", [{ key: "checkpoint", value: {}, bytes: 2 }]);
  await createCache(store).saveSummary(lastMessage, summary, "c1");
  expect(await store.get([key])).toEqual([{ summary }]);
});

test("stores a backoff in format 1, without the provider's error message", async () => {
  const store = createMemoryStore();
  const backoff = { error: "Bad key sk-123.", failureCount: 2, retryTimeMs: 30, throttleEndTimeMs: 40 };
  await createCache(store).releaseSummaryLease(lastMessage, backoff);
  const error = expect.not.stringContaining("sk-123");
  expect(await store.get([key])).toEqual([{ setback: { error, attempts: 2, retryAt: 30, refusedUntil: 40 } }]);
  const replica = createCache(store);
  await replica.loadSummary(messages);
  expect(replica.findBackoff(messages).backoff).toEqual({ ...backoff, error });
});

test.each([null, "text", { summary: { text: 7 } }, { setback: {} }])(
  "ignores the invalid record %j",
  async (record) => {
    const store = createMemoryStore();
    await store.note(key, record, { ttlMs: 60_000 });
    const cache = createCache(store);
    expect(await cache.loadSummary(messages)).toEqual({ summary: undefined, isLeased: false });
    expect(cache.findBackoff(messages).backoff).toBeUndefined();
  },
);
