// Lower bounds for one block of text. The weights of character pairs assume ordinary words, so they underestimate
// repetitive text such as "ererer", "{},{}," or a progress bar.

export const BLOCK_LENGTH = 24;
/** Latin letters of one case, Greek and Cyrillic letters, or ASCII punctuation. */
const RUN_PATTERN = new RegExp(
  ["a-z", "A-Z", "\u0370-\u052f", "!-/:-@[-`{-~"].map((range) => `[${range}]{${BLOCK_LENGTH}}`).join("|"),
  "y",
);
/** A short repeated sequence takes 0.25 to 0.5 tokens per character. A run of one character has a fitted weight. */
const TOKENS_PER_CHANGE = 0.4;
/** o200k has long tokens for runs of only a few symbols, such as dashes and horizontal rules. */
const UNMERGED_SYMBOL = /[[\u2010-\u2bff]--[–—…─━═█□]]/gv;

/** Returns 0 unless the block matches `RUN_PATTERN`. */
export function computeMinRunTokens(text: string, blockStart: number): number {
  RUN_PATTERN.lastIndex = blockStart;
  if (!RUN_PATTERN.test(text)) return 0;
  let changeCount = 0;
  for (let index = blockStart; index < blockStart + BLOCK_LENGTH; index++)
    if (text[index] !== text[index - 1]) changeCount++;
  return changeCount * TOKENS_PER_CHANGE;
}

/** The number of symbols in the block that take about one token each, even when they are repeated. */
export function countUnmergedSymbols(text: string, blockStart: number): number {
  return text.slice(blockStart, blockStart + BLOCK_LENGTH).match(UNMERGED_SYMBOL)?.length ?? 0;
}
