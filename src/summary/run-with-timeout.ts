import { raceWithSignal } from "../util/race-with-signal.ts";

export const MAX_TIMER_DELAY_MS = 2 ** 31 - 1;
/** The default of `summaryTimeoutMs` for a background summary. */
export const BACKGROUND_TIMEOUT_MS = 180_000;

export interface TimeoutOptions {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  /** A caller awaits the result. Otherwise the timer does not keep the process alive. */
  readonly isAwaited: boolean;
}

export async function runWithTimeout<Value>(
  { timeoutMs, signal, isAwaited }: TimeoutOptions,
  runTask: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController();
  const timer = setTimeout(
    () => controller.abort(new Error(`The summarizer did not respond within ${timeoutMs} ms.`)),
    Math.min(timeoutMs, MAX_TIMER_DELAY_MS),
  );
  // In browsers and edge runtimes, a timer is a number.
  if (!isAwaited) timer.unref?.();
  const combinedSignal = signal ? AbortSignal.any([signal, controller.signal]) : controller.signal;
  try {
    return await raceWithSignal(runTask(combinedSignal), combinedSignal);
  } finally {
    clearTimeout(timer);
  }
}
