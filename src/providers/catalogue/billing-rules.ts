// From each provider's pricing page and prompt caching guide of January 2027.
import { findModelFamily } from "../shared/model-family.ts";
import { normalizeModelName } from "./normalize-model-name.ts";
import { hasCacheBreakpoints } from "./prompt-cache.ts";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** The multipliers apply to the whole of a request that exceeds `thresholdTokens`. */
export interface LongContextTier {
  readonly thresholdTokens: number;
  /** Also applies to cache reads and writes. */
  readonly inputMultiplier: number;
  readonly outputMultiplier: number;
}

export interface CacheRule {
  /** The idle time after which the cache is assumed to have expired. */
  readonly ttlMs: number;
  /** The price of a write as a multiple of the input price, if this lifetime has its own. */
  readonly writeMultiplier?: number;
}

const LONG_CONTEXT_TIERS: readonly (readonly [RegExp, LongContextTier])[] = [
  [/^claude-haiku-5-5/, { thresholdTokens: 100_000, inputMultiplier: 5, outputMultiplier: 5 }],
  [/^gpt-(?:5-[4-9](?!\d)|[6-9])/, { thresholdTokens: 272_000, inputMultiplier: 2, outputMultiplier: 1.5 }],
  [/^gemini-3-1-pro/, { thresholdTokens: 200_000, inputMultiplier: 2, outputMultiplier: 1.5 }],
];

/** By the lifetime that a request specifies. */
const REQUESTED_CACHE_RULES = new Map<string | undefined, CacheRule>([
  ["5m", { ttlMs: 5 * MINUTE_MS }],
  ["30m", { ttlMs: 30 * MINUTE_MS }],
  ["1h", { ttlMs: HOUR_MS, writeMultiplier: 2 }],
  ["12h", { ttlMs: 12 * HOUR_MS, writeMultiplier: 2.5 }],
  ["24h", { ttlMs: 24 * HOUR_MS }],
]);

export function findLongContextTier(model = ""): LongContextTier | undefined {
  const name = normalizeModelName(model);
  return LONG_CONTEXT_TIERS.find(([pattern]) => pattern.test(name))?.[1];
}

/** A provider that guarantees no lifetime gets a long one, so that a live cache is rarely taken for an expired one. */
export function getCacheRule(model: string | undefined, requestedTtl: string | undefined): CacheRule {
  const requestedRule = REQUESTED_CACHE_RULES.get(requestedTtl);
  if (requestedRule) return requestedRule;
  const family = findModelFamily(model);
  if (family === "claude") return { ttlMs: 5 * MINUTE_MS };
  if (family === "deepseek") return { ttlMs: 24 * HOUR_MS };
  return { ttlMs: hasCacheBreakpoints(model) ? 30 * MINUTE_MS : HOUR_MS };
}
