import type { CheckpointDraft } from "../planner/checkpoint-draft.ts";
import { getEffectiveCalibration, predictTokenCount } from "../planner/predict-token-count.ts";
import type { LearnedLimits } from "../policy/token-limits.ts";
import type { Failure } from "../providers/failure.ts";
import { applyBaseline, type Calibration } from "../tokens/calibration.ts";

/** When an error states no limit, the retry is this fraction of the rejected request. */
const RETRY_FRACTION = 0.75;

export interface Correction {
  readonly calibration: Calibration;
  readonly limits: LearnedLimits;
  /** A stated limit holds for the whole endpoint, an inferred one for the conversation, and a quota for one request. */
  readonly appliesTo: "endpoint" | "conversation" | "request";
}

function isBelow(size: number, limit: number | undefined): limit is number {
  return limit !== undefined && limit < size;
}

/** Infers the calibration and a limit from the provider's rejection of the request that `draft` produced. */
export function inferCorrection(failure: Failure, draft: CheckpointDraft): Correction {
  let calibration = getEffectiveCalibration(draft);
  if (failure.kind === "signature") return { calibration, limits: {}, appliesTo: "request" };

  const { projection } = draft;
  const statedLimit = failure.limit;
  const predictedTokens = predictTokenCount(draft);
  if (failure.kind === "bytes") {
    const bytes = isBelow(projection.bytes, statedLimit) ? statedLimit : RETRY_FRACTION * projection.bytes;
    const isMostlyMedia = projection.mediaBytes > projection.bytes / 2;
    const limits = isMostlyMedia ? { bytes } : { tokens: Math.floor((predictedTokens * bytes) / projection.bytes) };
    return {
      calibration,
      limits,
      appliesTo: limits.bytes === statedLimit && isMostlyMedia ? "endpoint" : "conversation",
    };
  }

  // The request exceeded the limit even if the prediction did not.
  const sentTokens = failure.sent ?? Math.max(predictedTokens, Math.ceil(1.1 * (statedLimit ?? 0)));
  if (sentTokens !== predictedTokens) calibration = applyBaseline(calibration, projection.tokens, sentTokens);
  const isStated = isBelow(sentTokens, statedLimit);
  const limits = { tokens: isStated ? statedLimit : Math.floor(RETRY_FRACTION * sentTokens) };
  if (failure.kind === "quota") return { calibration, limits, appliesTo: "request" };
  if (isStated && failure.window)
    return { calibration, limits: { ...limits, window: failure.window }, appliesTo: "endpoint" };
  return { calibration, limits, appliesTo: isStated ? "endpoint" : "conversation" };
}
