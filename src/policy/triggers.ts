import type { PolicyOptions } from "./options-schema.ts";

/** Under `budget: "auto"`: a fold saves money, at its regular size or because the prompt cache has expired. */
export type AutoTrigger = "cost" | "cacheExpired";

/** The option that fired, or one of the checks that are always enabled. */
export type Trigger =
  | "tokenThreshold"
  | "triggerTokens"
  | "minRemaining"
  | "turnThreshold"
  | "messageThreshold"
  | "onTurnEnd"
  | "budget"
  | "window"
  | AutoTrigger
  | "bytes"
  | "manual";

const NON_TOKEN_TRIGGERS: readonly Trigger[] = ["turnThreshold", "messageThreshold", "onTurnEnd", "bytes", "manual"];

export function isAutoTrigger(trigger: Trigger | undefined): trigger is AutoTrigger {
  return trigger === "cost" || trigger === "cacheExpired";
}

export function isTokenTrigger(trigger: Trigger): boolean {
  return !NON_TOKEN_TRIGGERS.includes(trigger);
}

/** Counts for the context as it would be sent. */
export interface ContextCounts {
  readonly tokenCount: number;
  readonly messageCount: number;
  /** User messages, without tool results and the digest. */
  readonly turnCount: number;
  readonly endsWithUser: boolean;
}

/** Returns the lower of `budget` and `window`. `auto` is not a limit, so its ceiling is the window. */
export function ceilingFor({ budget }: Pick<PolicyOptions, "budget">, window: number): number {
  return typeof budget === "number" ? Math.min(budget, window) : window;
}

/** Returns half of `window` if `triggerTokens` is at least `window`, because that trigger could never fire. */
export function clampTrigger(triggerTokens: number, window: number): number {
  return triggerTokens >= window ? Math.floor(window / 2) : triggerTokens;
}

/** Whether `usedTokens`, the provider's input token count, leaves at most `minRemaining` under the ceiling. */
export function shouldCompact(policy: PolicyOptions, window: number, usedTokens: number): boolean {
  return usedTokens >= ceilingFor(policy, window) - (policy.minRemaining || 0);
}

export interface TokenTrigger {
  readonly name: Trigger;
  /** The smallest token count at which it fires. */
  readonly thresholdTokens: number;
}

/** Finds the token trigger with the lowest threshold. */
export function findTokenTrigger(policy: PolicyOptions, window: number): TokenTrigger | undefined {
  const { tokenThreshold, tokenThresholdPercentage: percentage, triggerTokens, minRemaining } = policy;
  const triggers: TokenTrigger[] = [];
  const addTrigger = (name: Trigger, thresholdTokens: number): number => triggers.push({ name, thresholdTokens });
  if (typeof tokenThreshold === "number") addTrigger("tokenThreshold", tokenThreshold);
  if (typeof percentage === "number") addTrigger("tokenThreshold", Math.round(percentage * window));
  if (typeof triggerTokens === "number") addTrigger("triggerTokens", clampTrigger(triggerTokens, window) + 1);
  if (typeof minRemaining === "number") addTrigger("minRemaining", ceilingFor(policy, window) - minRemaining);
  return triggers.sort((a, b) => a.thresholdTokens - b.thresholdTokens)[0];
}

/** Finds the first trigger of `policy` that fires. The budget and the window are not checked. */
export function findFiredTrigger(policy: PolicyOptions, counts: ContextCounts, window: number): Trigger | undefined {
  const tokenTrigger = findTokenTrigger(policy, window);
  if (tokenTrigger && counts.tokenCount >= tokenTrigger.thresholdTokens) return tokenTrigger.name;
  if (policy.turnThreshold && counts.turnCount >= policy.turnThreshold) return "turnThreshold";
  if (policy.messageThreshold && counts.messageCount >= policy.messageThreshold) return "messageThreshold";
  return policy.onTurnEnd && counts.endsWithUser ? "onTurnEnd" : undefined;
}
