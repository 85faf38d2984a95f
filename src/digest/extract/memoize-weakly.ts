/** Caches the result of `computeValue` for the lifetime of its argument. */
export function memoizeWeakly<Key extends object, Value>(computeValue: (key: Key) => Value): (key: Key) => Value {
  const cache = new WeakMap<Key, Value>();
  return (key) => cache.getOrInsertComputed(key, computeValue);
}
