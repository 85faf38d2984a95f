import { createResultClipper, type ResultClipper } from "../digest/clip/clip-result.ts";
import type { CallPart } from "../messages/message.ts";
import { countTokensInSlices } from "../tokens/count-tokens-in-slices.ts";
import type { TokenCounter } from "../tokens/measure-media.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";

/** Counts and scans each tool result once. It retains the scans, so it must not outlive a request. */
export interface ResultCache {
  countResultTokens(call: CallPart, text: string): Interruptible<number>;
  clipResult(call: CallPart, text: string, tokenBudget: number): Interruptible<string>;
}

interface CacheEntry {
  readonly clipsByBudget: Map<number, string>;
  tokenCount?: number;
  clipper?: ResultClipper;
}

export function createResultCache({ countTokens }: TokenCounter): ResultCache {
  // V8 hashes a long string by its length alone, so `call` is the first key.
  const entries = new Map<CallPart, Map<string, CacheEntry>>();
  const getEntry = (call: CallPart, text: string): CacheEntry =>
    entries.getOrInsert(call, new Map()).getOrInsert(text, { clipsByBudget: new Map() });
  return {
    *countResultTokens(call, text): Interruptible<number> {
      const entry = getEntry(call, text);
      entry.tokenCount ??= yield* countTokensInSlices(text, countTokens);
      return entry.tokenCount;
    },
    *clipResult(call, text, tokenBudget): Interruptible<string> {
      const entry = getEntry(call, text);
      entry.clipper ??= createResultClipper({ text, call, countTokens });
      const clipped = entry.clipsByBudget.get(tokenBudget) ?? (yield* entry.clipper(tokenBudget));
      entry.clipsByBudget.set(tokenBudget, clipped);
      return clipped;
    },
  };
}
