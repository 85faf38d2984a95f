import {
  type BilledTokens,
  type CostModel,
  computeCost,
  hasCacheExpired,
  RELATIVE_PRICES,
} from "../policy/cost-model.ts";
import { getPriorTokenScale } from "../providers/catalogue/token-scale.ts";
import type { Recording } from "./recording.ts";
import { createCounters, type ReplayCounters } from "./replay-metrics.ts";

/** The measurements of one transcript, with one subject or with no compaction. */
export interface Measurements {
  readonly counters: ReplayCounters;
  /** For each request: its size, and the cumulative cost up to and including it. */
  readonly samples: { readonly tokenCount: number; readonly relativeCost: number; readonly dollars: number }[];
}

export interface CostAccumulator extends Measurements {
  /** For a summarizer's call. The agent's own output is the same with any compactor, and is excluded. */
  addCost(tokens: BilledTokens): void;
  /** Called for each recorded request in order. `cachedTokenCount` is billed in full if the cache has expired. */
  addRequest(request: { readonly tokenCount: number; readonly cachedTokenCount: number }): void;
}

export function createCostAccumulator({ requests, model }: Recording, costModel: CostModel): CostAccumulator {
  const baselineCost = (requests.at(-1)?.tokenCount ?? 0) * RELATIVE_PRICES.cacheWrite;
  const counters = { ...createCounters(), baselineCost };
  const samples: Measurements["samples"] = [];
  // Prices and tiers count the tokens of the model's own tokenizer.
  const tokenScale = getPriorTokenScale(model);

  function addCost(tokens: BilledTokens): void {
    const scaledTokens = Object.fromEntries(Object.entries(tokens).map(([name, count]) => [name, tokenScale * count]));
    counters.relativeCost += computeCost({ prices: RELATIVE_PRICES }, tokens);
    counters.dollars += costModel.unit === "usd" ? computeCost(costModel, scaledTokens) : Number.NaN;
  }

  return {
    counters,
    samples,
    addCost,
    addRequest({ tokenCount, cachedTokenCount: sharedTokenCount }): void {
      const [previousTimeMs, timeMs] = [requests[samples.length - 1]?.timeMs, requests[samples.length]?.timeMs];
      const isExpired = previousTimeMs && timeMs && hasCacheExpired(costModel, timeMs - previousTimeMs);
      const cachedTokenCount = isExpired ? 0 : sharedTokenCount;
      if (isExpired) counters.expiredCacheCount++;
      addCost({ cacheRead: cachedTokenCount, cacheWrite: tokenCount - cachedTokenCount });
      counters.requestCount++;
      counters.sentTokenCount += tokenCount;
      counters.cachedTokenCount += cachedTokenCount;
      counters.peakTokenCount = Math.max(counters.peakTokenCount, tokenCount);
      samples.push({ tokenCount, relativeCost: counters.relativeCost, dollars: counters.dollars });
    },
  };
}

/** Without compaction each request starts with the previous request, so that prefix is a cache read. */
export function measureUncompacted(recording: Recording, costModel: CostModel): Measurements {
  const { counters, samples, addRequest } = createCostAccumulator(recording, costModel);
  for (const { tokenCount, requiredContent } of recording.requests) {
    addRequest({ tokenCount, cachedTokenCount: samples.at(-1)?.tokenCount ?? 0 });
    counters.reusedNameCount += requiredContent.names.length;
  }
  return { counters, samples };
}
