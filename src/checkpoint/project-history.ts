import type { History } from "../history/history.ts";
import { isExpired } from "../history/is-expired.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { startsHumanTurn } from "../history/steps.ts";
import type { CallPart } from "../messages/message.ts";
import type { MessageSize } from "../tokens/measure-message.ts";
import { type Interruptible, MESSAGES_PER_SLICE, runToCompletion } from "../util/yield-to-event-loop.ts";
import type { CheckpointEdits, Fold, MessageEdit } from "./checkpoint.ts";
import { NO_DEPENDENCIES, type ResolvedDependencies, resolveDependencies } from "./resolve-dependencies.ts";

export const ZERO_SIZE: MessageSize = { tokens: 0, bytes: 0, mediaBytes: 0, images: 0, longestSide: 0 };
/** The size of the error result that is added for an interrupted call. */
export const TOKENS_PER_ERROR_RESULT = 30;

/** A history with a checkpoint's edits applied: the request as it would be sent. Token counts are estimates. */
export interface Projection extends CheckpointEdits, MessageSize {
  readonly history: History;
  /** In the order in which they are sent, without the digest of `fold`. */
  readonly includedMessages: readonly ParsedMessage[];
  /** The system prompt and the tools, which no fold removes. */
  readonly fixedTokens: number;
  /** The part of `tokens` that is in insertions, which a fold removes. */
  readonly insertedTokens: number;
  readonly messageCount: number;
  readonly turnCount: number;
  readonly endsWithUser: boolean;
  readonly hasOrphanResult: boolean;
  readonly dependencies: ResolvedDependencies;
  /** The request can be sent as the client passed it. */
  readonly isUnchanged: boolean;
}

export function findMessageEdit({ messageEdits }: CheckpointEdits, parsed: ParsedMessage): MessageEdit | undefined {
  const messageEdit = messageEdits[parsed.index];
  return messageEdit?.hash === parsed.hash ? messageEdit : undefined;
}

/** The billed size of `parsed` after its edits. */
export function getProjectedSize(
  projection: CheckpointEdits & Pick<Projection, "history">,
  parsed: ParsedMessage,
): MessageSize {
  if (parsed.index < projection.history.firstBilledIndex && !parsed.isSystemPrompt) return ZERO_SIZE;
  if (isExpired(projection.history, parsed)) return { ...ZERO_SIZE, bytes: parsed.size.bytes };
  return (findMessageEdit(projection, parsed) ?? parsed).size;
}

/** The size of the media that a fold moves from the history's own digest message to the new one. */
export function getPinnedMediaSize({ digestMessage }: History): MessageSize {
  return digestMessage?.pinnedMedia?.size ?? ZERO_SIZE;
}

export function sumProjectedTokens(projection: Projection, messages: readonly ParsedMessage[]): number {
  return messages.reduce((sum, parsed) => sum + getProjectedSize(projection, parsed).tokens, 0);
}

/** The segment of the digest in the request, whether the checkpoint or the client's own history contains it. */
export function findDigestSegmentId(history: History, fold: Fold | undefined): string | undefined {
  return fold?.segmentId ?? history.digestMessage?.digestTag?.segmentId;
}

/** Every message of `history` that `fold` removes. */
export function getFoldedMessages(
  history: History,
  fold: Pick<Fold, "indexesBeforeDigest" | "indexesAfterDigest" | "tailStartIndex">,
): ParsedMessage[] {
  const retainedIndexes = new Set([...fold.indexesBeforeDigest, ...fold.indexesAfterDigest]);
  const { messages } = history;
  const { tailStartIndex } = fold;
  const lastRetainedIndex = retainedIndexes.values().reduce((highest, index) => Math.max(highest, index), -1);
  const headLength = Math.min(lastRetainedIndex + 1, tailStartIndex);
  const head = messages.slice(0, headLength).filter((_, index) => !retainedIndexes.has(index));
  return head.concat(messages.slice(headLength, tailStartIndex));
}

export function projectHistory(history: History, edits: CheckpointEdits): Projection {
  return runToCompletion(projectHistoryInSlices(history, edits));
}

export function* projectHistoryInSlices(
  history: History,
  { fold, messageEdits, insertions }: CheckpointEdits,
): Interruptible<Projection> {
  const { messages, systemAndTools } = history;
  const includedMessages = fold
    ? [...fold.indexesBeforeDigest, ...fold.indexesAfterDigest]
        .map((index) => messages[index] as ParsedMessage)
        .concat(messages.slice(fold.tailStartIndex))
    : messages;
  const fixedTokens = systemAndTools.systemTokens + systemAndTools.toolTokens;
  const lastMessage = messages.at(-1);
  const insertedTokens = (insertions ?? []).reduce((sum, { tokenCount }) => sum + tokenCount, 0);
  const mediaSize = fold ? getPinnedMediaSize(history) : ZERO_SIZE;
  const projection = {
    insertions,
    insertedTokens,
    history,
    fold,
    messageEdits,
    includedMessages,
    tokens: fixedTokens + (fold?.tokenCount ?? 0) + mediaSize.tokens + insertedTokens,
    bytes: systemAndTools.bytes + (fold?.digest.length ?? 0) + mediaSize.bytes,
    mediaBytes: mediaSize.mediaBytes,
    images: mediaSize.images,
    longestSide: mediaSize.longestSide,
    fixedTokens,
    messageCount: includedMessages.length + (fold ? 1 : 0),
    turnCount: 0,
    endsWithUser: lastMessage !== undefined && startsHumanTurn(lastMessage),
    hasOrphanResult: false,
    dependencies: NO_DEPENDENCIES,
    isUnchanged: !fold && insertedTokens === 0 && !history.restoredRange,
  };
  // A history can be very long, so its messages are read in one pass.
  const interruptedCalls: CallPart[] = [];
  let hasDependents = false;
  for (const parsed of includedMessages) {
    const size = getProjectedSize(projection, parsed);
    const isEdited = findMessageEdit(projection, parsed) !== undefined;
    for (const call of messages[parsed.index + 1]?.pairing.interruptedCalls ?? []) interruptedCalls.push(call);
    hasDependents ||= parsed.message.citedKeys !== undefined || parsed.pairing.lateResults.length > 0;
    projection.tokens += size.tokens;
    projection.bytes += size.bytes;
    projection.mediaBytes += size.mediaBytes;
    projection.images += size.images;
    projection.longestSide = Math.max(projection.longestSide, size.longestSide);
    if (parsed.isSystemPrompt) projection.fixedTokens += size.tokens;
    if (startsHumanTurn(parsed)) projection.turnCount++;
    projection.hasOrphanResult ||= parsed.hasOrphanResult && !isEdited;
    projection.isUnchanged &&= !(isEdited || parsed.hasFlagFields);
    if ((parsed.index + 1) % MESSAGES_PER_SLICE === 0) yield;
  }
  if (hasDependents) {
    const getEdits = (parsed: ParsedMessage): MessageEdit["edits"] => findMessageEdit(projection, parsed)?.edits ?? [];
    projection.dependencies = resolveDependencies(history, includedMessages, getEdits);
  }
  const { lateResultByCall, staleCitations, foldedCallMessages } = projection.dependencies;
  const errorResultCount = interruptedCalls.filter((call) => !lateResultByCall.has(call)).length;
  projection.tokens += errorResultCount * TOKENS_PER_ERROR_RESULT;
  projection.isUnchanged &&= errorResultCount === 0 && staleCitations.size === 0;
  for (const { size } of foldedCallMessages.values()) projection.tokens += size.tokens;
  return projection;
}
