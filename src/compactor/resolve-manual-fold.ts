import { findAlignedIndex } from "../history/derive-history.ts";
import { findPortableIndex } from "../history/portable-prefix.ts";
import { findStepStartIndex } from "../history/steps.ts";
import type { Summary } from "../messages/summary.ts";
import type { CompactionResult } from "../planner/build-checkpoint.ts";
import { computeMaxEditedSummaryTokens } from "../planner/digest-budget.ts";
import type { PlanOptions } from "../planner/plan-compaction.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import type { ManualFold } from "../repository/manual-folds.ts";
import { buildPortableFold, resolvePortableSummary } from "../repository/portable-fold.ts";
import type { CheckpointUpdate } from "../repository/save-checkpoint.ts";
import { createRandomId } from "../util/create-random-id.ts";
import { OptionsError } from "../util/errors.ts";
import type { CompactOptions } from "./compactor.ts";
import type { RequestConfig } from "./resolve-request-config.ts";

export type ManualOptions = Pick<CompactOptions, "max" | "through" | "summary">;

/** What a call of `compact`, or an earlier one that no checkpoint contains yet, changes in the pipeline. */
export interface ManualFoldInputs {
  readonly state: ConversationState;
  readonly planOptions?: PlanOptions;
  /** The summary of the earlier call. */
  readonly storedSummary?: Summary | undefined;
}

function convertStoredSummary(state: ConversationState, manualFold: ManualFold): Summary | undefined {
  const summary = resolvePortableSummary(state, manualFold);
  const current = state.checkpoint?.fold?.summary;
  return summary && current && current.through > summary.through && current.editedText === summary.editedText
    ? current
    : summary;
}

/** The newest summary of an automatic fold that covers more than `current`, and no message after `maxNumber`. */
export function findAutomaticSummary(
  state: ConversationState,
  current: Summary | undefined,
  maxNumber: number,
): Summary | undefined {
  return state.automaticFolds
    ?.flatMap((fold) => resolvePortableSummary(state, fold) ?? [])
    .find(({ through }) => through <= maxNumber && through > (current?.through ?? -Infinity));
}

function findRequestedCutIndex({ history, clientHistory }: ConversationState, through: number): number {
  const messageCount = clientHistory.messages.length;
  if (through >= messageCount) {
    throw new OptionsError(`Option "through" must be an index below ${messageCount}. Received ${through}.`);
  }
  return findStepStartIndex(history, findAlignedIndex(history, through + 1));
}

/** Discards a checkpoint that folds past `cutIndex`, if the client still has every message that it folds. */
function restoreFoldedMessages(state: ConversationState, cutIndex: number): ConversationState {
  const foldsPastCut = cutIndex < (state.checkpoint?.fold?.tailStartIndex ?? 0);
  return foldsPastCut && !state.originals && !state.isReplaced ? { ...state, checkpoint: undefined } : state;
}

/** `options` is undefined for every call other than `compact`. */
export function resolveManualFold(loaded: ConversationState, options: ManualOptions | undefined): ManualFoldInputs {
  const { manualFold, facts, history, clientHistory } = loaded;
  const pending = manualFold?.id === facts.manualFoldId ? undefined : manualFold;
  if (!pending && !options) return { state: loaded };
  const isCutExplicit = options ? options.through !== undefined : pending?.isCutExplicit;
  const cutIndex =
    options?.through === undefined
      ? pending && findAlignedIndex(history, findPortableIndex(clientHistory, pending.cutPartCount))
      : findRequestedCutIndex(loaded, options.through);
  const restored = isCutExplicit ? restoreFoldedMessages(loaded, cutIndex ?? 0) : loaded;
  const state = { ...restored, facts: { ...facts, manualFoldId: pending?.id ?? facts.manualFoldId } };
  // A discarded checkpoint's summary covers restored messages, but the user's own text must survive.
  const editedText = restored === loaded ? undefined : loaded.checkpoint?.fold?.summary?.editedText;
  const keptSummary = editedText === undefined ? undefined : { text: editedText, editedText, through: -1 };
  const storedSummary = (pending && convertStoredSummary(state, pending)) ?? keptSummary;
  return {
    state,
    storedSummary,
    planOptions: {
      forcedTrigger: "manual",
      foldsAll: options?.max,
      requestedCut: cutIndex === undefined ? undefined : { index: cutIndex, isExact: isCutExplicit || !options },
      replacesSummary: (options?.summary ?? storedSummary) !== undefined,
    },
  };
}

export function validateEditedSummary(text: string, { tokenCounter }: RequestConfig, limits: TokenLimits): void {
  const [tokenCount, maxTokens] = [tokenCounter.countTokens(text), computeMaxEditedSummaryTokens(limits)];
  if (tokenCount <= maxTokens) return;
  throw new OptionsError(`Option "summary" must have at most ${maxTokens} tokens. Received ${tokenCount}.`);
}

function buildManualFold(
  state: ConversationState,
  { draft, foldPlan }: CompactionResult,
  { scopeHash, through }: Pick<RequestConfig, "scopeHash"> & ManualOptions,
): ManualFold | undefined {
  if (!foldPlan) return undefined;
  const { conversationId } = state.facts;
  const summary = draft.projection.fold?.summary;
  return {
    ...buildPortableFold(state, { conversationId, cutIndex: foldPlan.cutIndex, summary }, Infinity),
    id: createRandomId(),
    scopeHash,
    createdAt: Math.max(Date.now(), (state.manualFold?.createdAt ?? 0) + 1),
    isUndone: false,
    isCutExplicit: through !== undefined,
  };
}

/** The saved state has no pending manual fold, so that a retry does not apply it again. */
export function buildCheckpointUpdate(
  state: ConversationState,
  compaction: CompactionResult,
  { manual, scopeHash }: Pick<RequestConfig, "scopeHash"> & { readonly manual: ManualOptions | undefined },
): CheckpointUpdate {
  const { draft, foldPlan } = compaction;
  const manualFold = manual && buildManualFold(state, compaction, { ...manual, scopeHash });
  const facts = { ...state.facts, manualFoldId: manualFold?.id ?? state.facts.manualFoldId };
  return {
    state: { ...state, facts, checkpoint: draft.previousCheckpoint, manualFold: undefined, undoneFold: undefined },
    projection: draft.projection,
    newlyFoldedMessages: foldPlan?.foldedMessages,
    isManual: manual !== undefined,
    manualFold,
  };
}
