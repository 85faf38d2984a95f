import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createCompactor, createMemoryStore, deleteScope, StoreError } from "../../src/index.ts";
import { findPossibleOnlyCopies } from "../../src/repository/conversation-repository.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { buildStep } from "../retrieval/history.ts";
import { closeAfterTest, createTempDirectory } from "./fixtures.ts";
import { buildTenantHistory } from "./tenant-suite.ts";

const OPTIONS = { budget: 6000, onEvent() {} };
const DAY_MS = 86_400_000;
const buildHistory = (stepCount) => buildTenantHistory("alderney", stepCount);
const buildOutput = (tag, lineCount) => Array.from({ length: lineCount }, (_, line) => `${tag} row ${line}`).join("\n");

function useFakeTimers(toFake) {
  vi.useFakeTimers({ toFake });
  onTestFinished(() => vi.useRealTimers());
}

const turnArbitrary = fc.record({
  stepCount: fc.constantFrom(1, 1, 8, 20),
  hasLargeResult: fc.boolean(),
  method: fc.constantFrom("prepare", "prepare", "prepare", "compact"),
  replaces: fc.constantFrom(false, false, false, true),
  /** The client continues on its second branch, which starts as a copy of the first. */
  switchesBranch: fc.constantFrom(false, false, true),
});

test("whatever a client keeps, replaces or branches, retention and prune spare what only the store has", async () => {
  useFakeTimers(["Date"]);
  const store = closeAfterTest(createDiskStore({ path: createTempDirectory() }));
  let runCount = 0;
  const property = fc.asyncProperty(fc.array(turnArbitrary, { minLength: 2, maxLength: 7 }), async (turns) => {
    const compactor = createCompactor({ ...OPTIONS, store });
    const options = { scope: `run${runCount++}` };
    const branches = [{ messages: buildHistory(1) }];
    let stepIndex = 1;
    for (const { stepCount, hasLargeResult, method, replaces, switchesBranch } of turns) {
      if (switchesBranch) branches.unshift(branches.splice(1, 1)[0] ?? { ...branches[0] });
      const [branch] = branches;
      const steps = Array.from({ length: stepCount }, () =>
        buildStep(stepIndex++, buildOutput(`step ${stepIndex}`, hasLargeResult && stepCount === 1 ? 900 : 50)),
      );
      branch.messages = [...branch.messages, ...steps.flat()];
      const { request, report } = await compactor[method](branch.messages, options);
      if (replaces && ["folded", "edited"].includes(report.action))
        Object.assign(branch, { messages: request, conversation: report.conversation });
    }
    vi.setSystemTime(Date.now() + 40 * DAY_MS);
    const stored = await store.list();
    for (const id of branches.flatMap(({ conversation }) => conversation ?? [])) {
      const { onlyCopy, mayBeOnlyCopy } = stored.find((conversation) => conversation.id === id) ?? {};
      expect(onlyCopy || (mayBeOnlyCopy && (await findPossibleOnlyCopies(store, [id])).has(id))).toBe(true);
    }
  });
  await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 30), seed: Number(process.env.SEED ?? 1) });
}, 120_000);

async function isPossibleOnlyCopy(store) {
  const [{ id }] = await store.list();
  return (await findPossibleOnlyCopies(store, [id])).has(id);
}

test("each fold is a possible only copy until its own branch continues with the full history", async () => {
  const store = createMemoryStore();
  const compactor = createCompactor({ ...OPTIONS, store });
  const sibling = [...buildHistory(31), ...buildStep(99, "another branch")];
  const states = [];
  for (const messages of [buildHistory(30), buildHistory(31), buildHistory(60), sibling, buildHistory(61)]) {
    await compactor.prepare(messages);
    states.push(await isPossibleOnlyCopy(store));
  }
  expect(states).toEqual([true, false, true, true, false]);
});

test("a manual fold is confirmed by requests that have another model and a system prompt", async () => {
  const store = createMemoryStore();
  const compactor = createCompactor({ ...OPTIONS, store });
  await compactor.compact(buildHistory(10).slice(1), { max: true });
  for (const stepCount of [11, 12]) await compactor.prepare({ model: "gpt-5", messages: buildHistory(stepCount) });
  expect(await isPossibleOnlyCopy(store)).toBe(false);
});

test("a confirmation does not erase a fold that is saved at the same time", async () => {
  const store = createMemoryStore();
  const compactor = createCompactor({ ...OPTIONS, store });
  await compactor.prepare(buildHistory(30));
  const put = (...args) => compactor.compact(buildHistory(60), { max: true }).then(() => store.put(...args));
  const putOnce = vi.fn(store.put).mockImplementationOnce(put);
  await createCompactor({ ...OPTIONS, store: { ...store, put: putOnce } }).prepare(buildHistory(31));
  expect(await isPossibleOnlyCopy(store)).toBe(true);
});

