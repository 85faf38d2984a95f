import type { Message, Usage } from "../../messages/message.ts";
import { asCount } from "../../util/json.ts";

/** Returns undefined for zero input tokens, which servers send as a placeholder before the real count. */
export function buildUsage(counts: { readonly [Field in keyof Usage]: unknown }): Usage | undefined {
  const inputTokens = asCount(counts.inputTokens);
  if (!inputTokens) return undefined;
  const validCounts = Object.entries(counts).filter(([, count]) => asCount(count) !== undefined);
  return { ...Object.fromEntries(validCounts), inputTokens };
}

export function sumCounts(...counts: readonly unknown[]): number {
  return counts.reduce<number>((sum, count) => sum + (asCount(count) ?? 0), 0);
}

export function withUsage(message: Message, usage: Usage | undefined): Message {
  return usage ? { ...message, usage } : message;
}
