import type { History } from "../history/history.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import { applySearchResult } from "./apply-search-result.ts";
import { type AutomaticFold, findAutomaticFolds, findOwnerId } from "./automatic-folds.ts";
import type { CachedConversationState } from "./cached-conversation-state.ts";
import { buildInitialState, type ConversationState, type StateConfig, type Storage } from "./conversation-state.ts";
import { findCheckpoint, type SearchResult } from "./find-checkpoint.ts";
import { isForkId } from "./keys.ts";
import type { GetRecords } from "./portable-fold.ts";
import { restoreSharedSegments } from "./shared-segments.ts";
import { loadWithheldMessages } from "./withheld-messages.ts";

export interface StateQuery {
  readonly history: History;
  /** Ignore stored checkpoints and usage. */
  readonly fresh: boolean;
  /** For `compact` and `undo`, which may receive the messages in another form than the model does. */
  readonly isManual?: boolean | undefined;
  /** The undone folds that earlier passes of this search have found. */
  readonly undone?: { readonly ids: string[]; readonly conversationId: string; readonly isAnswered: boolean };
  /** The conversation that an earlier pass of this search has found the history to redact. */
  readonly redactedId?: string;
  /** Updated with the result. */
  readonly cached: CachedConversationState;
}

/** The reads of one request. None of them rejects. */
export interface RequestStorage extends Storage {
  readonly getRecords: GetRecords;
  readonly onError: (error: unknown) => void;
}

export interface IdentifiedConversation {
  readonly state: ConversationState;
  readonly search: SearchResult;
  /** The conversation that the history's own digest or marker belongs to. */
  readonly inheritedId: string | undefined;
  readonly automaticFolds: readonly AutomaticFold[];
}

/** The conversation of a history that the client replaced with a result. Undefined too while the store is down. */
async function findInheritedId(
  { originalsLoader }: Storage,
  { history, cached }: StateQuery,
  scopeHash: string,
): Promise<string | undefined> {
  const sourceId = history.digestMessage?.digestTag?.segmentId ?? history.markedMessages.at(-1)?.hash;
  if (sourceId === undefined) return undefined;
  if (cached.inherited?.sourceId !== sourceId) {
    cached.inherited = await originalsLoader.findConversationId(history, scopeHash).then(
      (conversationId) => ({ sourceId, conversationId }),
      () => undefined,
    );
  }
  return cached.inherited?.conversationId;
}

export function withStoredConversation(state: ConversationState, conversationId: string): ConversationState {
  const deletionGuard = { ...state.deletionGuard, status: "stored" as const };
  return { ...state, isStored: true, deletionGuard, facts: { ...state.facts, conversationId } };
}

/** Finds the history's conversation by a checkpoint, by its own digest, or for `compact` by a portable record. */
export async function identifyConversation(
  storage: RequestStorage,
  config: StateConfig,
  query: StateQuery,
): Promise<IdentifiedConversation> {
  const { originalsLoader, getRecords, onError } = storage;
  const { history, fresh, cached, isManual, undone } = query;
  const { scopeHash } = config;
  const restoreSegments = (id: string | undefined): Promise<void> =>
    restoreSharedSegments(storage.store, id).catch(onError);
  async function loadWithheldHashes(id: string): Promise<ReadonlySet<string>> {
    return (await loadWithheldMessages(storage.store, id).catch(onError))?.hashes ?? new Set();
  }

  const isReconciled = await storage.unsavedSegments.reconcileSegments(history, scopeHash).then(() => true, onError);
  const undoneIds = undone?.ids ?? [];
  const search: SearchResult = fresh
    ? {}
    : await findCheckpoint({
        history,
        config,
        cached,
        undoneIds,
        previousOwnerId: await runInSlices(storage.requestOwners.findPreviousOwnerId(history, config.policyHash)),
        originalsLoader,
        restoreSegments,
        loadWithheldHashes,
        getRecords,
      });
  let state = applySearchResult(buildInitialState(history, config), search);
  const alignedId = search.aligned?.record.conversationId;
  await restoreSegments(alignedId ?? cached.inherited?.conversationId);
  const inheritedId = isReconciled ? await findInheritedId(storage, query, scopeHash) : undefined;
  if (inheritedId) {
    // Until its next fold, a fork has the digest of the conversation that it has diverged from.
    const conversationId = alignedId && isForkId(alignedId) ? alignedId : inheritedId;
    state = { ...state, isStored: true, isReplaced: true, facts: { ...state.facts, conversationId, isFirst: false } };
  }

  const usesPortableRecords = isManual && !fresh;
  const automaticFolds = usesPortableRecords ? await findAutomaticFolds(history, scopeHash, getRecords) : [];
  if (!state.isStored && !fresh) {
    const ownerId =
      undone?.conversationId ??
      query.redactedId ??
      automaticFolds[0]?.conversationId ??
      (usesPortableRecords ? await findOwnerId(history, scopeHash, getRecords) : undefined);
    if (ownerId) state = withStoredConversation(state, ownerId);
  }
  return { state, search, inheritedId, automaticFolds };
}
