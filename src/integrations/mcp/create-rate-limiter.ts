/** Creates a token bucket. The returned function takes one token, and returns false if there is none. */
export function createRateLimiter({
  capacity,
  tokensPerSecond,
}: {
  readonly capacity: number;
  readonly tokensPerSecond: number;
}): () => boolean {
  let tokenCount = capacity;
  let refilledAt = performance.now();
  return () => {
    const now = performance.now();
    tokenCount = Math.min(capacity, tokenCount + ((now - refilledAt) / 1000) * tokensPerSecond);
    refilledAt = now;
    if (tokenCount < 1) return false;
    tokenCount--;
    return true;
  };
}
