import type { Store, StoredRecord } from "../stores/store.ts";
import { hashStrings } from "../util/hash-strings.ts";
import { isContainer, isJsonObject } from "../util/json.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import { decodeOriginals, decodeSegmentHeader, encodeOriginals, encodeSegmentHeader } from "./format-v1.ts";
import { buildOriginalsKey, buildSegmentKey } from "./keys.ts";
import type { Original, Segment, SegmentHeader } from "./segment.ts";

/** Originals are stored in chunks of this size, so that recalling one message reads little of a large fold. */
const CHUNK_TOKENS = 64_000;
/** Images have few tokens for their size. */
const CHUNK_BYTES = 2 ** 20;
/** A store decodes all values of one read without a pause. */
const CHUNKS_PER_READ = 4;

/** Each search loads the headers of all earlier folds, and the memory store returns the same objects every time. */
const headersByRecord = new WeakMap<object, SegmentHeader | undefined>();

/** The total length of the strings and byte arrays in `value`. */
export function measureContent(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length;
  return isContainer(value) ? Object.values(value).reduce((sum: number, child) => sum + measureContent(child), 0) : 0;
}

function* splitIntoChunks(originals: readonly Original[]): Interruptible<Original[][]> {
  const chunks: Original[][] = [];
  let [tokenCount, byteCount] = [Infinity, 0];
  for (const original of originals) {
    const bytes = measureContent(original.native);
    if (tokenCount + original.tokenCount > CHUNK_TOKENS || byteCount + bytes > CHUNK_BYTES) {
      chunks.push([]);
      [tokenCount, byteCount] = [0, 0];
      yield;
    }
    chunks.at(-1)?.push(original);
    tokenCount += original.tokenCount;
    byteCount += bytes;
  }
  return chunks;
}

/** The records of `segment`, for one atomic write. `bytes` is the approximate size of its originals. */
export function* buildSegmentRecords({ originals, ...segment }: Segment, bytes: number): Interruptible<StoredRecord[]> {
  const chunks = [];
  for (const members of yield* splitIntoChunks(originals)) {
    const contentHash = hashStrings([segment.format, ...members.map(({ number, hash }) => `${number} ${hash}`)]);
    const numbers = members.map(({ number }) => number).sort((a, b) => a - b);
    const key = buildOriginalsKey(segment.id, contentHash);
    chunks.push({
      key,
      format: segment.format,
      firstNumber: numbers[0] ?? 0,
      lastNumber: numbers.at(-1) ?? 0,
      members,
    });
    yield;
  }
  const header = encodeSegmentHeader({ ...segment, chunks, storedAt: Date.now() });
  return [
    ...chunks.map(({ key, members }) => ({
      key,
      // A getter, so that the originals of a large fold are not all in memory in two forms.
      get value(): unknown {
        return encodeOriginals(members);
      },
      bytes: Math.ceil(bytes / chunks.length),
    })),
    { key: buildSegmentKey(segment.id), value: header, bytes: JSON.stringify(header).length },
  ];
}

/** A segment that is missing, or that belongs to a scope other than `scopeHash`, is undefined. */
export async function loadSegmentHeaders(
  store: Store,
  segmentIds: readonly string[],
  scopeHash?: string,
): Promise<(SegmentHeader | undefined)[]> {
  const headers = (await store.get(segmentIds.map(buildSegmentKey))).map((record) =>
    isJsonObject(record) ? headersByRecord.getOrInsertComputed(record, decodeSegmentHeader) : undefined,
  );
  return headers.map((header) => (scopeHash === undefined || header?.scopeHash === scopeHash ? header : undefined));
}

export async function loadSegment(store: Store, segmentId: string, scopeHash?: string): Promise<Segment | undefined> {
  const [header] = await loadSegmentHeaders(store, [segmentId], scopeHash);
  if (!header) return undefined;
  const { chunks, storedAt: _, ...segment } = header;
  const yieldIfDue = createEventLoopYielder();
  const groups: Original[][] = [];
  for (let start = 0; start < chunks.length; start += CHUNKS_PER_READ) {
    for (const record of await store.get(chunks.slice(start, start + CHUNKS_PER_READ).map(({ key }) => key))) {
      const group = decodeOriginals(record);
      if (!group) return undefined;
      groups.push(group);
      await yieldIfDue();
    }
  }
  return { ...segment, originals: groups.flat() };
}
