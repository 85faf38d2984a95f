// A history that differs within its conversation's first stored request aligns with no checkpoint, and gets another id.
// Deleting that id would leave the earlier text, so these functions connect the two where the evidence allows it.

import type { Redaction } from "../checkpoint/align/redaction.ts";
import { addsExplicitMarker, countRedactionMarkers, getAllText } from "../checkpoint/align/redaction-markers.ts";
import type { History } from "../history/history.ts";
import type { Store } from "../stores/store.ts";
import type { MissedCheckpoint, RedactedConversation } from "./find-checkpoint.ts";
import { joinFirstRequest } from "./fork-conversation.ts";
import { SEGMENT_KEY_PREFIX } from "./keys.ts";

interface RedactedHistory {
  readonly history: History;
  readonly missed: MissedCheckpoint | undefined;
  readonly redacted: readonly RedactedConversation[];
}

/**
 * The conversation of `missed`, if `history` redacts no other and each changed message has a marker. Two users may share
 * a first stored request, so there the marker must be explicit, and the next responses must not differ.
 */
export async function findRedactedOwnerId(
  store: Store,
  { history, missed, redacted }: RedactedHistory,
): Promise<string | undefined> {
  const entries = redacted.filter(({ redactions }) => redactions.length > 0);
  if (!missed || entries.length === 0) return undefined;
  const { conversationId, isFirst } = missed.record;
  const hasMarker = ({ replacement }: Redaction): boolean => {
    const text = getAllText(replacement.message);
    return isFirst ? addsExplicitMarker("", text) : countRedactionMarkers(text) > 0;
  };
  const isOwner = entries.every(
    (entry) => entry.conversationId === conversationId && entry.redactions.every(hasMarker),
  );
  return isOwner && (!isFirst || (await joinFirstRequest(store, conversationId, history))) ? conversationId : undefined;
}

/** Deletes the conversations that an unstable client started before `missed`, unless they have originals. */
export async function deleteMissedConversations(store: Store, { record }: MissedCheckpoint): Promise<void> {
  for (const conversationId of record.missedIds ?? []) {
    if (conversationId === record.conversationId) continue;
    const keys = await store.keys(conversationId);
    if (!keys.some((key) => key.startsWith(SEGMENT_KEY_PREFIX))) await store.delete(conversationId);
  }
}
