/** The index of the first of `items` whose key exceeds `key`. `items` must be sorted by `getKey`. */
export function findUpperBound<Item>(items: readonly Item[], key: number, getKey: (item: Item) => number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (getKey(items[middle] as Item) <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}
