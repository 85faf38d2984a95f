// A key belongs to one conversation, and a segment's id is in the client's history. A fork therefore keeps a copy of
// each segment that it shares, and puts the copy under the original id once the other conversation is deleted.

import { computeId } from "../checkpoint/checkpoint.ts";
import type { Store, StoredRecord } from "../stores/store.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import { putIfExists } from "./deletion-guard.ts";
import { encodeSegmentHeader } from "./format-v1.ts";
import { buildSegmentKey, isForkId } from "./keys.ts";
import { loadOrigin } from "./origin-record.ts";
import { buildSegmentRecords, loadSegment, loadSegmentHeaders, measureContent } from "./segments.ts";

const HEADER_BYTES = 1000;

const computeCopyId = (forkId: string, segmentId: string): string => computeId("copy", forkId, segmentId);

export async function buildSegmentCopies(
  store: Store,
  forkId: string,
  segmentIds: readonly string[],
): Promise<StoredRecord[]> {
  const records: StoredRecord[] = [];
  for (const segmentId of segmentIds) {
    const segment = await loadSegment(store, segmentId);
    if (!segment) continue;
    const bytes = measureContent(segment.originals);
    const copy = { ...segment, id: computeCopyId(forkId, segmentId), conversationId: forkId };
    records.push(...(await runInSlices(buildSegmentRecords(copy, bytes))));
  }
  return records;
}

/** Reads nothing unless the conversation is a fork. */
export async function restoreSharedSegments(store: Store, conversationId: string | undefined): Promise<void> {
  if (conversationId === undefined || !isForkId(conversationId)) return;
  const { sharedSegmentIds = [] } = (await loadOrigin(store, conversationId)) ?? {};
  const headers = await loadSegmentHeaders(store, sharedSegmentIds);
  const missingIds = sharedSegmentIds.filter((_, index) => !headers[index]);
  if (missingIds.length === 0) return;
  const copies = await loadSegmentHeaders(
    store,
    missingIds.map((id) => computeCopyId(conversationId, id)),
  );
  const records = missingIds.flatMap((id, index) =>
    copies[index]
      ? { key: buildSegmentKey(id), value: encodeSegmentHeader({ ...copies[index], id }), bytes: HEADER_BYTES }
      : [],
  );
  if (records.length > 0) await putIfExists(store, conversationId, records);
}
