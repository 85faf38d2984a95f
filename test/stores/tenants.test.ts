import { readFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "lmdb";
import { describe, expect, test } from "vitest";
import { copyConversations, createMemoryStore, deleteScope, exportScope, OptionsError } from "../../src/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "./fixtures.ts";
import { buildTenantHistory, createTenantCompactor, registerTenantTests, spyOnStore } from "./tenant-suite.ts";

const OPTIONS = { scope: "alderney" };

describe("memory", () => registerTenantTests(() => spyOnStore(createMemoryStore())));

describe("a custom store that ignores the optional arguments", () =>
  registerTenantTests(() => {
    const store = createMemoryStore();
    const put = async (id, records, options) => void (await store.put(id, records, { onlyCopy: options?.onlyCopy }));
    return spyOnStore({ ...store, put, list: () => store.list() });
  }));

test("the disk store's file has no text of a deleted tenant", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  const compactor = createTenantCompactor(store);
  for (let stepCount = 5; stepCount <= 40; stepCount += 5)
    for (const scope of ["alderney", "birchwood"]) {
      await compactor.prepare(buildTenantHistory(scope, stepCount), { scope });
      await compactor.idle();
    }
  await deleteScope(store, "alderney");
  const data = readFileSync(join(path, "data.mdb"));
  expect([data.includes("alderney"), data.includes("birchwood")]).toEqual([false, true]);
});

describe("disk", () =>
  registerTenantTests(() => {
    const path = createTempDirectory();
    async function readRawData() {
      const root = open({ path, noSubdir: false, overlappingSync: false });
      const readTable = (name) =>
        Array.from(
          root.openDB(name, { encoding: "binary", keyEncoding: "binary", dupSort: name === "members" }).getRange(),
          ({ key, value }) => `${key} ${value}`,
        );
      const text = [...root.getKeys()].flatMap(readTable).join("\n");
      await root.close();
      return text;
    }
    return { store: closeAfterTest(createDiskStore({ path })), readRawData };
  }));

test("a deletion at any store call of a request leaves nothing of that request's earlier state", async () => {
  for (let deletionIndex = 0, callCount = 1; deletionIndex < callCount; deletionIndex++) {
    const { store, readRawData } = spyOnStore(createMemoryStore());
    const first = createTenantCompactor(store);
    const { request } = await first.prepare(buildTenantHistory("alderney", 30), OPTIONS);
    await first.idle();
    callCount = 0;
    const withDeletion = Object.entries(store).map(([name, method]) => [
      name,
      async (...args) => {
        if (callCount++ === deletionIndex) await deleteScope(store, "alderney");
        return method(...args);
      },
    ]);
    const second = createTenantCompactor(Object.fromEntries(withDeletion));
    const history = [...request, ...buildTenantHistory("later", 60).slice(62)];
    await second.prepare(history, OPTIONS).catch((error) => expect(error.code).toBe("store-failed"));
    await second.idle();
    const sentText = JSON.stringify(history);
    const storedLines = (await readRawData()).match(/alderney invoice \d+-\d+ /g) ?? [];
    const restored = storedLines.filter((line) => !sentText.includes(line));
    expect(restored, `call ${deletionIndex}`).toEqual([]);
  }
});

test("a deletion during a conversation's first write removes it", async () => {
  const store = createMemoryStore();
  const put = (...args) => deleteScope(store, "alderney").then(() => store.put(...args));
  const compactor = createTenantCompactor({ ...store, put });
  const { report } = await compactor.prepare(buildTenantHistory("alderney", 30), OPTIONS);
  await compactor.idle();
  expect(report.warnings).toMatchObject([{ code: "store-failed" }]);
  expect(await store.list()).toEqual([]);
});

test.each([
  ["scope", (store) => deleteScope(store, "alderney")],
  ["id", async (store) => store.delete((await store.list())[0].id)],
])(
  "a history that is sent again after a deletion by %s gets no cached summary, in any process",
  async (_, runDeletion) => {
    const store = createMemoryStore();
    let summaryText = "The deleted summary.";
    const replicas = [1, 2].map(() =>
      createTenantCompactor(store, { summarize: () => summaryText, waitForSummary: true }),
    );
    const sendHistory = async (replica, stepCount) =>
      JSON.stringify((await replica.prepare(buildTenantHistory("alderney", stepCount), OPTIONS)).request);
    await sendHistory(replicas[0], 30);
    for (const replica of replicas) expect(await sendHistory(replica, 60)).toContain(summaryText);
    await runDeletion(store);
    summaryText = "The new summary.";
    expect(await sendHistory(replicas[0], 30)).toContain(summaryText);
    expect(await sendHistory(replicas[1], 61)).toContain(summaryText);
    expect(await Array.fromAsync(exportScope(store, "alderney"))).toMatchObject([{ summaries: [summaryText] }]);
  },
);

test("a missing scope selects nothing", async () => {
  const store = createMemoryStore();
  await createTenantCompactor(store, { summarize: false }).prepare(buildTenantHistory("alderney", 30));
  for (const scope of [undefined, null, "", 7]) {
    await expect(deleteScope(store, scope)).rejects.toThrow(OptionsError);
    await expect(exportScope(store, scope).next()).rejects.toThrow(OptionsError);
    await expect(copyConversations(store, createMemoryStore(), { scope })).rejects.toThrow(OptionsError);
  }
  expect(await store.list()).toHaveLength(1);
});
