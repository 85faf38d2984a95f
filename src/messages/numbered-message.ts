import type { Message } from "./message.ts";

/**
 * An original message with its number in the conversation. `message` keeps its object identity across requests, so
 * values derived from it can be cached in a WeakMap.
 */
export interface NumberedMessage {
  /** The index in the full history. Digests print it as `m412`, which recall accepts. */
  readonly number: number;
  readonly message: Message;
  /** The hash of `message`. */
  readonly hash: string;
  /** The hash of the scope and of every message up to and including this one. */
  readonly prefixHash: string;
  readonly tokenCount: number;
  /** The caller excludes it from digests and summaries. */
  readonly droppable?: boolean;
  /** It was part of a pinned message that also contained a digest, so later digests retain its text verbatim. */
  readonly wasPinned?: boolean | undefined;
}

/** Droppable and system messages are in neither a digest's entries nor a summary's transcript. */
export function isExcluded({ droppable, message }: NumberedMessage): boolean {
  return Boolean(droppable) || message.role === "system";
}
