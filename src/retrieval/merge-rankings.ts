/** The usual constant of reciprocal rank fusion. It keeps one list's first item from outweighing agreement. */
const RANK_OFFSET = 60;

/** Merges lists that are each ordered best first. */
export function mergeRankings<Item>(rankings: readonly (readonly Item[])[]): Item[] {
  const scores = new Map<Item, number>();
  for (const ranking of rankings) {
    for (const [rank, item] of ranking.entries()) scores.set(item, (scores.get(item) ?? 0) + 1 / (RANK_OFFSET + rank));
  }
  return [...scores].sort((a, b) => b[1] - a[1]).map(([item]) => item);
}
