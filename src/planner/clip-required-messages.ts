import { sumProjectedTokens } from "../checkpoint/project-history.ts";
import { attributeText } from "../history/attribute-text.ts";
import { findNewestStepIndex } from "../history/steps.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { type CheckpointDraft, type EditOptions, withOverriddenRules } from "./checkpoint-draft.ts";
import { clipParts } from "./clip-parts.ts";
import { estimateRequiredTokens, MIN_DIGEST_TOKENS, SHORT_DIGEST_TOKENS } from "./digest-budget.ts";
import { partitionMessages } from "./partition-messages.ts";
import { computeMaxUnclippedTokens, computeSafeEstimate, predictHighTokenCount } from "./predict-token-count.ts";

/** A smaller response has nothing to clip. */
const MIN_RESPONSE_TOKENS = 150;
/** Superseded text is clipped to this fraction of the ceiling at most, so that later requests fit without a fold. */
const SUPERSEDED_TEXT_FRACTION = 0.25;

/** Clips the text and the answered calls of the newest step's response by `excessTokens`. */
export function clipResponse(draft: CheckpointDraft, excessTokens: number, options: EditOptions): CheckpointDraft {
  const { history } = draft.projection;
  const step = history.messages.slice(findNewestStepIndex(history));
  const answeredIds = new Set(step.flatMap(({ pairing }) => pairing.answeredCalls.map((call) => call?.id)));
  // Without a result, the response is a prefill or its calls are still to be executed.
  if (answeredIds.size === 0) return draft;
  const clipped = clipParts(
    draft,
    {
      messages: step.filter(({ message }) => message.role === "assistant"),
      excessTokens,
      isClippable: (part) => part.type === "text" || (answeredIds.has(part.id) && !part.byProvider),
    },
    options,
  );
  return clipped.projection === draft.projection ? draft : withOverriddenRules(clipped, "newestStep");
}

/**
 * Clips the newest response if the deepest fold could not meet the ceiling with it. It goes before its results, which
 * the model has not read yet. If the budget cannot be met in any case, only the window justifies the clip.
 */
export function clipOversizedResponse(
  draft: CheckpointDraft,
  limits: TokenLimits,
  options: EditOptions,
): CheckpointDraft {
  const { projection } = draft;
  const newestStepIndex = findNewestStepIndex(projection.history);
  const step = projection.history.messages.slice(newestStepIndex);
  const sumRoleTokens = (role: string): number =>
    sumProjectedTokens(
      projection,
      step.filter(({ message }) => message.role === role),
    );
  const [responseTokens, resultTokens] = [sumRoleTokens("assistant"), sumRoleTokens("tool")];
  if (responseTokens < MIN_RESPONSE_TOKENS) return draft;
  const { retainedTokens } = partitionMessages(draft, limits, newestStepIndex);
  const otherTokens = retainedTokens + estimateRequiredTokens(projection, true) - responseTokens - resultTokens;
  const isBudgetAttainable =
    (otherTokens + MIN_RESPONSE_TOKENS + MIN_DIGEST_TOKENS) * draft.calibration.scale < limits.ceiling;
  const tokenLimit = isBudgetAttainable ? limits.ceiling : limits.maxInputTokens;
  const freeTokens = computeSafeEstimate(draft, limits, tokenLimit) - otherTokens;
  const reservedTokens = Math.min(resultTokens, computeMaxUnclippedTokens(draft, limits));
  if (responseTokens + reservedTokens + MIN_DIGEST_TOKENS <= freeTokens) return draft;
  // A response that is a small part of the step stays whole, because models imitate their own calls.
  if (responseTokens < reservedTokens / 2) return draft;
  const targetTokens = (freeTokens - reservedTokens - SHORT_DIGEST_TOKENS) / 3;
  return clipResponse(draft, responseTokens - targetTokens, options);
}

/** When consecutive unanswered user texts exceed the window, clips those before the last, which is the open request. */
export function clipSupersededText(draft: CheckpointDraft, limits: TokenLimits, options: EditOptions): CheckpointDraft {
  const { history } = draft.projection;
  const newestStepIndex = findNewestStepIndex(history);
  const messages = history.messages
    .slice(newestStepIndex)
    .filter(({ message, digestTag }) => (message.role === "user" || message.role === "tool") && !digestTag);
  const humanTexts = messages.flatMap(({ message }) => {
    const rangesByPart = Map.groupBy(attributeText(message, history.attributionOptions), ({ partIndex }) => partIndex);
    return message.parts.flatMap((part, index) => {
      const ownRanges = rangesByPart.get(index) ?? [];
      const isHuman = ownRanges.some(({ author }) => author === "human");
      const isPersistent = ownRanges.some(({ lifetime }) => lifetime === "persistent");
      return part.type === "text" && isHuman ? { text: part.text, isPersistent } : [];
    });
  });
  const openText = humanTexts.at(-1)?.text;
  const supersededTexts = new Set(
    humanTexts.flatMap(({ text, isPersistent }) => (isPersistent || text === openText ? [] : text)),
  );
  if (supersededTexts.size === 0) return draft;
  const { countTokens } = options.tokenCounter;
  const supersededTokens = [...supersededTexts].reduce((sum, text) => sum + countTokens(text), 0);
  const { retainedTokens } = partitionMessages(draft, limits, newestStepIndex);
  const requiredTokens = (retainedTokens + MIN_DIGEST_TOKENS) * draft.calibration.scale * (1 + limits.errorMargin / 3);
  if (Math.min(requiredTokens, predictHighTokenCount(draft, limits)) <= limits.maxInputTokens) return draft;
  const freeTokens = computeSafeEstimate(draft, limits, limits.maxInputTokens) - retainedTokens + supersededTokens;
  if (freeTokens <= 0) return draft;
  const targetTokens = Math.min(freeTokens / 2, SUPERSEDED_TEXT_FRACTION * limits.ceiling);
  const clipped = clipParts(
    draft,
    {
      messages,
      excessTokens: supersededTokens - targetTokens,
      isClippable: (part) => part.type === "text" && supersededTexts.has(part.text),
    },
    options,
  );
  if (clipped.projection === draft.projection) return draft;
  const message = `The unanswered user messages exceed the window (${limits.window}), so the text before the last one is clipped.`;
  return withOverriddenRules(
    { ...clipped, warnings: [...clipped.warnings, { code: "text-omitted", message }] },
    "newestStep",
  );
}
