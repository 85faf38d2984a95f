import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { decodeValue, decodeValues, encodeRecords, encodeValue } from "../../src/stores/codec.ts";
import { SLICE_LENGTH } from "../../src/util/yield-to-event-loop.ts";

async function encodeRecord(value: unknown): Promise<string> {
  const [record] = await encodeRecords([{ key: "key", value, bytes: 0 }]);
  return String(record?.data);
}

test("a record with long strings and byte arrays has the encoding of encodeValue", async () => {
  const text = 'a "line" \\ é\n'.repeat(SLICE_LENGTH / 4);
  const bytes = Buffer.alloc(3_000_001, "seven b");
  const nested = [undefined, { url: new URL("file:///a"), absent: undefined, bytes: new Uint8Array(bytes) }];
  const value = { text, nested, 1: `\0${text}`, bytes, ["__proto__"]: text, short: "\0b" };
  expect((await encodeRecord(value)) === encodeValue(value)).toBe(true);
});

test("a surrogate pair at a slice boundary has the encoding of encodeValue", async () => {
  const text = `a${"😀".repeat(SLICE_LENGTH)}\ud83d`;
  const json = await encodeRecord(text);
  expect([json === encodeValue(text), decodeValue(json) === text]).toEqual([true, true]);
});

test("a record with several circular references is rejected", async () => {
  const value: Record<string, unknown> = {};
  Object.assign(value, { first: value, second: value });
  await expect(encodeRecord(value)).rejects.toThrow(/circular/);
});

test("each type has its stored tag", () => {
  const value = [Buffer.from("a"), Uint8Array.of(97).buffer, new URL("file:///a"), "\0b", { toJSON: () => "\0" }, "a"];
  expect(encodeValue(value)).toBe(
    String.raw`["\u0000bYQ==","\u0000aYQ==","\u0000ufile:///a","\u0000s\u0000b","\u0000s\u0000","a"]`,
  );
});

test("decodeValues restores a large record, wherever its slices end", async () => {
  const unit = '\\"é😀\u0001\ud83d],:';
  const text = unit.repeat(SLICE_LENGTH / 16);
  const value = {
    texts: Array.from({ length: Buffer.byteLength(encodeValue(unit)) }, (_, length) => "a".repeat(length) + text),
    rows: Array.from({ length: 20_000 }, (_, index) => [index / 8, null, { unit }, [], true][index % 5]),
    tagged: [`\0${text}`, new Uint8Array(SLICE_LENGTH).fill(7), new ArrayBuffer(SLICE_LENGTH), new URL("file:///a")],
    ["__proto__"]: { [text]: "", "": 1 },
  };
  const json = await encodeRecord(value);
  const [decoded, absent] = await decodeValues([Buffer.from(json), undefined]);
  expect([json === encodeValue(value), isDeepStrictEqual(decoded, value), absent]).toEqual([true, true, undefined]);
});

test.each(["[#", '["#', '["#"', '["#",]', '["#"}', '["#"]1', '["#":1]', '{"a""#"}', '"#\\', '["#\n"]'])(
  "decodeValues rejects the large malformed record %j",
  async (template) => {
    const data = Buffer.from(template.replace("#", "a".repeat(3 * SLICE_LENGTH)));
    await expect(decodeValues([data])).rejects.toThrow(SyntaxError);
  },
);
