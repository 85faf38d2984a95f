import { findNewestStepIndex } from "../history/steps.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { isTokenTrigger } from "../policy/triggers.ts";
import type { RequiredTokenBreakdown } from "../util/errors.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { dropStaleReasoning } from "./adjust-reasoning.ts";
import { buildCannotFitError } from "./build-cannot-fit-error.ts";
import { buildFold, type FoldInputs } from "./build-fold.ts";
import { type CheckpointDraft, type EditOptions, withOverriddenRules } from "./checkpoint-draft.ts";
import type { FoldOptions } from "./choose-fold-range.ts";
import { clipNewestStep } from "./clip-oversized-steps.ts";
import { hasKeepRule } from "./cut-bounds.ts";
import { dropOldestMedia, exceedsMediaLimits } from "./drop-media.ts";
import type { CompactionPlan, PlanOptions } from "./plan-compaction.ts";
import { type FoldPlan, planFold } from "./plan-fold.ts";
import { predictHighTokenCount, predictTokenCount } from "./predict-token-count.ts";

/** `foldPlan` is the plan that was executed, and is absent when the draft has no new fold. */
export interface CompactionResult extends Omit<CompactionPlan, "action"> {
  /** With `bestEffort`, the sizes of a request that exceeds the window. */
  readonly cannotFit?: RequiredTokenBreakdown;
  /** A replay has only rebuilt the changes that were due at earlier requests. */
  readonly isRebuilt?: boolean;
}

interface CheckpointTask {
  readonly plan: CompactionPlan;
  readonly foldInputs: FoldInputs | undefined;
  readonly limits: TokenLimits;
}

/** A digest can exceed its plan, because it quotes the open request whole. Only the window overrides keep rules. */
function findRequiredDepth(
  folded: CheckpointDraft,
  limits: TokenLimits,
  plan: FoldPlan,
): FoldOptions["depth"] | undefined {
  if (plan.isEvictionLimited && predictTokenCount(folded) > plan.goalTokens) return "ignore-eviction";
  const tokenLimit = hasKeepRule(limits.policy) ? limits.maxInputTokens : limits.ceiling;
  const canFoldMore = plan.cutIndex < findNewestStepIndex(folded.projection.history);
  return canFoldMore && predictTokenCount(folded, limits) > tokenLimit ? "newest-step-only" : undefined;
}

/** Executes the planned fold, and deeper ones while the result is too large. Discards a fold that does not shrink. */
function* applyFold(
  { plan, foldInputs, limits }: CheckpointTask,
  options: EditOptions,
): Interruptible<CompactionResult> {
  const { draft, trigger } = plan;
  let { foldPlan } = plan;
  if (!foldPlan || !foldInputs) return plan;
  for (;;) {
    const folded = yield* buildFold(draft, { ...foldInputs, plan: foldPlan, limits }, options);
    const depth = findRequiredDepth(folded, limits, foldPlan);
    if (!depth) {
      const mustShrink = isTokenTrigger(foldPlan.options.trigger) || limits.policy.preset === "compression";
      const isRejected = mustShrink && folded.projection.tokens >= draft.projection.tokens;
      return isRejected ? { draft, trigger, skipReason: "no-smaller" } : { draft: folded, trigger, foldPlan };
    }
    foldPlan = yield* planFold(draft, limits, { ...foldPlan.options, depth });
  }
}

/** Completes the plan: the fold, then media, the newest step and stale reasoning. Throws if the window is exceeded. */
export function* buildCheckpoint(
  task: CheckpointTask,
  options: EditOptions & PlanOptions,
): Interruptible<CompactionResult> {
  const { plan, limits } = task;
  if (plan.action === "reuse") return plan;
  const result = yield* applyFold(task, options);
  let { draft, trigger } = result;
  if (exceedsMediaLimits(draft.projection, limits, options.constraints)) trigger ??= "bytes";
  const unclipped = dropOldestMedia(draft, limits, options);
  draft = dropStaleReasoning(yield* clipNewestStep(unclipped, limits, options), options);

  const { maxInputTokens, ceiling, tokenTrigger } = limits;
  const neededTokens = predictHighTokenCount(draft, limits);
  if (neededTokens > maxInputTokens) {
    const error = buildCannotFitError(draft, limits, { tokenLimit: maxInputTokens, neededTokens });
    if (!options.bestEffort || options.mayExceedBudget) throw error;
    // Such a request succeeds only if the true window is larger, and then the model needs the newest results.
    if (predictTokenCount(draft, { errorMargin: -limits.errorMargin }) > limits.window) {
      draft = dropStaleReasoning(unclipped, options);
    }
    return { ...result, draft: withOverriddenRules(draft, "budget"), trigger, cannotFit: error.sizes };
  }
  if (neededTokens > ceiling) draft = withOverriddenRules(draft, "budget");
  if (tokenTrigger && trigger === tokenTrigger.name && predictTokenCount(draft) >= tokenTrigger.thresholdTokens) {
    draft = withOverriddenRules(draft, "tokenTrigger");
  }
  return { ...result, draft, trigger };
}
