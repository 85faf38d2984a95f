import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { closeAfterTest } from "./fixtures.ts";

const WRITER_PATH = fileURLToPath(new URL("writer.mjs", import.meta.url));

export function startWriter(location, name, { writeCount = Infinity, commandPrefix = [] } = {}) {
  const [program, ...args] = [...commandPrefix, process.execPath, WRITER_PATH, location, name, `${writeCount}`];
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => child.kill("SIGKILL"));
  let output = "";
  const firstWrite = Promise.withResolvers();
  child.stdout.on("data", (data) => {
    output += data;
    if (/^(acquired|put|StoreError) /m.test(output)) firstWrite.resolve();
  });
  return {
    name,
    child,
    opening: once(child.stdout, "data"),
    firstWrite: firstWrite.promise,
    exitCode: once(child, "close").then(([code]) => code),
    getOutput: () => output,
    getWriteNumbers: (eventName) =>
      [...output.matchAll(new RegExp(`^${eventName} (\\d+)`, "gm"))].map(([, n]) => Number(n)),
  };
}

/** Every acknowledged write is stored, and every other write is either complete or absent. */
export async function expectWritesIntact(store, { name, getWriteNumbers }) {
  const keys = await store.keys(name);
  for (const n of new Set([...getWriteNumbers("put"), ...keys.map((key) => Number(key.split(":")[1]))])) {
    const values = await store.get(["a", "b", "c"].map((part) => `${name}:${n}:${part}`));
    expect(values.map((value) => value === `${n} `.repeat(1 + ((n * 7919) % 20_000)))).toEqual([true, true, true]);
  }
}

/** Runs real processes on one store. `createLocation` returns the argument of `openStore` for an empty store. */
export function registerProcessTests(createLocation) {
  test("two processes share a store, from its creation on", async () => {
    const location = await createLocation();
    const writers = ["left", "right"].map((name) => startWriter(location, name, { writeCount: 100 }));
    expect(await Promise.all(writers.map(({ exitCode }) => exitCode))).toEqual([0, 0]);
    const store = closeAfterTest(await openStore(location));
    for (const writer of writers) {
      expect(writer.getWriteNumbers("put")).toHaveLength(100);
      await expectWritesIntact(store, writer);
    }
    expect(writers.flatMap(({ getWriteNumbers }) => getWriteNumbers("acquired")).sort((a, b) => a - b)).toEqual([
      ...Array(100).keys(),
    ]);
  });

  test.each(["alone", "with an open reader"])("kill -9 loses no acknowledged write, %s", async (scenario) => {
    const location = await createLocation();
    const reader = scenario === "alone" ? undefined : closeAfterTest(await openStore(location));
    const killedWriters = [];
    for (let round = 0; round < 8; round++) {
      const writers = ["x", "y"].map((name) => startWriter(location, `${name}${round}`));
      await Promise.all(
        writers.map(async ({ child, opening, firstWrite, exitCode }, writerIndex) => {
          // The first rounds kill the writer while it opens or creates the store.
          await (round < 2 ? opening.then(() => sleep(30 + 40 * round)) : firstWrite);
          await sleep(round * 3 + writerIndex * 17);
          child.kill("SIGKILL");
          await exitCode;
        }),
      );
      killedWriters.push(...writers);
      if (reader) for (const writer of writers) await expectWritesIntact(reader, writer);
    }
    const last = startWriter(location, "last", { writeCount: 3 });
    await last.exitCode;
    expect(last.getWriteNumbers("put")).toEqual([0, 1, 2]);
    expect(killedWriters.flatMap(({ getWriteNumbers }) => getWriteNumbers("StoreError"))).toEqual([]);
    expect(killedWriters.flatMap(({ getWriteNumbers }) => getWriteNumbers("put"))).not.toEqual([]);
    const store = reader ?? closeAfterTest(await openStore(location));
    for (const writer of killedWriters) await expectWritesIntact(store, writer);
  });
}
