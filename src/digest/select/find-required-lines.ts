import type { IndexedText, Line } from "../extract/index-lines.ts";
import { memoizeWeakly } from "../extract/memoize-weakly.ts";
import { findTerms, REVOCATION_WORDING, RULE_WORDING } from "../extract/wording.ts";
import { countKeys } from "../float-table.ts";
import { takeWithinBudget } from "./token-budget.ts";

/** A sentence is unusual if at least this fraction of its terms occurs nowhere else in the text. */
const MIN_UNIQUE_FRACTION = 0.6;
/** The least number of terms in such a sentence. A lower one applies only if few sentences then qualify. */
const MIN_TERM_COUNTS = [2, 3];
/** If a greater fraction of the sentences is unusual, that does not distinguish them. */
const MAX_UNUSUAL_FRACTION = 0.1;
const MAX_REVOCATION_TOKENS = 120;

export function countLineTokens({ lines }: IndexedText, indexes: readonly number[]): number {
  return indexes.reduce((sum, index) => sum + (lines[index] as Line).tokenCount + 1, 0);
}

function takeLines(content: IndexedText, indexes: readonly number[], tokenBudget: number): number[] {
  return takeWithinBudget(indexes, tokenBudget, (index) => countLineTokens(content, [index]));
}

/** The sentences that are worded like rules, followed by those that are unlike the remainder of the text. */
const findRuleIndexes = memoizeWeakly(({ lines }: IndexedText): number[] => {
  const termLists = lines.map(({ text }) => findTerms(text));
  const termCounts = countKeys(termLists);
  const unusualIndexes = termLists.flatMap((terms, index) => {
    const uniqueCount = terms.filter((term) => termCounts.getValue(term) === 1).length;
    return uniqueCount >= MIN_UNIQUE_FRACTION * terms.length ? index : [];
  });
  const ruleIndexes = lines.flatMap(({ text }, index) => (RULE_WORDING.test(text) ? index : []));
  const [withShort = [], withoutShort = []] = MIN_TERM_COUNTS.map((minCount) =>
    unusualIndexes.filter((index) => (termLists[index] as number[]).length >= minCount),
  ).map((indexes) => (indexes.length <= MAX_UNUSUAL_FRACTION * lines.length ? indexes : []));
  return [...new Set([...ruleIndexes, ...withoutShort, ...withShort])];
});

const findRevocationIndexes = memoizeWeakly(({ lines }: IndexedText): number[] =>
  lines.flatMap(({ text }, index) => (REVOCATION_WORDING.test(text) ? index : [])),
);

/** The rules within `tokenBudget`. Revocations have their own budget, so that no rule displaces one. */
export function findRuleLines(
  content: IndexedText,
  tokenBudget: number,
  { isRevocation }: { readonly isRevocation: boolean },
): number[] {
  const revocationIndexes = isRevocation
    ? takeLines(content, findRevocationIndexes(content), MAX_REVOCATION_TOKENS)
    : [];
  return [...new Set([...revocationIndexes, ...takeLines(content, findRuleIndexes(content), tokenBudget)])];
}

/** The indexes of the first error and of the lines at both ends, within `tokenBudget`. */
export function findBoundaryLines(content: IndexedText, tokenBudget: number): number[] {
  const { lines } = content;
  const errorIndex = lines.findIndex(({ kind }) => kind === "error");
  const errorIndexes = takeLines(content, errorIndex < 0 ? [] : [errorIndex], tokenBudget / 2);
  const endBudget = (tokenBudget - countLineTokens(content, errorIndexes)) / 2;
  // Each line costs at least one token, so at most `endBudget` lines fit.
  const headIndexes = Array.from({ length: Math.min(lines.length, endBudget) }, (_, index) => index);
  const tailIndexes = headIndexes.map((index) => lines.length - 1 - index);
  return [
    ...takeLines(content, headIndexes, endBudget),
    ...errorIndexes,
    ...takeLines(content, tailIndexes, endBudget),
  ];
}

const ENUMERATED_ITEM = /^\W{0,6}(?:option )?(?:\d{1,2}|[a-h])[.):](?!\w)/i;
const QUESTION = /[?？؟]\W{0,4}$/;
/** A question or a list is what a reply answers only if it is among this many final sentences. */
const ENDING_LINE_COUNT = 3;
const INLINE_OFFER_LINE_COUNT = 12;

/** The final question of a response, and the first sentence of each option in the list that ends it. */
const findOfferIndexes = memoizeWeakly(({ lines }: IndexedText): number[] => {
  const endingIndexes = [...lines.keys()].slice(-ENDING_LINE_COUNT);
  const questionIndexes = endingIndexes.filter((index) => QUESTION.test((lines[index] as Line).text));
  const isItem = ({ text, isContinuation }: Line): boolean =>
    !isContinuation &&
    (ENUMERATED_ITEM.test(text) || text[0] === "・" || (questionIndexes.length > 0 && /^[-*•] /.test(text)));
  const itemIndexes: number[] = [];
  let skippedCount = 0;
  for (let index = lines.length - 1; index >= 0 && skippedCount < ENDING_LINE_COUNT; index--) {
    const line = lines[index] as Line;
    if (!isItem(line)) skippedCount += Number(!line.isContinuation);
    else {
      skippedCount = 0;
      // The sentence splitter may separate an item's number from its text.
      itemIndexes.unshift(...(line.text.length < 8 && lines[index + 1]?.isContinuation ? [index, index + 1] : [index]));
      if (/^\W{0,6}(?:option )?[1a][.):]/i.test(line.text)) break;
    }
  }
  return [...new Set([...questionIndexes, ...itemIndexes])];
});

/** Without a list, the options of a choice are in the prose, of which the final sentences are taken. */
export function findOfferLines(
  content: IndexedText,
  tokenBudget: number,
  { isChoice }: { readonly isChoice: boolean },
): number[] {
  const indexes = findOfferIndexes(content);
  const isInline = isChoice && indexes.every((index) => QUESTION.test((content.lines[index] as Line).text));
  return takeLines(
    content,
    isInline ? [...content.lines.keys()].slice(-INLINE_OFFER_LINE_COUNT).reverse() : indexes,
    tokenBudget,
  );
}
