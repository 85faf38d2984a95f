import { sumProjectedTokens } from "../checkpoint/project-history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findNewestStepIndex, getStep } from "../history/steps.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { type CheckpointDraft, type EditOptions, withOverriddenRules } from "./checkpoint-draft.ts";
import { clipResponse } from "./clip-required-messages.ts";
import { clipStep } from "./clip-step.ts";
import { MIN_DIGEST_TOKENS } from "./digest-budget.ts";
import { dropMedia, hasDroppableMedia } from "./drop-media.ts";
import {
  computeDraftSchedule,
  computeMaxUnclippedTokens,
  computeSafeEstimate,
  predictHighTokenCount,
  predictTokenCount,
} from "./predict-token-count.ts";

/** Only this many of the newest messages are considered, because the next fold removes the older ones. */
const RECENT_MESSAGE_COUNT = 40;
/** A clipped step's target and maximum, as fractions of the ceiling less the system prompt and the tools. */
const TARGET_FRACTION = 0.4;
const MAX_FRACTION = 0.8;
/** The fraction by which persistent text in its results may exceed the target. */
const PERSISTENT_FRACTION = 0.3;

type Step = readonly ParsedMessage[];

function dropResultMedia(draft: CheckpointDraft, step: Step, options: EditOptions): CheckpointDraft {
  const results = step.filter(
    (parsed) => parsed.message.role === "tool" && !parsed.pinned && hasDroppableMedia(draft.projection, parsed),
  );
  return dropMedia(draft, results, options);
}

/** Clips `step` to its target. Media is dropped, and results are reduced to markers, only if that makes the step fit. */
function* clipToTarget(
  draft: CheckpointDraft,
  step: Step,
  limits: TokenLimits,
  options: EditOptions,
): Interruptible<CheckpointDraft> {
  const ceiling = computeSafeEstimate(draft, limits, limits.ceiling);
  const freeTokens = ceiling - draft.projection.fixedTokens;
  // No clip can meet the budget, so the step keeps as much as one that is not clipped on arrival.
  if ((draft.projection.fixedTokens + MIN_DIGEST_TOKENS) * draft.calibration.scale > limits.ceiling) {
    return yield* clipStep(draft, { step, tokenBudget: computeMaxUnclippedTokens(draft, limits) }, options);
  }
  const { clippedStepTokens } = computeDraftSchedule(draft, limits.ceiling);
  const targetTokens = Math.min(clippedStepTokens, TARGET_FRACTION * freeTokens);
  const extraPersistentTokens = PERSISTENT_FRACTION * freeTokens;
  const clipped = yield* clipStep(draft, { step, tokenBudget: targetTokens, extraPersistentTokens }, options);
  const clippedTokens = sumProjectedTokens(clipped.projection, step);
  if (clippedTokens + MIN_DIGEST_TOKENS <= freeTokens) return clipped;

  const base = clippedTokens > ceiling ? dropResultMedia(draft, step, options) : draft;
  const tokenBudget = MAX_FRACTION * freeTokens - MIN_DIGEST_TOKENS;
  const minimal = yield* clipStep(base, { step, tokenBudget, allowsMarkerOnly: true }, options);
  return sumProjectedTokens(minimal.projection, step) * draft.calibration.scale <= limits.ceiling ? minimal : clipped;
}

/** A running call joins many responses into one step. The last response is measured separately. */
function splitLastResponse(step: Step): Step[] {
  const position = step.findLastIndex(({ message }, index) => {
    const previous = step[index - 1];
    return (
      message.role === "assistant" && previous?.pairing.runningCalls.length && previous.message.role !== "assistant"
    );
  });
  return position > 0 ? [step.slice(0, position), step.slice(position)] : [step];
}

/** Clips the newest step if it exceeds its share of the ceiling, and any recent step that exceeds the whole ceiling. */
export function* clipOversizedSteps(
  draft: CheckpointDraft,
  limits: TokenLimits,
  options: EditOptions,
): Interruptible<CheckpointDraft> {
  const { projection } = draft;
  const { history, fold } = projection;
  const newestStepIndex = findNewestStepIndex(history);
  const { maxStepTokens } = computeDraftSchedule(draft, limits.ceiling);
  const maxNewestTokens = Math.max(maxStepTokens, computeMaxUnclippedTokens(draft, limits));
  const maxOlderTokens = computeSafeEstimate(draft, limits, limits.ceiling);
  const isOversized = (step: Step): boolean =>
    sumProjectedTokens(projection, step) >
    ((step[0]?.index ?? 0) >= newestStepIndex ? maxNewestTokens : maxOlderTokens);
  const recentIndex = Math.min(newestStepIndex, history.messages.length - RECENT_MESSAGE_COUNT);
  const steps = history.messages
    .slice(Math.max(fold?.tailStartIndex ?? 0, recentIndex))
    .filter(({ pairing }) => pairing.startsStep)
    .flatMap(({ index }) => splitLastResponse(getStep(history, index)))
    .filter(isOversized);
  let clipped = draft;
  for (const step of steps) clipped = yield* clipToTarget(clipped, step, limits, options);
  return clipped;
}

/**
 * Clips the newest step when the folded request is still too large: down to a quarter of the ceiling to meet the
 * budget, and down to its markers to meet the window.
 */
export function* clipNewestStep(
  draft: CheckpointDraft,
  limits: TokenLimits,
  options: EditOptions,
): Interruptible<CheckpointDraft> {
  const { ceiling, maxInputTokens } = limits;
  if (predictTokenCount(draft, limits) <= ceiling) return draft;
  const { history } = draft.projection;
  const step = history.messages.slice(findNewestStepIndex(history));
  const fitsWindow = (current: CheckpointDraft): boolean => predictTokenCount(current, limits) <= maxInputTokens;
  const computeStepBudget = (current: CheckpointDraft, tokenLimit: number): number => {
    const excessTokens = (predictTokenCount(current, limits) - tokenLimit) / draft.calibration.scale;
    return sumProjectedTokens(current.projection, step) - excessTokens - 8;
  };
  const ceilingBudget = computeStepBudget(draft, ceiling);
  if (ceilingBudget >= computeMaxUnclippedTokens(draft, limits)) {
    const clipped = yield* clipStep(draft, { step, tokenBudget: ceilingBudget }, options);
    if (fitsWindow(clipped)) return clipped;
  }
  if (fitsWindow(draft)) return draft;
  // After the provider has calibrated the estimate, the full margin does not justify the loss of unread results.
  const probablyFitsWindow = (current: CheckpointDraft): boolean =>
    draft.calibration.baseline !== undefined && predictHighTokenCount(current, limits) <= maxInputTokens;
  if (probablyFitsWindow(draft)) return draft;

  const clipToWindow = (current: CheckpointDraft): Interruptible<CheckpointDraft> => {
    const tokenBudget = computeStepBudget(current, maxInputTokens);
    return clipStep(current, { step, tokenBudget, allowsMarkerOnly: true, includesRecall: true }, options);
  };
  const excessTokens = sumProjectedTokens(draft.projection, step) - computeStepBudget(draft, maxInputTokens);
  const withClippedResponse = clipResponse(draft, excessTokens, options);
  if (probablyFitsWindow(withClippedResponse)) return withClippedResponse;
  const withMedia = yield* clipToWindow(withClippedResponse);
  const clipped = fitsWindow(withMedia)
    ? withMedia
    : yield* clipToWindow(dropResultMedia(withClippedResponse, step, options));
  return clipped.projection === draft.projection ? draft : withOverriddenRules(clipped, "newestStep");
}
