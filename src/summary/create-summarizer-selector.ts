import { createConfiguredSummarizer } from "../providers/http/create-configured-summarizer.ts";
import type { DefaultSummarizer } from "../providers/summarizer.ts";
import type { SummaryOptions } from "./summary-service.ts";

/** Selects, in order of precedence: the `summarize` option, the configured endpoint, the default summarizer. */
export function createSummarizerSelector(
  options: SummaryOptions,
): (defaultSummarizer: DefaultSummarizer | undefined) => DefaultSummarizer | undefined {
  const { enabled, maxTokens, maxSummaryChars, model } = options;
  if (options.summarize === false || enabled === false || maxTokens === 0 || maxSummaryChars === 0) {
    return () => undefined;
  }
  const summarize = options.summarize ?? createConfiguredSummarizer(options);
  if (summarize) return () => ({ summarize });
  // Another model cannot read the conversation's prompt cache, so `summarizeInContext` is omitted.
  return (summarizer) => (summarizer && model !== undefined ? { summarize: summarizer.summarize } : summarizer);
}
