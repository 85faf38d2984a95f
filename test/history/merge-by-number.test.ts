import * as fc from "fast-check";
import { expect, test } from "vitest";
import { mergeByNumber } from "../../src/messages/merge-by-number.ts";

test("mergeByNumber equals a stable sort of both lists", async () => {
  const numbers = fc.array(fc.nat(20));
  await fc.assert(
    fc.property(numbers, numbers, (firstNumbers, secondNumbers) => {
      const sorted = firstNumbers.sort((a, b) => a - b).map((number, index) => ({ number, hash: `first${index}` }));
      const others = secondNumbers.map((number, index) => ({ number, hash: `second${index}` }));
      expect(mergeByNumber(sorted, others)).toEqual([...sorted, ...others].sort((a, b) => a.number - b.number));
    }),
    { seed: 1 },
  );
});
