import type { LRUCache } from "lru-cache";
import type { Usage } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import type { DefaultSummarizer } from "../providers/summarizer.ts";
import type { TranscriptOptions } from "./render-transcript.ts";
import type { SummaryInput, SummaryOptions } from "./summary-service.ts";

export interface SummaryTask extends Pick<TranscriptOptions, "countTokens" | "clipResult" | "describeExecution"> {
  readonly options: SummaryOptions;
  readonly summarizer: DefaultSummarizer;
  readonly input: SummaryInput;
  /** The summary to extend. */
  readonly baseSummary: Summary | undefined;
  /** The messages to summarize. Never empty. */
  readonly range: readonly NumberedMessage[];
  readonly signal: AbortSignal;
  /** The summarizer's window by model name, learned from overflow errors. */
  readonly learnedWindows: LRUCache<string, number>;
  readonly isAwaited: boolean;
  /** Called for every billed response, including a discarded one. */
  readonly onUsage: (usage: Usage) => void;
}
