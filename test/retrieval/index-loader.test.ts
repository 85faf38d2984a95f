import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { createIndexLoader } from "../../src/retrieval/create-index-loader.ts";

const chunks = ["a", "b", "c"].map((key) => ({ header: {}, chunk: { key } }));
const reader = { loadOriginalsChunk: ({ key }) => setImmediate(key) };
const createBuilder = () => vi.fn(async (key) => ({ key, byteCount: 1 }));

test("a load that starts during another load builds no index again", async () => {
  const buildIndex = createBuilder();
  const loadIndexes = createIndexLoader(buildIndex, { maxCacheBytes: 100 });
  const firstLoad = loadIndexes(reader, chunks);
  while (buildIndex.mock.calls.length < 2) await setImmediate();
  expect(await loadIndexes(reader, chunks)).toEqual(await firstLoad);
  expect(buildIndex.mock.calls.map(([key]) => key)).toEqual(["a", "b", "c"]);
});

test("an index that failed to build is built again by the next load", async () => {
  const buildIndex = createBuilder().mockRejectedValueOnce(new Error("The store is unavailable."));
  const loadIndexes = createIndexLoader(buildIndex, { maxCacheBytes: 100 });
  await expect(loadIndexes(reader, chunks)).rejects.toThrow("unavailable");
  expect((await loadIndexes(reader, chunks)).map(({ key }) => key)).toEqual(["a", "b", "c"]);
});
