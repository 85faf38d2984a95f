import { getFoldedMessages } from "../checkpoint/project-history.ts";
import { sliceHistory } from "../history/derive-history.ts";
import { findResponseIndexes, getHistorySignature, type History } from "../history/history.ts";
import type { Policy } from "../policy/resolve-policy.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { CannotFitError } from "../util/errors.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { buildCheckpoint, type CompactionResult } from "./build-checkpoint.ts";
import type { FoldInputs } from "./build-fold.ts";
import { buildDraft, type CheckpointDraft, type EditOptions, hasChanges } from "./checkpoint-draft.ts";
import { hasKeepRule } from "./cut-bounds.ts";
import { findTrigger } from "./find-trigger.ts";
import { type PlanOptions, planCompaction } from "./plan-compaction.ts";
import { computeDraftSchedule } from "./predict-token-count.ts";

/** The simulation overestimates a folded request by this fraction of the threshold, so it is rarely late. */
const SIMULATION_HEADROOM = 0.08;

interface ReplayTask {
  readonly limits: TokenLimits;
  readonly foldInputs: FoldInputs;
}

/** Replay simulates token counts only, and would change the range that a keep rule or a preset specifies. */
export function canReplay(policy: Policy): boolean {
  const { preset, evictionWindow, messageThreshold, turnThreshold, onTurnEnd } = policy;
  return (
    !(preset || messageThreshold || turnThreshold || onTurnEnd || hasKeepRule(policy)) && evictionWindow === undefined
  );
}

function sumTokens({ messages }: History, startIndex: number, endIndex: number): number {
  return messages.slice(startIndex, endIndex).reduce((sum, { tokenCount }) => sum + tokenCount, 0);
}

function firesTrigger(draft: CheckpointDraft, limits: TokenLimits, tokens: number): boolean {
  return findTrigger({ ...draft, projection: { ...draft.projection, tokens } }, limits) !== undefined;
}

/** The position in `lengths` of the last request at which a fold was due, from message sizes alone. */
function* findLastDuePosition(
  draft: CheckpointDraft,
  limits: TokenLimits,
  lengths: readonly number[],
): Interruptible<number> {
  const { history, fixedTokens } = draft.projection;
  const { digestTokens, tailTokens, clippedStepTokens } = computeDraftSchedule(draft, limits.foldThresholdTokens);
  const headroom = (SIMULATION_HEADROOM * limits.foldThresholdTokens) / draft.calibration.scale;
  let tokens = history.tokenCount - sumTokens(history, 0, history.messages.length);
  let duePosition = 0;
  for (const [position, length] of lengths.entries()) {
    const stepTokens = sumTokens(history, lengths[position - 1] ?? 0, length);
    tokens += stepTokens;
    if (!firesTrigger(draft, limits, tokens)) continue;
    duePosition = position;
    yield;
    tokens = fixedTokens + digestTokens + Math.max(tailTokens, Math.min(stepTokens, clippedStepTokens)) + headroom;
  }
  return duePosition;
}

/**
 * Compacts a history that has no checkpoint as if the last fold that was due had been made at its time. The result
 * depends on the history alone and stays the same as the history grows, so processes without shared state keep
 * hitting the provider's cache.
 */
export function* replayCompaction(
  initial: CheckpointDraft,
  task: ReplayTask,
  options: EditOptions & PlanOptions,
): Interruptible<CompactionResult> {
  const { history } = initial.projection;
  const { foldInputs } = task;
  const calibration = { scale: initial.calibration.scale };
  const lengths = [...findResponseIndexes(history, { minIndex: 1 }).reverse(), history.messages.length];
  yield;
  let result: CompactionResult = { draft: yield* buildDraft(history, { checkpoint: undefined, calibration }) };
  let checkpoint: CheckpointDraft["previousCheckpoint"];
  let compactedLength = history.messages.length;

  yield;
  const { autoBudget } = task.limits;
  const autoLength = autoBudget?.trigger && autoBudget.messageCount;
  const laterLimits = { ...task.limits, autoBudget: autoBudget && { ...autoBudget, trigger: undefined } };
  const duePosition = autoLength
    ? lengths.indexOf(autoLength)
    : yield* findLastDuePosition(result.draft, laterLimits, lengths);

  for (const length of lengths.slice(duePosition)) {
    const limits = length === autoLength ? task.limits : laterLimits;
    const isCurrent = length === history.messages.length;
    const tokens = result.draft.projection.tokens + sumTokens(history, compactedLength, length);
    if (checkpoint && !isCurrent && !firesTrigger(result.draft, limits, tokens)) continue;
    const prefix = isCurrent ? history : sliceHistory(history, length);
    const { clips, repairs, warnings } = result.draft;
    const draft = { ...(yield* buildDraft(prefix, { checkpoint, calibration })), clips, repairs, warnings };
    try {
      yield;
      const plan = yield* planCompaction(draft, limits, options);
      yield;
      const next = yield* buildCheckpoint({ plan, foldInputs, limits }, options);
      const { fold, messageEdits } = next.draft.projection;
      const foldSignature = next.foldPlan ? getHistorySignature(prefix) : checkpoint?.foldSignature;
      checkpoint = { fold, messageEdits, foldSignature, conversationId: "", isArchived: false };
      result = {
        ...next,
        trigger: next.trigger ?? result.trigger,
        foldPlan: next.foldPlan ?? result.foldPlan,
        isRebuilt: !hasChanges(next.draft),
      };
      compactedLength = length;
    } catch (error) {
      // An earlier request that could not fit does not prevent this one.
      if (isCurrent || !(error instanceof CannotFitError)) throw error;
    }
  }
  const { fold } = result.draft.projection;
  const foldPlan = fold && result.foldPlan && { ...result.foldPlan, foldedMessages: getFoldedMessages(history, fold) };
  return { ...result, draft: { ...result.draft, previousCheckpoint: undefined }, foldPlan };
}
