import type { Repair } from "../checkpoint/manifest.ts";
import type { Usage } from "../messages/message.ts";
import type { Clip, OverriddenRule } from "../planner/checkpoint-draft.ts";
import type { SkipReason } from "../planner/find-skip-reason.ts";
import type { WindowSource } from "../policy/token-limits.ts";
import type { Trigger } from "../policy/triggers.ts";
import type { FormatName } from "../providers/format.ts";
import type { SummaryOutcome } from "../summary/summary-service.ts";
import type { RequiredTokenBreakdown } from "../util/errors.ts";
import type { Warning } from "../util/warning.ts";

/** Indexes in the messages that the caller passed. `end` is inclusive. */
interface FoldedRange {
  readonly start: number;
  readonly end: number;
  readonly length: number;
}

interface ReportedClip extends Omit<Clip, "what"> {
  /** `message`: the text of a user message, or the text or call arguments of a response. */
  readonly what: Clip["what"] | "message";
}

/** The estimated cost of one request's input. The response costs the same with and without Foldback. */
export interface CostEstimate {
  /** Includes retrieved excerpts, and the summaries that finished since the conversation's previous request. */
  readonly withFoldback: number;
  /** The part of `withFoldback` that is for summaries, if there is one. Their `summary` events have reported it too. */
  readonly summaries?: number;
  /** For the client's request, sent unchanged. */
  readonly withoutFoldback: number;
  /** `tokens`: the model's prices are unknown, so the unit is one uncached input token. */
  readonly unit: "usd" | "tokens";
}

/** What one call did, and why. Token counts are predictions of the provider's counts. */
export interface Report {
  readonly format: FormatName;
  readonly model: string | undefined;
  /**
   * `folded`: a new digest was built. `edited`: a message was newly clipped or repaired, or excerpts were removed.
   * `reused`: an earlier checkpoint applied. `none`: the messages are unchanged.
   */
  readonly action: "folded" | "edited" | "reused" | "none";
  /** Why no fold was made. */
  readonly skipped?: SkipReason;
  readonly trigger?: Trigger;
  /** The messages that this call folded, excluding those of earlier folds. */
  readonly range?: FoldedRange;
  /** The request that was passed. */
  readonly tokensBefore: number;
  /** The request that is returned. */
  readonly tokensAfter: number;
  readonly messagesBefore: number;
  readonly messagesAfter: number;
  readonly window: number;
  /** `guess`: no option, server or catalogue entry states the window. */
  readonly windowSource: WindowSource;
  readonly ceiling: number;
  /** With `budget: "auto"`, the size near which this conversation is folded. It is not a limit. */
  readonly autoBudget?: number;
  /** With `bestEffort`: the request is predicted to exceed the window, because of this required content. */
  readonly cannotFit?: RequiredTokenBreakdown;
  readonly clipped: readonly ReportedClip[];
  /** The folded messages that retrieval quoted for this request's newest human message. */
  readonly retrieved?: { readonly numbers: readonly number[]; readonly tokens: number };
  readonly repairs: readonly Repair[];
  readonly yielded: readonly OverriddenRule[];
  readonly warnings: readonly Warning[];
  /** The new digest, exactly as it is sent. */
  readonly digest?: string;
  readonly summary?: Omit<SummaryOutcome, "summary"> & {
    /** The summary before the digest clips it, for a user to edit. */
    readonly text?: string;
    /** `text` starts with a user's own summary. */
    readonly isEdited?: boolean;
    readonly usage?: Usage;
  };
  /** The total usage of the responses in `range`. It is not the size of the context. */
  readonly removedUsage?: Usage;
  /** `recordUsage` replaces it with an estimate from the provider's counts. */
  readonly cost?: CostEstimate;
  /** The conversation's id in the store, from the first request that may store a fold or a summary. */
  readonly conversation?: string;
}
