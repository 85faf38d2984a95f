import { getProjectedSize, type Projection, sumProjectedTokens } from "../checkpoint/project-history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findNewestStepIndex, findStepStartIndex, startsHumanTurn } from "../history/steps.ts";
import type { Policy } from "../policy/resolve-policy.ts";
import { evict, keepRecentCut, retain, type Strategy, type StrategyMessage } from "../policy/strategies.ts";
import type { CheckpointDraft, OverriddenRule } from "./checkpoint-draft.ts";

/** The index of the first message that `rule` retains. */
export interface CutBound {
  readonly rule: OverriddenRule;
  readonly cutIndex: number;
}

export interface CutBounds {
  readonly keepBounds: readonly CutBound[];
  readonly evictionBound: CutBound | undefined;
}

/** The request as strategies see it, in the provider's tokens. */
function buildStrategyMessages(draft: CheckpointDraft): (StrategyMessage & { readonly index: number })[] {
  const { projection } = draft;
  const { fold } = projection;
  const { systemTokens, toolTokens } = projection.history.systemAndTools;
  const { scale } = draft.calibration;
  const context = projection.includedMessages.map((parsed) => ({
    // A digest counts as a system message: it is not a turn, and no fold removes it.
    role: parsed.digestTag && !startsHumanTurn(parsed) ? "system" : parsed.message.role,
    tokens: scale * getProjectedSize(projection, parsed).tokens,
    index: parsed.index,
  }));
  if (fold) {
    context.splice(fold.indexesBeforeDigest.length, 0, { role: "system", tokens: scale * fold.tokenCount, index: 0 });
  }
  const tokens = scale * (systemTokens + toolTokens);
  return tokens > 0 ? [{ role: "system", tokens, index: 0 }, ...context] : context;
}

export function hasKeepRule({ retentionWindow, keepRecentTokens, keepRecentTurns, strategy }: Policy): boolean {
  return (retentionWindow ?? keepRecentTokens ?? keepRecentTurns ?? strategy) !== undefined;
}

/** Evaluates the policy's strategies, and converts their results to indexes in the history. */
export function computeCutBounds(draft: CheckpointDraft, policy: Policy): CutBounds {
  const { history } = draft.projection;
  const { retentionWindow, keepRecentTokens: tokens, keepRecentTurns: turns, evictionWindow, strategy } = policy;
  if (!hasKeepRule(policy) && evictionWindow === undefined) return { keepBounds: [], evictionBound: undefined };
  const context = buildStrategyMessages(draft);
  const buildBound = (rule: OverriddenRule, position: number): CutBound => ({
    rule,
    cutIndex: findStepStartIndex(history, context[position]?.index ?? history.messages.length),
  });
  const applyStrategy = (rule: OverriddenRule, selectRange: Strategy): CutBound =>
    buildBound(rule, (selectRange(context)?.end ?? -1) + 1);
  const keepBounds: CutBound[] = [];
  if (retentionWindow !== undefined) keepBounds.push(applyStrategy("retentionWindow", retain(retentionWindow)));
  if (tokens !== undefined) keepBounds.push(buildBound("keepRecentTokens", keepRecentCut(context, { tokens })));
  if (turns !== undefined) keepBounds.push(buildBound("keepRecentTurns", keepRecentCut(context, { turns })));
  if (strategy) keepBounds.push(applyStrategy("strategy", strategy));
  const evictionBound =
    evictionWindow === undefined ? undefined : applyStrategy("evictionWindow", evict(evictionWindow));
  return { keepBounds, evictionBound };
}

/** The start of the longest tail of whole steps within the limits. The tail always includes the newest step. */
export function findTailCutIndex(
  projection: Projection,
  { maxTokens = Infinity, maxMessages = Infinity, maxTurns = Infinity },
): number {
  const { history, fold } = projection;
  const { messages } = history;
  const minIndex = Math.max(fold?.tailStartIndex ?? history.firstFoldableIndex, messages.length - maxMessages);
  let cutIndex = findNewestStepIndex(history);
  let [tokenCount, turnCount] = [0, 0];
  for (let index = messages.length - 1; index >= minIndex; index--) {
    const parsed = messages[index] as ParsedMessage;
    tokenCount += getProjectedSize(projection, parsed).tokens;
    if (startsHumanTurn(parsed)) turnCount++;
    if (tokenCount > maxTokens || turnCount > maxTurns) break;
    if (parsed.pairing.startsStep) cutIndex = Math.min(cutIndex, index);
  }
  return cutIndex;
}

/**
 * Moves a cut at a user message back to the preceding response, if that costs at most `tokenBudget`. Where roles must
 * alternate, this avoids merging the user's message with the digest.
 */
export function moveCutToResponse(projection: Projection, cutIndex: number, tokenBudget: number): number {
  const { history, fold } = projection;
  if (history.messages[cutIndex]?.message.role !== "user") return cutIndex;
  const stepIndex = findStepStartIndex(history, cutIndex - 1);
  const step = history.messages.slice(stepIndex, cutIndex);
  const foldsAnyStep = !step[0]?.precedesFirstResponse && stepIndex > (fold?.tailStartIndex ?? 0);
  const isAffordable = sumProjectedTokens(projection, step) <= tokenBudget;
  return foldsAnyStep && step[0]?.message.role === "assistant" && isAffordable ? stepIndex : cutIndex;
}

/** Counts the user turns after the digest or, before the first fold, after the opening. */
export function countTailTurns({ history: { digestMessage }, fold, includedMessages }: Projection): number {
  const countTurns = (startPosition: number): number =>
    includedMessages.slice(startPosition).filter(startsHumanTurn).length;
  if (fold) return countTurns(fold.indexesBeforeDigest.length);
  if (digestMessage) return countTurns(digestMessage.index + 1) + (digestMessage.digestTag?.textAfter ? 1 : 0);
  return includedMessages.filter((parsed) => startsHumanTurn(parsed) && !parsed.precedesFirstResponse).length;
}
