// A chat saves a checkpoint for each question, with the same digest and the same earlier excerpts. Each of those texts
// is stored once for its conversation instead. Users' data contains these field names.
import type { StoredRecord } from "../stores/store.ts";
import {
  type CheckpointRecord,
  decodeCheckpointRecord,
  listMessages,
  type MessageRecord,
  mapMessages,
} from "./checkpoint-record.ts";
import { buildSharedTextKey } from "./keys.ts";
import type { GetRecords } from "./portable-fold.ts";

/** Replaces the digest and the insertions' texts by the keys of `sharedRecords`. */
export function extractSharedTexts(record: CheckpointRecord): { value: unknown; sharedRecords: StoredRecord[] } {
  const { conversationId, fold } = record;
  const recordsByKey = new Map<string, StoredRecord>();
  function addText(text: string): string {
    const key = buildSharedTextKey(conversationId, text);
    recordsByKey.set(key, { key, value: text, bytes: text.length });
    return key;
  }
  function extractInsertion(message: MessageRecord): object {
    const { insertion } = message;
    if (!insertion) return message;
    return { ...message, insertion: { ...insertion, text: undefined, textKey: addText(insertion.text) } };
  }
  const value = {
    ...mapMessages(record, extractInsertion),
    fold: fold && { ...fold, digest: undefined, digestKey: addText(fold.digest) },
  };
  return { value, sharedRecords: [...recordsByKey.values()] };
}

function listTextKeys(record: CheckpointRecord): string[] {
  const keys = [record.fold?.digestKey, ...listMessages(record).map(({ insertion }) => insertion?.textKey)];
  return keys.filter((key) => key !== undefined);
}

/** The checkpoint at each of `keys` with its shared texts. It is undefined if one of them cannot be read. */
export async function loadCheckpointRecords(
  getRecords: GetRecords,
  keys: readonly string[],
): Promise<(CheckpointRecord | undefined)[]> {
  const records = (await getRecords(keys)).map(decodeCheckpointRecord);
  const textKeys = [...new Set(records.flatMap((record) => (record ? listTextKeys(record) : [])))];
  if (textKeys.length === 0) return records;
  const texts = new Map((await getRecords(textKeys)).map((value, index) => [textKeys[index], value]));
  const restoreInsertion = ({ insertion, ...message }: MessageRecord): MessageRecord => ({
    ...message,
    insertion: insertion?.textKey ? { ...insertion, text: texts.get(insertion.textKey) as string } : insertion,
  });
  return records.map((record) => {
    if (!record || listTextKeys(record).some((key) => typeof texts.get(key) !== "string")) return undefined;
    const { fold } = record;
    return {
      ...mapMessages(record, restoreInsertion),
      fold: fold?.digestKey ? { ...fold, digest: texts.get(fold.digestKey) as string } : fold,
    };
  });
}
