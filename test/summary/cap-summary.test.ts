import * as fc from "fast-check";
import { expect, test } from "vitest";
import { capSummary } from "../../src/summary/cap-summary.ts";

test.each([
  ["short", 100, "short"],
  ["anything", 0, ""],
  ["abcdefghij", 10, "abcdefghij"],
  ["abcdefghijk", 10, "abcdefg…jk"],
  ["abcdefghijklmnop", 11, "abcdefgh…op"],
  ["abcdefghij", 6, "abcd…j"],
  ["abcdefghij", 3, "a…j"],
  ["abcdefghij", 2, "…j"],
  ["abcdefghij", 1, "…"],
  ["😀😁😂😃😄😅😆", 6, "😀😁😂😃…😆"],
])("caps %s at %i", (text, maxChars, expected) => {
  expect(capSummary(text, maxChars)).toBe(expected);
});

test.each([
  [100, [79, 20]],
  [10_240, [8191, 2048]],
])("splits %i characters into head and tail", (maxChars, expectedLengths) => {
  const parts = capSummary("x".repeat(20_000), maxChars).split("…");
  expect(parts.map(({ length }) => length)).toEqual(expectedLengths);
});

test("keeps whole code points from both ends of any text", async () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom("a", "語", "😀") }), fc.nat(12), (text, maxChars) => {
    const capped = capSummary(text, maxChars);
    const [head, tail = ""] = capped.split("…");
    expect([...capped]).toHaveLength(Math.min(maxChars, [...text].length));
    expect(text.startsWith(head) && text.endsWith(tail) && capped.isWellFormed()).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
