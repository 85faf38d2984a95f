import { setImmediate } from "node:timers/promises";
import { copyChunks, splitBytes, sumByteLengths } from "../util/byte-chunks.ts";
import { StoreError } from "../util/errors.ts";
import { type Interruptible, runInSlices, SLICE_LENGTH } from "../util/yield-to-event-loop.ts";
import { parseJsonInSlices } from "./parse-json-in-slices.ts";
import type { StoredRecord } from "./store.ts";

/** Increment it whenever a reader of the previous version would misinterpret the stored data. */
export const FORMAT_VERSION = 1;

export function checkFormatVersion(storedVersion: number, location: string): void {
  if (storedVersion === FORMAT_VERSION) return;
  throw new StoreError(
    `The store at ${location} has format ${storedVersion}, and this Foldback reads format ${FORMAT_VERSION}. ` +
      "Upgrade Foldback, or use another store.",
  );
}

/** A non-JSON value, or a string that starts with TAG, is encoded as TAG, a type letter and the value as text. */
const TAG = "\0";
const ESCAPED_TAG = JSON.stringify(TAG).slice(0, -1);
/** Ends the traversal of a circular value, which `JSON.stringify` then rejects. */
const MAX_PLAIN_DEPTH = 32;

interface TaggedText {
  /** TAG and the type letter. Empty for an ordinary string. */
  readonly prefix: string;
  /** Bytes are written in Base64. */
  readonly content: string | Uint8Array;
}

/** Undefined if `value` is not encoded as a JSON string. */
function toTaggedText(value: unknown): TaggedText | undefined {
  if (typeof value === "string") return { prefix: value.startsWith(TAG) ? `${TAG}s` : "", content: value };
  if (value instanceof Uint8Array) return { prefix: `${TAG}b`, content: value };
  if (value instanceof ArrayBuffer) return { prefix: `${TAG}a`, content: new Uint8Array(value) };
  return value instanceof URL ? { prefix: `${TAG}u`, content: value.href } : undefined;
}

function addTypeTag(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // For a Buffer or a URL, `value` is already the result of toJSON.
  const tagged = toTaggedText(this[key]) ?? (typeof value === "string" ? toTaggedText(value) : undefined);
  if (!tagged) return value;
  return tagged.prefix + (typeof tagged.content === "string" ? tagged.content : tagged.content.toBase64());
}

/** Whether `JSON.stringify` serializes `value` by its members alone. */
function isPlainContainer(value: unknown, depth: number): value is object {
  if (typeof value !== "object" || value === null || "toJSON" in value || depth > MAX_PLAIN_DEPTH) return false;
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

/** True if `addTypeTag` would certainly change nothing, and no string exceeds `SLICE_LENGTH`. */
function isPlainJson(value: unknown, depth: number): boolean {
  if (typeof value === "string") return value.length <= SLICE_LENGTH && !value.startsWith(TAG);
  if (typeof value !== "object" || value === null) return true;
  return isPlainContainer(value, depth) && Object.values(value).every((child) => isPlainJson(child, depth + 1));
}

function parseTypeTag(_key: string, value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith(TAG)) return value;
  const [typeLetter, text] = [value[1], value.slice(2)];
  if (typeLetter === "s") return text;
  if (typeLetter === "u") return new URL(text);
  const bytes = Uint8Array.fromBase64(text);
  return typeLetter === "a" ? bytes.buffer : bytes;
}

/** JSON extended with bytes and URLs. Unlike plain UTF-8, it preserves lone surrogates. */
export function encodeValue(value: unknown): string {
  // A replacer makes serialization several times slower.
  return JSON.stringify(value ?? null, isPlainJson(value, 0) ? undefined : addTypeTag);
}

export function decodeValue(json: string): unknown {
  return JSON.parse(json, json.includes(ESCAPED_TAG) ? parseTypeTag : undefined);
}

/** Decoding this many bytes takes under 10 ms. */
const MAX_UNSLICED_BYTES = 2 ** 19;

