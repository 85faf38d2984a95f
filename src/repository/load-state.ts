import { findDigestSegmentId } from "../checkpoint/project-history.ts";
import { NO_ORIGINALS, type StoredOriginals } from "../checkpoint/resolve-originals.ts";
import { hasSystemPrompt } from "../history/history.ts";
import { getErrorMessage } from "../util/errors.ts";
import type { Warning } from "../util/warning.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import { checkCachedState } from "./check-cached-state.ts";
import type { ConversationState, StateConfig, Storage } from "./conversation-state.ts";
import { throwLoadError } from "./create-originals-loader.ts";
import { HOUR_MS } from "./expiring-cache.ts";
import { planRelatedSearch } from "./find-related-redactions.ts";
import { forkIfDiverged } from "./fork-conversation.ts";
import { getRecordGroups } from "./get-record-groups.ts";
import {
  type IdentifiedConversation,
  identifyConversation,
  type RequestStorage,
  type StateQuery,
  withStoredConversation,
} from "./identify-conversation.ts";
import { buildMissingOriginalsKey } from "./keys.ts";
import { loadStateRecords, type StateRecords } from "./load-state-records.ts";
import { findManualFold, getManualFoldKeys } from "./manual-folds.ts";
import { recordClientCopy } from "./record-client-copy.ts";
import { recordRedactions } from "./record-redactions.ts";
import { detachDigest, findDigestRedaction } from "./redacted-digest.ts";
import { deleteMissedConversations, findRedactedOwnerId } from "./rewritten-history.ts";
import { resolveCalibration } from "./usage-records.ts";

type LoadedConversation = IdentifiedConversation & { readonly records: StateRecords };

const MISSING_ORIGINALS_TTL_MS = 30 * 24 * HOUR_MS;
const ORIGINALS_MISSING: Warning = {
  code: "originals-missing",
  message:
    "The store does not have the originals behind this history's digest. The digest is carried forward, but they cannot be recalled.",
};

function buildReadWarning(error: unknown): Warning {
  return { code: "store-failed", message: `The store could not be read. ${getErrorMessage(error)}` };
}

/** Reports a digest whose originals are lost once per conversation. A note in the store informs other processes. */
async function checkOriginals(
  { cache }: Storage,
  { scopeHash }: StateConfig,
  { state, inheritedId, records, cached, isManual }: LoadedConversation & StateQuery,
): Promise<Warning[]> {
  const { digestMessage, messages } = state.clientHistory;
  const segmentId = digestMessage?.digestTag?.segmentId;
  const isMissing = !records.digestHeader || (cached.inherited !== undefined && !inheritedId);
  if (!segmentId || !isMissing || cached.missingSegmentId === segmentId) return [];
  cached.missingSegmentId = segmentId;
  const key = buildMissingOriginalsKey(scopeHash, segmentId);
  // Without a response, the request starts another conversation with the same digest.
  if (messages.some(({ message }) => message.role === "assistant") && (await cache.get([key]))[0]) return [];
  if (!isManual) await cache.set(key, true, MISSING_ORIGINALS_TTL_MS);
  return [ORIGINALS_MISSING];
}

/** Records what the request shows about its sender: that it has diverged from another one, and which messages it keeps. */
async function recordSender(
  storage: Storage,
  config: StateConfig,
  { state: loadedState, search, inheritedId, records, isManual, cached }: LoadedConversation & StateQuery,
): Promise<ConversationState> {
  const { origin } = records;
  const { facts } = loadedState;
  const isOnlyCopy = inheritedId !== undefined || loadedState.originals !== undefined;
  const isPrepareCall = !isManual && !loadedState.clientHistory.ignoresSystemPrompt;
  // The request that follows a `compact` of the same messages is no repetition.
  const isFirstRequest = Boolean(
    search.aligned && facts.isFirst && (isManual || (isPrepareCall && !facts.manualFoldId)),
  );
  // After a failed write, the next request tries again.
  const state = origin
    ? await forkIfDiverged(storage, config, { state: loadedState, origin, isFirstRequest }).catch(() => loadedState)
    : loadedState;
  const record = state.facts.conversationId === facts.conversationId ? records.conversation : undefined;
  await recordClientCopy(storage.store, config, { state, search, isOnlyCopy, isPrepareCall, record, cached }).catch(
    () => undefined,
  );
  return state;
}

