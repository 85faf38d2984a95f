import { computeFoldSchedule } from "../policy/fold-schedule.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { findFiredTrigger, type Trigger } from "../policy/triggers.ts";
import type { CheckpointDraft } from "./checkpoint-draft.ts";
import { predictTokenCount } from "./predict-token-count.ts";

/** Compares the ceiling with the upper bound of the token count, and the policy's triggers with its likely value. */
export function findTrigger(draft: CheckpointDraft, limits: TokenLimits): Trigger | undefined {
  const { messageCount, turnCount, endsWithUser, fixedTokens } = draft.projection;
  const counts = { tokenCount: predictTokenCount(draft), messageCount, turnCount, endsWithUser };
  const trigger = findFiredTrigger(limits.policy, counts, limits.window);
  if (trigger !== undefined && trigger === limits.tokenTrigger?.name) return trigger;
  const { foldThresholdTokens } = computeFoldSchedule(limits.ceiling, fixedTokens * draft.calibration.scale);
  if (predictTokenCount(draft, limits) <= foldThresholdTokens) return trigger ?? limits.autoBudget?.trigger;
  return limits.ceiling < limits.maxInputTokens ? "budget" : "window";
}

/** Whether the next fold is near enough to start its summary. */
export function isNearTrigger(draft: CheckpointDraft, limits: TokenLimits): boolean {
  const { messageCount, turnCount, fixedTokens } = draft.projection;
  const schedule = computeFoldSchedule(limits.foldThresholdTokens, fixedTokens * draft.calibration.scale);
  const isNearThreshold = (count: number, threshold: number | false | undefined): boolean =>
    Boolean(threshold && count >= 0.8 * threshold);
  return (
    limits.autoBudget?.isFoldNear ||
    predictTokenCount(draft, limits) >= schedule.summaryThresholdTokens ||
    isNearThreshold(messageCount, limits.policy.messageThreshold) ||
    isNearThreshold(turnCount, limits.policy.turnThreshold)
  );
}
