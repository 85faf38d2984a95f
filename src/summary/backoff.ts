import { getRetryAfterMs } from "../providers/summarizer-error.ts";
import type { BackoffState } from "../repository/format-v1.ts";
import { MAX_BACKOFF_MS } from "../repository/summary-cache.ts";
import { getErrorMessage } from "../util/errors.ts";

const INITIAL_BACKOFF_MS = 15_000;

export function computeBackoff(error: unknown, previousBackoff: BackoffState | undefined): BackoffState {
  const failureCount = (previousBackoff?.failureCount ?? 0) + 1;
  const computeEndTime = (delayMs: number): number => Date.now() + Math.min(delayMs, MAX_BACKOFF_MS);
  return {
    error: getErrorMessage(error),
    failureCount,
    retryTimeMs: computeEndTime(INITIAL_BACKOFF_MS * 2 ** (failureCount - 1)),
    throttleEndTimeMs: computeEndTime(getRetryAfterMs(error)),
  };
}

export function isThrottleActive(backoff: BackoffState): boolean {
  return Date.now() < backoff.throttleEndTimeMs;
}

/**
 * The backoff doubles with each failure. It ends at `retryTimeMs`, or earlier in a conversation that grows quickly:
 * `growth` is the tokens added since the failure, as a multiple of the minimum for a summary.
 */
export function canRetry(backoff: BackoffState, growth: number): boolean {
  if (isThrottleActive(backoff)) return false;
  return Date.now() >= backoff.retryTimeMs || growth >= 2 ** (backoff.failureCount + 1);
}
