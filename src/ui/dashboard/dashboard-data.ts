// The responses of the dashboard's routes.
import type { CostUnit, DisplayMessage, RequestDetail, RequestSummary, ValuePair } from "../view-data.ts";

/** `shadow` and `fallback` send the client's request unchanged: by choice, and because compaction failed. */
type AttemptMode = "compacted" | "shadow" | "fallback";

/** What is known of the provider's response to one attempt. */
export interface AttemptOutcome {
  /** The HTTP status, or 0 if there was no response. */
  readonly status?: number;
  /** The kind of failure for which the proxy sent another attempt. */
  readonly retryReason?: string;
  readonly inputTokens?: number;
  readonly cachedTokens?: number | undefined;
}

export interface AttemptSummary extends RequestSummary, AttemptOutcome {
  readonly mode: AttemptMode;
  /** Milliseconds since the epoch. */
  readonly sentAt: number;
  readonly warnings: readonly string[];
}

/** The totals are over the attempts that are in memory and that did not fail. */
export interface ConversationSummary {
  readonly id: string;
  readonly title: string;
  readonly model: string | undefined;
  readonly updatedAt: number;
  readonly requestCount: number;
  readonly foldCount: number;
  readonly newestTokens: ValuePair;
  readonly totalTokens: ValuePair;
  readonly totalCost: ValuePair;
  readonly costUnit: CostUnit;
}

export interface DashboardState {
  /** Changes whenever anything is recorded or deleted. */
  readonly version: number;
  readonly isShadow: boolean;
  /** The requests that were forwarded unchanged and not recorded, because their body could not be read. */
  readonly unreadRequestCount: number;
  /** Newest first. */
  readonly conversations: readonly ConversationSummary[];
  readonly selected?: {
    readonly id: string;
    /** The id by which `foldback conversations` knows it, once it is stored. */
    readonly storedId: string | undefined;
    /** The number of the oldest attempt that is still in memory. */
    readonly firstNumber: number;
    readonly attempts: readonly AttemptSummary[];
  };
}

export interface AttemptResponse {
  /** Its messages are keys of `messages`, or of an earlier response that the page named. */
  readonly detail: Omit<RequestDetail<string>, "tokenScale">;
  readonly messages: Readonly<Record<string, DisplayMessage>>;
}
