import { expect, test } from "vitest";
import { hasRedactionMarker } from "../../src/checkpoint/align/redaction-markers.ts";
import { iterateSubstantialLines } from "../../src/digest/clip/lines.ts";
import {
  cacheFingerprint,
  computeShortHash,
  getAnchorHash,
  getHumanLines,
} from "../../src/history/fingerprint-message.ts";
import type { Message } from "../../src/messages/message.ts";
import { countPdfPages } from "../../src/tokens/count-pdf-pages.ts";
import { runToCompletion, SLICE_LENGTH } from "../../src/util/yield-to-event-loop.ts";

const buildMessage = (text: string): Message => ({ role: "user", parts: [{ type: "text", text }] });

test("finds a redaction marker at every offset from a slice boundary", () => {
  const hasMarker = (text: string): boolean => runToCompletion(hasRedactionMarker(buildMessage(text)));
  for (let offset = -10; offset <= 0; offset++)
    expect(hasMarker(`${" ".repeat(SLICE_LENGTH + offset)}<EMAIL_1>`)).toBe(true);
  expect(hasMarker("text ".repeat(SLICE_LENGTH))).toBe(false);
});

test("the anchor hash of a text of several slices is the hash of its trimmed lines", () => {
  const lines = Array.from({ length: 60_000 }, (_, index) => `line ${index}`);
  lines.push("x".repeat(2 * SLICE_LENGTH), "end");
  const text = lines.join(" \r\n\n  ").replace("\n", "\n".repeat(3 * SLICE_LENGTH));
  const [cached, uncached] = [buildMessage(text), buildMessage(text)];
  runToCompletion(cacheFingerprint(cached, {}));
  const expectedHash = computeShortHash("u", lines.join("\n"));
  expect([getAnchorHash(cached, {}), getAnchorHash(uncached, {})]).toEqual([expectedHash, expectedHash]);
  expect(getHumanLines(cached, {})).toEqual(lines);
});

test.each([
  ["page objects", "/Type /Pages /Type /Page "],
  ["content streams", "1 0 obj <</Length 9/Filter/FlateDecode>> stream "],
])("counts each of a PDF's %s once, wherever its slices end", (_, pageText) => {
  const bytes = Buffer.from(pageText.repeat(500));
  for (const sliceLength of [7, 1001, bytes.length]) {
    const slices = Array.from({ length: Math.ceil(bytes.length / sliceLength) }, (_, index) =>
      bytes.subarray(index * sliceLength, (index + 1) * sliceLength),
    );
    expect(runToCompletion(countPdfPages(slices))).toBe(500);
  }
});

test("finds a substantial line at every offset from a slice boundary", () => {
  for (let index = SLICE_LENGTH - 4; index <= SLICE_LENGTH + 2; index++) {
    expect([...iterateSubstantialLines(`${"\n".repeat(index)}ab\nc\nfghi`)].filter(Boolean)).toEqual([
      { index, startOffset: index, text: "ab" },
      { index: index + 2, startOffset: index + 5, text: "fghi" },
    ]);
  }
});
