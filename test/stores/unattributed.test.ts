import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCompactor, createMemoryStore, deleteScope, listScope } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { findPossibleOnlyCopies } from "../../src/repository/conversation-repository.ts";
import { hashScope } from "../../src/repository/keys.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "./fixtures.ts";
import { buildTenantHistory } from "./tenant-suite.ts";

const toRecords = (values) => Object.entries(values).map(([key, value]) => ({ key, value, bytes: 100 }));
const buildLegacyKey = (policy, suffix) => `c1${hashScope(policy)}${suffix}`;
const listIds = (conversations) => conversations.map(({ id }) => id).sort();

async function deleteAndReport(store, scope) {
  const report = {};
  const deleted = await deleteScope(store, scope, { onUnattributed: (data) => Object.assign(report, data) });
  return { deleted: listIds(deleted), kept: listIds(report.conversations ?? []), notesExpireAt: report.notesExpireAt };
}

/** Stores a fold with only the records that the first release wrote. */
async function saveLegacyFold(store, scope) {
  const isLegacy = ({ key }) => /^(?:segment|originals):/.test(key);
  const put = (_, records) => store.put(`${scope}-fold`, records.filter(isLegacy));
  await createCompactor({ store: { ...store, put }, budget: 6000 }).prepare(buildTenantHistory(scope, 30), { scope });
  await store.put(`${scope}-fold`, toRecords({ [buildLegacyKey(scope, "fold")]: {} }));
}

test("an earlier version's conversation is attributed by a segment, its request options or its policy hash", async () => {
  const store = createMemoryStore();
  for (const scope of ["alderney", "birchwood"]) {
    await saveLegacyFold(store, scope);
    await store.put(`${scope}-options`, toRecords({ [`w${scope}`]: { scope } }));
    await store.put(`${scope}-policy`, toRecords({ [buildLegacyKey(scope, "edit")]: {} }));
  }
  await store.put("unknown", toRecords({ [buildLegacyKey("another model", "edit")]: {} }));
  expect([...(await findPossibleOnlyCopies(store, ["alderney-fold", "unknown"]))]).toEqual(["alderney-fold"]);
  expect(await deleteAndReport(store, "alderney")).toEqual({
    deleted: ["alderney-fold", "alderney-options", "alderney-policy"],
    kept: ["unknown"],
  });
  expect(await store.list()).toHaveLength(4);
});

test("an earlier version's summary note is deleted with the messages that it covers, or else reported", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  for (const scope of ["alderney", "birchwood"]) {
    await saveLegacyFold(store, scope);
    const [[{ chain }]] = await store.get((await store.keys(`${scope}-fold`)).filter((key) => key.startsWith("orig")));
    await store.note(`summary:0:${chain}`, { summary: { text: `${scope} notes`, through: 2 } }, { ttlMs: 3_600_000 });
  }
  expect((await deleteAndReport(store, "alderney")).notesExpireAt).toBeGreaterThan(Date.now());
  const data = readFileSync(join(path, "data.mdb"));
  expect([data.includes("alderney"), data.includes("birchwood notes")]).toEqual([false, true]);
  expect((await deleteAndReport(store, "birchwood")).notesExpireAt).toBeUndefined();
});

function createWrapper(store) {
  const compactor = createCompactor({ store, budget: 60_000, summarize: false });
  const fetch = createFetch({ compactor, fetch: async (_, { body }) => Response.json({ choices: [], body }) });
  async function sendRequest(key, stepCount) {
    const body = JSON.stringify({ model: "gpt-5", messages: buildTenantHistory("alderney", stepCount) });
    const init = { method: "POST", headers: { authorization: `Bearer ${key}` }, body };
    return (await fetch("http://localhost/v1/chat/completions", init)).text();
  }
  const compact = (stepCount) => compactor.compact(buildTenantHistory("alderney", stepCount), { summary: "Edited." });
  return { compactor, sendRequest, compact };
}

const hashKey = (key) => hash("sha256", key);

test("`compact` without a scope belongs to the credential that sent the messages", async () => {
  const store = createMemoryStore();
  const { compactor, sendRequest, compact } = createWrapper(store);
  await sendRequest("owner", 20);
  await compact(21);
  expect(await listScope(store, hashKey("owner"))).toHaveLength(1);
  expect(await sendRequest("other", 22)).not.toContain("Edited.");
  expect(await sendRequest("owner", 23)).toContain("Edited.");
  expect(await compactor.undo(buildTenantHistory("alderney", 24))).toBe(true);
  await deleteScope(store, hashKey("owner"));
  expect(await store.list()).toEqual([]);
  await sendRequest("owner", 22);
  await expect(compact(22)).rejects.toThrow('"scope" is required');
});

test("`compact` without a scope or a known credential is reported until a request claims it", async () => {
  const store = createMemoryStore();
  const { compactor, sendRequest } = createWrapper(store);
  const { conversation } = (await compactor.compact(buildTenantHistory("alderney", 20))).report;
  const scope = hashKey("owner");
  expect(await deleteAndReport(store, scope)).toEqual({ deleted: [], kept: [conversation] });
  await sendRequest("owner", 21);
  expect(await deleteAndReport(store, scope)).toEqual({ deleted: [conversation], kept: [] });
});

test("`compact` without the model joins a conversation that has only a clip", async () => {
  const store = createMemoryStore();
  const compactor = createCompactor({ store, budget: 20_000 });
  const messages = buildTenantHistory("alderney", 8);
  messages[3] = { ...messages[3], content: messages[3].content.repeat(80) };
  const { report } = await compactor.prepare({ model: "gpt-5", messages: messages.slice(0, 4) });
  expect((await compactor.compact(messages, { max: true })).report.conversation).toBe(report.conversation);
  expect(await store.list()).toHaveLength(1);
});
