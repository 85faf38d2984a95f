import { projectHistory } from "../checkpoint/project-history.ts";
import type { SummaryAnchor } from "../checkpoint/stored-checkpoint.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { CompactionResult } from "../planner/build-checkpoint.ts";
import { isNearTrigger } from "../planner/find-trigger.ts";
import { predictTokenCount } from "../planner/predict-token-count.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import type { ConversationRepository } from "../repository/conversation-repository.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import type { SummaryOutcome, SummaryService } from "../summary/summary-service.ts";
import { buildSummaryInput, type SummaryCallOptions } from "./build-summary-input.ts";

/** The tokens for the instruction and the summary, when the request itself is sent again to be summarized. */
const IN_CONTEXT_SUMMARY_TOKENS = 600;
/** A running summary, and the finished one that it extends. */
const MAX_SUMMARY_ANCHORS = 2;

interface SummarySchedule {
  /** After this request's checkpoint has been saved. */
  readonly state: ConversationState;
  readonly compaction: CompactionResult;
  readonly limits: TokenLimits;
  /** The summary at this request's fold, if it had one. */
  readonly summaryOutcome: SummaryOutcome | undefined;
  /** The request that is about to be sent. */
  readonly request: unknown;
  readonly summaryOptions: SummaryCallOptions;
  /** Receives the anchors that a started job saves, which a retry's checkpoint must keep. */
  readonly onAnchors: (summaryAnchors: readonly SummaryAnchor[]) => void;
}

/** Whether the request starts the summary for its next fold. That stores the conversation. */
export function isNextSummaryDue(
  summaryService: SummaryService,
  { compaction, limits, summaryOptions }: Pick<SummarySchedule, "compaction" | "limits" | "summaryOptions">,
): boolean {
  const isEnabled = summaryService.isEnabled(summaryOptions.defaultSummarizer);
  return isEnabled && !compaction.foldPlan && isNearTrigger(compaction.draft, limits);
}

/** Starts the summary for the next fold, or for a fold that had none. Returns undefined when none is due. */
export function scheduleSummary(
  repository: Pick<ConversationRepository, "loadOriginals" | "saveCheckpoint">,
  summaryService: SummaryService,
  { state, compaction, limits, summaryOutcome, request, summaryOptions, onAnchors }: SummarySchedule,
): Promise<void> | undefined {
  if (!summaryService.isEnabled(summaryOptions.defaultSummarizer)) return undefined;
  const { draft, foldPlan } = compaction;
  const projection = projectHistory(draft.projection.history, state.checkpoint ?? draft.projection);
  const { facts } = state;
  const { fold } = projection;
  // A stateless process folds without starting a summary, so the conversation's next request starts it.
  const lacksSummary = foldPlan
    ? summaryOutcome?.status === "none"
    : fold && !fold.summary && facts.summaryAnchors.length === 0;
  const isNextFoldNear = isNextSummaryDue(summaryService, { compaction, limits, summaryOptions });
  if (!lacksSummary && !isNextFoldNear) return undefined;
  const fitsInContext = predictTokenCount(draft, limits) + IN_CONTEXT_SUMMARY_TOKENS <= limits.maxInputTokens;
  const { messages } = projection.history;
  // A summary that has seen a question is discarded when the client replaces that question.
  const endIndex = state.rewritesQuestions
    ? messages.findLastIndex(({ message }) => message.role === "assistant") + 1
    : messages.length;
  const range = isNextFoldNear
    ? { endIndex, request: fitsInContext && endIndex === messages.length ? request : undefined }
    : { endIndex: foldPlan?.cutIndex ?? fold?.tailStartIndex ?? 0 };

  return repository.loadOriginals(state).then(({ foldedHistory }) => {
    const input = buildSummaryInput(draft, limits, { ...summaryOptions, ...range, state, foldedHistory });

    /** Saves a checkpoint that covers the summary's messages, so that it is found however the client edits them. */
    async function onJobStart({ number, prefixHash }: NumberedMessage): Promise<string | undefined> {
      // Without the suffix that `buildSummaryInput` has appended.
      const anchor = { number, prefixHash: prefixHash.slice(0, projection.history.messages[0]?.prefixHash.length) };
      const summaryAnchors = [anchor, ...facts.summaryAnchors].slice(0, MAX_SUMMARY_ANCHORS);
      onAnchors(summaryAnchors);
      await repository.saveCheckpoint({ state: { ...state, facts: { ...facts, summaryAnchors } }, projection });
      // With no stored conversation, the summary stays in this process.
      return { stored: facts.conversationId, new: "", deleted: undefined }[state.deletionGuard.status];
    }
    return summaryService.scheduleSummary({ ...input, onJobStart });
  });
}
