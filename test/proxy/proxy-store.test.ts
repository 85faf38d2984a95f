import { setTimeout } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { openProxyStore } from "../../src/proxy/proxy-store.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { createTempDirectory } from "./support.ts";

vi.mock("../../src/stores/disk.ts", { spy: true });

it("reopens the database within four calls after the RSS has grown, and not otherwise", async () => {
  const rss = vi.spyOn(process.memoryUsage, "rss").mockReturnValue(1e8);
  onTestFinished(() => rss.mockRestore());
  const store = await openProxyStore({ store: createTempDirectory() });
  onTestFinished(() => store.close());
  vi.mocked(createDiskStore).mockClear();
  for (const [rssBytes, reopenCount] of [
    [1.1e8, 0],
    [2e8, 1],
    [2e8, 1],
  ]) {
    rss.mockReturnValue(rssBytes);
    for (let call = 0; call < 4; call++) await store.get(["key"]);
    expect(createDiskStore).toHaveBeenCalledTimes(reopenCount);
  }
});

it("loses no record or note while it reopens the database under load, or at its close", async () => {
  let resident = 0;
  const rss = vi.spyOn(process.memoryUsage, "rss").mockImplementation(() => {
    resident += 1e9;
    return resident;
  });
  onTestFinished(() => rss.mockRestore());
  const directory = createTempDirectory();
  const store = await openProxyStore({ store: directory });
  const ids = Array.from({ length: 60 }, (_, index) => `${index}`);
  await Promise.all(
    ids.map(async (id) => {
      await setTimeout(5 * Number(id));
      await store.put(id, [{ key: `record${id}`, value: id, bytes: 1 }]);
      await store.note(`note${id}`, id, { ttlMs: 60_000 });
      expect(await store.get([`record${id}`, `note${id}`])).toEqual([id, id]);
    }),
  );
  await store.note("last", 1, { ttlMs: 60_000 });
  await store.close();

  const again = await openProxyStore({ store: directory });
  expect(await again.get([...ids.map((id) => `note${id}`), "last"])).toEqual([...ids, 1]);
  expect(await again.list()).toHaveLength(ids.length);
  await again.close();
});
