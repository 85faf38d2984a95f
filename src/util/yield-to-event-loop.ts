const MAX_BLOCKING_MS = 8;
/** A request waits for one slice of background work at each round trip to its store. */
export const BACKGROUND_SLICE_MS = 2;
/** A scan of a long text yields after this many characters, which take about a millisecond. */
export const SLICE_LENGTH = 2 ** 18;
/** A pass over a long history yields after this many messages. */
export const MESSAGES_PER_SLICE = 4096;
/** Captured at import, so that the fake timers of a caller's tests do not suspend long work indefinitely. */
const setRealTimeout = setTimeout;

/** Pure synchronous work that yields wherever it may be paused. */
export type Interruptible<Result> = Generator<undefined, Result, undefined>;

/** Creates a function to call inside long synchronous work. It returns a promise to await when a time slice is used up. */
export function createEventLoopYielder(sliceMs = MAX_BLOCKING_MS): () => Promise<void> | undefined {
  let sliceStartMs = performance.now();
  let pause: Promise<void> | undefined;
  return () => {
    const elapsedMs = performance.now() - sliceStartMs;
    if (elapsedMs < sliceMs / 2) return undefined;
    // The timer starts early, so that it has expired by the end of the slice and adds no idle time.
    pause ??= new Promise((resolve) => setRealTimeout(resolve)).then(() => {
      sliceStartMs = performance.now();
      pause = undefined;
    });
    return elapsedMs < sliceMs ? undefined : pause;
  };
}

/** Runs `work` to completion, and yields to the event loop between time slices. */
export async function runInSlices<Result>(work: Interruptible<Result>, sliceMs?: number): Promise<Result> {
  const yieldIfDue = createEventLoopYielder(sliceMs);
  for (;;) {
    const { done, value } = work.next();
    const pause = yieldIfDue();
    if (pause) await pause;
    if (done) return value;
  }
}

/** Runs `work` without pauses. */
export function runToCompletion<Result>(work: Interruptible<Result>): Result {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}
