import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import {
  copyConversations,
  createCompactor,
  createMemoryStore,
  deleteScope,
  exportScope,
  listScope,
  recallOriginal,
} from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { buildStep } from "../retrieval/history.ts";

const buildTenantOutput = (tenant, stepIndex) =>
  Array.from({ length: 30 }, (_, line) => `${tenant} invoice ${stepIndex}-${line} was paid in full`).join("\n");

export const buildTenantHistory = (tenant, stepCount) => [
  { role: "system", content: "You audit invoices." },
  { role: "user", content: `Audit the invoices of ${tenant}.` },
  ...Array.from({ length: stepCount }, (_, index) => buildStep(index, buildTenantOutput(tenant, index))).flat(),
];

/** A compactor whose summaries quote the tenant's name, and which embeds folded text. */
export function createTenantCompactor(store, options = {}) {
  let summaryCount = 0;
  return createCompactor({
    store,
    budget: 6000,
    summarize: ({ prompt }) => `Summary ${++summaryCount} of ${prompt.match(/(\w+) invoice \d/)?.[1]}.`,
    embedTexts: async (texts) => texts.map((text) => [1, text.length % 7, text.length % 3]),
    ...options,
  });
}

/** Folds, clips, summarizes, embeds and inserts excerpts. Returns the last result. */
async function runSession(compactor, tenant) {
  for (let stepCount = 2; stepCount <= 40; stepCount += 2) {
    await compactor.prepare(buildTenantHistory(tenant, stepCount), { scope: tenant });
    await compactor.idle();
  }
  const history = [
    ...buildTenantHistory(tenant, 40),
    ...buildStep(40, buildTenantOutput(tenant, 40).repeat(30)),
    { role: "assistant", content: "Done." },
    { role: "user", content: "Was invoice 3-7 paid?" },
  ];
  const result = await compactor.prepare(history, { scope: tenant });
  await compactor.idle();
  return { ...result, history };
}

/** Records every value that is written, to scan a store that has no raw access. */
export function spyOnStore(store) {
  const keys = new Set();
  return {
    store: {
      ...store,
      put(id, records, options) {
        for (const { key } of records) keys.add(key);
        return store.put(id, records, options);
      },
      note: (key, ...args) => keys.add(key) && store.note(key, ...args),
    },
    async readRawData() {
      const values = await store.get([...keys]);
      const entries = [...keys].map((key, index) => [key, values[index]]).filter(([, value]) => value !== undefined);
      return inspect(entries, { depth: null, maxArrayLength: null, maxStringLength: null });
    },
  };
}

/** `openStore` returns `{ store, readRawData }`: an empty store, and a function that dumps all of its data as text. */
export function registerTenantTests(openStore) {
  describe("tenants", () => {
    test("deleting one of two tenants leaves none of its text, and the other whole", async () => {
      const { store, readRawData } = await openStore();
      const compactor = createTenantCompactor(store);
      const kept = await runSession(compactor, "birchwood");
      const countKeys = async (prefix) => (await readRawData()).split(prefix).length;
      const [keptExport, keptEmbeddingCount] = [
        await Array.fromAsync(exportScope(store, "birchwood")),
        await countKeys("embedding:"),
      ];
      const deleted = await runSession(compactor, "alderney");
      await compactor.compact(buildTenantHistory("alderney two", 9), { scope: "alderney" });
      const upstreamFetch = async () => Response.json({ choices: [] });
      await createFetch({ store, budget: 6000, scope: "alderney", summarize: false, fetch: upstreamFetch })(
        "http://127.0.0.1/v1/chat/completions",
        { method: "POST", body: JSON.stringify({ model: "m", messages: buildTenantHistory("alderney three", 30) }) },
      );
      await compactor.idle();
      expect(await deleted.recall("invoice 3-7")).toContain("alderney");
      expect(await readRawData()).toMatch(/Summary \d+ of alderney/);
      expect(await countKeys("embedding:")).toBeGreaterThan(keptEmbeddingCount);

      expect(await deleteScope(store, "alderney")).toHaveLength(3);
      expect((await readRawData()).includes("alderney")).toBe(false);
      expect(await countKeys("embedding:")).toBe(keptEmbeddingCount);
      expect(await deleted.recall("invoice 3-7")).not.toContain("alderney");
      expect(await compactor.recall(deleted.history, { id: "m9" }, { scope: "alderney" })).not.toContain("alderney");
      expect(await listScope(store, "alderney")).toEqual([]);
      expect(await Array.fromAsync(exportScope(store, "birchwood"))).toEqual(keptExport);
      expect(await kept.recall({ id: "m9" })).toContain(buildTenantOutput("birchwood", 3));
      expect((await compactor.prepare(kept.history, { scope: "birchwood" })).request).toEqual(kept.request);
    });

    test.each(["summarize", "embedTexts", "compact"])("%s under way at a deletion stores nothing", async (name) => {
      const { store, readRawData } = await openStore();
      const [started, deletion] = [Promise.withResolvers(), Promise.withResolvers()];
      const waitForDeletion = (value) => {
        started.resolve();
        return deletion.promise.then(() => value);
      };
      const compactor = createTenantCompactor(
        store,
        name === "embedTexts"
          ? { embedTexts: (texts) => waitForDeletion(texts.map(() => [1, 2])) }
          : { summarize: () => waitForDeletion("Notes on alderney.") },
      );
      const request = compactor[name === "compact" ? name : "prepare"](buildTenantHistory("alderney", 30), {
        scope: "alderney",
      });
      await started.promise;
      await deleteScope(store, "alderney");
      deletion.resolve();
      await request;
      await compactor.idle();
      expect(await store.list()).toEqual([]);
      expect((await readRawData()).includes("alderney")).toBe(false);
    });

    test("a copy continues and recalls, with its scope and its onlyCopy flag", async () => {
      const { store } = await openStore();
      const [source, target] = [createMemoryStore(), createMemoryStore()];
      const { request, history } = await runSession(createTenantCompactor(source), "alderney");
      await createTenantCompactor(source, { summarize: false }).prepare(request, { scope: "alderney" });
      await createTenantCompactor(source, { summarize: false }).prepare(buildTenantHistory("b", 30), { scope: "b" });
      expect(await copyConversations(source, store)).toHaveLength(2);
      expect(await copyConversations(store, target, { scope: "alderney" })).toMatchObject([{ onlyCopy: true }]);
      expect(await target.list()).toMatchObject([{ onlyCopy: true }]);
      for (const copy of [store, target]) {
        const result = await createTenantCompactor(copy, { summarize: () => "" }).prepare(history, {
          scope: "alderney",
        });
        expect(result.request).toEqual(request);
        const [id] = (await result.recall({ id: "m9" })).match(/\w+:m9/);
        expect(await recallOriginal(copy, id)).toEqual(history[9]);
      }
    });
  });
}
