import type { NumberedMessage } from "../messages/numbered-message.ts";
import { computeFoldSchedule } from "../policy/fold-schedule.ts";
import { ceilingFor } from "../policy/triggers.ts";
import { windowFor } from "../providers/catalogue/catalogue.ts";
import { REASONING_TOKENS } from "../providers/summarizer.ts";
import type { SummaryInput, SummaryOptions } from "./summary-service.ts";

const DEFAULT_MAX_SUMMARY_TOKENS = 4_000;

export interface SummaryLimits {
  /** A longer response is truncated. */
  readonly maxSummaryTokens: number;
  /** The length that the prompt requests: well below the caps, because models exceed it. */
  readonly maxWords: number;
  /** The cap that is sent to the summarizer. */
  readonly maxResponseTokens: number;
  /** The summarizer's window. */
  readonly window: number;
  /** The total over all calls for one summary, however large the window. */
  readonly maxTranscriptTokens: number;
  readonly maxResultChars: number;
}

export function computeSummaryLimits(options: SummaryOptions, input: SummaryInput, isAwaited: boolean): SummaryLimits {
  const { model = input.model, summaryUrl: baseUrl, models, maxTokens, maxSummaryChars = Infinity } = options;
  const ceiling = computeCeiling(options, input);
  const isRequestModel = model === input.model && baseUrl === undefined;
  const window =
    options.summaryWindow ??
    (isRequestModel ? input.window : windowFor({ model, baseUrl, models, window: options.window }));
  const digestTokens = input.digestTokenBudget ?? computeFoldSchedule(ceiling, 0).digestTokens;
  const configuredCap = maxTokens ?? options.maxSummaryChars;
  const requestedTokens =
    configuredCap === undefined
      ? Math.min(DEFAULT_MAX_SUMMARY_TOKENS, 0.3 * digestTokens)
      : Math.min(configuredCap, 0.5 * digestTokens);
  const maxSummaryTokens = Math.floor(Math.min(requestedTokens, window / 6));
  const maxWords = Math.min(0.4 * maxSummaryTokens, maxSummaryChars / 10, 0.3 * DEFAULT_MAX_SUMMARY_TOKENS);
  return {
    maxSummaryTokens,
    maxWords: Math.ceil(maxWords / 10) * 10,
    maxResponseTokens: Math.floor(Math.min(maxTokens ?? maxSummaryTokens + REASONING_TOKENS, window / 3, input.window)),
    window,
    maxTranscriptTokens: Math.max(isAwaited ? 200_000 : 32_000, 2 * ceiling),
    // Long results have the least information per token, and a background summary is billed at every fold.
    maxResultChars: isAwaited ? Math.max(8_000, ceiling) : Math.max(2_000, ceiling / 16),
  };
}

/** With fewer new tokens than this, no summary is generated ahead of a fold. */
export function computeMinNewTokens(options: SummaryOptions, input: SummaryInput): number {
  return computeCeiling(options, input) / 8;
}

export function sumTokens(messages: readonly NumberedMessage[]): number {
  return messages.reduce((sum, { tokenCount }) => sum + tokenCount, 0);
}

export function computeCeiling({ budget }: SummaryOptions, input: SummaryInput): number {
  return ceilingFor({ budget: input.autoBudgetTokens ?? budget }, input.window);
}
