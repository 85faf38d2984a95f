import type { StoredOriginals } from "../checkpoint/resolve-originals.ts";
import type { Summary } from "../messages/summary.ts";
import type { CompactionPlan } from "../planner/plan-compaction.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import type { ConversationRepository } from "../repository/conversation-repository.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import type { SummaryOutcome, SummaryService } from "../summary/summary-service.ts";
import { buildSummaryInput, type SummaryCallOptions } from "./build-summary-input.ts";
import { findAutomaticSummary, type ManualOptions } from "./resolve-manual-fold.ts";
import type { RequestFeatures } from "./select-features.ts";

interface FoldQuery {
  readonly state: ConversationState;
  readonly plan: CompactionPlan;
  readonly limits: TokenLimits;
  readonly features: Pick<RequestFeatures, "waitsForSummary" | "summarizesInBackground">;
  readonly summaryOptions: SummaryCallOptions;
  /** The summary of a manual fold that no checkpoint contains yet. */
  readonly storedSummary: Summary | undefined;
  /** Undefined for every call other than `compact`. */
  readonly manual: ManualOptions | undefined;
}

/** Undefined when the plan has no fold. */
export async function loadFoldInputs(
  repository: Pick<ConversationRepository, "loadOriginals" | "createConversation">,
  summaryService: SummaryService,
  {
    state,
    plan: { draft, foldPlan },
    limits,
    features: { waitsForSummary },
    summaryOptions,
    storedSummary,
    manual,
  }: FoldQuery,
): Promise<{ originals: StoredOriginals; summaryOutcome: SummaryOutcome } | undefined> {
  if (!foldPlan) return undefined;
  const originals = await repository.loadOriginals(state);
  const through = (state.history.messages[foldPlan.cutIndex]?.number ?? 0) - 1;
  const editedText = manual?.summary;
  const givenSummary = manual ? editedText && { text: editedText, editedText, through } : storedSummary;
  if (givenSummary) return { originals, summaryOutcome: { status: "fresh", summary: givenSummary } };
  const hasSummarizer = summaryService.isEnabled(summaryOptions.defaultSummarizer);
  const isStored = waitsForSummary && hasSummarizer && (await repository.createConversation(state));
  const currentSummary = storedSummary ?? draft.projection.fold?.summary;
  const automaticSummary = findAutomaticSummary(
    state,
    currentSummary,
    manual?.through === undefined ? Infinity : through,
  );
  const input = buildSummaryInput(draft, limits, {
    ...summaryOptions,
    state: { ...state, isStored },
    storedSummary: automaticSummary ?? storedSummary,
    foldedHistory: originals.foldedHistory,
    endIndex: !hasSummarizer ? 0 : waitsForSummary ? foldPlan.cutIndex : state.history.messages.length,
  });
  const outcome = waitsForSummary
    ? await summaryService.generateSummary(input)
    : await summaryService.loadNewestSummary(input);
  const inheritedText = input.previousSummary?.editedText;
  const summary =
    outcome.summary && inheritedText ? { ...outcome.summary, editedText: inheritedText } : outcome.summary;
  return { originals, summaryOutcome: { ...outcome, summary } };
}

/** A fold that only saves money is postponed while its summary is running, because that summary is already paid for. */
export async function postponeFold(...args: Parameters<typeof loadFoldInputs>): Promise<CompactionPlan> {
  const [, , { plan, features }] = args;
  const mayPostpone = plan.foldPlan?.options.trigger === "cost" && features.summarizesInBackground;
  const isPending = mayPostpone && (await loadFoldInputs(...args))?.summaryOutcome.status === "pending";
  return isPending ? { action: "edit", draft: plan.draft, trigger: plan.trigger, skipReason: "summary-pending" } : plan;
}
