import type { FoldedHistory } from "../checkpoint/resolve-originals.ts";
import type { ConversationFacts } from "../checkpoint/stored-checkpoint.ts";
import { mergeByNumber } from "../messages/merge-by-number.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import type { CheckpointDraft } from "../planner/checkpoint-draft.ts";
import { computeDraftSchedule, predictTokenCount } from "../planner/predict-token-count.ts";
import { getBudgetTokens, type TokenLimits } from "../policy/token-limits.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import { getRootId, hashEditedText } from "../repository/keys.ts";
import type { SummaryInput } from "../summary/summary-service.ts";

export type SummaryCallOptions = Pick<SummaryInput, "model" | "focus" | "signal" | "onOutcome" | "onBilled"> &
  Partial<Pick<SummaryInput, "defaultSummarizer">>;

interface SummaryRange {
  readonly state: Pick<ConversationState, "facts" | "isStored">;
  readonly foldedHistory: FoldedHistory | undefined;
  /** The summary may cover the messages before this index. */
  readonly endIndex: number;
  readonly request?: unknown;
  /** Replaces the summary of the current digest. */
  readonly storedSummary?: Summary | undefined;
}

/**
 * Summaries are stored under the `prefixHash` of their last message. An anchor restores the value that a message had
 * when its summary was started, and `suffix` separates the summaries of two system prompts, edits or conversations.
 */
function applySummaryKeys(
  messages: readonly NumberedMessage[],
  { summaryAnchors }: ConversationFacts,
  { suffix, coveredNumber }: { readonly suffix: string; readonly coveredNumber: number },
): readonly NumberedMessage[] {
  if (suffix === "" && summaryAnchors.length === 0) return messages;
  // The keys of summarized messages are not read, unless no other message exists.
  const startIndex = messages.findLastIndex(({ number }) => number <= coveredNumber) + 1;
  return messages.map((message, index) => {
    if (index < startIndex && startIndex < messages.length) return message;
    const isLastOfNumber = messages[index + 1]?.number !== message.number;
    const anchor = isLastOfNumber ? summaryAnchors.find(({ number }) => number === message.number) : undefined;
    const prefixHash = (anchor ?? message).prefixHash + suffix;
    return prefixHash === message.prefixHash ? message : { ...message, prefixHash };
  });
}

export function buildSummaryInput(
  draft: CheckpointDraft,
  limits: TokenLimits,
  { state, foldedHistory, endIndex, request, storedSummary, ...options }: SummaryRange & SummaryCallOptions,
): SummaryInput {
  const { history, fold } = draft.projection;
  const { messages, digestMessage, firstFoldableIndex } = history;
  const { facts } = state;
  const ownMessages = messages.slice(firstFoldableIndex, endIndex).filter((parsed) => parsed !== digestMessage);
  const allMessages = foldedHistory ? mergeByNumber(foldedHistory.messages, ownMessages) : ownMessages;
  const getNumber = (index: number): number => messages[index]?.number ?? (messages.at(-1)?.number ?? 0) + 1;
  const previousFold = draft.previousCheckpoint?.fold;
  // A summary that saw one system prompt is useless under the next, so a volatile one is not shown to the summarizer.
  const maySendRequest = options.defaultSummarizer?.summarizeInContext !== undefined && !facts.hasVolatileSystemPrompt;
  const systemPromptHash = maySendRequest ? history.systemPromptHash : undefined;
  const previousSummary = storedSummary ?? fold?.summary ?? foldedHistory?.summary;
  const inheritedHash = history.ignoresSystemPrompt ? previousSummary?.systemPromptHash : undefined;
  const editHash = previousSummary?.editedText ? hashEditedText(previousSummary.editedText) : "";
  const ownerId = facts.hasPrivateSummaries ? getRootId(facts.conversationId) : "";
  const budgetTokens = getBudgetTokens(limits, draft.calibration.scale);
  return {
    messages: applySummaryKeys(allMessages, facts, {
      suffix: ownerId + editHash + (systemPromptHash ?? inheritedHash ?? ""),
      coveredNumber: previousSummary?.through ?? -1,
    }),
    firstUnfoldedNumber: previousFold
      ? getNumber(previousFold.tailStartIndex)
      : (digestMessage?.digestTag?.nextNumber ?? getNumber(firstFoldableIndex)),
    previousSummary,
    conversationId: state.isStored ? facts.conversationId : "",
    window: limits.maxInputTokens,
    autoBudgetTokens: limits.autoBudget && budgetTokens,
    digestTokenBudget: computeDraftSchedule(draft, budgetTokens).digestTokens,
    request: maySendRequest ? request : undefined,
    requestTokens: predictTokenCount(draft),
    systemPromptHash,
    model: options.model,
    defaultSummarizer: options.defaultSummarizer,
    focus: options.focus,
    signal: options.signal,
    onOutcome: options.onOutcome,
    onBilled: options.onBilled,
  };
}
