import {
  DEFAULT_WINDOW,
  findCatalogueEntry,
  findUserEntry,
  getSeparateReplyTokens,
} from "../providers/catalogue/catalogue.ts";
import type { Warning } from "../util/warning.ts";
import type { Policy } from "./resolve-policy.ts";
import { type AutoTrigger, ceilingFor, findTokenTrigger, type TokenTrigger } from "./triggers.ts";

/** Limits inferred from an endpoint's errors. */
export interface LearnedLimits {
  /** The limit on input and response together. */
  readonly window?: number;
  readonly tokens?: number;
  readonly bytes?: number;
}

/** The cost model's decision for one request, under `budget: "auto"`. Sizes are in estimated tokens. */
export interface AutoBudget {
  /** Determines the digest and the tail. Unlike the ceiling, it may be exceeded, and no message is clipped to meet it. */
  readonly budgetTokens: number;
  readonly trigger: AutoTrigger | undefined;
  /** The next request may fold. */
  readonly isFoldNear: boolean;
  /** A fold that keep rules reduce to a smaller gain is skipped. */
  readonly minGainTokens: number;
  /** The length of the request at which the fold is due. In a replay, that is an earlier request. */
  readonly messageCount: number;
  /** The fold retains the messages from this index on. */
  readonly maxCutIndex: number;
}

/** All counts are in the provider's tokens. */
export interface TokenLimits {
  readonly window: number;
  readonly windowSource: WindowSource;
  /** The window less the tokens reserved for the response. No request may exceed it. */
  readonly maxInputTokens: number;
  /** The lower of the budget and `maxInputTokens`. */
  readonly ceiling: number;
  /** The lower of `ceiling` and the token trigger. */
  readonly foldThresholdTokens: number;
  /** The fraction by which a true count may exceed its estimate. */
  readonly errorMargin: number;
  /** The policy, with unsatisfiable triggers clamped. */
  readonly policy: Policy;
  readonly tokenTrigger: TokenTrigger | undefined;
  readonly learnedLimits: LearnedLimits;
  readonly warnings: readonly Warning[];
  readonly autoBudget?: AutoBudget | undefined;
}

interface WindowQuery {
  readonly model: string | undefined;
  readonly baseUrl: string | undefined;
  /** The window that the server reports. */
  readonly serverWindow: number | undefined;
}

export type WindowSource = "option" | "server" | "catalogue" | "guess";

export interface ResolvedWindow {
  readonly window: number;
  readonly windowSource: WindowSource;
  /** The response tokens that the model allows in addition to `window`, if that limits only its input. */
  readonly separateReplyTokens?: number;
}

export function resolveWindow({ models, window, preset }: Policy, query: WindowQuery): ResolvedWindow {
  const { model, baseUrl, serverWindow } = query;
  const entryWindow = findUserEntry({ model, baseUrl, models })?.window;
  if (serverWindow !== undefined) {
    const optionWindow = Math.min(window ?? Infinity, entryWindow ?? Infinity);
    return optionWindow < serverWindow
      ? { window: optionWindow, windowSource: "option" }
      : { window: serverWindow, windowSource: "server" };
  }
  if (window !== undefined && preset !== "headroom" && !models?.[model ?? ""])
    return { window, windowSource: "option" };
  if (entryWindow !== undefined) return { window: entryWindow, windowSource: "option" };
  const entry = findCatalogueEntry({ model, baseUrl });
  if (!entry) return { window: window ?? DEFAULT_WINDOW, windowSource: window === undefined ? "guess" : "option" };
  const separateReplyTokens = getSeparateReplyTokens(model, entry.window);
  return { window: entry.window, windowSource: "catalogue", separateReplyTokens };
}

function getDefaultReplyTokens(window: number): number {
  return Math.min(Math.floor(window / 8), 16_384);
}

interface LimitInputs extends ResolvedWindow {
  readonly policy: Policy;
  /** The request's cap on its response. */
  readonly replyTokens: number | undefined;
  readonly errorMargin: number;
}

export function computeTokenLimits(inputs: LimitInputs, learnedLimits: LearnedLimits): TokenLimits {
  const { window, replyTokens, errorMargin, separateReplyTokens = 0 } = inputs;
  let { policy } = inputs;
  // A cap above 75% of the window is a client's model-independent default, which the server clamps.
  const isPlausibleCap = replyTokens !== undefined && replyTokens <= 0.75 * window;
  const reservedTokens =
    policy.replyTokens ??
    Math.max(0, (isPlausibleCap ? replyTokens : getDefaultReplyTokens(window)) - separateReplyTokens);
  const { tokens: learnedTokens } = learnedLimits;
  const learnedMaxTokens = learnedTokens === undefined ? window : learnedTokens - getDefaultReplyTokens(learnedTokens);
  // A server that has rejected a sum of input and response does not clamp the cap.
  const { window: learnedWindow = Infinity } = learnedLimits;
  const learnedReplyTokens =
    replyTokens !== undefined && replyTokens < learnedWindow ? replyTokens : getDefaultReplyTokens(learnedWindow);
  const maxInputTokens = Math.max(
    0,
    Math.min(window - reservedTokens, learnedMaxTokens, learnedWindow - learnedReplyTokens),
  );
  const cappedBudget = ceilingFor(policy, window);
  const { triggerTokens, minRemaining, budget } = policy;
  const warnings: Warning[] = [];

  if (triggerTokens && triggerTokens >= window) {
    const message = `triggerTokens (${triggerTokens}) is not below the window (${window}), so half the window is used.`;
    warnings.push({ code: "trigger-clamped", message });
  }
  if (minRemaining && minRemaining > 0.9 * cappedBudget) {
    policy = { ...policy, minRemaining: Math.floor(cappedBudget / 2) };
    const message = `minRemaining (${minRemaining}) exceeds 90% of the ceiling (${cappedBudget}), so half the ceiling is used.`;
    warnings.push({ code: "trigger-clamped", message });
  }
  if (typeof budget === "number" && budget > window) {
    const message = `The budget (${budget}) is capped to the window (${window}). Set "window" if the model's is larger.`;
    warnings.push({ code: "budget-capped", message });
  }
  const ceiling = Math.min(cappedBudget, maxInputTokens);
  const tokenTrigger = findTokenTrigger(policy, window);
  const foldThresholdTokens = Math.min(ceiling, tokenTrigger?.thresholdTokens ?? ceiling);
  return {
    window,
    windowSource: inputs.windowSource,
    maxInputTokens,
    ceiling,
    foldThresholdTokens,
    errorMargin,
    policy,
    tokenTrigger,
    learnedLimits,
    warnings,
  };
}

/** The size that determines the depth of a fold, in the provider's tokens. */
export function getBudgetTokens({ autoBudget, ceiling }: TokenLimits, tokenScale: number): number {
  return autoBudget ? Math.min(ceiling, Math.round(tokenScale * autoBudget.budgetTokens)) : ceiling;
}
