/** The token counts that determine when a fold occurs and what it retains, for one ceiling. */
export interface FoldSchedule {
  /** The newest context that is retained verbatim when no keep rule is set. */
  readonly tailTokens: number;
  /** The digest's budget, including the summary. */
  readonly digestTokens: number;
  /** The limit up to which user text may extend `digestTokens`. */
  readonly maxDigestTokens: number;
  /** When the request does not fit, the results of a new step that exceeds this are clipped. */
  readonly maxStepTokens: number;
  /** The target size of a clipped step. */
  readonly clippedStepTokens: number;
  /** A fold occurs when the request may have reached this size. */
  readonly foldThresholdTokens: number;
  /** The background summary starts at this size, so that it is ready for the fold. */
  readonly summaryThresholdTokens: number;
}

/**
 * The fraction decreases as `availableTokens` grows: labels and user text dominate a small digest, and the additional
 * entries of a large one are rarely used.
 */
function computeDigestBudget(availableTokens: number): number {
  const minTokens = Math.min(0.42 * availableTokens, 2500);
  return Math.min(Math.max(0.32 * availableTokens, minTokens), 7500 + 0.095 * availableTokens, 40_000);
}

/**
 * `fixedTokens` counts the system prompt and the tools, which no fold can remove. Each fold rewrites the digest and
 * the tail to the prompt cache, so folds are infrequent and large. The tail is short because a digest token retains
 * more information than a tail token.
 */
export function computeFoldSchedule(ceiling: number, fixedTokens: number): FoldSchedule {
  const availableTokens = Math.max(0, ceiling - fixedTokens);
  return {
    tailTokens: Math.min(0.05 * availableTokens, 20_000),
    digestTokens: computeDigestBudget(availableTokens),
    maxDigestTokens: Math.min(0.5 * availableTokens, 80_000),
    maxStepTokens: 0.28 * ceiling,
    clippedStepTokens: ceiling / 6,
    foldThresholdTokens: 0.995 * ceiling,
    summaryThresholdTokens: fixedTokens + 0.8 * availableTokens,
  };
}