test("of two users with the same first request, one cannot confirm the other's copy", async () => {
  const store = createMemoryStore();
  const compactor = createCompactor({ ...OPTIONS, store });
  for (const stepCount of [30, 30, 31]) await compactor.prepare(buildHistory(stepCount));
  expect(await isPossibleOnlyCopy(store)).toBe(true);
});

test("by default, the memory store evicts no possible only copy, and rejects a write when they fill it", async () => {
  const store = createMemoryStore();
  const put = (id, options) => store.put(id, [{ key: id, value: id, bytes: 200 * 2 ** 20 }], options);
  await put("only", { onlyCopy: true });
  await put("possible", { mayBeOnlyCopy: true });
  for (const id of ["evicted", "newest"]) await put(id);
  await put("third", { onlyCopy: true });
  await expect(put("rejected", { onlyCopy: true })).rejects.toThrow(StoreError);
  expect((await store.list()).map(({ id }) => id)).toEqual(["third", "newest", "possible", "only"]);
  await store.put("possible", [], { mayBeOnlyCopy: false });
  await put("accepted", { onlyCopy: true });
});

/** Folds while the store's methods in `failingNames` reject. */
async function foldDuringOutage(failingNames) {
  const store = createMemoryStore();
  const outage = { isActive: true };
  const wrapMethod = (name) => [
    name,
    (...args) => (outage.isActive ? Promise.reject(new Error("down")) : store[name](...args)),
  ];
  const compactor = createCompactor({
    ...OPTIONS,
    store: { ...store, ...Object.fromEntries(failingNames.map(wrapMethod)) },
  });
  const { request, report } = await compactor.prepare(buildHistory(30), { scope: "alderney" });
  expect(report.warnings).toMatchObject({ 0: { code: "store-failed" } });
  const continueHistory = (stepCount, target = compactor) =>
    target.prepare([...request, ...buildHistory(stepCount).slice(62)], { scope: "alderney" });
  return { store, outage, continueHistory };
}

test.each([[["put"]], [["get", "put", "note", "keys"]]])(
  "a history that is replaced after a failed first fold keeps its originals, when %j fail",
  async (failingNames) => {
    const { store, outage, continueHistory } = await foldDuringOutage(failingNames);
    await expect(continueHistory(60)).rejects.toThrow(StoreError);
    outage.isActive = false;
    const result = await continueHistory(60);
    expect(result.report.warnings).toEqual([]);
    expect(await result.recall({ id: "m3" })).toContain("invoice 0-29");
    expect(await store.list()).toMatchObject([{ onlyCopy: true }]);
  },
);

test.each([false, true])("a failed write is repeated without a request; scope deleted: %s", async (isDeleted) => {
  useFakeTimers(["setTimeout"]);
  const { store, outage, continueHistory } = await foldDuringOutage(["put"]);
  await vi.advanceTimersByTimeAsync(10_000);
  if (isDeleted) await deleteScope(store, "alderney");
  outage.isActive = false;
  await vi.advanceTimersByTimeAsync(60_000);
  const result = await continueHistory(31, createCompactor({ ...OPTIONS, store }));
  expect((await result.recall({ id: "m3" })).includes("invoice 0-29")).toBe(!isDeleted);
});

async function createFullStore() {
  const store = createMemoryStore();
  await store.put("only", [{ key: "only", value: 1, bytes: 768 * 2 ** 20 }], { onlyCopy: true });
  return store;
}

test("a memory store that only copies have filled sends the same requests for a full history, with recall", async () => {
  async function sendRequests(store) {
    const results = [];
    for (let stepCount = 30; stepCount < 60; stepCount++)
      results.push(await createCompactor({ ...OPTIONS, store }).prepare(buildHistory(stepCount)));
    return results;
  }
  const [expected, results] = [await sendRequests(createMemoryStore()), await sendRequests(await createFullStore())];
  expect(results.map(({ request }) => request)).toEqual(expected.map(({ request }) => request));
  expect(await results.at(-1).recall({ id: "m3" })).toContain("invoice 0-29");
  for (const { report } of results)
    expect(report.warnings.some(({ code }) => code === "store-failed")).toBe(report.action === "folded");
});

test("a conversation that becomes an only copy cannot exceed the memory store's limit", async () => {
  const store = await createFullStore();
  await store.put("evictable", [{ key: "evictable", value: 1, bytes: 1 }]);
  await expect(store.put("evictable", [], { onlyCopy: true })).rejects.toThrow(StoreError);
});
