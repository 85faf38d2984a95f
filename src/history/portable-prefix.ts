// An application holds its messages in another form than its framework sends them: without the system prompt, with
// string content, or with one message for each tool result. These positions and hashes are equal for both forms.

import { hashMessageInSlices } from "../messages/hash-message.ts";
import type { Message, Part, Role } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { hashStrings } from "../util/hash-strings.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";

/** The texts, calls, results and attachments outside system messages, as a linked list, newest first. */
export interface PortablePrefix {
  readonly partCount: number;
  /** Covers all parts. */
  readonly hash: string;
  /** Covers the last part. */
  readonly partHash: string;
  readonly previous: PortablePrefix | undefined;
}

interface PortableHistory {
  readonly messages: readonly {
    readonly pairing: { readonly startsStep: boolean };
    readonly portablePrefix: PortablePrefix;
  }[];
}

const PART_HASH_LENGTH = 10;
const TAIL_PART_COUNT = 3;
const EMPTY_PREFIX: PortablePrefix = { partCount: 0, hash: "", partHash: "", previous: undefined };

/** `part` alone in a message, without what frameworks change: they re-encode attachments, and remove reasoning and blank text. */
function normalizePart(part: Part, messageRole: Role): Message | undefined {
  const role = messageRole === "assistant" ? messageRole : part.type === "result" ? "tool" : "user";
  if (part.type === "result") {
    const isPlain = !(part.isError || part.running || part.media?.length);
    return { role, parts: [isPlain ? part : { type: "result", callId: part.callId, text: part.text }] };
  }
  if (part.type === "call" || (part.type === "text" && part.text.trim() !== "")) return { role, parts: [part] };
  return part.type === "media" ? { role, parts: [] } : undefined;
}

/** The hashes of the last `maxCount` parts, oldest first. */
export function listPartHashes(prefix: PortablePrefix, maxCount = Infinity): string[] {
  const hashes: string[] = [];
  for (let node = prefix; node.previous && hashes.length < maxCount; node = node.previous) hashes.push(node.partHash);
  return hashes.reverse();
}

/** Unlike the hash of all parts, it does not change when the oldest messages are dropped. */
export function getTailHash(prefix: PortablePrefix): string {
  return listPartHashes(prefix, TAIL_PART_COUNT).join("");
}

/** Appends the parts of `message`. `cached` is a prefix that ends with an equal message, and spares hashing its text. */
export function* extendPortablePrefix(
  { message: { role, parts }, hash }: Pick<NumberedMessage, "message" | "hash">,
  { previous = EMPTY_PREFIX, cached }: Record<"previous" | "cached", PortablePrefix | undefined>,
): Interruptible<PortablePrefix> {
  if (role === "system") return previous;
  const normalizedParts = parts.map((part) => normalizePart(part, role)).filter((part) => part !== undefined);
  // Most text is in a message with one part, whose hash is already known.
  const isWholeMessage = (part: Message): boolean =>
    parts.length === 1 && part.role === role && part.parts[0] === parts[0];
  const partHashes = cached ? listPartHashes(cached, normalizedParts.length) : [];
  for (const part of cached ? [] : normalizedParts)
    partHashes.push((isWholeMessage(part) ? hash : yield* hashMessageInSlices(part)).slice(0, PART_HASH_LENGTH));
  return partHashes.reduce(
    (prefix, partHash) => ({
      partCount: prefix.partCount + 1,
      hash: hashStrings([prefix.hash, partHash]),
      partHash,
      previous: prefix,
    }),
    previous,
  );
}

/** The prefix of the first `length` messages. */
export function getPortablePrefix({ messages }: PortableHistory, length = messages.length): PortablePrefix {
  return messages[length - 1]?.portablePrefix ?? EMPTY_PREFIX;
}

/** The prefix of at most the first `partCount` parts, which may end inside a message. */
export function findPortablePrefix(history: PortableHistory, partCount: number): PortablePrefix {
  let prefix = getPortablePrefix(history);
  while (prefix.previous && prefix.partCount > partCount) prefix = prefix.previous;
  return prefix;
}

/** The index of the first step that starts after the first `partCount` parts. */
export function findPortableIndex(history: PortableHistory, partCount: number): number {
  const index = history.messages.findIndex(
    ({ pairing }, length) => pairing.startsStep && getPortablePrefix(history, length).partCount >= partCount,
  );
  return index < 0 ? history.messages.length : index;
}
