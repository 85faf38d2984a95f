import type { Usage } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import type { PolicyOptions } from "../policy/options-schema.ts";
import type { DefaultSummarizer, Summarize } from "../providers/summarizer.ts";
import type { SummaryCache } from "../repository/summary-cache.ts";

export type SummaryOptions = Omit<PolicyOptions, "summarize"> & { readonly summarize?: Summarize | false };

/** The state of one conversation that a summary is generated from. */
export interface SummaryInput {
  /** Every original that may be covered, oldest first, folded or not. */
  readonly messages: readonly NumberedMessage[];
  /** The number of the first message that is not folded. */
  readonly firstUnfoldedNumber: number;
  /** The summary in the current digest. */
  readonly previousSummary: Summary | undefined;
  /** Empty if the store has no record of the conversation. */
  readonly conversationId: string;
  /** Runs before a background job calls the model. Resolves to the conversation's id, or to undefined to cancel the job. */
  readonly onJobStart?: (lastMessage: NumberedMessage) => Promise<string | undefined>;
  /** The hash of the system prompt in `request`. */
  readonly systemPromptHash?: string;
  readonly model: string | undefined;
  /** The window of the request's own model. */
  readonly window: number;
  /** The budget that `auto` has chosen. */
  readonly autoBudgetTokens?: number | undefined;
  /** The summary takes a fraction of it. The default is derived from the ceiling. */
  readonly digestTokenBudget?: number;
  readonly defaultSummarizer: DefaultSummarizer | undefined;
  /** The request about to be sent, if it contains every unfolded message and an instruction still fits. */
  readonly request?: unknown;
  readonly requestTokens?: number;
  readonly focus?: string;
  readonly signal?: AbortSignal;
  /** Called for each response of the summarizer, with an estimate if it reports no usage. */
  readonly onBilled?: ((usage: Usage) => void) | undefined;
  /** Called when a job that this input started ends. */
  readonly onOutcome?: ((attempt: SummaryAttempt) => void) | undefined;
}

export interface SummaryOutcome {
  /** `fresh`: newer than `previousSummary`. `none`: no newer summary was requested. */
  readonly status: "fresh" | "pending" | "failed" | "none" | "off";
  /** The newest available summary, which may be `previousSummary`. */
  readonly summary: Summary | undefined;
  readonly error?: string;
  /** The billed usage of a failed attempt. A summary has its own `usage`. */
  readonly usage?: Usage;
}

export interface SummaryAttempt extends SummaryOutcome {
  /** The summarizer's model, if its name is known. */
  readonly model?: string | undefined;
  readonly durationMs?: number;
}

/** No method rejects, except `generateSummary` when `input.signal` aborts, and `deleteSummaries`. */
export interface SummaryService extends Pick<SummaryCache, "deleteSummaries"> {
  /** Whether a summarizer is available. Does no I/O. */
  isEnabled(defaultSummarizer: DefaultSummarizer | undefined): boolean;
  /**
   * Starts a summary unless one is running or finished for this range, too few tokens are new, or a backoff is
   * active. Called on each request that is near a trigger. Settles when the job that it started has ended.
   */
  scheduleSummary(input: SummaryInput): Promise<void>;
  /** The newest finished summary of exactly this history. Never waits for a model. */
  loadNewestSummary(input: SummaryInput): Promise<SummaryOutcome>;
  /** Summarizes all of `input.messages`, and waits for the result until the timeout. */
  generateSummary(input: SummaryInput): Promise<SummaryOutcome>;
}
