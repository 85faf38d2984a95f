import { type Alignment, alignHistory, needsOriginals } from "../checkpoint/align/align-history.ts";
import { hasRandomCallId } from "../checkpoint/align/random-call-ids.ts";
import type { Redaction } from "../checkpoint/align/redaction.ts";
import type { Checkpoint } from "../checkpoint/checkpoint.ts";
import { findResponseIndexes, type History, type HistoryPrefix, hasPrefix } from "../history/history.ts";
import type { ParseOptions } from "../history/parsed-message.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import { type CheckpointRecord, decodePointer } from "./checkpoint-record.ts";
import type { OriginalsLoader } from "./create-originals-loader.ts";
import { decodeLegacyCheckpoints } from "./format-v1.ts";
import { buildLegacyCheckpointKey, getRootId, type RequestKeys } from "./keys.ts";
import { loadLargeMessages } from "./large-messages.ts";
import { findSharedResponses, getLookupKeys, getRequestKey } from "./lookup-keys.ts";
import { loadCheckpointRecords } from "./shared-texts.ts";

/** The newest checkpoint applies, so a long unknown history is searched in growing batches of responses. */
const FIRST_BATCH_SIZE = 16;
const MAX_BATCH_SIZE = 256;
/** Bounds the work for a history of boilerplate responses, whose lookup keys match other conversations. */
const MAX_REJECTED_CANDIDATES = 24;
/** The number of newest requests among which `findOwnCheckpoint` searches. */
const MAX_OWN_REQUESTS = 64;
/** A mismatch counts as a miss if the history has this many of the checkpoint's `responseHashes`. */
const MIN_SHARED_RESPONSES = 3;

export interface Candidate {
  readonly key: string;
  readonly record: CheckpointRecord;
  /** False if the store rejected it, so that only this process has it. */
  readonly isArchived: boolean;
}

export interface AlignedCandidate extends Candidate {
  readonly alignment: Alignment;
}

/** A checkpoint of this conversation that the client has invalidated by changing the message at `index`. */
export interface MissedCheckpoint {
  readonly record: CheckpointRecord;
  readonly index: number;
  /** The number of messages that the client has added since the checkpoint. */
  readonly age: number;
  /** The history shares a random call id with the checkpoint, so it is not another user's. */
  readonly isSameClient?: boolean;
}

export interface RedactedConversation {
  readonly conversationId: string;
  readonly redactions: readonly Redaction[];
}

export interface SearchResult {
  readonly aligned?: AlignedCandidate;
  /** A `c1` checkpoint. It applies only to a client that appends, and is replaced at the next change. */
  readonly legacy?: Checkpoint;
  readonly missed?: MissedCheckpoint;
  /**
   * The request needs its own checkpoint. Otherwise, once an edited question is answered, it looks like the old one
   * without its retrieved text, and regains its summary. A client that later drops messages would match no fold.
   */
  readonly isQuestionReplaced?: boolean;
  /** A checkpoint was skipped because of `previousOwnerId`. */
  readonly hasForeignCheckpoint?: boolean;
  /** The stored conversations whose results the history has redacted. */
  readonly redacted?: readonly RedactedConversation[];
}

/** This process's last search for a conversation. It shortens the next one, and stands in while the store is down. */
export interface CachedSearch {
  candidate?: Candidate;
  /** The alignment of `candidate` with a history that it left unchanged. It holds for as long as the client appends. */
  verbatimAlignment?: { readonly key: string; readonly alignment: Alignment };
  /** The store has no checkpoint newer than `candidate` before this response. */
  searchedPrefix?: HistoryPrefix;
}

interface Search {
  readonly history: History;
  readonly config: RequestKeys & ParseOptions;
  readonly cached: CachedSearch;
  /** The checkpoints of these manual folds are skipped. */
  readonly undoneIds: readonly string[];
  /** See `RequestOwners`. */
  readonly previousOwnerId: string | undefined;
  readonly originalsLoader: OriginalsLoader;
  /** Never rejects. */
  readonly restoreSegments: (conversationId: string) => Promise<void>;
  /** Never rejects. */
  readonly loadWithheldHashes: (conversationId: string) => Promise<ReadonlySet<string>>;
  readonly getRecords: (keys: readonly string[]) => Promise<unknown[]>;
}

