import { createParser } from "eventsource-parser";
import { asJsonObject, asString, tryParseJson } from "../../util/json.ts";

export interface ResponseHead {
  readonly status: number;
  readonly contentType: string | undefined;
  /** Set when the client receives this header, and so can detect the end before the stream closes. */
  readonly contentLength?: number;
}

/** Splits a response body into its JSON payloads. */
interface PayloadSplitter {
  feedChunk(chunk: Uint8Array): void;
  endInput?(): void;
}

type OnPayload = (text: string) => void;

const SSE_PREFIXES = ["data:", "event:", "id:", "retry:", ":"];
const SNIFFED_BYTES = 500;
const UNFINISHED_LINE_PATTERN = /"done":\s?false\}\n/;
/** A run of base64 characters that is this long can only be inside a JSON string. */
const MIN_BASE64_BYTES = 256;
/** Completes an escape sequence that the previous chunk started. */
const RETAINED_BASE64_BYTES = 8;
const NON_BASE64_PATTERN = /[^\w+/=-]/;

const isBase64Data = (chunk: Uint8Array): boolean =>
  chunk.length >= MIN_BASE64_BYTES && !NON_BASE64_PATTERN.test(new TextDecoder().decode(chunk));

/** Some servers stream with no Content-Type, or with a wrong one. */
function findEventSplitter(
  { status, contentType = "" }: ResponseHead,
  firstChunk: Uint8Array,
): typeof createSseSplitter | undefined {
  // Gemini labels the plain JSON error of a streamed request as an event stream.
  if (status >= 400) return undefined;
  if (contentType.includes("event-stream")) return createSseSplitter;
  // A frame starts with the highest byte of its length.
  if (contentType.includes("eventstream") || firstChunk[0] === 0) return createAwsEventSplitter;
  const start = new TextDecoder().decode(firstChunk.subarray(0, SNIFFED_BYTES)).trimStart();
  if (contentType.includes("ndjson") || (start.startsWith("{") && UNFINISHED_LINE_PATTERN.test(start)))
    return createLineSplitter;
  const isSse = SSE_PREFIXES.some((prefix) => start.startsWith(prefix) || prefix.startsWith(start));
  return isSse ? createSseSplitter : undefined;
}

interface SplitterOptions {
  readonly onEvent: OnPayload;
  readonly onBody: OnPayload;
  /** A payload that is larger is ignored. Above a tenth of this size, base64 data such as an image is omitted from it. */
  readonly maxPayloadBytes?: number;
}

/** Calls `onEvent` for each event of a stream, or `onBody` for a body that is one JSON text. */
export function createPayloadSplitter(
  head: ResponseHead,
  { onEvent, onBody, maxPayloadBytes = Infinity }: SplitterOptions,
): Required<PayloadSplitter> & { isEventStream(): boolean } {
  let splitter: PayloadSplitter | undefined;
  let createEventSplitter: typeof createSseSplitter | undefined;
  let payloadByteCount = 0;
  function emitEvent(text: string): void {
    payloadByteCount = 0;
    onEvent(text);
  }
  return {
    feedChunk(input): void {
      let chunk = input;
      // Gateways send blank lines to keep a connection open, before a body of either kind.
      if (!splitter && chunk.every((byte) => byte === 0x0a || byte === 0x0d || byte === 0x20)) return;
      if (!splitter) createEventSplitter = findEventSplitter(head, chunk);
      splitter ??= createEventSplitter?.(emitEvent) ?? createWholeBodySplitter(onBody);
      // A binary frame states its length, so no byte of it can be omitted.
      const isText = createEventSplitter !== createAwsEventSplitter;
      if (isText && payloadByteCount > maxPayloadBytes / 10 && isBase64Data(chunk))
        chunk = chunk.subarray(0, RETAINED_BASE64_BYTES);
      payloadByteCount += chunk.length;
      if (payloadByteCount > maxPayloadBytes) {
        const nextLineIndex = chunk.indexOf(0x0a) + 1;
        if (!createEventSplitter || !isText || nextLineIndex === 0) return;
        splitter = createEventSplitter(emitEvent);
        chunk = chunk.subarray(nextLineIndex);
        payloadByteCount = chunk.length;
      }
      splitter.feedChunk(chunk);
    },
    endInput(): void {
      if (payloadByteCount <= maxPayloadBytes) (splitter ?? createWholeBodySplitter(onBody)).endInput?.();
    },
    isEventStream: () => splitter !== undefined && !splitter.endInput,
  };
}

function createSseSplitter(onPayload: OnPayload): PayloadSplitter {
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => onPayload(data) });
  return { feedChunk: (chunk) => parser.feed(decoder.decode(chunk, { stream: true })) };
}

function createLineSplitter(onPayload: OnPayload): PayloadSplitter {
  const decoder = new TextDecoder();
  let partialLine = "";
  return {
    feedChunk(chunk): void {
      const [firstLine, ...otherLines] = decoder.decode(chunk, { stream: true }).split("\n");
      const lines = [partialLine + firstLine, ...otherLines];
      partialLine = lines.pop() ?? "";
      for (const line of lines) if (line.trim()) onPayload(line);
    },
  };
}

function createWholeBodySplitter(onPayload: OnPayload): PayloadSplitter {
  const decoder = new TextDecoder();
  let text = "";
  return {
    feedChunk(chunk): void {
      text += decoder.decode(chunk, { stream: true });
    },
    endInput: () => onPayload(text),
  };
}

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;

/** Splits AWS binary frames: frame length, headers length, checksum, headers, payload, checksum. */
function createAwsEventSplitter(onPayload: OnPayload): PayloadSplitter {
  const decoder = new TextDecoder();
  let chunks: Uint8Array[] = [];
  let missingByteCount = PRELUDE_BYTES;
  return {
    feedChunk(chunk): void {
      chunks.push(chunk);
      missingByteCount -= chunk.length;
      if (missingByteCount > 0) return;
      let unparsed = concatChunks(chunks);
      let requiredByteCount = PRELUDE_BYTES;
      while (unparsed.length >= PRELUDE_BYTES) {
        const prelude = new DataView(unparsed.buffer, unparsed.byteOffset);
        const length = Math.max(prelude.getUint32(0), PRELUDE_BYTES);
        if (unparsed.length < length) {
          requiredByteCount = length;
          break;
        }
        const payload = decoder.decode(
          unparsed.subarray(PRELUDE_BYTES + prelude.getUint32(4), length - CHECKSUM_BYTES),
        );
        onPayload(unwrapModelEvent(payload));
        unparsed = unparsed.subarray(length);
      }
      chunks = [unparsed];
      missingByteCount = requiredByteCount - unparsed.length;
    },
  };
}

/** `InvokeModelWithResponseStream` wraps each of the model's own events in base64. */
function unwrapModelEvent(payload: string): string {
  const base64 = payload.includes('"bytes"') && asString(asJsonObject(tryParseJson(payload)).bytes);
  try {
    return base64 ? new TextDecoder().decode(Uint8Array.fromBase64(base64)) : payload;
  } catch {
    return payload;
  }
}

function concatChunks(chunks: readonly Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    joined.set(chunk, offset);
    offset += chunk.length;
  }
  return joined;
}
