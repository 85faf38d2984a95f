import type { Projection } from "../checkpoint/project-history.ts";
import type { StoredRecord } from "../stores/store.ts";
import { type CheckpointRecord, listMessages } from "./checkpoint-record.ts";
import { buildPresenceKey } from "./keys.ts";
import { extractLargeMessages } from "./large-messages.ts";
import { extractSharedTexts } from "./shared-texts.ts";

const BYTES_PER_FINGERPRINT = 150;

interface EncodedCheckpoint {
  readonly presenceKeys: readonly string[];
  /** The checkpoint under `key`, and each shared record that is absent by `presences`, the values of `presenceKeys`. */
  buildRecords(key: string, presences: readonly unknown[]): StoredRecord[];
}

export function encodeCheckpoint(record: CheckpointRecord, projection: Projection): EncodedCheckpoint {
  const { reduced, largeRecords, inlineBytes } = extractLargeMessages(record, projection);
  const { value, sharedRecords } = extractSharedTexts(reduced);
  const bytes = listMessages(record).reduce(
    (sum, { edit }) => sum + BYTES_PER_FINGERPRINT + (edit?.size.bytes ?? 0),
    inlineBytes,
  );
  const referenced = [...largeRecords, ...sharedRecords];
  return {
    presenceKeys: referenced.map(({ key }) => buildPresenceKey(key)),
    buildRecords: (key, presences) => [
      { key, value, bytes },
      ...referenced.flatMap((shared, index) =>
        presences[index] ? [] : [shared, { key: buildPresenceKey(shared.key), value: true, bytes: shared.key.length }],
      ),
    ],
  };
}
