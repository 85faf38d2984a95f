import * as o200k from "gpt-tokenizer/encoding/o200k_base";

const PLAIN_TEXT_OPTIONS = { disallowedSpecial: new Set() };

/** Tokenizing takes longer than most compactors do, so a parent process passes its counts to its children. */
export const tokenCountsByText = new Map();

export const countTokens = (text) =>
  tokenCountsByText.getOrInsertComputed(text, () => o200k.countTokens(text, PLAIN_TEXT_OPTIONS));
