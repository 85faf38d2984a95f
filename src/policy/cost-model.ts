import { findLongContextTier, getCacheRule, type LongContextTier } from "../providers/catalogue/billing-rules.ts";
import { findPrices, findUserEntry, type ModelQuery, type Prices } from "../providers/catalogue/catalogue.ts";

/** What a provider bills for one model's requests. */
export interface CostModel {
  /** `tokens`: the model's prices are unknown, so the unit is one uncached input token. */
  readonly unit: "usd" | "tokens";
  /** In `unit` per token. */
  readonly prices: Required<Prices>;
  readonly cacheTtlMs: number;
  readonly tier?: LongContextTier | undefined;
}

/** The provider's token counts for one call, by price. */
export type BilledTokens = Partial<Readonly<Record<keyof Prices, number>>>;

export interface CostModelQuery extends ModelQuery {
  /** The cache lifetime that the request specifies, such as `1h`. */
  readonly requestedTtl?: string | undefined;
}

/** The usual ratios to the price of uncached input. */
export const RELATIVE_PRICES = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 } as const satisfies Prices;

/** A model with no `cacheRead` price has no cache. The user's prices are final: no tier or lifetime raises them. */
export function buildCostModel(query: CostModelQuery): CostModel {
  const userEntry = findUserEntry(query);
  const listedPrices = findPrices(query);
  const { ttlMs, writeMultiplier } = getCacheRule(query.model, query.requestedTtl);
  const { input, output, cacheRead = input, cacheWrite = input } = listedPrices ?? RELATIVE_PRICES;
  const divisor = listedPrices ? 1e6 : 1;
  const writePrice = writeMultiplier && !userEntry?.prices ? writeMultiplier * input : cacheWrite;
  return {
    unit: listedPrices ? "usd" : "tokens",
    prices: {
      input: input / divisor,
      output: output / divisor,
      cacheRead: cacheRead / divisor,
      cacheWrite: writePrice / divisor,
    },
    cacheTtlMs: userEntry?.cacheTtlMs ?? ttlMs,
    tier: listedPrices && !userEntry?.prices ? findLongContextTier(query.model) : undefined,
  };
}

/** For a request that the provider does not cache: all input has the base price, and nothing expires. */
export function withoutCache(costModel: CostModel): CostModel {
  const { prices } = costModel;
  return {
    ...costModel,
    prices: { ...prices, cacheRead: prices.input, cacheWrite: prices.input },
    cacheTtlMs: Infinity,
  };
}

/** The cost of one call, in the model's unit. */
export function computeCost(
  { prices, tier }: Pick<CostModel, "prices" | "tier">,
  { cacheRead = 0, cacheWrite = 0, input = 0, output = 0 }: BilledTokens,
): number {
  const inputCost = cacheRead * prices.cacheRead + cacheWrite * prices.cacheWrite + input * prices.input;
  const outputCost = output * prices.output;
  return tier && cacheRead + cacheWrite + input > tier.thresholdTokens
    ? tier.inputMultiplier * inputCost + tier.outputMultiplier * outputCost
    : inputCost + outputCost;
}

/** `idleMs` is the time since the previous request. It is negative if the clock has moved backwards. */
export function hasCacheExpired({ cacheTtlMs }: CostModel, idleMs: number): boolean {
  return idleMs > cacheTtlMs;
}
