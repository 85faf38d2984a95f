import { expect, test } from "vitest";
import { hashStrings, hashStringsInSlices } from "../../src/util/hash-strings.ts";
import { runToCompletion, SLICE_LENGTH } from "../../src/util/yield-to-event-loop.ts";

// Stored records contain these hashes. An implementation without slices computed them.
test.each([
  [-2, "sbfjqq2xbzn0esheeqwgwh4v"],
  [-1, "5w7xx4mys3gbxwsh2a9ejspw"],
  [0, "004ykykb026kf7qfevtnkq3f"],
  [1, "nfx329r51q8cwwgcexeh05hm"],
  [SLICE_LENGTH + 3, "ne37yw3v8q4yfx3r2me7pzp3"],
])("a text %i characters longer than a slice keeps its stored hash", (extraLength, expected) => {
  const texts = ["t", "ab→".repeat(SLICE_LENGTH).slice(0, SLICE_LENGTH + extraLength), "x"];
  expect(hashStrings(texts)).toBe(expected);
  expect(runToCompletion(hashStringsInSlices(texts))).toBe(expected);
});
