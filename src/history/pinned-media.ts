// Where roles must alternate, a pinned user message is merged with the digest. If the client replaces its history with
// that result, the next digest quotes the pinned text, and is merged with the media that the old tag lists.
import { hashMessageInSlices } from "../messages/hash-message.ts";
import { getMediaParts, type MediaPart, type Message } from "../messages/message.ts";
import type { TokenCounter } from "../tokens/measure-media.ts";
import { type MessageSize, measureMessageInSlices } from "../tokens/measure-message.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";

const HASH_LENGTH = 6;

export interface PinnedMedia {
  readonly parts: readonly MediaPart[];
  readonly hashes: readonly string[];
  readonly size: MessageSize;
}

/** The form in which a digest tag lists each of `parts`. */
export function* hashMediaParts(parts: readonly MediaPart[]): Interruptible<string[]> {
  const hashes: string[] = [];
  for (const part of parts)
    hashes.push((yield* hashMessageInSlices({ role: "user", parts: [part] })).slice(0, HASH_LENGTH));
  return hashes;
}

/** The media of `message` that have one of `listedHashes`. Undefined if there are none. */
export function* findPinnedMedia(
  message: Message,
  listedHashes: readonly string[],
  tokenCounter: TokenCounter,
): Interruptible<PinnedMedia | undefined> {
  const allParts = getMediaParts(message);
  const allHashes = yield* hashMediaParts(allParts);
  const hashes = allHashes.filter((hash) => listedHashes.includes(hash));
  if (hashes.length === 0) return undefined;
  const parts = allParts.filter((_, index) => listedHashes.includes(allHashes[index] ?? ""));
  return { parts, hashes, size: yield* measureMessageInSlices({ role: "user", parts }, tokenCounter) };
}
