import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "lmdb";
import { expect, onTestFinished, test, vi } from "vitest";
import { openProxyStore } from "../../src/proxy/proxy-store.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "./fixtures.ts";

/** Values within a page, on one overflow page, and on many. */
const REPEAT_COUNTS = [1, 3, 10, 40, 100, 300, 5000];

const buildRecords = (id) =>
  REPEAT_COUNTS.map((count, index) => ({ key: `${index}:${id}`, value: `<${id}> `.repeat(count), bytes: 1 }));
const readIdsInFile = (path) => new Set(readFileSync(join(path, "data.mdb"), "latin1").match(/(?<=<)c\d+(?=> )/g));

async function expectIntact(store, ids) {
  const records = [...ids].flatMap(buildRecords);
  expect(await store.get(records.map(({ key }) => key))).toEqual(records.map(({ value }) => value));
}

test("the file has no text of deleted conversations, and concurrent writes are intact", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  const ids = new Set<string>();
  let nextNumber = 0;
  async function addConversation() {
    const id = `c${(nextNumber++ * 7919) % 100_003}`;
    await store.put(id, buildRecords(id));
    ids.add(id);
  }
  for (const modulus of [2, 3, 5, 1, 4]) {
    await Promise.all(Array.from({ length: 150 }, addConversation));
    const deletedIds = [...ids].filter((_, index) => index % modulus === 0);
    await Promise.all(deletedIds.map((id) => ids.delete(id) && store.delete(id)));
    let isWiped = false;
    const wiping = store.wipeDeleted().finally(() => {
      isWiped = true;
    });
    while (!isWiped) await addConversation();
    await wiping;
    expect(readIdsInFile(path)).toEqual(ids);
    await expectIntact(store, ids);
  }
  await store.close();
  await expectIntact(closeAfterTest(createDiskStore({ path })), ids);
});

test("wiping waits for a reader of an older snapshot, and removes expired notes", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  await store.note("summary", "<c2> ", { ttlMs: 1 });
  await sleep(5);
  await store.put("c1", buildRecords("c1"));
  const root = closeAfterTest(open({ path, noSubdir: false, overlappingSync: false }));
  const records = root.openDB("records", { encoding: "string" });
  const transaction = root.useReadTransaction();
  await store.delete("c1");
  const wiping = store.wipeDeleted();
  await sleep(200);
  expect(records.get("6:c1", { transaction })).toContain("<c1>");
  transaction.done();
  root.resetReadTxn();
  await wiping;
  expect(readIdsInFile(path)).toEqual(new Set());
});

const storeOpeners = {
  library: (path, limits) => createDiskStore({ path, ...limits }),
  proxy: (path, storeLimits) => openProxyStore({ store: path, storeLimits }),
};

test.each(Object.keys(storeOpeners))(
  "%s: deletion, expiry, eviction and close need no wipeDeleted",
  async (name) => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const path = createTempDirectory();
    const store = closeAfterTest(await storeOpeners[name](path, { maxBytes: 100_000 }));
    const waitForIds = (...ids) => expect.poll(() => readIdsInFile(path), { timeout: 30_000 }).toEqual(new Set(ids));
    for (const id of ["c1", "c2", "c3"]) await store.put(id, buildRecords(id), { expires: id === "c2" });
    await store.delete("c1");
    await waitForIds("c2", "c3");

    vi.setSystemTime(Date.now() + 31 * 86_400_000);
    await store.get(["0:c2"]);
    await waitForIds("c3");

    await store.put("c4", [{ key: "large", value: "<c4> ", bytes: 99_000 }]);
    await store.close();
    expect(readIdsInFile(path)).toEqual(new Set(["c4"]));
  },
  90_000,
);
