import type { RenderedMessages } from "../checkpoint/render-request.ts";
import type { StoredOriginals } from "../checkpoint/resolve-originals.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import type { Usage } from "../messages/message.ts";
import type { Store } from "../stores/store.ts";
import type { CachedConversationState } from "./cached-conversation-state.ts";
import { buildPutOptions, decodeConversationRecord, encodeConversationRecord } from "./conversation-record.ts";
import type { ConversationState, StateConfig } from "./conversation-state.ts";
import { createOriginalsLoader } from "./create-originals-loader.ts";
import { createRequestOwners, type RequestOwners } from "./create-request-owners.ts";
import { putUnlessDeleted } from "./deletion-guard.ts";
import { createExpiringCache } from "./expiring-cache.ts";
import { loadFlaggedMessages, saveFlagNote } from "./flag-notes.ts";
import { decodeLearnedLimits, type LearnedLimitsRecord } from "./format-v1.ts";
import { buildConversationKey, buildLimitsKey, SEGMENT_KEY_PREFIX, UNSCOPED_HASH } from "./keys.ts";
import { loadMissingOriginals, loadState } from "./load-state.ts";
import { mergeLimits } from "./load-state-records.ts";
import { type ManualFold, undoManualFold } from "./manual-folds.ts";
import { type CheckpointUpdate, saveCheckpoint } from "./save-checkpoint.ts";
import { createSegmentReader, type SegmentReader } from "./segment-reader.ts";
import { loadSegmentHeaders } from "./segments.ts";
import { createUnsavedSegments } from "./unsaved-segments.ts";
import { loadTotalUsage, saveRequestTime, saveUsage, type UsageUpdate } from "./usage-records.ts";

/** The stored state of the conversations in one scope. */
export interface ConversationRepository extends Pick<RequestOwners, "recordOwnerId"> {
  readonly segmentReader: SegmentReader;
  /** Never rejects. With `fresh`, stored checkpoints and usage are ignored. */
  loadState(history: History, options: { fresh?: boolean; isManual?: boolean }): Promise<ConversationState>;
  /** Returns the state after the save. */
  saveCheckpoint(update: CheckpointUpdate): Promise<ConversationState>;
  /** The originals that the client's history no longer contains. */
  loadOriginals(state: ConversationState): Promise<StoredOriginals>;
  /** The segments behind the history's own clip markers. */
  loadClipSegmentIds(history: History): Promise<string[]>;
  /** Whether a conversation other than `conversationId` owns one of the segments. */
  hasForeignSegment(segmentIds: readonly string[], conversationId: string): Promise<boolean>;
  /** Returns false if its conversation has been deleted. */
  undoManualFold(manualFold: ManualFold): Promise<boolean>;
  /** The history's messages with the `pinned` and `droppable` fields that serialization removed, if there are any. */
  loadFlaggedMessages(history: History): Promise<unknown[] | undefined>;
  saveFlagNote(
    history: History,
    rendered: Pick<RenderedMessages, "messages" | "manifest">,
  ): Promise<unknown> | undefined;
  saveUsage(update: UsageUpdate): Promise<void>;
  saveRequestTime(history: History, timeMs: number): Promise<void>;
  loadTotalUsage(history: History, messages: readonly ParsedMessage[]): Promise<Usage | undefined>;
  /** Without `conversationId`, the limits apply to every conversation at the endpoint. */
  saveLearnedLimits(limits: LearnedLimitsRecord, options: { ttlMs: number; conversationId?: string }): Promise<void>;
  /** Gives a summary that precedes the first checkpoint a conversation to be deleted with. False if the store has none. */
  createConversation(state: ConversationState): Promise<boolean>;
}

