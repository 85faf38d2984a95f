/** The base class of every error that Foldback throws intentionally. */
export abstract class FoldbackError extends Error {
  abstract readonly code: string;
}

/** A request, file or argument that cannot be parsed. The message names the cause and its location. */
export class InputError extends FoldbackError {
  override readonly name = "InputError";
  readonly code = "bad-input";
}

export class OptionsError extends FoldbackError {
  override readonly name = "OptionsError";
  readonly code = "bad-options";
}

export class StoreError extends FoldbackError {
  override readonly name = "StoreError";
  readonly code = "store-failed";
}

/** The store has no space for another possible only copy, but accepts a conversation that it may evict. */
export class OnlyCopyLimitError extends StoreError {}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The token counts of the content that compaction cannot remove. */
export interface RequiredTokenBreakdown {
  readonly limit: number;
  readonly needed: number;
  readonly system: number;
  readonly tools: number;
  readonly pinned: number;
  /** The smallest digest, which contains the open request. */
  readonly digest: number;
  readonly newestStep: number;
  /** Reserved for the response, and already subtracted from `limit`. */
  readonly reply: number;
}

/** The required content exceeds the limit. A retry cannot succeed. */
export class CannotFitError extends FoldbackError {
  override readonly name = "CannotFitError";
  readonly code = "cannot-fit";
  readonly sizes: RequiredTokenBreakdown;

  constructor(sizes: RequiredTokenBreakdown) {
    super(
      `The request cannot fit: its required content needs ${sizes.needed} tokens and the limit is ${sizes.limit} ` +
        `(system prompt ${sizes.system}, tools ${sizes.tools}, pinned ${sizes.pinned}, digest ${sizes.digest}, ` +
        `newest step ${sizes.newestStep}; ${sizes.reply} more are reserved for the reply).`,
    );
    this.sizes = sizes;
  }
}
