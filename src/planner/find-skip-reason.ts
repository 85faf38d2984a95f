import { type Projection, sumProjectedTokens } from "../checkpoint/project-history.ts";
import { computeFlexibleFraction } from "../digest/select/token-budget.ts";
import { getHistorySignature } from "../history/history.ts";
import { startsHumanTurn } from "../history/steps.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { isAutoTrigger, isTokenTrigger } from "../policy/triggers.ts";
import type { CheckpointDraft } from "./checkpoint-draft.ts";
import { estimateRequiredTokens, getCurrentDigestTokens } from "./digest-budget.ts";
import { findStaleText } from "./find-stale-text.ts";
import type { FoldPlan } from "./plan-fold.ts";
import { computeSafeEstimate, predictHighTokenCount, predictTokenCount } from "./predict-token-count.ts";

export type SkipReason =
  "summary-pending" | "disabled" | "server-held" | "nothing-to-fold" | "too-little-gain" | "no-smaller";

/** A fold that does not clear its trigger must free this fraction of the request to justify a cache miss. */
const MIN_GAIN_FRACTION = 0.15;
/** A fold that clears its trigger must free this fraction, or every request would fold. */
const MIN_CLEARING_GAIN_FRACTION = 0.05;

/** Whether the history is unchanged since the last fold. A trigger that the fold did not clear must not fire again. */
function isUnchangedSinceFold({ previousCheckpoint, projection }: CheckpointDraft, limits: TokenLimits): boolean {
  const { history } = projection;
  if (previousCheckpoint?.fold) return previousCheckpoint.foldSignature === getHistorySignature(history);
  const { digestTag, index = 0 } = history.digestMessage ?? {};
  return (
    digestTag?.followingMessageCount === history.messages.length - 1 - index &&
    digestTag.tokenLimit <= limits.foldThresholdTokens
  );
}

/** Whether the request exceeds the ceiling, and an estimate of `expectedTokens` would not. */
function restoresCeiling(draft: CheckpointDraft, limits: TokenLimits, expectedTokens: number): boolean {
  const { ceiling } = limits;
  if (predictHighTokenCount(draft, limits) > ceiling) return expectedTokens * draft.calibration.scale <= ceiling;
  return predictTokenCount(draft, limits) > ceiling && expectedTokens <= computeSafeEstimate(draft, limits, ceiling);
}

function justifiesTokenFold(projection: Projection, limits: TokenLimits, plan: FoldPlan, gainTokens: number): boolean {
  const { tokenTrigger, autoBudget } = limits;
  if (autoBudget && isAutoTrigger(plan.options.trigger)) return gainTokens >= autoBudget.minGainTokens;
  if (gainTokens >= MIN_GAIN_FRACTION * projection.tokens) return true;
  const clearsTrigger = plan.options.trigger === tokenTrigger?.name && plan.goalTokens < tokenTrigger.thresholdTokens;
  const isFirstFold = getCurrentDigestTokens(projection) === 0;
  return (
    clearsTrigger &&
    (isFirstFold || plan.isEvictionLimited || gainTokens >= MIN_CLEARING_GAIN_FRACTION * projection.tokens)
  );
}

function justifiesCountFold(projection: Projection, { policy }: TokenLimits, plan: FoldPlan): boolean {
  const { newlyFoldedMessages: messages, options } = plan;
  const remainingTurns = projection.turnCount - messages.filter(startsHumanTurn).length;
  const remainingMessages = projection.messageCount - messages.length;
  const firesAgain =
    (options.trigger === "turnThreshold" && remainingTurns >= Number(policy.turnThreshold)) ||
    (options.trigger === "messageThreshold" && remainingMessages >= Number(policy.messageThreshold));
  if (getCurrentDigestTokens(projection) === 0 || !firesAgain) return true;
  // Folds that the eviction window limits clear the trigger eventually; folds that a keep rule limits never do.
  return plan.isEvictionLimited
    ? sumProjectedTokens(projection, messages) >= MIN_CLEARING_GAIN_FRACTION * projection.tokens
    : messages.length >= 2 * MIN_GAIN_FRACTION * projection.messageCount;
}

/** The planned digest's budget, or its size if persistent text and the open request make it larger. */
function estimateDigestTokens(projection: Projection, limits: TokenLimits, plan: FoldPlan): number {
  const { history, fold } = projection;
  const requestIndex = findStaleText(history, limits.policy).openTurn.requests[0]?.index ?? -1;
  const isRequestFolded = requestIndex < (fold?.tailStartIndex ?? history.digestMessage?.index ?? 0);
  const requiredTokens = estimateRequiredTokens(projection, isRequestFolded);
  return requiredTokens + computeFlexibleFraction(requiredTokens, plan.freeTokens) * plan.digestBudget;
}

/** The reason not to execute `plan`, if there is one. */
export function findSkipReason(draft: CheckpointDraft, limits: TokenLimits, plan: FoldPlan): SkipReason | undefined {
  const { projection } = draft;
  const { maxInputTokens, ceiling } = limits;
  const { newlyFoldedMessages, options } = plan;
  const digestBudget = estimateDigestTokens(projection, limits, plan);
  const digestTokens = getCurrentDigestTokens(projection);
  const foldedTokens = digestTokens + sumProjectedTokens(projection, newlyFoldedMessages);
  const expectedTokens = plan.retainedTokens + Math.min(digestBudget, foldedTokens);
  const isRequired =
    predictTokenCount(draft, limits) > maxInputTokens || restoresCeiling(draft, limits, expectedTokens);
  // Reported usage may have raised the prediction since the fold, and a digest tag records only a message count.
  const tokenLimit = isRequired && newlyFoldedMessages.length > 0 ? ceiling : maxInputTokens;
  const hasGrown = predictHighTokenCount(draft, limits) > tokenLimit;
  if (isUnchangedSinceFold(draft, limits) && !hasGrown && !options.foldsAll) return "nothing-to-fold";
  const shrinksDigest =
    isRequired && digestTokens > digestBudget && plan.cutIndex > (projection.history.digestMessage?.index ?? 0);
  if (newlyFoldedMessages.length === 0 && !shrinksDigest) return "nothing-to-fold";
  if (isRequired || options.foldsAll) return undefined;

  const isJustified = isTokenTrigger(options.trigger)
    ? justifiesTokenFold(projection, limits, plan, projection.tokens - expectedTokens)
    : justifiesCountFold(projection, limits, plan);
  return isJustified ? undefined : "too-little-gain";
}