/** One earlier request of the history. `responseIndex` is the start of its newest response. */
interface EarlierRequest {
  readonly responseIndex: number | undefined;
  readonly length: number;
}

/** Whether `history` is the checkpoint's own request followed by a response and more. */
function isAppendOnly(history: History, { sourcePrefix, systemPromptHash }: CheckpointRecord): boolean {
  const isAnswered = history.messages[sourcePrefix.index + 1]?.message.role === "assistant";
  return isAnswered && systemPromptHash === history.systemPromptHash && hasPrefix(history, sourcePrefix);
}

/** Among the `c1` checkpoints of branches that diverge after the same response, the history's own has priority. */
function findLegacyCheckpoint(history: History, record: unknown): Checkpoint | undefined {
  const checkpoints = decodeLegacyCheckpoints(record);
  const isOwnPrefix = ({ index, prefixHash }: HistoryPrefix): boolean =>
    history.messages[index]?.legacyPrefixHash === prefixHash;
  const checkpoint = checkpoints.find(({ sourcePrefix }) => isOwnPrefix(sourcePrefix)) ?? checkpoints[0];
  return checkpoint && isOwnPrefix(checkpoint.validPrefix) ? checkpoint : undefined;
}

/** Whether `record` is not of the previous request's conversation, and may have text that the history does not. */
function isForeignCheckpoint({ history, previousOwnerId }: Search, record: CheckpointRecord): boolean {
  if (previousOwnerId === undefined || previousOwnerId === getRootId(record.conversationId)) return false;
  const isVerbatim = hasPrefix(history, record.sourcePrefix) && !needsOriginals(history, record);
  // A later checkpoint's summary may have seen text that its client has since removed.
  return !record.manualFoldId && !(isVerbatim && (record.isFirst || history.ignoresSystemPrompt));
}

/** Undefined unless `history` has most of the newest responses of `record`, which `request` has found, and continues them. */
function findMiss(
  history: History,
  request: EarlierRequest,
  { record, index }: Pick<MissedCheckpoint, "record" | "index">,
): MissedCheckpoint | undefined {
  const { responseHashes, sourcePrefix } = record;
  const responses = findSharedResponses(history, request.length, responseHashes);
  const age = history.messages.length - request.length;
  // A history of constant length has continued if a response follows the record's newest, or two follow the matching one.
  const isContinued =
    history.messages.length - 1 > sourcePrefix.index ||
    (age > 0 && responses.length === responseHashes.length) ||
    request.length <= (findResponseIndexes(history, { maxCount: 2 })[1] ?? -1);
  if (!isContinued || responses.length < MIN_SHARED_RESPONSES) return undefined;
  return { record, index, age, isSameClient: responses.some(hasRandomCallId) };
}

/** A history that lacks its oldest messages must match one conversation alone. Otherwise the closest match applies. */
function chooseCandidate(history: History, candidates: readonly AlignedCandidate[]): AlignedCandidate | undefined {
  const isAmbiguous = new Set(candidates.map(({ record }) => record.conversationId)).size > 1;
  const getScore = ({ record, alignment }: AlignedCandidate): number =>
    4 * Number(alignment.hasSameQuestion) +
    2 * Number(alignment.invalidIndex === undefined) +
    Number(record.systemPromptHash === history.systemPromptHash);
  return candidates
    .filter(({ alignment }) => !(isAmbiguous && alignment.hasDroppedMessages))
    .sort((a, b) => getScore(b) - getScore(a))[0];
}

