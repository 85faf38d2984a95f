import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createListVersions, getListVersion } from "../../src/ui/list-versions.ts";

test("every version that is not deleted can be read back", async () => {
  const arbitraryLists = fc.array(fc.array(fc.nat(2), { maxLength: 6 }), { minLength: 1 });
  await fc.assert(
    fc.property(arbitraryLists, fc.nat(5), (lists, retainedCount) => {
      const versions = createListVersions();
      for (const [version, list] of lists.entries()) {
        versions.appendVersion(list);
        const firstVersion = Math.max(0, version - retainedCount);
        versions.deleteVersionsBefore(firstVersion);
        for (let index = firstVersion; index <= version; index++) {
          expect(getListVersion(versions.spans, index)).toEqual(lists[index]);
        }
      }
    }),
    { seed: 1 },
  );
});

test("a growing list takes one span for each item", () => {
  const versions = createListVersions();
  for (let length = 1; length <= 100; length++) versions.appendVersion([...Array(length).keys()]);
  expect(versions.spans).toHaveLength(100);
});
