import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createInclusionTest } from "../../src/retrieval/automatic/create-inclusion-test.ts";

test("createInclusionTest agrees with includes at every offset and length", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "…"), minLength: 100, maxLength: 200 });
  await fc.assert(
    fc.property(text, fc.nat(100), fc.nat(70), fc.constantFrom("", "a"), (source, offset, length, suffix) => {
      const pattern = source.slice(offset, offset + length) + suffix;
      expect(createInclusionTest(source)(pattern)).toBe(source.includes(pattern));
    }),
  );
});
