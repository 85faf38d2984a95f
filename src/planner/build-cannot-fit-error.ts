import { sumProjectedTokens } from "../checkpoint/project-history.ts";
import { findNewestStepIndex } from "../history/steps.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { CannotFitError } from "../util/errors.ts";
import type { CheckpointDraft } from "./checkpoint-draft.ts";
import { getCurrentDigestTokens } from "./digest-budget.ts";

/** `neededTokens` defaults to the sum of the required content. */
export function buildCannotFitError(
  { projection, calibration }: CheckpointDraft,
  limits: TokenLimits,
  { tokenLimit, neededTokens }: { readonly tokenLimit: number; readonly neededTokens?: number },
): CannotFitError {
  const { history } = projection;
  const { toolTokens } = history.systemAndTools;
  const scaleTokens = (tokens: number): number => Math.round(tokens * calibration.scale);
  const newestStepIndex = findNewestStepIndex(history);
  const messages = projection.includedMessages.filter(({ isSystemPrompt }) => !isSystemPrompt);
  const pinnedMessages = messages.filter(({ pinned, index }) => pinned && index < newestStepIndex);
  const newestStep = messages.filter(({ index }) => index >= newestStepIndex);
  const breakdown = {
    system: scaleTokens(projection.fixedTokens - toolTokens),
    tools: scaleTokens(toolTokens),
    pinned: scaleTokens(sumProjectedTokens(projection, pinnedMessages)),
    digest: scaleTokens(getCurrentDigestTokens(projection)),
    newestStep: scaleTokens(sumProjectedTokens(projection, newestStep)),
  };
  return new CannotFitError({
    limit: tokenLimit,
    needed: neededTokens ?? Object.values(breakdown).reduce((sum, tokens) => sum + tokens),
    ...breakdown,
    reply: tokenLimit === limits.maxInputTokens ? limits.window - tokenLimit : 0,
  });
}
