import { getMediaParts, type Message, type Part, type ReasoningPart } from "../messages/message.ts";
import { type Interruptible, runToCompletion } from "../util/yield-to-event-loop.ts";
import { countTokensInSlices } from "./count-tokens-in-slices.ts";
import { measureMedia, type TokenCounter } from "./measure-media.ts";

export interface MessageSize {
  readonly tokens: number;
  /** The approximate size of the serialized JSON, including media. */
  readonly bytes: number;
  readonly mediaBytes: number;
  readonly images: number;
  /** The longest side of any of its images, in pixels. */
  readonly longestSide: number;
}

/** The role and the delimiters of a chat template. */
export const TOKENS_PER_MESSAGE = 4;
/** The keys, ids and punctuation around a part. */
const BYTES_PER_PART = 64;

/** JSON escapes add about 5% to ASCII. Other scripts take up to 3 bytes per character, and about 4 per token. */
const estimateJsonBytes = (text: string, tokens: number): number =>
  Math.ceil(Math.max(1.05 * text.length, 3.5 * tokens));

/** The provider bills the plaintext. `encrypted` is base64 of about 650 bytes of overhead plus 4 bytes per token. */
function estimateEncryptedTokens({ encrypted = "" }: ReasoningPart): number {
  return Math.ceil(Math.max(0, 0.75 * encrypted.length - 650) / 4);
}

export function measureMessage(message: Message, tokenCounter: TokenCounter): MessageSize {
  return runToCompletion(measureMessageInSlices(message, tokenCounter));
}

function listTexts(part: Part): string[] {
  if (part.type === "call") return [part.name, part.arguments];
  return part.type === "media" ? [] : [part.type === "opaque" ? part.json : part.text];
}

export function* measureMessageInSlices(message: Message, tokenCounter: TokenCounter): Interruptible<MessageSize> {
  const size = { tokens: TOKENS_PER_MESSAGE, bytes: 0, mediaBytes: 0, images: 0, longestSide: 0 };
  for (const part of message.parts) {
    size.bytes += BYTES_PER_PART + (part.type === "reasoning" ? (part.encrypted?.length ?? 0) : 0);
    for (const text of listTexts(part)) {
      const tokens = yield* countTokensInSlices(text, tokenCounter.countTokens);
      // If both are present, `text` is only a summary of `encrypted`, so the larger count applies.
      size.tokens += part.type === "reasoning" ? Math.max(tokens, estimateEncryptedTokens(part)) : tokens;
      size.bytes += estimateJsonBytes(text, tokens);
    }
  }
  for (const part of getMediaParts(message)) {
    const { tokens, bytes, longestSide } = yield* measureMedia(part, tokenCounter);
    size.tokens += tokens;
    size.bytes += bytes;
    size.mediaBytes += bytes;
    size.images += part.kind === "image" ? 1 : 0;
    size.longestSide = Math.max(size.longestSide, longestSide);
  }
  return size;
}
