import { getProjectedSize, type Projection } from "../checkpoint/project-history.ts";
import { describeToolCall } from "../digest/extract/describe-tool-call.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findStepStartIndex } from "../history/steps.ts";
import { getParts } from "../messages/message.ts";
import { chooseBudget, findAutoTrigger, type TaskPosition } from "../policy/auto-budget.ts";
import type { CostModel } from "../policy/cost-model.ts";
import type { AutoBudget, TokenLimits } from "../policy/token-limits.ts";
import type { CheckpointDraft } from "./checkpoint-draft.ts";
import { getCurrentDigestTokens } from "./digest-budget.ts";

/** The newest responses, with their results, are the agent's working set. No fold removes them to save money. */
const RETAINED_RESPONSE_COUNT = 2;

export interface AutoBudgetOptions {
  readonly costModel: CostModel;
  readonly hasSummarizer: boolean;
  readonly isCacheExpired: boolean;
  /** No checkpoint exists, so the last fold that was due is found from the history alone. */
  readonly replaysFolds: boolean;
}

/** The end of one request in the history. */
interface RequestEnd {
  readonly messageCount: number;
  /** The total since the last actual fold, without the messages that folds retain. */
  readonly foldableTokens: number;
}

/** The requests between two folds, as positions in a list of `RequestEnd`. */
interface FoldCycle {
  readonly startPosition: number;
  readonly digestTokens: number;
}

/** The start of the unfolded messages, then the end of each later request. The last one is the current request. */
function listRequestEnds(projection: Projection): RequestEnd[] {
  const { messages, digestMessage, firstFoldableIndex } = projection.history;
  const startIndex = projection.fold?.tailStartIndex ?? (digestMessage ? digestMessage.index + 1 : firstFoldableIndex);
  const requestEnds = [{ messageCount: startIndex, foldableTokens: 0 }];
  let foldableTokens = projection.insertedTokens;
  for (let index = startIndex; index < messages.length; index++) {
    const parsed = messages[index] as ParsedMessage;
    const { role } = parsed.message;
    const startsResponse = role === "assistant" && messages[index - 1]?.message.role !== "assistant";
    if (startsResponse && index > startIndex) requestEnds.push({ messageCount: index, foldableTokens });
    const isRetained = parsed.pinned || role === "system" || (parsed.precedesFirstResponse && !digestMessage);
    if (!isRetained) foldableTokens += getProjectedSize(projection, parsed).tokens;
  }
  requestEnds.push({ messageCount: messages.length, foldableTokens });
  return requestEnds;
}

function getTaskPosition(history: History, messageCount: number, { policy }: TokenLimits): TaskPosition {
  const { messages } = history;
  let endIndex = messageCount;
  while (endIndex > 0 && messages[endIndex - 1]?.message.role !== "assistant") endIndex--;
  const response = messages.slice(findStepStartIndex(history, endIndex - 1), endIndex);
  const calls = response.flatMap(({ message }) => getParts(message, "call"));
  if (calls.length === 0) return "boundary";
  return calls.some((call) => describeToolCall(call, policy.tools).changes.length > 0) ? "edit" : "task";
}

/**
 * Chooses the budget from the growth since the last fold, and decides whether to fold. Apart from `isCacheExpired`, the result
 * depends only on the history and its checkpoint, so all processes agree on it.
 */
export function planAutoBudget(draft: CheckpointDraft, limits: TokenLimits, options: AutoBudgetOptions): AutoBudget {
  const { costModel, hasSummarizer, isCacheExpired, replaysFolds } = options;
  const { projection } = draft;
  const { history, fixedTokens } = projection;
  const tokenScale = draft.calibration.scale;
  const requestEnds = listRequestEnds(projection);
  const lastPosition = requestEnds.length - 1;
  const currentDigestTokens = getCurrentDigestTokens(projection);
  const getEnd = (position: number): RequestEnd => requestEnds[position] as RequestEnd;
  const unfoldableTokens = projection.tokens - currentDigestTokens - getEnd(lastPosition).foldableTokens;

  /** The decision at `position`, and the cycle that a fold there would start. */
  function evaluateRequest(position: number, { startPosition, digestTokens }: FoldCycle): AutoBudget & FoldCycle {
    const sumTokens = (endPosition: number): number =>
      getEnd(Math.max(startPosition, endPosition)).foldableTokens - getEnd(startPosition).foldableTokens;
    const growthTokens = sumTokens(position) / (position - startPosition);
    const inputs = { costModel, hasSummarizer, fixedTokens, growthTokens };
    const budget = chooseBudget(inputs);
    const cutPosition = Math.max(startPosition, position - RETAINED_RESPONSE_COUNT);
    const digestGrowthTokens = Math.max(0, budget.digestTokens - digestTokens);
    const { messageCount } = getEnd(position);
    const candidate = {
      previousRequestTokens: unfoldableTokens + digestTokens + sumTokens(position - 1),
      gainTokens: sumTokens(cutPosition) - digestGrowthTokens,
      tokenScale,
      isCacheExpired: isCacheExpired && !replaysFolds,
      getPosition: () => getTaskPosition(history, messageCount, limits),
    };
    const nextCandidate = {
      ...candidate,
      previousRequestTokens: unfoldableTokens + digestTokens + sumTokens(position),
      gainTokens: sumTokens(cutPosition + 1) - digestGrowthTokens,
      isCacheExpired: false,
      getPosition: () => "boundary" as const,
    };
    const budgetTokens = Math.min(budget.budgetTokens, limits.foldThresholdTokens / tokenScale);
    return {
      budgetTokens,
      trigger: findAutoTrigger(inputs, budget, candidate),
      isFoldNear: findAutoTrigger(inputs, budget, nextCandidate) !== undefined,
      minGainTokens: Math.min(candidate.gainTokens, budget.targetGainTokens) / 2,
      messageCount,
      maxCutIndex: getEnd(cutPosition).messageCount,
      startPosition: cutPosition,
      digestTokens: budget.digestTokens,
    };
  }

  const initialCycle = { startPosition: 0, digestTokens: currentDigestTokens };
  let lastFold: (AutoBudget & FoldCycle) | undefined;
  for (let position = 1; replaysFolds && position <= lastPosition; position++) {
    const evaluated = evaluateRequest(position, lastFold ?? initialCycle);
    if (evaluated.trigger) lastFold = evaluated;
  }
  return lastFold ?? evaluateRequest(lastPosition, initialCycle);
}
