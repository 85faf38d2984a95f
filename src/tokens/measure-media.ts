import type { MediaPart } from "../messages/message.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { countPdfPages } from "./count-pdf-pages.ts";
import { countTokensInSlices } from "./count-tokens-in-slices.ts";
import { createMediaPayload, type MediaPayload } from "./create-media-payload.ts";
import { type ImageDimensions, parseImageDimensions } from "./parse-image-dimensions.ts";

export interface TokenCounter {
  readonly countTokens: (text: string) => number;
  /** `dimensions` is undefined for an image that is not inline, or whose header cannot be parsed. */
  countImageTokens(dimensions: ImageDimensions | undefined, detail: string | undefined): number;
  getTokensPerPage(): number;
  getTokensPerSecond(kind: "audio" | "video"): number;
}

interface MediaSize {
  readonly tokens: number;
  readonly bytes: number;
  /** In pixels. 0 unless the part is an image with a valid header. */
  readonly longestSide: number;
}

/** The assumed length of content that the provider fetches by URL or file id. */
const DEFAULT_PAGE_COUNT = 5;
const DEFAULT_DURATION_SECONDS = 60;
/** Compressed speech at 64 kbit/s, and video at 1 Mbit/s. */
const BYTES_PER_SECOND = { audio: 8_000, video: 125_000 };
/** Word and Excel files are zipped XML that also contains styles and images. */
const BYTES_PER_OFFICE_TOKEN = 8;

function* estimateDocumentTokens(payload: MediaPayload | undefined, tokenCounter: TokenCounter): Interruptible<number> {
  if (!payload) return DEFAULT_PAGE_COUNT * tokenCounter.getTokensPerPage();
  const isPdf = new TextDecoder().decode(payload.readPrefix(1_024)).includes("%PDF-");
  if (isPdf) return (yield* countPdfPages(payload.readSlices())) * tokenCounter.getTokensPerPage();
  const decoder = new TextDecoder();
  let content = "";
  for (const bytes of payload.readSlices()) {
    if (bytes.length === 0 || bytes.includes(0)) return payload.decodedByteCount / BYTES_PER_OFFICE_TOKEN;
    content += decoder.decode(bytes, { stream: true });
    yield;
  }
  return yield* countTokensInSlices(content, tokenCounter.countTokens);
}

function estimateDurationSeconds(payload: MediaPayload | undefined, kind: "audio" | "video"): number {
  if (!payload) return DEFAULT_DURATION_SECONDS;
  const header = payload.readPrefix(36);
  const isWave = header.length === 36 && new TextDecoder().decode(header.subarray(8, 16)) === "WAVEfmt ";
  const declaredByteRate = isWave ? new DataView(header.buffer, header.byteOffset).getUint32(28, true) : 0;
  return payload.decodedByteCount / (declaredByteRate || BYTES_PER_SECOND[kind]);
}

/** Counts media as the model's provider does: by pixels, pages or seconds, never as base64 text. */
export function* measureMedia(
  { kind, data, reference = "", detail }: MediaPart,
  tokenCounter: TokenCounter,
): Interruptible<MediaSize> {
  const payload = data === undefined ? undefined : createMediaPayload(data);
  const bytes = payload?.encodedByteCount ?? reference.length;
  if (kind === "image") {
    const dimensions = payload && parseImageDimensions(payload);
    const longestSide = dimensions ? Math.max(dimensions.width, dimensions.height) : 0;
    return { tokens: tokenCounter.countImageTokens(dimensions, detail), bytes, longestSide };
  }
  const tokenCount =
    kind === "document"
      ? yield* estimateDocumentTokens(payload, tokenCounter)
      : estimateDurationSeconds(payload, kind) * tokenCounter.getTokensPerSecond(kind);
  return { tokens: Math.ceil(tokenCount), bytes, longestSide: 0 };
}
