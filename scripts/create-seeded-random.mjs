/** Returns a deterministic generator of integers from 0 (inclusive) to `upperBound` (exclusive). */
export function createSeededRandom(seed) {
  let state = seed;
  return (upperBound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * upperBound);
  };
}
