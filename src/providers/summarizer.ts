import type { Usage } from "../messages/message.ts";

export interface SummaryRequest {
  readonly system: string;
  readonly prompt: string;
  /** The `model` option, or else the request's own model. */
  readonly model: string | undefined;
  readonly maxTokens: number;
  readonly signal: AbortSignal;
}

export interface SummaryReply {
  readonly text: string;
  /** With any value but `stop`, `text` is discarded. */
  readonly finish?: "stop" | "length" | "tool-call" | "refusal" | "error";
  readonly usage?: Usage;
}

export type Summarize = (request: SummaryRequest) => Promise<string | SummaryReply> | string | SummaryReply;

/** Sends `request` again with `instruction` appended, so that the provider bills the conversation as a cache read. */
export type SummarizeInContext = (request: {
  readonly request: unknown;
  readonly instruction: string;
  readonly maxTokens: number;
  readonly signal: AbortSignal;
}) => Promise<SummaryReply>;

/** The model that an integration wraps. It writes the summary unless the options name a summarizer. */
export interface DefaultSummarizer {
  readonly summarize: Summarize;
  /** Present when the provider supports it. */
  readonly summarizeInContext?: SummarizeInContext;
}

const FINISH_PATTERNS = [
  ["length", /^(?:length|max_(?:output_)?tokens|incomplete|model_length|model_context_window_exceeded|pause_turn)$/i],
  [
    "refusal",
    /^(?:refusal|content[_-]filter(?:ed)?|guardrail_intervened|safety|sensitive|recitation|blocklist|prohibited_content|spii|model_armor|escalation)$/i,
  ],
  ["error", /^(?:(?:network_)?error|failed|abort|cancelled|insufficient_system_resource|malformed_\w+)$/i],
] as const;

/** Maps providers' finish reasons and statuses. An unknown one is `stop`, because compatible servers have their own names for it. */
export function parseFinishReasons(reasons: readonly unknown[]): NonNullable<SummaryReply["finish"]> {
  return FINISH_PATTERNS.find(([, pattern]) => reasons.some((reason) => pattern.test(String(reason))))?.[0] ?? "stop";
}

/** For a response that is known to be incomplete, so that an unknown reason is `length`. */
export function parseIncompleteReasons(reasons: readonly unknown[]): NonNullable<SummaryReply["finish"]> {
  const finish = parseFinishReasons(reasons);
  return finish === "stop" ? "length" : finish;
}

/** Added to a summary's output limit, because providers count reasoning tokens against it. */
export const REASONING_TOKENS = 4_000;
