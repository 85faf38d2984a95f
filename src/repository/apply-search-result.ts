import { hasPrefix, hasSystemPrompt } from "../history/history.ts";
import type { ConversationState } from "./conversation-state.ts";
import type { AlignedCandidate, MissedCheckpoint, SearchResult } from "./find-checkpoint.ts";

/** After this many consecutive misses, a conversation is compacted without relying on its checkpoints. */
const MAX_MISS_COUNT = 3;
/** A miss counts if the checkpoint lasted for at most this many messages. */
const MAX_MISS_AGE = 12;

function computeAge({ record, alignment }: AlignedCandidate): number {
  return (alignment.history.messages.at(-1)?.number ?? 0) - record.nextNumber;
}

function findInvalidation(aligned: AlignedCandidate): MissedCheckpoint | undefined {
  const index = aligned.alignment.invalidIndex;
  return index === undefined ? undefined : { record: aligned.record, index, age: computeAge(aligned) };
}

/** A client that drops messages without reaching a fold would soon share none with the checkpoint, and get a new id. */
function isLeavingWindow(aligned: AlignedCandidate): boolean {
  const { history, hasDroppedMessages } = aligned.alignment;
  return hasDroppedMessages && computeAge(aligned) > history.messages.length / 3;
}

export function applySearchResult(
  initial: ConversationState,
  { aligned, legacy, missed, isQuestionReplaced, hasForeignCheckpoint }: SearchResult,
): ConversationState {
  const { history } = initial;
  const invalidIndex = aligned?.alignment.invalidIndex;
  const miss = missed ?? (aligned && findInvalidation(aligned));
  // A client that edits an old message now and then is not unstable.
  const isRepeated = miss && (miss.age <= MAX_MISS_AGE || miss.record.missCount + 1 >= MAX_MISS_COUNT);
  const missCount = isRepeated ? miss.record.missCount + 1 : 0;
  const isUnstable = missCount >= MAX_MISS_COUNT;
  const missedId = isUnstable || miss?.isSameClient ? miss?.record.conversationId : undefined;
  const conversationId = aligned?.record.conversationId ?? legacy?.conversationId ?? missedId;
  const message = `The client changed message ${miss?.index} after it was compacted, ${missCount} times in a row, so checkpoints cannot be reused and no summary is requested. Keep earlier messages unchanged, and put text that varies in a system message at the end.`;
  const hasPrivateSummaries = hasForeignCheckpoint || aligned?.record.hasPrivateSummaries;
  const facts = { ...initial.facts, missCount, hasPrivateSummaries };
  const state: ConversationState = {
    ...initial,
    checkpoint: legacy,
    mustSaveCheckpoint: isQuestionReplaced || legacy !== undefined,
    facts: conversationId
      ? { ...facts, conversationId, isFirst: false }
      : {
          ...facts,
          missedIds: isRepeated ? [...(miss.record.missedIds ?? []), miss.record.conversationId] : undefined,
        },
    isStored: conversationId !== undefined,
    isUnstable,
    warnings: isUnstable ? [{ code: "unstable-history", message }] : [],
  };
  if (!aligned) return state;

  const { record, alignment, isArchived } = aligned;
  const { conversationId: id, foldSignature } = record;
  return {
    ...state,
    history: alignment.history,
    checkpoint:
      invalidIndex === undefined ? { ...alignment.edits, conversationId: id, foldSignature, isArchived } : undefined,
    originals: alignment.originals,
    rewritesQuestions: alignment.isAnswered && !alignment.hasSameQuestion,
    mustSaveCheckpoint:
      isQuestionReplaced || isLeavingWindow(aligned) || alignment.redactions.some(({ isRetained }) => isRetained),
    facts: {
      ...state.facts,
      isFirst:
        record.isFirst &&
        record.sourcePrefix.index === history.messages.length - 1 &&
        hasPrefix(history, record.sourcePrefix),
      hasVolatileSystemPrompt:
        record.hasVolatileSystemPrompt ||
        // `compact` may receive the messages without their system prompt.
        (record.systemPromptHash !== history.systemPromptHash && hasSystemPrompt(record) && hasSystemPrompt(history)),
      manualFoldId: invalidIndex === undefined ? record.manualFoldId : undefined,
      summaryAnchors: alignment.summaryAnchors,
    },
  };
}
