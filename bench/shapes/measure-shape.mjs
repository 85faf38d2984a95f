// Measures `prepare` on one shape at one size. It runs in a separate process.
import { CannotFitError, createCompactor, createMemoryStore } from "../../dist/index.js";
import { measureStallMs } from "../support/measure-stall.mjs";
import { measurePeakBytes } from "../support/memory.mjs";
import { computeSum, getThreadCpuMs } from "../support/statistics.mjs";
import { CASES } from "./cases.mjs";

const DEFAULT_BUDGET = 32_000;

export default async function measureShape({ name, count }) {
  const { buildRequest, count: fullCount, budget: fullBudget } = CASES[name];
  // A shape that cannot be folded has a budget in proportion to its size.
  const budget = fullBudget ? Math.ceil((fullBudget * count) / fullCount) : DEFAULT_BUDGET;
  const json = JSON.stringify({ model: "gpt-5", ...buildRequest(count) });
  const durationsMs = [];
  const stallsMs = [];
  let outcome;
  let peakBytes;
  do {
    const request = JSON.parse(json);
    const store = createMemoryStore({ maxBytes: 2 ** 30 });
    const compactor = createCompactor({ budget, window: 2 * budget, replyTokens: 0, store, onEvent: () => {} });
    async function prepareRequest() {
      const startMs = getThreadCpuMs();
      try {
        outcome = (await compactor.prepare(request, { scope: crypto.randomUUID() })).report.action;
      } catch (error) {
        if (!(error instanceof CannotFitError)) throw error;
        outcome = "refused";
      }
      durationsMs.push(getThreadCpuMs() - startMs);
    }
    const growthBytes = await measurePeakBytes(async () => stallsMs.push(await measureStallMs(prepareRequest)));
    peakBytes ??= json.length + growthBytes;
  } while (durationsMs.length < 4 && computeSum(durationsMs) < 1000);
  return {
    outcome,
    durationMs: Math.min(...durationsMs),
    stallMs: Math.min(...stallsMs),
    peakBytes,
    bodyBytes: json.length,
  };
}
