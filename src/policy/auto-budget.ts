import { type CostModel, computeCost, RELATIVE_PRICES } from "./cost-model.ts";
import { computeFoldSchedule } from "./fold-schedule.ts";
import type { AutoTrigger } from "./triggers.ts";

/**
 * The floor on context, without the system prompt and the tools. No smaller request is folded to save money, and
 * every fold retains at least what a budget of this size would.
 */
export const MIN_CONTEXT_TOKENS = 28_000;
/** A summary's output, including the summarizer's reasoning. */
const SUMMARY_OUTPUT_TOKENS = 2_500;
/** A fold may move by this fraction of its best size. The cost is flat near its minimum, and rises by at most 4%. */
const TIMING_TOLERANCE = 0.25;
/** Each iteration reduces the error of the budget about tenfold. */
const ITERATION_COUNT = 3;

/** Sizes are in estimated tokens, so that they do not depend on the usage that a process has seen. */
export interface BudgetInputs {
  readonly costModel: CostModel;
  readonly hasSummarizer: boolean;
  /** The system prompt and the tools. */
  readonly fixedTokens: number;
  /** The mean growth of each request since the last fold. */
  readonly growthTokens: number;
}

export interface ChosenBudget {
  /** The request's size at a fold. It determines the digest and the tail, as a fixed budget does. */
  readonly budgetTokens: number;
  readonly digestTokens: number;
  /** The tokens that each fold should remove. */
  readonly targetGainTokens: number;
  /** What the next regular fold costs for each token that it removes. */
  readonly foldCostPerToken: number;
}

/** A free model has no ratios of its own. */
function getPrices({ prices }: CostModel): CostModel["prices"] {
  return prices.input > 0 ? prices : RELATIVE_PRICES;
}

/**
 * Minimizes the mean cost of a request. If each fold removes `gain` tokens, a request reads `gain / 2` removable tokens
 * on average and pays for `growth / gain` folds. The sum is lowest at `gain = sqrt(2 * foldCost * growth / readPrice)`.
 */
export function chooseBudget({ costModel, hasSummarizer, fixedTokens, growthTokens }: BudgetInputs): ChosenBudget {
  const prices = getPrices(costModel);
  let contextTokens = MIN_CONTEXT_TOKENS;
  for (let iteration = 1; ; iteration++) {
    const budgetTokens = fixedTokens + contextTokens;
    const { digestTokens, tailTokens } = computeFoldSchedule(budgetTokens, fixedTokens);
    const retainedTokens = digestTokens + tailTokens;
    const summaryTokens = hasSummarizer ? { cacheRead: budgetTokens, output: SUMMARY_OUTPUT_TOKENS } : {};
    const rewriteCost = retainedTokens * Math.max(0, prices.cacheWrite - prices.cacheRead);
    const foldCost = rewriteCost + computeCost({ prices }, summaryTokens);
    // With free cache reads, the quotient is Infinity or NaN.
    const bestGainTokens = Math.sqrt((2 * foldCost * growthTokens) / prices.cacheRead) || 0;
    contextTokens = Math.max(MIN_CONTEXT_TOKENS, retainedTokens + bestGainTokens);
    if (iteration < ITERATION_COUNT) continue;
    const targetGainTokens = contextTokens - retainedTokens;
    const foldCostPerToken = foldCost / targetGainTokens;
    return { budgetTokens: fixedTokens + contextTokens, digestTokens, targetGainTokens, foldCostPerToken };
  }
}

/** `boundary`: the user has answered a finished turn. `edit`: the newest step changes a file. */
export type TaskPosition = "boundary" | "task" | "edit";

export interface FoldCandidate {
  /** The size of the preceding request, which has started the summary for this fold. */
  readonly previousRequestTokens: number;
  /** The tokens by which a fold would shrink the request. */
  readonly gainTokens: number;
  /** Converts the estimates to the provider's tokens. */
  readonly tokenScale: number;
  readonly isCacheExpired: boolean;
  getPosition(): TaskPosition;
}

/** `targetGainTokens`, lowered so that the latest fold still precedes a long-context tier. */
function computeTargetGain({ tier }: CostModel, budget: ChosenBudget, candidate: FoldCandidate): number {
  const foldedRequestTokens = candidate.previousRequestTokens - candidate.gainTokens;
  const headroomTokens = (tier?.thresholdTokens ?? Infinity) / candidate.tokenScale - foldedRequestTokens;
  const maxGainTokens = headroomTokens > budget.digestTokens ? headroomTokens / (1 + TIMING_TOLERANCE) : Infinity;
  return Math.min(budget.targetGainTokens, maxGainTokens);
}

/** With an expired cache nothing is rewritten, so only the summary, whose input is not cached either, has a cost. */
function isExpiredFoldProfitable(inputs: BudgetInputs, budget: ChosenBudget, gainTokens: number): boolean {
  const prices = getPrices(inputs.costModel);
  const summaryTokens = inputs.hasSummarizer ? { input: gainTokens, output: SUMMARY_OUTPUT_TOKENS } : {};
  return gainTokens * (prices.cacheWrite + budget.foldCostPerToken) > computeCost({ prices }, summaryTokens);
}

/** The reason to fold `candidate` now, if there is one. */
export function findAutoTrigger(
  inputs: BudgetInputs,
  budget: ChosenBudget,
  candidate: FoldCandidate,
): AutoTrigger | undefined {
  const { previousRequestTokens, gainTokens, isCacheExpired } = candidate;
  if (previousRequestTokens - inputs.fixedTokens <= MIN_CONTEXT_TOKENS) return undefined;
  if (isCacheExpired && isExpiredFoldProfitable(inputs, budget, gainTokens)) return "cacheExpired";
  const excessFraction = gainTokens / computeTargetGain(inputs.costModel, budget, candidate) - 1;
  if (excessFraction < -TIMING_TOLERANCE) return undefined;
  const minExcess = { boundary: -TIMING_TOLERANCE, task: 0, edit: TIMING_TOLERANCE }[candidate.getPosition()];
  return excessFraction >= minExcess ? "cost" : undefined;
}
