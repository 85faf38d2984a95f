import { LRUCache } from "lru-cache";
import type { History } from "../history/history.ts";
import { findMarkerIds } from "../messages/clip-marker.ts";
import type { Store, StoredRecord } from "../stores/store.ts";
import { buildRemovalWrite, decodeConversationRecord } from "./conversation-record.ts";
import { type DeletionGuard, putUnlessDeleted } from "./deletion-guard.ts";
import { buildConversationKey } from "./keys.ts";
import { continuesRequest, type Removal } from "./removal.ts";

const MAX_BYTES = 256 * 2 ** 20;
const MIN_RETRY_DELAY_MS = 1_000;
const MAX_RETRY_DELAY_MS = 60_000;

interface UnsavedSegment {
  readonly conversationId: string;
  readonly scopeHash: string;
  readonly deletionGuard: DeletionGuard;
  readonly removal: Removal;
  readonly records: readonly StoredRecord[];
}

/**
 * The segments that the store rejected for a client with a full history, which may then replace that history with the
 * result. They stay in this process until the store accepts them, or a later request has the full history.
 */
export interface UnsavedSegments {
  addSegment(segmentId: string, segment: UnsavedSegment): void;
  deleteSegment(segmentId: string): void;
  /** Saves those that `history` refers to, and discards those that it contains. Rejects with the store's error. */
  reconcileSegments(history: History, scopeHash: string): Promise<void>;
}

export function createUnsavedSegments(store: Store): UnsavedSegments {
  const segments = new LRUCache<string, UnsavedSegment>({
    maxSize: MAX_BYTES,
    sizeCalculation: ({ records }) => Math.ceil(records.reduce((sum, { bytes }) => sum + bytes, 0)),
  });
  let isRetryScheduled = false;

  async function saveSegment(segmentId: string): Promise<void> {
    const segment = segments.peek(segmentId);
    if (!segment) return;
    const { conversationId, scopeHash, deletionGuard, removal, records } = segment;
    const stored = decodeConversationRecord((await store.get([buildConversationKey(conversationId)]))[0]);
    const record = stored ?? { removals: [], scopeHash, hasRetention: deletionGuard.status === "new" };
    const write = buildRemovalWrite(conversationId, record, removal);
    const allRecords = [...records, ...write.records];
    await putUnlessDeleted(store, deletionGuard, { ...write, conversationId, scopeHash, records: allRecords });
    segments.delete(segmentId);
  }

  function scheduleRetry(delayMs: number): void {
    isRetryScheduled = segments.size > 0;
    if (!isRetryScheduled) return;
    const timer = setTimeout(async () => {
      for (const segmentId of [...segments.keys()]) await saveSegment(segmentId).catch(() => {});
      scheduleRetry(Math.min(2 * delayMs, MAX_RETRY_DELAY_MS));
    }, delayMs);
    // On edge runtimes, a timer is a number.
    timer.unref?.();
  }

  return {
    addSegment(segmentId, segment): void {
      segments.set(segmentId, segment);
      if (!isRetryScheduled) scheduleRetry(MIN_RETRY_DELAY_MS);
    },
    deleteSegment: (segmentId) => void segments.delete(segmentId),
    async reconcileSegments(history, scopeHash): Promise<void> {
      if (segments.size === 0) return;
      const markerIds = history.markedMessages.flatMap(({ message }) => findMarkerIds(message));
      const referencedIds = new Set([history.digestMessage?.digestTag?.segmentId, ...markerIds]);
      for (const [segmentId, segment] of [...segments.entries()]) {
        if (segment.scopeHash !== scopeHash) continue;
        if (referencedIds.has(segmentId)) await saveSegment(segmentId);
        else if (continuesRequest(history, segment.removal)) segments.delete(segmentId);
      }
    },
  };
}
