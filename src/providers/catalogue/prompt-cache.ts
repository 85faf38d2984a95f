import { findModelFamily } from "../shared/model-family.ts";

/** Whether `model` is GPT 5.6 or later. */
export function hasCacheBreakpoints(model = ""): boolean {
  return /gpt-(?:5\.[6-9]|[6-9])/i.test(model);
}

/**
 * Whether the provider serves any shared prefix from its cache. Claude, and GPT from 5.6, hit only where an earlier
 * request ended or marked a breakpoint, so removing a block that every such position followed loses the whole cache.
 */
export function cachesEveryPrefix(model: string | undefined, formatName: string): boolean {
  const family = findModelFamily(model ?? "");
  if (formatName === "anthropic" || formatName === "bedrock" || family === "claude") return false;
  return !hasCacheBreakpoints(model);
}
