import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createTokenCounter } from "../../src/providers/catalogue/create-token-counter.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { measureMessage, TOKENS_PER_MESSAGE } from "../../src/tokens/measure-message.ts";

const measureParts = (parts, model) => measureMessage({ role: "user", parts }, createTokenCounter({ model }));
const countPartTokens = (part, model) => measureParts([part], model).tokens - TOKENS_PER_MESSAGE;
const buildMediaPart = (kind, data, extraFields) => ({ type: "media", kind, data, ...extraFields });
const decodeHex = (digits) => Buffer.from(digits, "hex");

function buildPng(width, height, bytes = 100) {
  const file = Buffer.alloc(bytes, 7);
  file.write("89504e470d0a1a0a0000000d49484452", "hex");
  file.writeUInt32BE(width, 16);
  file.writeUInt32BE(height, 20);
  return file;
}

const exifSegment = Buffer.concat([decodeHex("ffe1fde8"), Buffer.alloc(64_998, 0xfb)]);
/** A 1,024 by 768 image whose dimensions follow 130 kB of metadata. */
const jpeg = Buffer.concat([
  decodeHex("ffd8"),
  exifSegment,
  exifSegment,
  decodeHex("ffc00011080300040003"),
  Buffer.alloc(99),
]);

test("every kind of text is counted, and the byte count is within 10% of the JSON's length", () => {
  const text = 'const greeting = "hello";\n'.repeat(100);
  const parts = [
    { type: "text", text },
    { type: "reasoning", text },
    { type: "call", id: "1", name: "run", arguments: text },
    { type: "result", callId: "1", text },
    { type: "opaque", json: text },
  ];
  expect(measureMessage({ role: "assistant", parts }, { countTokens: () => 10 }).tokens).toBe(64);
  expect(Math.abs(measureParts(parts).bytes / JSON.stringify(parts).length - 1)).toBeLessThan(0.1);
});

describe("an image", () => {
  test("of 2 MB is priced by its pixels, inside a result too", () => {
    const image = buildMediaPart("image", buildPng(1_000, 500, 1_500_000).toString("base64"));
    expect(measureParts([{ type: "result", callId: "1", text: "", media: [image] }], "claude-opus-4-7")).toMatchObject({
      tokens: TOKENS_PER_MESSAGE + 36 * 18,
      mediaBytes: 2_000_000,
      images: 1,
      longestSide: 1_000,
    });
  });

  test.each([
    ["claude-sonnet-4-5", 4_000, 3_000, undefined, 1_600],
    ["claude-opus-5", 4_000, 3_000, undefined, 4_784],
    ["gpt-4o", 1_024, 1_024, undefined, 765],
    ["gpt-4o", 2_048, 4_096, undefined, 1_105],
    ["gpt-4o", 4_096, 8_192, "low", 85],
    ["gpt-4.1-mini", 1_024, 1_024, undefined, 1_659],
    ["gpt-5.5", 3_200, 3_200, undefined, 12_000],
    ["gemini-2.5-pro", 384, 384, undefined, 258],
    ["gemini-2.5-pro", 1_500, 800, undefined, 1_032],
    ["gemini-3.5-flash", 4_000, 3_000, undefined, 1_120],
    ["gemini-3.5-flash", 4_000, 3_000, "MEDIA_RESOLUTION_LOW", 280],
  ])("on %s at %d by %d (%s) costs %d", (model, width, height, detail, expected) => {
    expect(countPartTokens(buildMediaPart("image", buildPng(width, height), { detail }), model)).toBe(expected);
  });

  test.each([
    ["bytes", jpeg],
    ["a data URL", `data:image/jpeg;base64,${jpeg.toString("base64")}`],
    ["URL-safe base64", jpeg.toString("base64url")],
    ["base64 in lines", jpeg.toString("base64").replace(/.{76}/g, "$&\r\n")],
  ])("is read from %s", (_, data) => {
    expect(measureParts([buildMediaPart("image", data)]).longestSide).toBe(1_024);
  });

  test("that is referenced or unreadable costs as much as a screenshot", () => {
    const screenshot = countPartTokens(buildMediaPart("image", buildPng(1_920, 1_080)));
    expect(countPartTokens(buildMediaPart("image", undefined, { reference: "file-1" }))).toBe(screenshot);
    expect(countPartTokens(buildMediaPart("image", "not base64!"))).toBe(screenshot);
  });
});

describe("a document", () => {
  const buildPdfPart = (objects) => buildMediaPart("document", Buffer.from(`%PDF-1.7\n${objects}`).toString("base64"));

  test("in PDF is priced by its pages, not its bytes", () => {
    const pages = `1 0 obj <</Type /Pages>> endobj ${"2 0 obj <</Type/Page>> endobj ".repeat(3)}${"x".repeat(1e6)}`;
    expect(countPartTokens(buildPdfPart(pages), "gemini-2.5-pro")).toBe(3 * 258);
    expect(countPartTokens(buildPdfPart(pages), "claude-opus-4-6")).toBe(3 * (1_500 + 1_600));
  });

  test("whose page objects are compressed is priced by its content streams", () => {
    const content = "4 0 obj\n<<\n/Length 90 \n/Filter /FlateDecode\n>>\nstream\n".repeat(7);
    expect(countPartTokens(buildPdfPart(`${content}5 0 obj <</Type/ObjStm/Length 9>>stream`), "gemini-2.5-pro")).toBe(
      7 * 258,
    );
  });

  test("of several slices has the same count as bytes and as base64 with line breaks", () => {
    const text = "name,city\nAda,Zürich\n".repeat(40_000);
    const bytes = Buffer.from(text);
    for (const data of [bytes, bytes.toString("base64").replace(/.{77}/g, "$&\r\n")])
      expect(countPartTokens(buildMediaPart("document", data)) / estimateTokens(text)).toBeCloseTo(1, 4);
  });

  test("in plain text is counted as text", () => {
    const text = "name,city\nAda,Zürich\n".repeat(50);
    expect(countPartTokens(buildMediaPart("document", Buffer.from(text).toString("base64")))).toBe(
      estimateTokens(text),
    );
  });
});

test("audio is priced by the second", () => {
  const wave = Buffer.alloc(10 * 32_000);
  wave.write("RIFF....WAVEfmt ");
  wave.writeUInt32LE(32_000, 28);
  expect(countPartTokens(buildMediaPart("audio", wave), "gemini-2.5-pro")).toBe(320);
  expect(countPartTokens(buildMediaPart("audio", wave), "gpt-audio")).toBe(100);
});

test("encrypted reasoning is counted by its estimated plaintext, not as base64", () => {
  expect(countPartTokens({ type: "reasoning", text: "A plan.", encrypted: "Qx".repeat(3_100) })).toBe(1_000);
});

test("corrupt media of any kind still has a size", async () => {
  const fileSignatures = [
    "ffd8ff",
    "89504e470d0a1a0a",
    "474946383961",
    "524946460000000057454250",
    "000000186674797061766966",
  ];
  const data = fc.tuple(fc.constantFrom(...fileSignatures), fc.uint8Array({ maxLength: 60 }));
  await fc.assert(
    fc.property(fc.constantFrom("image", "document", "audio", "video"), data, (kind, [fileSignature, rest]) =>
      Number.isSafeInteger(
        countPartTokens(buildMediaPart(kind, Buffer.concat([decodeHex(fileSignature), rest]).toString("base64"))),
      ),
    ),
    { seed: 1, numRuns: 1_000 },
  );
});
