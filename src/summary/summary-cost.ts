// Limits the cost of background summaries that are billed at the request's prices and cannot read its prompt cache.
import { getParts } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { RELATIVE_PRICES } from "../policy/cost-model.ts";
import { computeCeiling, computeSummaryLimits, sumTokens } from "./summary-limits.ts";
import type { SummaryOptions } from "./summary-service.ts";
import type { SummaryTask } from "./summary-task.ts";

/** The fraction of tool calls and output that is read. The digest already lists every call and quotes its result. */
const TOOL_TEXT_FRACTION = 1 / 8;
const MIN_TOOL_TOKENS = 3_000;
/** Reading and rewriting the previous summary should cost at most this fraction of what the new messages have cost. */
const MAX_REWRITE_FRACTION = 0.15;

type CostInputs = Pick<SummaryTask, "options" | "input" | "range" | "countTokens">;

/** A user who names another model or a transcript size has already chosen the summary's cost. */
function limitsCost({ model, summaryUrl, summaryApi, maxTranscriptChars }: SummaryOptions): boolean {
  return (model ?? summaryUrl ?? summaryApi ?? maxTranscriptChars) === undefined;
}

function countTextTokens(messages: readonly NumberedMessage[], countTokens: CostInputs["countTokens"]): number {
  return messages
    .flatMap(({ message }) => getParts(message, "text"))
    .reduce((sum, { text }) => sum + countTokens(text), 0);
}

/** The transcript's size: all that the user and the agent wrote, and a fraction of the rest. */
export function computeAffordableTokens({ options, range, countTokens, isAwaited }: SummaryTask): number {
  if (isAwaited || !limitsCost(options)) return Infinity;
  const toolMessages = range.filter(({ message }) => message.parts.some(({ type }) => type !== "text"));
  if (toolMessages.length === 0) return Infinity;
  const textTokens = sumTokens(range) - sumTokens(toolMessages) + countTextTokens(toolMessages, countTokens);
  return textTokens + Math.max(MIN_TOOL_TOKENS, TOOL_TEXT_FRACTION * (sumTokens(range) - textTokens));
}

/**
 * Whether `range` can wait for the next fold's summary: it is too small to repay a rewrite of `baseText`, and the
 * agent wrote so little in it that the digest has room to quote that.
 */
export function canDeferSummary({ options, input, range, countTokens }: CostInputs, baseText: string): boolean {
  const { input: inputPrice, output, cacheWrite } = RELATIVE_PRICES;
  const minRangeTokens = (countTokens(baseText) * (inputPrice + output)) / (MAX_REWRITE_FRACTION * cacheWrite);
  if (!limitsCost(options) || sumTokens(range) >= Math.min(minRangeTokens, computeCeiling(options, input)))
    return false;
  const responses = range.filter(({ message }) => message.role === "assistant");
  return countTextTokens(responses, countTokens) <= computeSummaryLimits(options, input, false).maxSummaryTokens;
}