/** The repositories of one factory share their caches. */
export function createRepositoryFactory(store: Store): (config: StateConfig) => ConversationRepository {
  const cache = createExpiringCache(store);
  const originalsLoader = createOriginalsLoader(store);
  const requestOwners = createRequestOwners();
  const unsavedSegments = createUnsavedSegments(store);
  const storage = { store, cache, originalsLoader, requestOwners, unsavedSegments };
  const cachedStates = new WeakMap<object, CachedConversationState>();
  const getCachedState = ({ cacheKey }: History): CachedConversationState => cachedStates.getOrInsert(cacheKey, {});

  return (config) => ({
    segmentReader: createSegmentReader(store, config.scopeHash),
    recordOwnerId: requestOwners.recordOwnerId,
    loadState: (history, { fresh = false, isManual }) =>
      loadState(storage, config, { history, fresh, isManual, cached: getCachedState(history) }),
    async saveCheckpoint(update): Promise<ConversationState> {
      const { state, candidate } = await saveCheckpoint(storage, config, update);
      const cached = getCachedState(state.history);
      // A background save can finish after a later request has saved a newer checkpoint.
      const isSuperseded = (cached.searchedPrefix?.index ?? 0) > (candidate?.record.sourcePrefix.index ?? Infinity);
      if (isSuperseded) cached.searchedPrefix = undefined;
      else cached.candidate = candidate;
      return state;
    },
    loadOriginals: (state) => loadMissingOriginals(storage, state, config.scopeHash),
    async loadClipSegmentIds({ markedMessages }): Promise<string[]> {
      const loads = markedMessages.map(({ message }) => originalsLoader.loadClipSegments(message, config.scopeHash));
      return (await Promise.all(loads)).flat().map(({ id }) => id);
    },
    async hasForeignSegment(segmentIds, conversationId): Promise<boolean> {
      const headers = await loadSegmentHeaders(store, segmentIds).catch(() => []);
      return headers.some((header) => header && header.conversationId !== conversationId);
    },
    undoManualFold: (manualFold) => undoManualFold(store, manualFold),
    loadFlaggedMessages: (history) => loadFlaggedMessages(cache, config, { history, cached: getCachedState(history) }),
    saveFlagNote: (history, rendered) => saveFlagNote(cache, config, { history, rendered }),
    saveUsage: (update) => saveUsage(cache, config, update),
    saveRequestTime: (history, timeMs) => saveRequestTime(cache, config, { history, timeMs }),
    loadTotalUsage: (history, messages) => loadTotalUsage(cache, config, { history, messages }),
    async saveLearnedLimits(limits, { ttlMs, conversationId }): Promise<void> {
      const key = buildLimitsKey(config.endpointKey, conversationId);
      await cache.setWithLocalCopy(key, mergeLimits(decodeLearnedLimits((await cache.get([key]))[0]), limits), ttlMs);
    },
    async createConversation({ facts: { conversationId }, deletionGuard }): Promise<boolean> {
      const { scopeHash } = config;
      const record = {
        removals: [],
        scopeHash: scopeHash === UNSCOPED_HASH ? undefined : scopeHash,
        hasRetention: true,
      };
      const write = {
        ...buildPutOptions(record),
        conversationId,
        scopeHash,
        records: [encodeConversationRecord(conversationId, record)],
      };
      if (deletionGuard.status === "new" && (await cache.get([buildConversationKey(conversationId)]))[0])
        deletionGuard.status = "stored";
      if (deletionGuard.status === "new") await putUnlessDeleted(store, deletionGuard, write).catch(() => undefined);
      return deletionGuard.status === "stored";
    },
  });
}

/** The subset of `conversationIds` whose client may have replaced its history, because no later request has shown it. */
export async function findPossibleOnlyCopies(store: Store, conversationIds: readonly string[]): Promise<Set<string>> {
  const records = await store.get(conversationIds.map(buildConversationKey));
  const possibleIds = new Set<string>();
  for (const [index, id] of conversationIds.entries()) {
    // An earlier version did not record whether the client has the full history.
    const isPossible =
      decodeConversationRecord(records[index])?.removals.length ??
      (await store.keys(id)).some((key) => key.startsWith(SEGMENT_KEY_PREFIX));
    if (isPossible) possibleIds.add(id);
  }
  return possibleIds;
}
