import * as z from "zod/mini";
import type { PutOptions, StoredRecord } from "../stores/store.ts";
import { parseRecord } from "./format-v1.ts";
import { buildConversationKey, buildNewestRemovalKey } from "./keys.ts";
import { addRemoval, PERMANENT_REMOVAL, type Removal, removalSchema } from "./removal.ts";

const RECORD_BYTES = 150;

/** Exists for as long as its conversation does. Users' data contains these field names: add only optional fields. */
const conversationSchema = z.object({
  /** Those that no later request has confirmed. While there is one, the store may have the only copy. */
  removals: z.prefault(z.array(removalSchema), [PERMANENT_REMOVAL]),
  /** Absent until a request follows a `compact` that had no scope. */
  scopeHash: z.optional(z.string()),
  /** Absent if the conversation was first stored by a version without default retention. */
  hasRetention: z.optional(z.boolean()),
  /** Milliseconds since the epoch. */
  savedAt: z.optional(z.number()),
});

export type ConversationRecord = z.infer<typeof conversationSchema>;

export function decodeConversationRecord(record: unknown): ConversationRecord | undefined {
  return parseRecord(conversationSchema, record);
}

export function encodeConversationRecord(conversationId: string, record: ConversationRecord): StoredRecord {
  return { key: buildConversationKey(conversationId), value: { ...record, savedAt: Date.now() }, bytes: RECORD_BYTES };
}

/** The records that add `removal`. The second lets `recordClientCopy` detect that it has overwritten the first. */
export function buildRemovalWrite(
  conversationId: string,
  record: ConversationRecord,
  removal: Removal,
): PutOptions & { readonly records: StoredRecord[] } {
  const extended = { ...record, removals: addRemoval(record.removals, removal) };
  const newest = { key: buildNewestRemovalKey(conversationId), value: removal, bytes: RECORD_BYTES };
  return { ...buildPutOptions(extended), records: [encodeConversationRecord(conversationId, extended), newest] };
}

/** The options of every `put` that writes `record`. */
export function buildPutOptions({ scopeHash, hasRetention, removals }: ConversationRecord): PutOptions {
  const mayBeOnlyCopy = removals.some(({ isResultHidden }) => !isResultHidden);
  return { scope: scopeHash, expires: Boolean(hasRetention) && !mayBeOnlyCopy, mayBeOnlyCopy };
}
