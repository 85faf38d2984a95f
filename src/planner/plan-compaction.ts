import type { TokenLimits } from "../policy/token-limits.ts";
import type { Trigger } from "../policy/triggers.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { dropAllReasoning } from "./adjust-reasoning.ts";
import { buildCannotFitError } from "./build-cannot-fit-error.ts";
import type { CheckpointDraft, EditOptions } from "./checkpoint-draft.ts";
import type { FoldOptions } from "./choose-fold-range.ts";
import { clipOversizedSteps } from "./clip-oversized-steps.ts";
import { clipOversizedResponse, clipSupersededText } from "./clip-required-messages.ts";
import { exceedsMediaLimits } from "./drop-media.ts";
import { dropOrphanResults } from "./drop-orphan-results.ts";
import { findSkipReason, type SkipReason } from "./find-skip-reason.ts";
import { findTrigger } from "./find-trigger.ts";
import { type FoldPlan, planFold } from "./plan-fold.ts";
import { planManualFold } from "./plan-manual-fold.ts";
import { predictTokenCount } from "./predict-token-count.ts";

export interface PlanOptions extends Pick<FoldOptions, "requestedCut"> {
  /** The request must be sent unchanged, for this reason. */
  readonly bypassReason?: "disabled" | "server-held";
  /** Fold even if no trigger fires. */
  readonly forcedTrigger?: "manual";
  /** Fold all that the keep rules allow. */
  readonly foldsAll?: boolean;
  /** The fold has a summary that does not come from the summarizer. */
  readonly replacesSummary?: boolean;
  /** The provider rejected the request's reasoning. */
  readonly dropsReasoning?: boolean;
  /** For a retry: the system prompt and the tools may exceed the budget, but the request must fit the window. */
  readonly mayExceedBudget?: boolean;
  /** Build the smallest request instead of throwing a `CannotFitError`. */
  readonly bestEffort?: boolean;
}

export interface CompactionPlan {
  /** `reuse`: the previous checkpoint applies unchanged. `edit`: repairs and clips only. */
  readonly action: "reuse" | "edit" | "fold";
  /** With the repairs and clips that precede a fold. */
  readonly draft: CheckpointDraft;
  readonly trigger?: Trigger;
  /** Present when `action` is `fold`. */
  readonly foldPlan?: FoldPlan;
  readonly skipReason?: SkipReason;
}

/** Whether `draft` fits the window and is what the continued request sent, plus its partial response. */
function canContinue(draft: CheckpointDraft, limits: TokenLimits): boolean {
  const { fold, history } = draft.projection;
  const last = history.messages.at(-1);
  const responseTokens = last?.message.role === "assistant" ? last.tokenCount * draft.calibration.scale : 0;
  const tokenCount = predictTokenCount(draft, limits);
  const wasSent = fold !== undefined || tokenCount - responseTokens <= limits.foldThresholdTokens;
  return wasSent && tokenCount <= limits.maxInputTokens;
}

/** Decides what the request needs. Repairs and clips come first, because they may make a fold unnecessary. */
export function* planCompaction(
  initial: CheckpointDraft,
  limits: TokenLimits,
  options: EditOptions & PlanOptions,
): Interruptible<CompactionPlan> {
  const { projection, calibration } = initial;
  const { bypassReason, forcedTrigger, dropsReasoning, constraints, foldsAll = false } = options;
  if (bypassReason) return { action: "reuse", draft: initial, skipReason: bypassReason };
  const needsEdits =
    dropsReasoning || projection.hasOrphanResult || exceedsMediaLimits(projection, limits, constraints);
  const isReusable = !findTrigger(initial, limits) || (constraints.isContinuation && canContinue(initial, limits));
  if (!needsEdits && !forcedTrigger && isReusable) return { action: "reuse", draft: initial };
  if (projection.fixedTokens * calibration.scale > limits.ceiling && !options.mayExceedBudget && !options.bestEffort) {
    throw buildCannotFitError(initial, limits, { tokenLimit: limits.ceiling });
  }

  let draft = dropOrphanResults(dropsReasoning ? dropAllReasoning(initial, options) : initial, options);
  const trigger = forcedTrigger ?? findTrigger(draft, limits);
  if (trigger === "budget" || trigger === "window" || predictTokenCount(draft, limits) > limits.ceiling) {
    draft = clipSupersededText(draft, limits, options);
    draft = clipOversizedResponse(draft, limits, options);
    draft = yield* clipOversizedSteps(draft, limits, options);
  }
  const remainingTrigger = forcedTrigger ?? findTrigger(draft, limits);
  if (!remainingTrigger) return { action: "edit", draft, trigger };

  yield;
  const { requiresAlternatingRoles } = constraints;
  const foldOptions = { trigger: remainingTrigger, depth: "default", foldsAll, requiresAlternatingRoles } as const;
  const { requestedCut, replacesSummary } = options;
  const isRequested = requestedCut !== undefined || replacesSummary;
  const manualPlan =
    isRequested && (yield* planManualFold(draft, limits, { ...foldOptions, requestedCut, replacesSummary }));
  const foldPlan = manualPlan ? manualPlan.foldPlan : yield* planFold(draft, limits, foldOptions);
  yield;
  const skipReason = manualPlan ? manualPlan.skipReason : findSkipReason(draft, limits, foldPlan);
  return skipReason ? { action: "edit", draft, trigger, skipReason } : { action: "fold", draft, trigger, foldPlan };
}
