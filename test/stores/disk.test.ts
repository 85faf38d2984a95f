import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "lmdb";
import { afterEach, expect, test, vi } from "vitest";
import { createDiskStore } from "../../src/stores/disk.ts";
import { openStore } from "../../src/stores/open.ts";
import { OptionsError, StoreError } from "../../src/util/errors.ts";
import { buildRecord, closeAfterTest, createTempDirectory } from "./fixtures.ts";
import { registerOutageTests } from "./outage-suite.ts";
import { registerStoreTests } from "./suite.ts";

afterEach(() => vi.unstubAllEnvs());

registerStoreTests((limits) => createDiskStore({ path: createTempDirectory(), ...limits }));
registerOutageTests("closed", () => {
  const store = createDiskStore({ path: createTempDirectory() });
  return { store, startOutage: store.close };
});

test("the default store is under FOLDBACK_HOME, is accessible to its owner only, and persists after close", async () => {
  const home = join(createTempDirectory(), "new.home");
  vi.stubEnv("FOLDBACK_HOME", home);
  const first = await openStore();
  await first.put("a", [buildRecord("k")]);
  await first.close();
  const paths = [home, ...readdirSync(home, { recursive: true }).map((name) => join(home, name))];
  expect(paths.length).toBeGreaterThan(2);
  expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  expect(await closeAfterTest(await openStore(join(home, "store"))).keys("a")).toEqual(["k"]);
});

test("FOLDBACK_STORE is the default location", async () => {
  const path = createTempDirectory();
  vi.stubEnv("FOLDBACK_STORE", path);
  closeAfterTest(await openStore());
  expect(readdirSync(path)).toContain("data.mdb");
});

test("a newer format is rejected", async () => {
  const path = createTempDirectory();
  const newer = open({ path, noSubdir: false });
  await newer.openDB("meta", { encoding: "json" }).put("format", 2);
  await newer.close();
  expect(() => createDiskStore({ path })).toThrow(/has format 2.*reads format 1.*Upgrade/);
});

test("a path that is not a store is rejected and left unmodified", async () => {
  const directory = createTempDirectory();
  const notes = "my notes\n".repeat(5000);
  mkdirSync(join(directory, "other"));
  for (const file of ["file", "other/data.mdb"]) writeFileSync(join(directory, file), notes);
  for (const name of ["file", "other"])
    expect(() => createDiskStore({ path: join(directory, name) })).toThrow(StoreError);
  for (const file of ["file", "other/data.mdb"]) expect(readFileSync(join(directory, file), "utf8")).toBe(notes);
  await expect(openStore("mysql://me:hunter2@localhost/db")).rejects.toThrow(OptionsError);
});

test("a write that fails midway is rolled back, and a concurrent write succeeds", async () => {
  const store = closeAfterTest(createDiskStore({ path: createTempDirectory() }));
  const [failed] = await Promise.allSettled([
    store.put("a", [buildRecord("valid"), buildRecord("k".repeat(5000))]),
    store.put("b", [buildRecord("concurrent")]),
  ]);
  expect(failed.reason).toBeInstanceOf(StoreError);
  expect((await store.get(["valid", "concurrent"])).map(Boolean)).toEqual([false, true]);
  expect(await store.list()).toHaveLength(1);
});

test("expired notes are removed", async () => {
  const path = createTempDirectory();
  const store = createDiskStore({ path });
  await Promise.all(Array.from({ length: 100 }, (_, n) => store.note(`old${n}`, n, { ttlMs: 1 })));
  await sleep(10);
  for (let n = 0; n < 10; n++) await store.note(`new${n}`, n, { ttlMs: 60_000 });
  await store.close();
  const raw = closeAfterTest(open({ path, noSubdir: false }));
  expect(["notes", "expiries"].map((name) => raw.openDB(name, {}).getKeysCount())).toEqual([10, 10]);
});

test("a closed store rejects with a StoreError", async () => {
  const store = createDiskStore({ path: createTempDirectory() });
  await store.close();
  await expect(store.get(["k"])).rejects.toThrow(StoreError);
  await expect(store.put("a", [buildRecord("k")])).rejects.toThrow(StoreError);
});

test.each(["./agent-store", { path: "" }])("%o is rejected, and not replaced with the default directory", (options) => {
  vi.stubEnv("FOLDBACK_HOME", createTempDirectory());
  expect(() => createDiskStore(options)).toThrow(OptionsError);
});
