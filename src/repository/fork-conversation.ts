import { findDigestSegmentId } from "../checkpoint/project-history.ts";
import { getAnchorHash } from "../history/fingerprint-message.ts";
import { findResponseIndexes, type History } from "../history/history.ts";
import type { Store } from "../stores/store.ts";
import { buildRemovalWrite } from "./conversation-record.ts";
import type { ConversationState, StateConfig, Storage } from "./conversation-state.ts";
import { type DeletionGuard, putIfExists, putUnlessDeleted } from "./deletion-guard.ts";
import { buildForkId, isForkId } from "./keys.ts";
import {
  buildSenderRecord,
  encodeOrigin,
  getNumberingKey,
  hasSeveralSenders,
  loadOrigin,
  type Origin,
} from "./origin-record.ts";
import { buildRemoval } from "./removal.ts";
import { createSegmentReader } from "./segment-reader.ts";
import { buildSegmentCopies } from "./shared-segments.ts";

/** Two users may get equal first responses. A later difference is a branch of one conversation. */
const COMPARED_RESPONSE_COUNT = 3;

/** The anchor hashes of the responses directly after message `lastNumber`, as far as the history has them before `endIndex`. */
function listResponseHashes(history: History, lastNumber: number, endIndex = Infinity): string[] {
  const { messages, digestMessage, attributionOptions } = history;
  const firstNumber = lastNumber + 1;
  const startIndex =
    messages[firstNumber]?.number === firstNumber
      ? firstNumber
      : messages.findIndex(({ number }) => number === firstNumber);
  const hashes: string[] = [];
  for (let index = startIndex, previousNumber = lastNumber; hashes.length < COMPARED_RESPONSE_COUNT; index++) {
    const parsed = index < endIndex ? messages[index] : undefined;
    if (!parsed || parsed === digestMessage || parsed.number > previousNumber + 1) break;
    const hash = parsed.message.role === "assistant" && getAnchorHash(parsed.message, attributionOptions);
    if (hash) hashes.push(hash);
    previousNumber = parsed.number;
  }
  return hashes;
}

function findDivergenceIndex(responseHashes: readonly string[], origin: Origin): number {
  return responseHashes.findIndex((hash, index) => hash !== (origin.responseHashes[index] ?? hash));
}

async function listReferencedSegmentIds(
  { store, originalsLoader }: Storage,
  { history, checkpoint }: ConversationState,
  scopeHash: string,
): Promise<string[]> {
  const clipLoads = history.markedMessages.map(({ message }) => originalsLoader.loadClipSegments(message, scopeHash));
  const segmentIds = [
    findDigestSegmentId(history, checkpoint?.fold),
    ...Object.values(checkpoint?.messageEdits ?? {}).map(({ segmentId }) => segmentId),
    ...(await Promise.all(clipLoads)).flat().map(({ id }) => id),
  ].filter((segmentId) => segmentId !== undefined);
  return (await createSegmentReader(store, scopeHash).loadAncestors(segmentIds)).map(({ id }) => id);
}

/** Stores the fork, unless an earlier request has. Returns the state of this request in it. */
async function createFork(
  storage: Storage,
  config: StateConfig,
  { state, forkId, origin }: { state: ConversationState; forkId: string; origin: Origin },
): Promise<ConversationState> {
  const { store } = storage;
  const { scopeHash } = config;
  const exists = (await loadOrigin(store, forkId)) !== undefined;
  const deletionGuard: DeletionGuard = { ...state.deletionGuard, status: exists ? "stored" : "new" };
  if (!exists) {
    const sharedSegmentIds = await listReferencedSegmentIds(storage, state, scopeHash);
    const conversation = { removals: [], scopeHash, hasRetention: true };
    const write = buildRemovalWrite(forkId, conversation, buildRemoval(state.clientHistory, config));
    const records = [
      ...(await buildSegmentCopies(store, forkId, sharedSegmentIds)),
      encodeOrigin(forkId, { ...origin, sharedSegmentIds }),
      ...write.records,
    ];
    await putUnlessDeleted(store, deletionGuard, { ...write, conversationId: forkId, scopeHash, records });
  }
  const facts = { ...state.facts, conversationId: forkId, isFirst: false };
  return { ...state, facts, deletionGuard, mustSaveCheckpoint: true };
}

/** Records that the conversation's first stored request has been sent again, by a retry or by another user. */
async function recordRepeatedRequest(store: Store, conversationId: string): Promise<void> {
  const record = buildSenderRecord(conversationId, "repeated");
  if (!(await store.get([record.key]))[0]) await putIfExists(store, conversationId, [record]);
}

/** Counts `history` as another sender of the first stored request. False if its responses to that request differ. */
export async function joinFirstRequest(store: Store, conversationId: string, history: History): Promise<boolean> {
  const origin = await loadOrigin(store, conversationId);
  if (!origin || findDivergenceIndex(listResponseHashes(history, origin.lastNumber), origin) >= 0) return false;
  await recordRepeatedRequest(store, conversationId);
  return true;
}

/**
 * The first history that continues the first stored request keeps the conversation. If that request was sent more than
 * once, a history with other responses gets a conversation of its own, so that each is deleted alone.
 */
export async function forkIfDiverged(
  storage: Storage,
  config: StateConfig,
  { state, origin, isFirstRequest }: { state: ConversationState; origin: Origin; isFirstRequest: boolean },
): Promise<ConversationState> {
  const { conversationId } = state.facts;
  const { history } = state;
  // A digest's tag determines the numbers after it.
  if (!history.digestMessage && getNumberingKey(history, config.format) !== origin.numberingKey) return state;
  if (isFirstRequest && history.messages.at(-1)?.number === origin.lastNumber)
    await recordRepeatedRequest(storage.store, conversationId);
  const responseHashes = listResponseHashes(history, origin.lastNumber);
  const divergenceIndex = findDivergenceIndex(responseHashes, origin);
  const hasDiverged = divergenceIndex >= 0;
  const ownOrigin = { ...origin, responseHashes };
  if (hasDiverged && (isForkId(conversationId) || (await hasSeveralSenders(storage.store, conversationId)))) {
    // Another user diverges at the newest response. A client that rewrites an older one needs no fork, unless it could lose originals.
    const earlierHashes = listResponseHashes(
      history,
      origin.lastNumber,
      findResponseIndexes(history, { maxCount: 1 })[0],
    );
    if (divergenceIndex < earlierHashes.length && !state.isReplaced && !state.originals) return state;
    const forkId = buildForkId(conversationId, responseHashes.slice(0, divergenceIndex + 1));
    return createFork(storage, config, { state, forkId, origin: ownOrigin });
  }
  if (hasDiverged || responseHashes.length > origin.responseHashes.length)
    await putIfExists(storage.store, conversationId, [encodeOrigin(conversationId, ownOrigin)]);
  return state;
}
