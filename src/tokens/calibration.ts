/** Converts estimated token counts to one provider's counts. */
export interface Calibration {
  /** Provider tokens per estimated token. */
  readonly scale: number;
  /** A request that the provider has counted. Only the difference from it is estimated. */
  readonly baseline?: { readonly estimated: number; readonly reported: number };
  /** The previous usage report was rejected as an outlier. A second consecutive outlier is accepted. */
  readonly hasRejectedOutlier?: boolean;
}

const MIN_SCALE = 0.7;
const MAX_SCALE = 4;
/** A lower ratio of reported to estimated tokens means that the server omits cached tokens or truncates prompts. */
const MIN_REPORTED_RATIO = 0.3;
/** The weight of the previous scale, in tokens. It limits the effect of a small request's fixed overhead. */
const PRIOR_WEIGHT_TOKENS = 300;

/** Converts `estimated`, and adds `errorMargin` as a fraction of the tokens that the baseline does not cover. */
export function predictProviderTokens({ scale, baseline }: Calibration, estimated: number, errorMargin = 0): number {
  const uncountedTokens = estimated - (baseline?.estimated ?? 0);
  const expectedTokens = Math.max(0, Math.round((baseline?.reported ?? 0) + scale * uncountedTokens));
  return expectedTokens + Math.ceil(errorMargin * scale * Math.abs(uncountedTokens));
}

export function applyBaseline({ scale }: Calibration, estimated: number, reported: number): Calibration {
  const observedScale = (reported + PRIOR_WEIGHT_TOKENS * scale) / (estimated + PRIOR_WEIGHT_TOKENS);
  return { scale: Math.min(MAX_SCALE, Math.max(MIN_SCALE, observedScale)), baseline: { estimated, reported } };
}

/** Applies a usage report, unless it is implausibly low or a sudden spike, as some compatible servers report. */
export function updateCalibration(
  previous: Calibration,
  { estimated, reported, window }: { readonly estimated: number; readonly reported: number; readonly window: number },
): Calibration {
  if (reported === 0 || reported > 2 * window) return previous;
  // Earlier reports were probably too low as well, so a scale below 1 is reset.
  if (reported < MIN_REPORTED_RATIO * estimated) return { scale: Math.max(1, previous.scale) };
  const isSpike =
    previous.baseline !== undefined && reported > 2 * predictProviderTokens(previous, estimated) + PRIOR_WEIGHT_TOKENS;
  return isSpike && !previous.hasRejectedOutlier
    ? { ...previous, hasRejectedOutlier: true }
    : applyBaseline(previous, estimated, reported);
}
