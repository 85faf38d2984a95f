import type { Message } from "../messages/message.ts";
import type { ToolDefinition } from "../providers/format.ts";

export interface TranscriptMessage extends Message {
  /** The harness wrote this message in the user role, for example to attach a file. */
  readonly droppable?: boolean;
  /** When it was logged, in milliseconds since the epoch. */
  readonly timestampMs?: number;
}

/** A conversation in a provider-neutral form. */
export interface ParsedTranscript {
  readonly messages: Iterable<TranscriptMessage>;
  readonly model?: string;
  readonly replyTokens?: number;
  readonly tools?: readonly ToolDefinition[];
  /** The names of the request fields and built-in tools that parsing omitted. */
  readonly omittedNames?: readonly string[];
}