function* decodeInSlices(encodedValues: readonly (Buffer | null | undefined)[]): Interruptible<unknown[]> {
  const decoder = { parseValue: decodeValue, reviveString: (text: string) => parseTypeTag("", text) };
  const values: unknown[] = [];
  for (const data of encodedValues) {
    if (data && data.length > MAX_UNSLICED_BYTES) values.push(yield* parseJsonInSlices(data, decoder));
    else values.push(data ? decodeValue(data.toString()) : undefined);
    if (data) yield;
  }
  return values;
}

/** Yields to the event loop periodically. An absent value is decoded as undefined. */
export function decodeValues(encodedValues: readonly (Buffer | null | undefined)[]): Promise<unknown[]> {
  return runInSlices(decodeInSlices(encodedValues));
}

export interface EncodedRecord {
  readonly key: string;
  readonly data: Buffer;
}

const escapeJsonText = (text: string): string => JSON.stringify(text).slice(1, -1);

/** The contents of the JSON string that `addTypeTag` would produce. */
function* iterateEscapedSlices({ prefix, content }: TaggedText): Generator<string> {
  yield escapeJsonText(prefix);
  if (typeof content === "string") {
    for (let start = 0, end = 0; start < content.length; start = end) {
      end = start + SLICE_LENGTH;
      // `JSON.stringify` would escape each half of a divided surrogate pair.
      if ((content.codePointAt(end - 1) ?? 0) > 0xffff) end++;
      yield escapeJsonText(content.slice(start, end));
    }
  } else {
    // The length of a slice is a multiple of three, so only the last has padding.
    for (const bytes of splitBytes(content)) yield bytes.toBase64();
  }
}

/** Encodes `root` as `encodeValue` does, but yields inside long strings and byte arrays. */
function* encodeInSlices(root: unknown): Interruptible<Buffer[]> {
  const placeholder = crypto.randomUUID();
  const longValues: TaggedText[] = [];
  // A circular value with two back references would otherwise take exponential time.
  let hasExcessDepth = false;
  function replaceLongValues(value: unknown, depth: number): unknown {
    const tagged = toTaggedText(value);
    if (tagged && tagged.content.length > SLICE_LENGTH) {
      longValues.push(tagged);
      return placeholder;
    }
    hasExcessDepth ||= depth > MAX_PLAIN_DEPTH;
    if (hasExcessDepth || !isPlainContainer(value, depth)) return value;
    if (Array.isArray(value)) return value.map((child) => replaceLongValues(child, depth + 1));
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, replaceLongValues(child, depth + 1)]));
  }
  const chunks: Buffer[] = [];
  for (const [index, json] of encodeValue(replaceLongValues(root, 0)).split(placeholder).entries()) {
    chunks.push(Buffer.from(json));
    const longValue = longValues[index];
    for (const slice of longValue ? iterateEscapedSlices(longValue) : []) {
      chunks.push(Buffer.from(slice));
      yield;
    }
  }
  return chunks;
}

async function encodeToBuffer(value: unknown): Promise<Buffer> {
  if (isPlainJson(value, 0)) return Buffer.from(JSON.stringify(value ?? null));
  const chunks = await runInSlices(encodeInSlices(value));
  return copyChunks(chunks, Buffer.allocUnsafe(sumByteLengths(chunks)));
}

const BYTES_PER_YIELD = 2 ** 21;

/** Yields to the event loop periodically, because one fold can contain hundreds of megabytes. */
export async function encodeRecords(records: readonly StoredRecord[]): Promise<EncodedRecord[]> {
  const encoded: EncodedRecord[] = [];
  let bytesSinceYield = 0;
  for (const { key, value } of records) {
    if (bytesSinceYield > BYTES_PER_YIELD) bytesSinceYield = await setImmediate(0);
    const data = await encodeToBuffer(value);
    encoded.push({ key, data });
    bytesSinceYield += data.length;
  }
  return encoded;
}