/** Loads and aligns the checkpoint, then loads the conversation's calibration and limits. Never rejects. */
export async function loadState(storage: Storage, config: StateConfig, query: StateQuery): Promise<ConversationState> {
  const { fresh, cached, isManual = false, undone } = query;
  const lacksSystemPrompt = isManual && !hasSystemPrompt(query.history);
  const history = lacksSystemPrompt ? { ...query.history, ignoresSystemPrompt: true } : query.history;
  let storeError: unknown;
  const onError = (error: unknown): void => {
    storeError ??= error;
  };
  const requestStorage: RequestStorage = {
    ...storage,
    onError,
    getRecords: (keys) => storage.cache.get(keys, onError),
  };

  const identified = await identifyConversation(requestStorage, config, { ...query, history });
  const { search, inheritedId, automaticFolds } = identified;
  const { aligned } = search;
  let { state } = identified;
  const { conversationId, manualFoldId: appliedId } = state.facts;
  const relatedSearch = await planRelatedSearch(history, config, { search, cached });
  const relatedKeys = relatedSearch.keys;
  if (fresh && !state.isReplaced) {
    const relatedValues = await getRecordGroups(requestStorage.getRecords, relatedKeys);
    const values = storeError ? undefined : relatedValues;
    const { warnings } = await recordRedactions(storage, config, { ...relatedSearch, values, conversationId, cached });
    // The scope's deletion time is not read, so it is taken to be earlier than this request.
    return { ...state, warnings, deletionGuard: { scopeDeletedAt: Date.now(), status: "new" } };
  }

  const lostCheckpoint = !state.checkpoint && Boolean(aligned || search.missed || !history.wasCached);
  const searchesWholeHistory = isManual || undone !== undefined || lostCheckpoint;
  const manualSearch = {
    scopeHash: config.scopeHash,
    isScopeImplicit: config.isScopeImplicit,
    history,
    appliedId,
    searchesWholeHistory,
  };
  const manualKeys = fresh ? [] : await runInSlices(getManualFoldKeys(manualSearch));
  const records = await loadStateRecords(requestStorage, config, { state, manualKeys, relatedKeys });

  const cacheStatus = storeError ? "current" : await checkCachedState(requestStorage, identified, { records, cached });
  if (cacheStatus !== "current")
    return loadState(storage, config, { ...query, fresh: fresh || cacheStatus === "deleted" });
  const isInStore =
    aligned?.isArchived || records.conversation || search.legacy || (inheritedId && records.digestHeader);
  const scopeDeletedAt = storeError ? Date.now() : records.scopeDeletedAt;
  state = { ...state, deletionGuard: { scopeDeletedAt, status: isInStore ? "stored" : "new" } };

  const manualFold = await findManualFold(manualSearch, records.manualValues, requestStorage);
  if (manualFold?.isUndone) {
    Object.assign(cached, { candidate: undefined, searchedPrefix: undefined });
    const isAnswered = Boolean(undone?.isAnswered || aligned?.alignment.isAnswered);
    const ids = [...(undone?.ids ?? []), manualFold.id];
    return loadState(storage, config, { ...query, undone: { ids, conversationId, isAnswered } });
  }
  if (manualFold && !state.isStored) state = withStoredConversation(state, manualFold.conversationId);

  const digestQuery = { header: records.digestHeader, cached };
  const digestRedaction = (await findDigestRedaction(storage, history, digestQuery).catch(onError)) ?? undefined;
  const loaded = { ...identified, state, records };
  const values = storeError ? undefined : records.relatedValues;
  const redactionQuery = { ...relatedSearch, values, conversationId, digestRedaction, cached };
  const { redacted, warnings: redactionWarnings } = await recordRedactions(storage, config, redactionQuery);
  const missed = state.isStored || query.redactedId ? undefined : search.missed;
  const redactedId = await findRedactedOwnerId(storage.store, { history, missed, redacted }).catch(onError);
  if (redactedId) return loadState(storage, config, { ...query, redactedId });
  if (state.isUnstable && search.missed) await deleteMissedConversations(storage.store, search.missed).catch(onError);
  const warnings: Warning[] = [
    ...state.warnings,
    ...(storeError ? [buildReadWarning(storeError)] : await checkOriginals(storage, config, { ...query, ...loaded })),
    ...redactionWarnings,
  ];
  if (!storeError) state = await recordSender(storage, config, { ...query, ...loaded });
  if (digestRedaction?.isDigestInvalid) state = detachDigest(state);
  if (fresh) return { ...state, warnings };

  const digestSegmentId = findDigestSegmentId(history, state.checkpoint?.fold) ?? "";
  return {
    ...state,
    warnings,
    manualFold,
    automaticFolds: automaticFolds.filter(({ manualFoldId }) => manualFoldId === manualFold?.id),
    undoneFold: undone && (undone.isAnswered ? "answered" : "unanswered"),
    calibration: resolveCalibration(state.history, records.calibrationValues, {
      digestSegmentId,
      priorScale: config.priorScale,
    }),
    lastRequestTimeMs: records.lastRequestTimeMs,
    learnedLimits: records.learnedLimits,
  };
}

/** The originals that the client's history no longer contains. Rejects if they are needed and the store is down. */
export async function loadMissingOriginals(
  { originalsLoader, unsavedSegments }: Storage,
  { history, originals, isReplaced }: ConversationState,
  scopeHash: string,
): Promise<StoredOriginals> {
  if (originals || !isReplaced) return originals ?? NO_ORIGINALS;
  await unsavedSegments.reconcileSegments(history, scopeHash).catch(throwLoadError);
  return originalsLoader.loadOriginals(history, scopeHash);
}
