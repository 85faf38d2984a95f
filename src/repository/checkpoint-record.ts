// The records of `c2` checkpoints. Users' data contains these field names: add only optional fields.
import * as z from "zod/mini";
import type { StoredCheckpoint, UnfoldedMessage } from "../checkpoint/stored-checkpoint.ts";
import type { Role } from "../messages/message.ts";
import { editsSchema, parseRecord, sizeSchema, summarySchema } from "./format-v1.ts";

const optionalString = z.optional(z.string());
/** Absent if another record has the text. See `loadCheckpointRecords`. */
const sharedTextSchema = z._default(z.string(), "");
const prefixSchema = z.object({ index: z.int(), prefixHash: z.string() });

const unfoldedMessageSchema = z.object({
  number: z.int(),
  role: z.enum(["system", "user", "assistant", "tool"] satisfies Role[]),
  hash: z.string(),
  anchorHash: optionalString,
  metadataHash: optionalString,
  results: z.array(z.object({ hash: z.string(), length: z.int() })),
  digestOffset: z.optional(z.int()),
  native: z.optional(z.unknown()),
  nativeKey: optionalString,
  insertion: z.optional(
    z.object({ text: sharedTextSchema, textKey: optionalString, tokenCount: z.number(), numbers: z.array(z.int()) }),
  ),
  edit: z.optional(
    z.object({
      hash: z.string(),
      edits: editsSchema,
      reasoningSourceNumber: z.optional(z.int()),
      placeholderText: optionalString,
      segmentId: optionalString,
      size: sizeSchema,
    }),
  ),
});

const checkpointSchema = z.object({
  conversationId: z.string(),
  isFirst: z.boolean(),
  missCount: z.int(),
  missedIds: z.optional(z.array(z.string())),
  hasVolatileSystemPrompt: z.boolean(),
  hasPrivateSummaries: z.optional(z.boolean()),
  summaryAnchors: z.array(z.object({ number: z.int(), prefixHash: z.string() })),
  systemPromptHash: z.string(),
  sourcePrefix: prefixSchema,
  sourceTokens: z.number(),
  fold: z.optional(
    z.object({
      segmentId: z.string(),
      digest: sharedTextSchema,
      digestKey: optionalString,
      tokenCount: z.number(),
      summary: z.optional(summarySchema),
      clientPrefix: z.optional(prefixSchema),
    }),
  ),
  foldSignature: optionalString,
  manualFoldId: optionalString,
  coveredMessages: z.array(unfoldedMessageSchema),
  trailingMessages: z.array(unfoldedMessageSchema),
  trailingLineHashes: z.array(z.string()),
  nextNumber: z.int(),
  responseHashes: z.array(z.string()),
});

const pointerSchema = z.array(z.string());

type MessageListName = "coveredMessages" | "trailingMessages";

export interface MessageRecord extends UnfoldedMessage {
  /** The record that contains `native`, if that is large. See `loadLargeMessages`. */
  readonly nativeKey?: string | undefined;
  readonly insertion?:
    | (NonNullable<UnfoldedMessage["insertion"]> & { readonly textKey?: string | undefined })
    | undefined;
}

export interface CheckpointRecord extends StoredCheckpoint {
  readonly fold?: (NonNullable<StoredCheckpoint["fold"]> & { readonly digestKey?: string | undefined }) | undefined;
  readonly coveredMessages: readonly MessageRecord[];
  readonly trailingMessages: readonly MessageRecord[];
  /** Identifies the conversation by its newest responses alone, to recognize a client that changed something else. */
  readonly responseHashes: readonly string[];
}

export function listMessages({ coveredMessages, trailingMessages }: CheckpointRecord): MessageRecord[] {
  return [...coveredMessages, ...trailingMessages];
}

export function mapMessages<Converted>(
  record: CheckpointRecord,
  convert: (message: MessageRecord) => Converted,
): Omit<CheckpointRecord, MessageListName> & Record<MessageListName, Converted[]> {
  return {
    ...record,
    coveredMessages: record.coveredMessages.map(convert),
    trailingMessages: record.trailingMessages.map(convert),
  };
}

/** The digest and the insertions' texts may be empty. `loadCheckpointRecords` returns them too. */
export function decodeCheckpointRecord(record: unknown): CheckpointRecord | undefined {
  return parseRecord(checkpointSchema, record);
}

/** A pointer lists the keys of candidate checkpoints, newest first. It contains no conversation text. */
export function decodePointer(record: unknown): string[] {
  return parseRecord(pointerSchema, record) ?? [];
}
