import { setImmediate } from "node:timers/promises";
import type { CostAccumulator } from "./cost-accumulator.ts";

/** About 1,000 tokens with no information, so a summary is billed but retains no content. */
const PLACEHOLDER_SUMMARY = "This stands in for a summary, since a replay does not call any model. ".repeat(66);

export interface MeteredSummarizer {
  summarize(prompt: string): Promise<string>;
  waitForPendingCalls(): Promise<unknown>;
  getSettledCallCount(): number;
}

/** Wraps `summarize`, and adds the count and the cost of its calls to `accumulator`. */
export function createMeteredSummarizer(
  accumulator: CostAccumulator,
  countTokens: (text: string) => number,
  summarize: (prompt: string) => Promise<string> = async () => PLACEHOLDER_SUMMARY,
): MeteredSummarizer {
  const pendingCalls: Promise<unknown>[] = [];
  let settledCallCount = 0;

  async function callSummarizer(prompt: string): Promise<string> {
    accumulator.counters.modelCallCount++;
    // A real model takes more than one event loop iteration, so a call settles in `prepare` only if that awaits it.
    await setImmediate();
    const summary = await summarize(prompt).finally(() => settledCallCount++);
    accumulator.addCost({ input: countTokens(prompt), output: countTokens(summary) });
    return summary;
  }

  return {
    summarize(prompt): Promise<string> {
      const call = callSummarizer(prompt);
      pendingCalls.push(call);
      return call;
    },
    waitForPendingCalls: () => Promise.allSettled(pendingCalls.splice(0)),
    getSettledCallCount: () => settledCallCount,
  };
}
