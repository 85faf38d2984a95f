import { splitBytes } from "../util/byte-chunks.ts";
import { SLICE_LENGTH } from "../util/yield-to-event-loop.ts";

/** Inline media that is decoded on demand. */
export interface MediaPayload {
  readonly decodedByteCount: number;
  /** The size inside a JSON body. */
  readonly encodedByteCount: number;
  /** Decodes approximately the first `byteCount` bytes. The result is empty if the data is not valid base64. */
  readPrefix(byteCount: number): Uint8Array;
  /** Decodes all bytes, a slice at a time. A slice is empty if it is not valid base64. */
  readSlices(): Iterable<Uint8Array>;
}

/** Accepts both base64 alphabets, whitespace and incorrect padding. */
function normalizeBase64(base64: string): string {
  return base64
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[\s=]+/g, "");
}

function decodeBase64(normalized: string): Uint8Array {
  try {
    // Truncation can leave one trailing character, which encodes no complete byte.
    return Uint8Array.fromBase64(normalized.length % 4 === 1 ? normalized.slice(0, -1) : normalized);
  } catch {
    return new Uint8Array();
  }
}

function* decodeBase64Slices(base64: string): Generator<Uint8Array> {
  let pending = "";
  for (let offset = 0; offset < base64.length; offset += SLICE_LENGTH) {
    pending += normalizeBase64(base64.slice(offset, offset + SLICE_LENGTH));
    const isLast = offset + SLICE_LENGTH >= base64.length;
    const length = isLast ? pending.length : pending.length - (pending.length % 4);
    if (length > 1) yield decodeBase64(pending.slice(0, length));
    pending = pending.slice(length);
  }
}

const computeBase64Length = (byteCount: number): number => 4 * Math.ceil(byteCount / 3);

/** `data` is base64, a data URL or bytes. */
export function createMediaPayload(data: string | Uint8Array): MediaPayload {
  if (typeof data !== "string") {
    const readPrefix = (byteCount: number): Uint8Array => data.subarray(0, byteCount);
    return {
      decodedByteCount: data.length,
      encodedByteCount: computeBase64Length(data.length),
      readPrefix,
      readSlices: () => splitBytes(data),
    };
  }
  const startIndex = data.startsWith("data:") ? data.indexOf(",") + 1 : 0;
  return {
    decodedByteCount: Math.floor(((data.length - startIndex) * 3) / 4),
    encodedByteCount: data.length,
    readPrefix: (byteCount) =>
      decodeBase64(normalizeBase64(data.slice(startIndex, startIndex + computeBase64Length(byteCount)))),
    readSlices: () => decodeBase64Slices(data.slice(startIndex)),
  };
}
