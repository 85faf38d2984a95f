/** The longest prefix of `items` whose total size is within `tokenBudget`. */
export function takeWithinBudget<Item>(
  items: Iterable<Item>,
  tokenBudget: number,
  countItemTokens: (item: Item) => number,
): Item[] {
  const prefix: Item[] = [];
  let remainingTokens = tokenBudget;
  for (const item of items) {
    remainingTokens -= countItemTokens(item);
    if (remainingTokens < 0) break;
    prefix.push(item);
  }
  return prefix;
}

const MIN_SECTION_TOKENS = 200;

/** `fraction` of `tokenBudget`, raised to `MIN_SECTION_TOKENS` or a quarter of the budget, whichever is lower. */
export const computeSectionBudget = (tokenBudget: number, fraction: number): number =>
  Math.max(fraction * tokenBudget, Math.min(tokenBudget / 4, MIN_SECTION_TOKENS));

const MIN_FLEXIBLE_FRACTION = 0.15;

/** The factor by which a digest's budget shrinks when required text takes some of `freeTokens`. */
export function computeFlexibleFraction(requiredTokens: number, freeTokens: number): number {
  return requiredTokens === 0 ? 1 : Math.max(MIN_FLEXIBLE_FRACTION, 1 - requiredTokens / Math.max(1, freeTokens));
}
