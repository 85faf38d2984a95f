import { expect, test } from "vitest";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { buildRecord } from "./fixtures.ts";
import { registerStoreTests } from "./suite.ts";

registerStoreTests(createMemoryStore);

test("a read counts as use", async () => {
  const store = createMemoryStore({ maxBytes: 250 });
  await store.put("read", [buildRecord("r")]);
  await store.put("unread", [buildRecord("u")]);
  await store.get(["r"]);
  await store.put("new", [buildRecord("n")]);
  expect((await store.get(["r", "u", "n"])).map(Boolean)).toEqual([true, false, true]);
});

test("notes are bounded independently of records", async () => {
  const store = createMemoryStore({ maxBytes: 100 });
  await store.put("a", [buildRecord("r")]);
  for (let n = 0; n < 60_000; n++) await store.note(`n${n}`, true, { ttlMs: 600_000 });
  expect((await store.get(["r", "n0", "n40000"])).map(Boolean)).toEqual([true, false, true]);
});
