import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { createDiskStore } from "../../src/stores/disk.ts";
import { buildRecord, closeAfterTest, createTempDirectory } from "./fixtures.ts";

const WRITER_PATH = fileURLToPath(new URL("reopening-writer.mjs", import.meta.url));
const LOCK_MODULE_URL = new URL("../../src/stores/disk-lock.ts", import.meta.url);

/** Starts a process that holds the lock until it is killed. */
async function startLockHolder(path: string, mode: "shared" | "exclusive") {
  const script = `
    import { writeSync } from "node:fs";
    import { openFileLock } from ${JSON.stringify(LOCK_MODULE_URL)};
    openFileLock(process.argv[1]).runSync(process.argv[2], () => {
      writeSync(1, "locked");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    });`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", script, path, mode]);
  onTestFinished(() => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return child;
}

function runWriter(path: string, id: string, openCount: number, writesPerOpen: number) {
  const completion = promisify(execFile)(process.execPath, [WRITER_PATH, path, id, `${openCount}`, `${writesPerOpen}`]);
  onTestFinished(() => completion.child.kill("SIGKILL"));
  return completion;
}

test("processes that reopen a store while others commit lose no write", async () => {
  const path = createTempDirectory();
  const ids = ["a", "b", "c"];
  await Promise.all(ids.map((id) => runWriter(path, id, 60, 2)));
  const store = closeAfterTest(createDiskStore({ path }));
  for (const id of ids) expect(await store.keys(id)).toHaveLength(120);
});

test("a write waits for another process's exclusive lock without blocking reads, until that process is killed", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  const holder = await startLockHolder(path, "exclusive");
  const write = store.put("a", [buildRecord("k")]);
  await sleep(50);
  expect(await store.keys("a")).toEqual([]);
  holder.kill("SIGKILL");
  await write;
  expect(await store.keys("a")).toEqual(["k"]);
});

test("an open waits for another process's shared lock, until that process is killed", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  const holder = await startLockHolder(path, "shared");
  const completion = runWriter(path, "a", 1, 1);
  expect(await Promise.race([completion, sleep(700, "pending")])).toBe("pending");
  holder.kill("SIGKILL");
  await completion;
  expect(await store.keys("a")).toHaveLength(1);
});

test("overlapping writes do not starve another process's open", async () => {
  const path = createTempDirectory();
  const store = closeAfterTest(createDiskStore({ path }));
  let isFinished = false;
  const completion = runWriter(path, "a", 5, 1).finally(() => (isFinished = true));
  const writeUntilFinished = async (key: string) => {
    while (!isFinished) await setImmediate().then(() => store.note(key, 1, { ttlMs: 60_000 }));
  };
  await Promise.all([completion, ...["x", "y", "z"].map(writeUntilFinished)]);
  expect(await store.keys("a")).toHaveLength(5);
});

test("a thread can open a store again, by any path, during its own write or close", async () => {
  const path = createTempDirectory();
  const linkPath = join(createTempDirectory(), "link");
  symlinkSync(path, linkPath, "junction");
  for (let tickCount = 0; tickCount < 12; tickCount++) {
    const first = createDiskStore({ path });
    const write = first.note(`k${tickCount}`, tickCount, { ttlMs: 60_000 });
    for (let tick = 0; tick < tickCount; tick++) await Promise.resolve();
    const second = createDiskStore({ path: linkPath });
    await write;
    await first.close();
    const closing = second.close();
    for (let tick = 0; tick < tickCount; tick++) await Promise.resolve();
    const third = createDiskStore({ path });
    expect(await third.get([`k${tickCount}`])).toEqual([tickCount]);
    await Promise.all([closing, third.close()]);
  }
});
