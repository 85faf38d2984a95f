import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isValidJson } from "../../src/digest/clip/is-valid-json.ts";
import { runToCompletion } from "../../src/util/yield-to-event-loop.ts";

const rows = Array.from({ length: 9000 }, (_, id) => ({ id, note: `a "quoted", {bracketed} \\ value` }));
const json = JSON.stringify({ status: "ok", pages: [{ rows }, 'line "one"\n'.repeat(30_000)], 'la"st': null });

test("a large container is valid, also when it is indented", () => {
  expect(runToCompletion(isValidJson(json))).toBe(true);
  expect(runToCompletion(isValidJson(JSON.stringify(JSON.parse(json), null, 2)))).toBe(true);
});

test("isValidJson agrees with JSON.parse when a character of a large container is deleted", async () => {
  const offsets = fc.oneof(
    fc.nat(60),
    fc.nat(json.length - 1),
    fc.nat(20).map((count) => json.length - 1 - count),
  );
  await fc.assert(
    fc.property(offsets, (offset) => {
      const text = json.slice(0, offset) + json.slice(offset + 1);
      if (runToCompletion(isValidJson(text))) expect(() => JSON.parse(text)).not.toThrow();
      else expect(() => JSON.parse(text)).toThrow();
    }),
    { numRuns: 40 },
  );
});
