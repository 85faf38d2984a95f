import { mkdirSync, readFileSync, rmSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createDiskStore } from "../../src/stores/disk.ts";
import { StoreError } from "../../src/util/errors.ts";
import { buildRecord, closeAfterTest, createTempDirectory } from "./fixtures.ts";

const RECORDS = Array.from({ length: 120 }, (_, index) =>
  buildRecord(`${index}`.padEnd(60, "k"), index % 30 ? 90 : 9000),
);
const KEYS = RECORDS.map(({ key }) => key);

async function createPopulatedStore() {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  await store.put("large", RECORDS.slice(3));
  await store.put("small", RECORDS.slice(0, 3));
  const dataPath = join(path, "data.mdb");
  return { store, path, dataPath, original: readFileSync(dataPath) };
}

function expectDamageError(error: unknown, path: string) {
  expect(error).toBeInstanceOf(StoreError);
  expect(String(error)).toContain(`${path} is damaged`);
  expect(String(error)).toMatch(/restore .* backup, or move it aside/);
}

/** Either every record is read correctly, or the damage is reported. The file is unmodified in both cases. */
async function readDamagedStore(data: Buffer): Promise<"intact" | "rejected"> {
  const path = createTempDirectory();
  const dataPath = join(path, "data.mdb");
  writeFileSync(dataPath, data);
  utimesSync(dataPath, 0, 0);
  try {
    const store = closeAfterTest(createDiskStore({ path }));
    await store.list();
    await store.keys("large");
    expect(await store.get(KEYS)).toEqual(RECORDS.map(({ value }) => value));
    return "intact";
  } catch (error) {
    expectDamageError(error, path);
    return "rejected";
  } finally {
    expect(readFileSync(dataPath).equals(data)).toBe(true);
  }
}

test("a file that is truncated at any length is rejected", async () => {
  const { original } = await createPopulatedStore();
  const property = fc.asyncProperty(fc.nat(original.length - 1), async (length) => {
    expect(await readDamagedStore(original.subarray(0, length))).toBe("rejected");
  });
  await fc.assert(property, { seed: 1, numRuns: 40, examples: [[0], [1], [4096], [8192]] });
});

test.each([0, 0xff, "\x01\x02 other data"])("overwriting any page with %j loses nothing silently", async (filler) => {
  const { original } = await createPopulatedStore();
  expect(await readDamagedStore(original)).toBe("intact");
  expect(await readDamagedStore(Buffer.alloc(original.length, filler))).toBe("rejected");
  for (let offset = 0; offset < original.length; offset += 4096)
    await readDamagedStore(Buffer.from(original).fill(filler, offset, offset + 4096));
});

test.each(["data.mdb", "lock.mdb", "open.lock"])("a directory named %s is rejected", (name) => {
  const path = createTempDirectory();
  mkdirSync(join(path, name));
  expect(() => createDiskStore({ path })).toThrow(`${path} is damaged: ${name} is not a regular file`);
});

test("a malformed lock file is rebuilt", async () => {
  const { store, path } = await createPopulatedStore();
  await store.close();
  rmSync(join(path, "lock.mdb"));
  writeFileSync(join(path, "lock.mdb"), "not a lock table");
  expect(await closeAfterTest(createDiskStore({ path })).list()).toHaveLength(2);
});

test.each([0, 0.5])("an open store that is truncated to %d of its size rejects every call", async (fraction) => {
  const { store, path, dataPath, original } = await createPopulatedStore();
  await store.get(KEYS);
  truncateSync(dataPath, original.length * fraction);
  const calls = [store.get(KEYS), store.list(), store.put("new", RECORDS), store.delete("large")];
  for (const error of await Promise.all(calls.map((call) => call.catch((error) => error))))
    expectDamageError(error, path);
  await store.close();
  expect(readFileSync(dataPath).equals(original.subarray(0, original.length * fraction))).toBe(true);
});

test("a store passes validation after any sequence of writes and deletions", async () => {
  const path = createTempDirectory();
  const property = fc.asyncProperty(
    fc.constantFrom("a", "b", "c"),
    fc.subarray(RECORDS),
    fc.boolean(),
    async (id, records, shouldDelete) => {
      const store = createDiskStore({ path });
      await Promise.all([store.put(id, records), shouldDelete && store.delete(id)]);
      await store.close();
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
