// Every checkpoint contains the messages that its fold retains. A large one, such as a request with a screenshot or a
// PDF, is stored once for its conversation instead. Users' data contains these field names.
import * as z from "zod/mini";
import type { Projection } from "../checkpoint/project-history.ts";
import type { StoredRecord } from "../stores/store.ts";
import { type CheckpointRecord, listMessages, mapMessages } from "./checkpoint-record.ts";
import { parseRecord } from "./format-v1.ts";
import { buildLargeMessageKey } from "./keys.ts";
import type { GetRecords } from "./portable-fold.ts";

const MIN_LARGE_BYTES = 64_000;
const largeMessageSchema = z.object({ number: z.int(), hash: z.string(), native: z.unknown() });

export function decodeLargeMessage(value: unknown): z.infer<typeof largeMessageSchema> | undefined {
  return parseRecord(largeMessageSchema, value);
}

/** Replaces each large message by the key of one of `largeRecords`. `inlineBytes` is the size of the others. */
export function extractLargeMessages(
  record: CheckpointRecord,
  projection: Projection,
): { reduced: CheckpointRecord; largeRecords: StoredRecord[]; inlineBytes: number } {
  const parsedByHash = new Map(projection.includedMessages.map((parsed) => [parsed.hash, parsed]));
  const largeRecords: StoredRecord[] = [];
  let inlineBytes = 0;
  const reduced = mapMessages(record, (message) => {
    const { number, hash, native } = message;
    const parsed = native === undefined ? undefined : parsedByHash.get(hash);
    if (!parsed || parsed.size.bytes < MIN_LARGE_BYTES) {
      inlineBytes += parsed?.size.bytes ?? 0;
      return message;
    }
    const nativeKey = buildLargeMessageKey(record.conversationId, { number, hash, pinned: parsed.pinned });
    largeRecords.push({ key: nativeKey, value: { number, hash, native }, bytes: parsed.size.bytes });
    return { ...message, native: undefined, nativeKey };
  });
  return { reduced, largeRecords, inlineBytes };
}

/** Completes a decoded `record`. Undefined if one of its large messages cannot be read. */
export async function loadLargeMessages(
  getRecords: GetRecords,
  record: CheckpointRecord,
): Promise<CheckpointRecord | undefined> {
  const keys = listMessages(record).flatMap(({ native, nativeKey }) => (native === undefined && nativeKey) || []);
  if (keys.length === 0) return record;
  const natives = (await getRecords(keys)).map((value) => decodeLargeMessage(value)?.native);
  if (natives.includes(undefined)) return undefined;
  return mapMessages(record, (message) =>
    message.nativeKey && message.native === undefined
      ? { ...message, native: natives[keys.indexOf(message.nativeKey)] }
      : message,
  );
}