/** Finds the newest checkpoint that aligns with the history, usually in one round trip. */
export async function findCheckpoint(search: Search): Promise<SearchResult> {
  const { history, config, cached, getRecords } = search;
  const { searchedPrefix } = cached;
  const evaluatedKeys = new Set<string>();
  /** By conversation: its checkpoints that cover this index cannot align. */
  const mismatchIndexes = new Map<string, number>();
  const redacted: RedactedConversation[] = [];
  let missed: MissedCheckpoint | undefined;
  let isQuestionReplaced = false;
  let hasForeignCheckpoint = false;

  const minIndex = searchedPrefix && hasPrefix(history, searchedPrefix) ? searchedPrefix.index : 0;

  /** The client may have redacted a message under another checkpoint, and have dropped or shortened it since. */
  async function usesWithheldMessage({ key, record }: Candidate, { storedHashes }: Alignment): Promise<boolean> {
    if (storedHashes.length === 0 || (minIndex > 0 && key === cached.candidate?.key)) return false;
    const withheldHashes = await search.loadWithheldHashes(record.conversationId);
    return storedHashes.some((hash) => withheldHashes.has(hash));
  }

  async function alignCandidate(candidate: Candidate, request?: EarlierRequest): Promise<AlignedCandidate | undefined> {
    const { record } = candidate;
    evaluatedKeys.add(candidate.key);
    if (record.manualFoldId && search.undoneIds.includes(record.manualFoldId)) return undefined;
    if (isForeignCheckpoint(search, record)) {
      hasForeignCheckpoint = true;
      return undefined;
    }
    const reusable = cached.verbatimAlignment?.key === candidate.key ? cached.verbatimAlignment.alignment : undefined;
    if (reusable && isAppendOnly(history, record)) return { ...candidate, alignment: { ...reusable, history } };
    const segmentId = needsOriginals(history, record) ? record.fold?.segmentId : undefined;
    if (segmentId) await search.restoreSegments(record.conversationId);
    const foldedHistory =
      segmentId && !history.digestMessage
        ? await search.originalsLoader.loadFoldedHistory(segmentId, config.scopeHash).catch(() => undefined)
        : undefined;
    if (segmentId && !foldedHistory) return undefined;
    const hasAllMessages = !segmentId && hasPrefix(history, record.sourcePrefix);
    const checkpoint = hasAllMessages ? record : await loadLargeMessages(getRecords, record);
    if (!checkpoint) return undefined;
    const alignment = alignHistory(history, { checkpoint, foldedHistory }, config);
    const { redactions = [] } = alignment;
    if (alignment.isQuestionReplaced) isQuestionReplaced = true;
    if (redactions.length > 0) redacted.push({ conversationId: record.conversationId, redactions });
    if (!("mismatchIndex" in alignment)) {
      if (await usesWithheldMessage(candidate, alignment)) return undefined;
      const isVerbatim = alignment.history === history && !alignment.originals && alignment.isAnswered;
      if (isVerbatim && isAppendOnly(history, record)) cached.verbatimAlignment = { key: candidate.key, alignment };
      return { ...candidate, record: checkpoint, alignment };
    }

    mismatchIndexes.set(record.conversationId, alignment.mismatchIndex);
    const isNewest =
      record.missCount > (missed?.record.missCount ?? -1) ||
      record.sourcePrefix.index > (missed?.record.sourcePrefix.index ?? -1);
    if (request && isNewest) missed = findMiss(history, request, { record, index: alignment.mismatchIndex }) ?? missed;
    return undefined;
  }

  async function loadCandidates(keys: readonly string[]): Promise<Candidate[]> {
    const newKeys = [...new Set(keys)].filter((key) => !evaluatedKeys.has(key));
    const uncachedKeys = newKeys.filter((key) => key !== cached.candidate?.key);
    const records = uncachedKeys.length > 0 ? await loadCheckpointRecords(getRecords, uncachedKeys) : [];
    return newKeys.flatMap((key) => {
      if (key === cached.candidate?.key) return cached.candidate;
      const record = records[uncachedKeys.indexOf(key)];
      return record ? { key, record, isArchived: true } : [];
    });
  }

  /** `records` are those of the request key, the `c1` key and the lookup keys. */
  async function searchRequest(
    request: EarlierRequest,
    records: readonly unknown[],
  ): Promise<SearchResult | undefined> {
    const [requestPointer, legacyRecord, ...lookupPointers] = records;
    for (const candidate of await loadCandidates(decodePointer(requestPointer).slice(0, 1))) {
      const aligned = await alignCandidate(candidate, request);
      if (aligned) return { aligned };
    }
    const skippedIndexes = new Map(mismatchIndexes);
    const proposedKeys = evaluatedKeys.size < MAX_REJECTED_CANDIDATES ? lookupPointers.flatMap(decodePointer) : [];
    const candidates: AlignedCandidate[] = [];
    for (const candidate of await loadCandidates(proposedKeys)) {
      if ((skippedIndexes.get(candidate.record.conversationId) ?? Infinity) < (request.responseIndex ?? 0)) continue;
      const aligned = await alignCandidate(candidate, request);
      if (aligned) candidates.push(aligned);
    }
    const aligned = chooseCandidate(history, candidates);
    const legacy = aligned ? undefined : findLegacyCheckpoint(history, legacyRecord);
    return aligned || legacy ? { aligned, legacy } : undefined;
  }

  async function searchRequests(requests: readonly EarlierRequest[]): Promise<SearchResult | undefined> {
    const yieldIfDue = createEventLoopYielder();
    for (
      let start = 0, end = FIRST_BATCH_SIZE;
      start < requests.length;
      start = end, end += Math.min(3 * end, MAX_BATCH_SIZE)
    ) {
      if (start > 0) await yieldIfDue();
      const batch = requests.slice(start, end);
      const keyGroups = batch.map(({ responseIndex, length }) => [
        getRequestKey(history, config, length),
        buildLegacyCheckpointKey(
          config,
          history.messages[responseIndex ?? history.firstFoldableIndex]?.legacyPrefixHash,
        ),
        ...getLookupKeys(history, config, responseIndex),
      ]);
      const records = (await getRecords(keyGroups.flat())).values();
      for (const [position, request] of batch.entries()) {
        const group = (keyGroups[position] ?? []).map(() => records.next().value);
        const result = group.some(Boolean) ? await searchRequest(request, group) : undefined;
        if (result) return result;
      }
    }
    return undefined;
  }

  function listRequests(minIndex: number): EarlierRequest[] {
    const responseIndexes = findResponseIndexes(history, { minIndex });
    return [...responseIndexes, ...(minIndex === 0 ? [undefined] : [])].map((responseIndex, position) => ({
      responseIndex,
      length: responseIndexes[position - 1] ?? history.messages.length,
    }));
  }

  /**
   * Alignment ignores system text, harness text and reasoning, so two users with equal responses match each other's
   * checkpoints. Returns the newest checkpoint that the history extends verbatim, if `match` is of another conversation.
   */
  async function findOwnCheckpoint(match: AlignedCandidate): Promise<AlignedCandidate | undefined> {
    if (hasPrefix(history, match.record.sourcePrefix)) return undefined;
    const lengths = [history.messages.length, ...findResponseIndexes(history, { maxCount: MAX_OWN_REQUESTS })];
    const pointers = await getRecords(lengths.map((length) => getRequestKey(history, config, length)));
    const [key] = pointers.flatMap(decodePointer);
    if (!key || key === match.key) return undefined;
    evaluatedKeys.delete(key);
    const [own] = await loadCandidates([key]);
    const isOtherConversation = own && getRootId(own.record.conversationId) !== getRootId(match.record.conversationId);
    return isOtherConversation ? alignCandidate(own) : undefined;
  }

  const recentRequests = listRequests(minIndex);
  let result = await searchRequests(recentRequests);
  if (!result && cached.candidate) {
    const aligned = evaluatedKeys.has(cached.candidate.key) ? undefined : await alignCandidate(cached.candidate);
    if (aligned) result = { aligned };
    else if (minIndex > 0) result = await searchRequests(listRequests(0).slice(recentRequests.length));
  }
  const own = result?.aligned && (await findOwnCheckpoint(result.aligned));
  if (own) result = { aligned: own };
  const { key, record, isArchived } = result?.aligned ?? {};
  cached.candidate = key && record ? { key, record, isArchived: Boolean(isArchived) } : undefined;
  // A `c1` checkpoint is not cached, so the next search must reach it again.
  cached.searchedPrefix = result?.legacy ? undefined : history.messages[recentRequests[0]?.responseIndex ?? -1];
  // A redaction in a conversation's first stored request starts another conversation, so no checkpoint aligns.
  const isOwn = ({ conversationId }: RedactedConversation): boolean =>
    !record || conversationId === record.conversationId;
  if (missed && record && missed.record.conversationId !== record.conversationId) missed = undefined;
  return { ...result, missed, isQuestionReplaced, hasForeignCheckpoint, redacted: redacted.filter(isOwn) };
}
