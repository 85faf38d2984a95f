import type { Role } from "../messages/message.ts";
import type { Original, SegmentHeader } from "../repository/segment.ts";
import type { SegmentReader } from "../repository/segment-reader.ts";
import { createIndexLoader, type IndexingContext } from "./create-index-loader.ts";
import { formatOriginal } from "./format-original.ts";
import { iterateSpans, type Span } from "./spans.ts";

const MAX_PASSAGE_LENGTH = 900;
/** A name of up to this length is intact in some passage, even if its line is split between passages. */
const OVERLAP_LENGTH = 200;
/** A passage sets its bit in about a fifth of the 2,048 buckets. */
const BUCKET_BITS = 11;
const MAX_CACHE_BYTES = 128 * 2 ** 20;
/** The memory estimate covers two copies of the text, and the object. */
const BYTES_PER_CHARACTER = 3;
const BYTES_PER_PASSAGE = 150;

export interface IndexedPassage extends Span {
  readonly segmentId: string;
  readonly messageNumber: number;
  readonly role: Role;
  readonly normalizedText: string;
}

/**
 * A trigram index of one chunk of originals. Each trigram hashes to a bucket, which is a bitmap of the passages that
 * contain it. That excludes most passages for any substring, 32 at a time, so identifiers, paths and scripts without
 * spaces need no tokenizer, and the index is built in one pass.
 */
export interface PassageIndex {
  readonly passages: readonly IndexedPassage[];
  readonly bitmaps: Int32Array;
  readonly byteCount: number;
}

export function normalizeText(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}

/** At 11 bits per character, the fourth-last character is shifted out of the 32-bit value. */
const advanceTrigram = (trigram: number, charCode: number): number => (trigram << 11) ^ charCode;
const hashTrigram = (trigram: number): number => Math.imul(trigram, 0x9e3779b1) >>> (32 - BUCKET_BITS);
/** All buckets of a block of 32 passages are contiguous, which keeps the scattered writes in the CPU cache. */
const getBlockOffset = (passageIndex: number): number => (passageIndex >>> 5) << BUCKET_BITS;

function setPassageBits(bitmaps: Int32Array, passageIndex: number, normalizedText: string): void {
  const blockOffset = getBlockOffset(passageIndex);
  for (let i = 0, trigram = 0; i < normalizedText.length; i++) {
    trigram = advanceTrigram(trigram, normalizedText.charCodeAt(i));
    const offset = blockOffset + hashTrigram(trigram);
    bitmaps[offset] = (bitmaps[offset] ?? 0) | (1 << (passageIndex & 31));
  }
}

/** The passages that may contain `normalizedTerm`, as positions in the concatenated passages of `indexes`. */
export function findCandidatePositions(indexes: readonly PassageIndex[], normalizedTerm: string): number[] {
  const buckets: number[] = [];
  for (let i = 0, trigram = 0; i < normalizedTerm.length; i++) {
    trigram = advanceTrigram(trigram, normalizedTerm.charCodeAt(i));
    if (i >= 2) buckets.push(hashTrigram(trigram));
  }
  const positions: number[] = [];
  let basePosition = 0;
  for (const { passages, bitmaps } of indexes) {
    for (let blockStart = 0; blockStart < passages.length; blockStart += 32) {
      const blockOffset = getBlockOffset(blockStart);
      let bits = -1 >>> Math.max(blockStart + 32 - passages.length, 0);
      for (let i = 0; i < buckets.length && bits !== 0; i++) bits &= bitmaps[blockOffset + (buckets[i] ?? 0)] ?? 0;
      for (; bits !== 0; bits &= bits - 1) positions.push(basePosition + blockStart + 31 - Math.clz32(bits & -bits));
    }
    basePosition += passages.length;
  }
  return positions;
}

async function buildIndex(
  originals: readonly Original[],
  { header: { id: segmentId, format }, yieldIfDue }: IndexingContext,
): Promise<PassageIndex> {
  const passages: IndexedPassage[] = [];
  for (const original of originals.toReversed()) {
    const { role, text: messageText } = formatOriginal(original, format);
    const spans = iterateSpans(messageText, { maxLength: MAX_PASSAGE_LENGTH, overlapLength: OVERLAP_LENGTH });
    for (const { text, firstLine, lastLine } of spans) {
      const normalizedText = normalizeText(text);
      passages.push({ text, firstLine, lastLine, segmentId, messageNumber: original.number, role, normalizedText });
      const pause = yieldIfDue();
      if (pause) await pause;
    }
  }
  const bitmaps = new Int32Array(Math.ceil(passages.length / 32) << BUCKET_BITS);
  for (const [passageIndex, { normalizedText }] of passages.entries()) {
    setPassageBits(bitmaps, passageIndex, normalizedText);
    const pause = yieldIfDue();
    if (pause) await pause;
  }
  const characterCount = passages.reduce((sum, { normalizedText }) => sum + normalizedText.length, 0);
  const byteCount = bitmaps.byteLength + passages.length * BYTES_PER_PASSAGE + characterCount * BYTES_PER_CHARACTER;
  return { passages, bitmaps, byteCount };
}

const loadCachedIndexes = /* @__PURE__ */ createIndexLoader(buildIndex, { maxCacheBytes: MAX_CACHE_BYTES });

/** Newest message first. */
export function loadIndexes(reader: SegmentReader, headers: readonly SegmentHeader[]): Promise<PassageIndex[]> {
  const chunks = headers.flatMap((header) => header.chunks.toReversed().map((chunk) => ({ header, chunk })));
  return loadCachedIndexes(reader, chunks);
}
