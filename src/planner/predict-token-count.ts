import { computeFoldSchedule, type FoldSchedule } from "../policy/fold-schedule.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { type Calibration, predictProviderTokens } from "../tokens/calibration.ts";
import { type CheckpointDraft, hasNewFold } from "./checkpoint-draft.ts";

/** A new fold invalidates the calibration's baseline, which was counted before it. */
export function getEffectiveCalibration(draft: CheckpointDraft): Calibration {
  return hasNewFold(draft) ? { scale: draft.calibration.scale } : draft.calibration;
}

/** The provider's count for the draft: the most likely value, or with `errorMargin` an upper bound. */
export function predictTokenCount(draft: CheckpointDraft, { errorMargin } = { errorMargin: 0 }): number {
  return predictProviderTokens(getEffectiveCalibration(draft), draft.projection.tokens, errorMargin);
}

/** Uses a third of the margin, for decisions that are costly in both directions, such as rejecting a request. */
export function predictHighTokenCount(draft: CheckpointDraft, { errorMargin }: TokenLimits): number {
  const { calibration, projection } = draft;
  // The system prompt and the tools were part of the count that set the scale, so a fold adds no error to them.
  const uncertainFraction =
    calibration.baseline && hasNewFold(draft) ? 1 - projection.fixedTokens / projection.tokens : 1;
  return predictTokenCount(draft, { errorMargin: (uncertainFraction * errorMargin) / 3 });
}

/** The largest estimate whose upper bound stays under `tokenLimit`, which is in the provider's tokens. */
export function computeSafeEstimate(draft: CheckpointDraft, { errorMargin }: TokenLimits, tokenLimit: number): number {
  return Math.floor(tokenLimit / (draft.calibration.scale * (1 + errorMargin))) - 2;
}

/** A message or step with an estimate up to this, a quarter of the ceiling, is never clipped to meet the budget. */
export function computeMaxUnclippedTokens({ calibration }: CheckpointDraft, limits: TokenLimits): number {
  // A scale above 1 justifies clipping only after the provider has confirmed it.
  const scale = calibration.baseline ? calibration.scale : Math.min(1, calibration.scale);
  return ((1 + limits.errorMargin) * limits.ceiling) / 4 / scale;
}

/** The schedule in estimated tokens, for a `tokenLimit` in the provider's tokens. */
export function computeDraftSchedule({ calibration, projection }: CheckpointDraft, tokenLimit: number): FoldSchedule {
  return computeFoldSchedule(tokenLimit / calibration.scale, projection.fixedTokens);
}
