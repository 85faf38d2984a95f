import { getErrorMessage } from "../util/errors.ts";

const MIN_DELAY_MS = 1000;
/** A wipe reads the whole file, so the next one waits for this multiple of its duration. */
const DELAY_FACTOR = 10;

/** Combines the wipes of many deletions. A scheduled wipe keeps the process alive. */
export interface WipeScheduler {
  scheduleWipe(): void;
  /** Wipes immediately, instead of the scheduled wipe. */
  runWipe(): Promise<void>;
  /** Runs the scheduled wipe, if there is one, and waits for a running one. Never rejects. */
  flushWipe(): Promise<void>;
}

export function createWipeScheduler(wipe: () => Promise<void>): WipeScheduler {
  let timer: NodeJS.Timeout | undefined;
  let delayMs = MIN_DELAY_MS;
  let lastWipe: Promise<void> = Promise.resolve();

  async function runWipe(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    const startMs = performance.now();
    await wipe();
    delayMs = Math.max(MIN_DELAY_MS, DELAY_FACTOR * (performance.now() - startMs));
  }

  async function runScheduledWipe(): Promise<void> {
    if (!timer) return;
    await runWipe().catch((error: unknown) =>
      console.warn(`Foldback: deleted text is still in the store's file. ${getErrorMessage(error)}`),
    );
  }

  function flushWipe(): Promise<void> {
    lastWipe = lastWipe.then(runScheduledWipe);
    return lastWipe;
  }

  return {
    scheduleWipe(): void {
      timer ??= setTimeout(flushWipe, delayMs);
    },
    runWipe,
    flushWipe,
  };
}
