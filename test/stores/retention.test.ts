import { expect, onTestFinished, test, vi } from "vitest";
import { copyConversations, createCompactor, createMemoryStore } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { buildRecord, closeAfterTest, createTempDirectory, toEarlierVersion } from "./fixtures.ts";
import { buildTenantHistory } from "./tenant-suite.ts";

const buildHistory = (stepCount) => buildTenantHistory("alderney", stepCount);

function createFixture(limits = {}) {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path, ...limits }));
  async function countAfter(dayCount) {
    vi.setSystemTime(Date.now() + dayCount * 86_400_000);
    return (await store.list()).length;
  }
  return { path, store, countAfter, compactor: createCompactor({ store, budget: 6000 }) };
}

/** A fold, and a request that shows that the client has kept its history. */
async function sendFullHistories(compactor) {
  await compactor.prepare(buildHistory(30));
  return compactor.prepare(buildHistory(31));
}

test("a conversation is deleted 30 days after its last request, even if that stored nothing", async () => {
  const evicted = [];
  const { compactor, countAfter } = createFixture({ onEvict: ({ id }) => evicted.push(id) });
  await sendFullHistories(compactor);
  for (const [dayCount, stepCount] of [
    [20, 32],
    [0.04, 33],
  ]) {
    await countAfter(dayCount);
    expect((await compactor.prepare(buildHistory(stepCount))).report.action).toBe("reused");
  }
  expect([await countAfter(29.99), await countAfter(0.1), evicted.length]).toEqual([1, 0, 1]);
  const result = await compactor.prepare(buildHistory(34));
  expect(await result.recall({ id: "m3" })).toContain("invoice 0-29");
});

test.each([
  ["that was never seen again", (compactor) => compactor.prepare(buildHistory(30))],
  [
    "whose client replaced its history",
    async (compactor) => compactor.prepare((await sendFullHistories(compactor)).request),
  ],
  [
    "whose last request was a manual fold",
    (compactor) => sendFullHistories(compactor).then(() => compactor.compact(buildHistory(34), { max: true })),
  ],
  [
    "whose last request was a `compact` that had nothing more to fold",
    async (compactor) => {
      await sendFullHistories(compactor);
      const { request } = await compactor.prepare(buildHistory(60));
      expect((await compactor.compact(buildHistory(60))).request).toEqual(request);
    },
  ],
  [
    "whose client kept its history after a clip, and was not seen after its first fold",
    async (compactor) => {
      const buildClippedHistory = (stepCount) =>
        buildHistory(stepCount).map((message, index) =>
          index === 3 ? { ...message, content: message.content.repeat(40) } : message,
        );
      const actions = [];
      for (const stepCount of [1, 2, 40])
        actions.push((await compactor.prepare(buildClippedHistory(stepCount))).report.action);
      expect(actions).toEqual(["edited", "reused", "folded"]);
    },
  ],
])("a conversation %s is kept", async (_, sendRequests) => {
  const { compactor, countAfter } = createFixture();
  await sendRequests(compactor);
  expect(await countAfter(1000)).toBe(1);
});

test("a summary that starts during a manual fold does not make the conversation expire", async () => {
  const { store, compactor, countAfter } = createFixture();
  await sendFullHistories(compactor);
  let manualFold: Promise<unknown> | undefined;
  async function put(id, records, options) {
    manualFold ??= compactor.compact(buildHistory(60), { max: true });
    await manualFold;
    return store.put(id, records, options);
  }
  const summarizing = createCompactor({ store: { ...store, put }, budget: 6000, summarize: () => "Notes." });
  expect((await summarizing.prepare(buildHistory(32))).report.action).toBe("reused");
  await summarizing.idle();
  expect([manualFold, await countAfter(1000)]).toEqual([expect.any(Promise), 1]);
});

test("a conversation of an earlier version is kept, even if it continues", async () => {
  const { store, compactor, countAfter } = createFixture();
  await sendFullHistories(createCompactor({ store: toEarlierVersion(store), budget: 6000 }));
  for (const stepCount of [32, 60, 61]) await compactor.prepare(buildHistory(stepCount));
  expect(await countAfter(1000)).toBe(1);
});

test("maxAgeMs replaces the default, also for a process that opens the store without it", async () => {
  const { path, compactor, countAfter } = createFixture({ maxAgeMs: Infinity });
  await sendFullHistories(compactor);
  expect(await countAfter(1000)).toBe(1);
  expect(await closeAfterTest(createDiskStore({ path })).list()).toHaveLength(1);
});

test("a copied conversation expires", async () => {
  const { store, countAfter } = createFixture();
  const source = createMemoryStore();
  await sendFullHistories(createCompactor({ store: source, budget: 6000 }));
  await copyConversations(source, store);
  expect([await countAfter(29), await countAfter(2)]).toEqual([1, 0]);
});

test("reads delete expired conversations, a few at a time", async () => {
  const { store } = createFixture();
  const ids = Array.from({ length: 20 }, (_, index) => `${index}`);
  await Promise.all(ids.map((id) => store.put(id, [buildRecord(id)], { expires: true })));
  vi.setSystemTime(Date.now() + 31 * 86_400_000);
  const counts = [];
  for (const _ of [1, 2, 3]) counts.push((await store.get(ids)).filter(Boolean).length);
  expect(counts).toEqual([12, 4, 0]);
});

test("a conversation that ends with a fold expires if its client never received the result", async () => {
  const { compactor, countAfter } = createFixture();
  const fetch = createFetch({ compactor, fetch: async () => Response.json({ choices: [] }) });
  const body = JSON.stringify({ model: "gpt-5", messages: buildHistory(30) });
  await (await fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body })).text();
  await compactor.idle();
  expect([await countAfter(29), await countAfter(2)]).toEqual([1, 0]);
});
