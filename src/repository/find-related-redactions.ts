// Alignment finds the redactions of results in the checkpoint that applies. This finds all others.
import { findRedactions } from "../checkpoint/align/find-redactions.ts";
import type { KnownMessage } from "../checkpoint/align/match-messages.ts";
import { countRedactionMarkers, hasRedactionMarker } from "../checkpoint/align/redaction-markers.ts";
import { getClientIndex } from "../history/derive-history.ts";
import { type History, type HistoryPrefix, hasPrefix } from "../history/history.ts";
import { getMessageText } from "../messages/message.ts";
import { type Interruptible, runInSlices } from "../util/yield-to-event-loop.ts";
import { decodeCheckpointRecord } from "./checkpoint-record.ts";
import type { StateConfig, Storage } from "./conversation-state.ts";
import type { AlignedCandidate, RedactedConversation, SearchResult } from "./find-checkpoint.ts";
import { decodeUsageRecord } from "./format-v1.ts";
import { loadCheckpointMessages, loadConversationMessages } from "./load-known-messages.ts";
import { listOpeningKeys, listRelatedKeys, selectRelatedCheckpoints } from "./related-checkpoints.ts";
import { loadSegmentHeaders } from "./segments.ts";
import { getLegacyUsageKeys } from "./usage-records.ts";

export interface CachedRelatedSearch {
  /** The history through this message has been compared with every related checkpoint. */
  comparedPrefix?: HistoryPrefix | undefined;
  /** The store failed during the last comparison, and a newer checkpoint may have been saved since. */
  isComparisonPending?: boolean;
}

/** The keys or the values of the lists of related checkpoints, and of the usage records that lead to `c1` ones. */
export type RelatedGroups<Item> = Readonly<Record<"byResponse" | "byOpening" | "legacyUsage", readonly Item[]>>;

export interface RelatedSearch {
  readonly history: History;
  readonly search: SearchResult;
  /** They join a read that every request makes. */
  readonly keys: RelatedGroups<string>;
  readonly legacyId: string | undefined;
  /** Alignment has found all that is redacted in this checkpoint. */
  readonly skippedKey: string | undefined;
}

function findFirstNewIndex({ record, alignment: { history } }: AlignedCandidate): number {
  return getClientIndex(history, history.messages.findLastIndex(({ number }) => number < record.nextNumber) + 1);
}

/** Alignment accepts another last question, which may be the old one with a redaction. */
function hasMarkedQuestion({ messages }: History, aligned: AlignedCandidate): boolean {
  if (aligned.alignment.hasSameQuestion) return false;
  return messages
    .slice(findFirstNewIndex(aligned))
    .some(({ message }) => message.role === "user" && countRedactionMarkers(getMessageText(message)) > 0);
}

function* hasMarkerFrom({ messages }: History, minIndex: number): Interruptible<boolean> {
  for (const { message, isSystemPrompt } of messages.slice(minIndex)) {
    if (!isSystemPrompt && (yield* hasRedactionMarker(message))) return true;
  }
  return false;
}

export async function planRelatedSearch(
  history: History,
  config: StateConfig,
  { search, cached }: { readonly search: SearchResult; readonly cached: CachedRelatedSearch },
): Promise<RelatedSearch> {
  const { aligned } = search;
  const { comparedPrefix } = cached;
  const isAppended = comparedPrefix !== undefined && hasPrefix(history, comparedPrefix);
  const isQuestionMarked = !isAppended && aligned !== undefined && hasMarkedQuestion(history, aligned);
  // A checkpoint of an earlier request has no message that differs, unless the aligned one has it too.
  const isUnchanged = aligned?.alignment.redactions.length === 0 && !isQuestionMarked && !cached.isComparisonPending;
  const minIndex = isAppended ? comparedPrefix.index + 1 : isUnchanged ? findFirstNewIndex(aligned) : 0;
  const hasMarker = !isAppended && (await runInSlices(hasMarkerFrom(history, minIndex)));
  return {
    history,
    search,
    keys: {
      byResponse: await runInSlices(listRelatedKeys(history, config.scopeHash, { minIndex })),
      byOpening: hasMarker ? await runInSlices(listOpeningKeys(history, config.scopeHash)) : [],
      legacyUsage: isAppended || aligned || search.legacy ? [] : getLegacyUsageKeys(history, config),
    },
    legacyId: isAppended ? undefined : search.legacy?.conversationId,
    skippedKey: isQuestionMarked ? undefined : aligned?.key,
  };
}

/** A change before the first `c1` checkpoint changes all of their keys, but not that of the previous request's usage. */
async function findLegacyId(
  { store }: Storage,
  { history, scopeHash }: { readonly history: History; readonly scopeHash: string },
  usageValues: readonly unknown[],
): Promise<string | undefined> {
  // Newer usage records can have the same keys, but they have a `prefixHash`.
  const segmentId = usageValues.map(decodeUsageRecord).find((usage) => usage && !usage.prefixHash)?.digestSegmentId;
  // A history that contains this digest has none of the stored messages, and so cannot have redacted them.
  if (!segmentId || segmentId === history.digestMessage?.digestTag?.segmentId) return undefined;
  return (await loadSegmentHeaders(store, [segmentId], scopeHash))[0]?.conversationId;
}

/** `values` are those of the search's `keys`. Rejects if the store is unavailable. */
export async function findRelatedRedactions(
  storage: Storage,
  { scopeHash, format }: StateConfig,
  { history, legacyId, skippedKey, values }: RelatedSearch & { readonly values: RelatedGroups<unknown> },
): Promise<RedactedConversation[]> {
  const reader = { storage, history, scopeHash };
  const redacted: RedactedConversation[] = [];
  async function compareMessages(conversationId: string, known: KnownMessage[], hasSameFormat = true): Promise<void> {
    const redactions = await runInSlices(findRedactions(history, { known, hasSameFormat }));
    if (redactions.length > 0) redacted.push({ conversationId, redactions });
  }

  const byResponse = selectRelatedCheckpoints(values.byResponse);
  const byOpening = selectRelatedCheckpoints(values.byOpening);
  // A client that has returned to an earlier turn aligns with a checkpoint other than the newest.
  const isNewestAligned = byOpening[0]?.checkpointKey === skippedKey;
  const comparedKeys = new Set([skippedKey]);
  for (const related of isNewestAligned ? byResponse : [...byResponse, ...byOpening]) {
    if (comparedKeys.has(related.checkpointKey)) continue;
    comparedKeys.add(related.checkpointKey);
    const record = decodeCheckpointRecord((await storage.store.get([related.checkpointKey]))[0]);
    if (!record || hasPrefix(history, record.sourcePrefix)) continue;
    const known = await loadCheckpointMessages(reader, record, related.format);
    await compareMessages(related.conversationId, known, related.format === format.name);
  }
  const conversationId = legacyId ?? (await findLegacyId(storage, reader, values.legacyUsage));
  if (conversationId) await compareMessages(conversationId, await loadConversationMessages(reader, conversationId));
  return redacted;
}
