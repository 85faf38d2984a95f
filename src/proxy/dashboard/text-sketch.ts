// Relates a redacted message to its old version by their words, for a request that shares no message with its log.
import { crc32 } from "node:zlib";
import { countRedactionMarkers, removeRedactionMarkers } from "../../checkpoint/align/redaction-markers.ts";
import { getAnchorText } from "../../history/fingerprint-message.ts";
import type { Message } from "../../messages/message.ts";

/** In a script without spaces, each character is a term. */
const WORD_OR_UNSPACED_CHARACTER =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]|[[\p{L}\d]--[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]]+/gv;
const MAX_SCANNED_LENGTH = 20_000;
const SAMPLE_SIZE = 32;
const LEADING_TERM_COUNT = 8;
/** A marker may name what it replaces. */
const MAX_ADDED_TERM_COUNT = 1;
/** Markers may replace this many sampled terms, or half of them. */
const MAX_REMOVED_TERM_COUNT = 6;

/** A bounded description of what a model or a person wrote in a message. It contains no text. */
export interface TextSketch {
  readonly markerCount: number;
  readonly termCount: number;
  /** The lowest distinct hashes of the terms outside markers, ascending. Similar texts sample the same terms. */
  readonly sample: readonly number[];
  readonly leadingHashes: readonly number[];
}

const sketchesByMessage = new WeakMap<Message, TextSketch>();

function buildTextSketch(message: Message): TextSketch {
  const text = getAnchorText(message, {});
  const terms = removeRedactionMarkers(text.slice(0, MAX_SCANNED_LENGTH)).match(WORD_OR_UNSPACED_CHARACTER) ?? [];
  const hashes = terms.map((term) => crc32(term) >>> 2);
  return {
    markerCount: countRedactionMarkers(text),
    termCount: terms.length,
    sample: [...Uint32Array.from(new Set(hashes)).sort().subarray(0, SAMPLE_SIZE)],
    leadingHashes: hashes.slice(0, LEADING_TERM_COUNT),
  };
}

export const getTextSketch = (message: Message): TextSketch =>
  sketchesByMessage.getOrInsertComputed(message, buildTextSketch);

/** Whether a marker may have replaced all of `old` but its first terms. */
function isLeadingPart({ leadingHashes }: TextSketch, old: TextSketch): boolean {
  const { length } = leadingHashes;
  return (
    length > 1 && length < LEADING_TERM_COUNT && leadingHashes.every((hash, index) => hash === old.leadingHashes[index])
  );
}

export function isRedactedVersion(sketch: TextSketch, old: TextSketch): boolean {
  if (sketch.markerCount <= old.markerCount || sketch.termCount > old.termCount + sketch.markerCount) return false;
  if (isLeadingPart(sketch, old)) return true;
  const maxHash = old.sample[SAMPLE_SIZE - 1] ?? Infinity;
  let [keptCount, addedCount] = [0, 0];
  for (const hash of sketch.sample) {
    if (hash > maxHash) break;
    if (old.sample.includes(hash)) keptCount++;
    else if (++addedCount > MAX_ADDED_TERM_COUNT) return false;
  }
  return keptCount > addedCount && old.sample.length - keptCount <= Math.max(MAX_REMOVED_TERM_COUNT, keptCount);
}
