import { type Interruptible, SLICE_LENGTH } from "../util/yield-to-event-loop.ts";

/** Sums the counts of the slices of `text`. Each boundary can add a token, which is negligible at that length. */
export function* countTokensInSlices(text: string, countTokens: (text: string) => number): Interruptible<number> {
  let tokenCount = 0;
  for (let offset = 0; offset < text.length; offset += SLICE_LENGTH) {
    if (offset > 0) yield;
    const slice = text.slice(offset, offset + SLICE_LENGTH);
    // A boundary may split a surrogate pair, which a caller's tokenizer may reject.
    tokenCount += countTokens(text.length > SLICE_LENGTH ? slice.toWellFormed() : slice);
  }
  return tokenCount;
}
