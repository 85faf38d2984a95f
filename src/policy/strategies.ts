import type { Role } from "../messages/message.ts";

/** The fields of a context message that a strategy receives. */
export interface StrategyMessage {
  readonly role: Role;
  readonly tokens: number;
}

/** Indexes into the context; `start` and `end` are both inclusive. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

/** Chooses the messages to remove: one range that starts at the first assistant message, or none. */
export interface Strategy {
  (context: readonly StrategyMessage[]): Range | undefined;
  /** Compactors share checkpoints only if this is equal. The default is the function's source text. */
  readonly cacheKey?: string;
}

export function getCacheKey(strategy: Strategy): string {
  return strategy.cacheKey ?? String(strategy);
}

function defineStrategy(cacheKey: string, strategy: Strategy): Strategy {
  return Object.assign(strategy, { cacheKey });
}

/** Decrements `cutIndex` until it does not separate a call from its results. */
function alignToStepStart(context: readonly StrategyMessage[], cutIndex: number): number {
  let alignedIndex = Math.max(0, cutIndex);
  while (alignedIndex > 0 && context[alignedIndex]?.role === "tool") alignedIndex--;
  return alignedIndex;
}

const findFirstResponseIndex = (context: readonly StrategyMessage[]): number =>
  context.findIndex(({ role }) => role === "assistant");

function findRangeBeforeCut(context: readonly StrategyMessage[], cutIndex: number): Range | undefined {
  const start = findFirstResponseIndex(context);
  const end = alignToStepStart(context, cutIndex) - 1;
  return start >= 0 && end >= start ? { start, end } : undefined;
}

/** Removes all but the newest `count` messages. */
export function retain(count: number): Strategy {
  return defineStrategy(`retain(${count})`, (context) => findRangeBeforeCut(context, context.length - count));
}

/** Removes at most `fraction` of the context's tokens. */
export function evict(fraction: number): Strategy {
  return defineStrategy(`evict(${fraction})`, (context) => {
    let remainingTokens = fraction * context.reduce((sum, { tokens }) => sum + tokens, 0);
    let cutIndex = Math.max(0, findFirstResponseIndex(context));
    for (const { tokens } of context.slice(cutIndex)) {
      remainingTokens -= tokens;
      if (remainingTokens < 0) break;
      cutIndex++;
    }
    return findRangeBeforeCut(context, cutIndex);
  });
}

/** Selects the shorter of the two strategies' ranges. */
export function min(a: Strategy, b: Strategy): Strategy {
  return defineStrategy(`min(${getCacheKey(a)},${getCacheKey(b)})`, (context) => {
    const [first, second] = [a(context), b(context)];
    return first && second && (first.end <= second.end ? first : second);
  });
}

/** Selects the longer of the two strategies' ranges. */
export function max(a: Strategy, b: Strategy): Strategy {
  return defineStrategy(`max(${getCacheKey(a)},${getCacheKey(b)})`, (context) => {
    const [first, second] = [a(context), b(context)];
    return (first?.end ?? -1) >= (second?.end ?? -1) ? first : second;
  });
}

/** Returns the index of the first retained message, given the minimum `tokens` and `turns` to retain. */
export function keepRecentCut(
  context: readonly StrategyMessage[],
  { tokens = 0, turns = 0 }: { readonly tokens?: number; readonly turns?: number },
): number {
  let cutIndex = context.length;
  let retainedTokens = 0;
  let retainedTurns = 0;
  while (cutIndex > 0 && (retainedTokens < tokens || retainedTurns < turns)) {
    const message = context[--cutIndex];
    retainedTokens += message?.tokens ?? 0;
    if (message?.role === "user") retainedTurns++;
  }
  return alignToStepStart(context, cutIndex);
}
