import { join } from "node:path";
import { expect, test } from "vitest";
import { createLazyStore } from "../../src/cli/create-lazy-store.ts";
import { scratchDirectory } from "../logs/input-files.ts";

test("a write that is split into batches stores every record", async () => {
  const store = createLazyStore(join(scratchDirectory, "batches"), expect.unreachable);
  const records = Array.from({ length: 7 }, (_, index) => ({ key: `key-${index}`, value: index, bytes: 5e6 }));
  await store.put("conversation", records);
  expect(await store.get(records.map(({ key }) => key))).toEqual(records.map(({ value }) => value));
  await store.close();
});
