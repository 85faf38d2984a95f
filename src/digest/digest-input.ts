import type { NumberedMessage } from "../messages/numbered-message.ts";

export type CountTokens = (text: string) => number;

/** The input of one digest. Sizes are measured with the builder's `countTokens`. */
export interface DigestInput {
  /** The originals removed by this fold and all earlier ones, oldest first. */
  readonly foldedMessages: readonly NumberedMessage[];
  /** The messages that stay in the request. They influence the selection, but their text is never copied. */
  readonly retainedMessages: readonly NumberedMessage[];
  readonly tokenBudget: number;
  /** Human text may extend `tokenBudget` up to this size. Persistent text is outside both budgets. */
  readonly maxTokenBudget: number;
  /** The open request stays verbatim up to this size, even if it does not fit `freeWindowTokens`. */
  readonly maxOpenRequestTokens: number;
  /** The size at which the digest fills the request's budget. Default: `maxTokenBudget`. */
  readonly freeTokens?: number;
  /** The size at which the digest fills the window. It limits persistent text and the open request. */
  readonly freeWindowTokens?: number;
  /** Called with a description if human or persistent text is clipped or dropped. */
  readonly onTextOmitted?: (description: string) => void;
  /** The body of an earlier digest whose originals are lost. Its content is merged, not nested. */
  readonly previousDigestText?: string;
  /** A model's summary. It counts toward `tokenBudget`. */
  readonly summary?: string;
  /** A user's own summary. It precedes `summary`, counts toward `tokenBudget`, and is never clipped. */
  readonly editedSummary?: string;
  /** The last folded reasoning, if it could not be moved to a retained message. */
  readonly reasoning?: string;
  /** Set if the request offers the recall tool. */
  readonly recallToolName?: string;
}
