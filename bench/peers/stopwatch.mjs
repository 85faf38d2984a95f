/** Accumulates a compactor's time: the duration of `measureTime` calls, minus that of nested `excludeTime` calls. */
export function createStopwatch(getTimeMs = () => performance.now()) {
  let totalMs = 0;
  let isRunning = false;
  return {
    async measureTime(task) {
      isRunning = true;
      const startMs = getTimeMs();
      try {
        return await task();
      } finally {
        // Read `totalMs` only after `task` has ended, because `excludeTime` changes it.
        totalMs += getTimeMs() - startMs;
        isRunning = false;
      }
    },
    /** For synchronous benchmark code that a compactor invokes as a callback. */
    excludeTime(task) {
      const startMs = getTimeMs();
      const result = task();
      if (isRunning) totalMs -= getTimeMs() - startMs;
      return result;
    },
    /** Returns the accumulated milliseconds and resets them to 0. */
    takeElapsedMs() {
      const elapsedMs = totalMs;
      totalMs = 0;
      return elapsedMs;
    },
  };
}
