import { mock } from "node:test";
import { createCompactor } from "../../../dist/index.js";

// Foldback prewarms its digest cache on a timer during the model call. A replay has no such delay, so `idle`
// advances mock timers instead.
const MODEL_LATENCY_MS = 100;
mock.timers.enable({ apis: ["setTimeout"] });
// A timeout without a delay only yields to the event loop, and its caller waits for it.
const setMockTimeout = globalThis.setTimeout;
let pendingPauseCount = 0;
globalThis.setTimeout = (callback, delayMs) => {
  if (delayMs) return setMockTimeout(callback, delayMs);
  pendingPauseCount++;
  return setImmediate(() => {
    pendingPauseCount--;
    callback();
  });
};

export function createAdapter({ settings: { windowFraction = 1, withSummary = false }, window, summarize, stopwatch }) {
  const compactor = createCompactor({
    budget: Math.round(window * windowFraction),
    summarize: withSummary && (({ system, prompt }) => summarize(`${system}\n${prompt}`)),
  });
  const prepareOptions = { format: "openai-chat", model: "gpt-5" };
  return {
    // The result omits `report`, so that `replay` applies the same window and fold detection to every subject.
    async prepare(request) {
      const result = await stopwatch.measureTime(() => compactor.prepare(request, prepareOptions));
      return {
        request: result.request,
        recordUsage: (usage) => stopwatch.measureTime(() => result.recordUsage(usage)),
      };
    },
    async idle() {
      await compactor.idle();
      mock.timers.tick(MODEL_LATENCY_MS);
      // The event loop turns during a real model call, so V8's deferred tasks must not wait for the next fold's pause.
      do await new Promise(setImmediate);
      while (pendingPauseCount > 0);
    },
  };
}
