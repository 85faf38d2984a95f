import type { Projection } from "../checkpoint/project-history.ts";
import { buildStoredCheckpoint } from "../checkpoint/stored-checkpoint.ts";
import { findResponseIndexes, type History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import type { PutOptions, Store, StoredRecord } from "../stores/store.ts";
import { getErrorMessage, OnlyCopyLimitError, StoreError } from "../util/errors.ts";
import type { Warning } from "../util/warning.ts";
import { type Interruptible, runInSlices } from "../util/yield-to-event-loop.ts";
import { buildAutomaticFoldRecord, buildOwnerRecord } from "./automatic-folds.ts";
import { buildClipSegments, buildFoldSegment, type PendingSegment } from "./build-segments.ts";
import { type CheckpointRecord, decodePointer, listMessages } from "./checkpoint-record.ts";
import {
  buildPutOptions,
  buildRemovalWrite,
  type ConversationRecord,
  decodeConversationRecord,
  encodeConversationRecord,
} from "./conversation-record.ts";
import type { ConversationState, StateConfig, Storage } from "./conversation-state.ts";
import { putUnlessDeleted } from "./deletion-guard.ts";
import { encodeCheckpoint } from "./encode-checkpoint.ts";
import type { Candidate } from "./find-checkpoint.ts";
import { getRecordGroups } from "./get-record-groups.ts";
import { buildCheckpointKey, buildConversationKey, UNSCOPED_HASH } from "./keys.ts";
import { loadMissingOriginals } from "./load-state.ts";
import { findResponseHashes, getLookupKeys, getRequestKey } from "./lookup-keys.ts";
import { buildManualFoldRecords, type ManualFold } from "./manual-folds.ts";
import { buildFirstRequestRecords } from "./origin-record.ts";
import { buildPortableFold } from "./portable-fold.ts";
import { describeDigest } from "./redacted-digest.ts";
import { buildRelatedRecord, listCheckpointRelatedKeys } from "./related-checkpoints.ts";
import { buildRemoval } from "./removal.ts";
import { buildSegmentRecords } from "./segments.ts";

/** Conversations and branches that share a lookup key. One that is displaced is still found by its request key. */
const MAX_POINTER_LENGTH = 8;
const DELETION_FAILURE: WriteFailure = { cause: "The conversation was deleted during this request." };

export interface CheckpointUpdate {
  readonly state: ConversationState;
  readonly projection: Projection;
  /** The messages that a new fold removed. Undefined when the fold is unchanged. */
  readonly newlyFoldedMessages?: readonly ParsedMessage[] | undefined;
  /** From `compact`, whose caller may replace its history with the result, even if nothing more is removed. */
  readonly isManual?: boolean;
  readonly manualFold?: ManualFold | undefined;
}

interface CheckpointWrite {
  readonly update: CheckpointUpdate;
  readonly records: readonly StoredRecord[];
  readonly storedConversation: ConversationRecord | undefined;
  readonly hasNewSegments: boolean;
}

type ConversationWrite = PutOptions & { readonly records: readonly StoredRecord[] };
type WriteFailure = { readonly cause: unknown };
type WriteResult = { readonly failure?: WriteFailure | undefined; readonly warnings: readonly Warning[] };

/** The segments that the store does not have yet. Without an archived checkpoint, that is all of them. */
async function buildNewSegments(
  storage: Storage,
  config: StateConfig,
  { state, projection, newlyFoldedMessages }: CheckpointUpdate,
  checkpointKey: string,
): Promise<PendingSegment[]> {
  const { history, fold } = projection;
  const archived = state.checkpoint?.isArchived ? state.checkpoint : undefined;
  const segments = await runInSlices(buildClipSegments(projection, archived, config.format));
  if (!fold || fold === archived?.fold) return segments;
  const parentId = archived?.fold?.segmentId;
  if (newlyFoldedMessages) storage.originalsLoader.cacheFoldedMessages(fold.segmentId, newlyFoldedMessages);
  const increment = parentId && newlyFoldedMessages ? { parentId, messages: newlyFoldedMessages } : undefined;
  const originals = await loadMissingOriginals(storage, state, config.scopeHash);
  const { content, bytes } = await runInSlices(buildFoldSegment({ history, fold, originals, increment }, config));
  return [...segments, { content: { ...content, digest: describeDigest(fold.digest, checkpointKey) }, bytes }];
}

function* buildRecordsBySegmentId(
  segments: readonly PendingSegment[],
  { facts: { conversationId }, isReplaced }: ConversationState,
  { scopeHash, format }: StateConfig,
): Interruptible<Map<string, StoredRecord[]>> {
  const records = new Map<string, StoredRecord[]>();
  for (const { content, bytes } of segments) {
    const segment = { ...content, conversationId, scopeHash, format: format.name, isReplaced };
    records.set(content.id, yield* buildSegmentRecords(segment, bytes));
  }
  return records;
}

/** Describes a new fold to the calls that have the same messages in another form. */
async function buildPortableFoldRecords(
  { cache }: Storage,
  scopeHash: string,
  { state, projection: { fold }, manualFold }: CheckpointUpdate,
): Promise<StoredRecord[]> {
  const {
    clientHistory,
    checkpoint,
    facts: { conversationId, manualFoldId },
  } = state;
  if (manualFold) return buildManualFoldRecords(manualFold, clientHistory, cache.get);
  if (!fold || fold === checkpoint?.fold || state.isReplaced) return [];
  const portableFold = buildPortableFold(state, {
    conversationId,
    cutIndex: fold.tailStartIndex,
    summary: fold.summary,
  });
  const { systemPromptHash } = clientHistory;
  return [buildAutomaticFoldRecord({ ...portableFold, systemPromptHash, manualFoldId }, clientHistory, scopeHash)];
}

/**
 * Equal for two saves only if they store the same checkpoint, so that a cached record never goes stale. `presenceKeys`
 * contain the hashes of its digest and its insertions' texts.
 */
function getCheckpointKey(config: StateConfig, record: CheckpointRecord, presenceKeys: readonly string[]): string {
  const { conversationId, sourcePrefix, systemPromptHash, summaryAnchors, manualFoldId = "" } = record;
  const edits = listMessages(record).map(({ edit, insertion }) => [edit, insertion?.numbers]);
  const content = JSON.stringify([edits, summaryAnchors, presenceKeys]) + manualFoldId;
  return buildCheckpointKey(config, conversationId, sourcePrefix.prefixHash, systemPromptHash, content);
}

function listPointerKeys(history: History, config: StateConfig): string[] {
  const [responseIndex, ...earlierIndexes] = findResponseIndexes(history, { maxCount: 3 });
  return [
    getRequestKey(history, config, history.messages.length),
    ...getLookupKeys(history, config, responseIndex),
    // A client that rewrites its newest responses is recognized by an earlier one.
    ...earlierIndexes.flatMap((index) => getLookupKeys(history, config, index).slice(0, 1)),
  ];
}

function buildPointerRecord(key: string, storedPointer: unknown, checkpointKey: string): StoredRecord {
  const value = [...new Set([checkpointKey, ...decodePointer(storedPointer)])].slice(0, MAX_POINTER_LENGTH);
  return { key, value, bytes: value.length * checkpointKey.length };
}

function buildCheckpointRecord({ state, projection }: CheckpointUpdate): CheckpointRecord {
  const { history, clientHistory, facts, originals, checkpoint: previous } = state;
  const stored = buildStoredCheckpoint({
    ...facts,
    projection,
    clientHistory,
    isVerbatim: history === clientHistory && !originals,
    hasNewFold: projection.fold !== previous?.fold,
    foldSignature: previous?.foldSignature,
  });
  return { ...stored, responseHashes: findResponseHashes(clientHistory, clientHistory.messages.length) };
}

/** Writes the records of a checkpoint atomically, with the conversation's record if that changes. */
async function writeRecords(
  store: Store,
  config: StateConfig,
  { update: { state, isManual }, records, storedConversation, hasNewSegments }: CheckpointWrite,
): Promise<WriteResult> {
  const {
    deletionGuard,
    facts: { conversationId },
  } = state;
  const { scopeHash } = config;
  const onlyCopy = state.isReplaced || state.originals !== undefined;
  const conversation: ConversationRecord = {
    removals: storedConversation?.removals ?? [],
    // The conversation of an unscoped manual fold has no scope until a request uses it.
    scopeHash: storedConversation?.scopeHash ?? (isManual && scopeHash === UNSCOPED_HASH ? undefined : scopeHash),
    hasRetention: storedConversation ? storedConversation.hasRetention : deletionGuard.status === "new",
  };
  const removal = buildRemoval(state.clientHistory, config);

  function buildConversationWrite(): ConversationWrite {
    if (hasNewSegments || isManual) return buildRemovalWrite(conversationId, conversation, removal);
    // A background save must not overwrite the record of a fold that was saved after `storedConversation` was read.
    if (storedConversation?.scopeHash && deletionGuard.status === "stored") return { records: [] };
    return { ...buildPutOptions(conversation), records: [encodeConversationRecord(conversationId, conversation)] };
  }

  function tryWrite(write: ConversationWrite): Promise<WriteFailure | undefined> {
    const guardedWrite = { ...write, conversationId, scopeHash, records: [...records, ...write.records], onlyCopy };
    return putUnlessDeleted(store, deletionGuard, guardedWrite).then(
      () => (deletionGuard.status === "deleted" ? DELETION_FAILURE : undefined),
      (cause: unknown) => ({ cause }),
    );
  }

  const failure = await tryWrite(buildConversationWrite());
  if (!failure) return { warnings: [] };
  // Only copies never expire from the memory store, so a client with a full history must not depend on their space.
  const mayBeEvictable = failure.cause instanceof OnlyCopyLimitError && !onlyCopy;
  const finalFailure = mayBeEvictable
    ? await tryWrite(buildRemovalWrite(conversationId, conversation, { ...removal, isResultHidden: true }))
    : failure;
  const problem = finalFailure ? "rejected the originals, so they cannot be recalled" : "may evict the originals";
  const message = `The store ${problem}: keep the full history. ${getErrorMessage(failure.cause)}`;
  return { failure: finalFailure, warnings: [{ code: "store-failed", message }] };
}

/** Keeps rejected segments in this process, because the client may replace its history with the result. */
function updateUnsavedSegments(
  { unsavedSegments }: Storage,
  config: StateConfig,
  {
    state,
    recordsBySegmentId,
    isArchived,
  }: { state: ConversationState; recordsBySegmentId: ReadonlyMap<string, StoredRecord[]>; isArchived: boolean },
): void {
  if (config.isResultHidden) return;
  const {
    deletionGuard,
    facts: { conversationId },
  } = state;
  const owner = {
    conversationId,
    scopeHash: config.scopeHash,
    deletionGuard,
    removal: buildRemoval(state.clientHistory, config),
  };
  for (const [segmentId, records] of recordsBySegmentId) {
    if (isArchived || deletionGuard.status === "deleted") unsavedSegments.deleteSegment(segmentId);
    else unsavedSegments.addSegment(segmentId, { ...owner, records });
  }
}

/**
 * Writes the checkpoint, its pointers and the originals that it removes in one atomic `put`. A failed write is a
 * warning for a client with a full history, and a StoreError for a client whose only copy would be lost.
 */
export async function saveCheckpoint(
  storage: Storage,
  config: StateConfig,
  update: CheckpointUpdate,
): Promise<{ state: ConversationState; candidate: Candidate | undefined }> {
  const { state, projection } = update;
  const { conversationId } = state.facts;
  const { scopeHash } = config;
  const pointerKeys = listPointerKeys(state.clientHistory, config);
  const relatedKeys = await runInSlices(listCheckpointRelatedKeys(state.clientHistory, scopeHash));
  const record = buildCheckpointRecord(update);
  const { presenceKeys, buildRecords } = encodeCheckpoint(record, projection);
  const stored = await getRecordGroups(storage.cache.get, {
    conversation: [buildConversationKey(conversationId)],
    pointers: pointerKeys,
    related: relatedKeys,
    presences: presenceKeys,
  });

  const key = getCheckpointKey(config, record, presenceKeys);
  const newSegments = await buildNewSegments(storage, config, update, key);
  const recordsBySegmentId = await runInSlices(buildRecordsBySegmentId(newSegments, state, config));
  const hasNewSegments = recordsBySegmentId.size > 0;
  const related = { conversationId, checkpointKey: key, format: config.format.name };
  const records = [
    ...[...recordsBySegmentId.values()].flat(),
    ...buildRecords(key, stored.presences),
    buildOwnerRecord(state.clientHistory, scopeHash, conversationId),
    ...(state.isStored ? [] : buildFirstRequestRecords(conversationId, state.history, config.format)),
    ...(await buildPortableFoldRecords(storage, scopeHash, update)),
    ...pointerKeys.map((pointerKey, index) => buildPointerRecord(pointerKey, stored.pointers[index], key)),
    ...relatedKeys.map((relatedKey, index) => buildRelatedRecord(relatedKey, stored.related[index], related)),
  ];

  const storedConversation = decodeConversationRecord(stored.conversation[0]);
  const { failure, warnings } = await writeRecords(storage.store, config, {
    update,
    records,
    storedConversation,
    hasNewSegments,
  });
  if (failure && state.isReplaced && hasNewSegments) {
    const message = `Nothing was compacted: this history is replaced with each result, and the store rejected the messages to be removed from it. ${getErrorMessage(failure.cause)}`;
    throw new StoreError(message, failure);
  }
  const isArchived = !failure;
  updateUnsavedSegments(storage, config, { state, recordsBySegmentId, isArchived });

  const { fold, messageEdits, insertions } = projection;
  return {
    candidate: state.deletionGuard.status === "deleted" ? undefined : { key, record, isArchived },
    state: {
      ...state,
      checkpoint: { fold, messageEdits, insertions, conversationId, foldSignature: record.foldSignature, isArchived },
      isStored: true,
      warnings: [...state.warnings, ...warnings],
    },
  };
}
