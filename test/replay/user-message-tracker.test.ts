import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createSubstringFinder } from "../../src/replay/create-substring-finder.ts";
import { createUserMessageTracker } from "../../src/replay/user-message-tracker.ts";

const buildStringArbitrary = (maxLength) => fc.string({ unit: fc.constantFrom("a", "b", "😀"), maxLength });
const buildMessage = (text) => ({ getNormalizedText: vi.fn(() => text) });

test("the substring finder agrees with `includes`", async () => {
  await fc.assert(
    fc.property(fc.array(buildStringArbitrary(5)), buildStringArbitrary(12), (patterns, text) => {
      const expected = new Set(patterns.filter((pattern) => text.includes(pattern)));
      expect(createSubstringFinder(patterns)(text).sort()).toEqual([...expected].sort());
    }),
  );
});

test("each sent message is searched once, and each required user message is counted", () => {
  const trackUserMessages = createUserMessageTracker(["first", "second", "first", "third"]);
  const [opening, digest, excerpts] = ["first, second, third", "second", "first"].map(buildMessage);
  expect([
    trackUserMessages({ messages: [opening], extendsPrevious: true }, 3),
    trackUserMessages({ messages: [digest], extendsPrevious: false }, 3),
    trackUserMessages({ messages: [digest, excerpts], extendsPrevious: true }, 4),
    trackUserMessages({ messages: [digest], extendsPrevious: false }, 4),
  ]).toEqual([
    { retainedCount: 3, newlyLostTexts: [] },
    { retainedCount: 1, newlyLostTexts: ["first"] },
    { retainedCount: 3, newlyLostTexts: ["third"] },
    { retainedCount: 1, newlyLostTexts: [] },
  ]);
  expect(digest.getNormalizedText).toHaveBeenCalledOnce();
});
