import type { Usage } from "./message.ts";

const USAGE_FIELDS = ["inputTokens", "outputTokens", "totalTokens", "cachedTokens", "cost"] as const;

/** Sums each field, and omits a field that no usage has. Returns undefined if `usages` has no defined element. */
export function sumUsage(usages: readonly (Usage | undefined)[]): Usage | undefined {
  const definedUsages = usages.filter((usage) => usage !== undefined);
  if (definedUsages.length === 0) return undefined;
  const total: { -readonly [Field in keyof Usage]: Usage[Field] } = { inputTokens: 0 };
  for (const usage of definedUsages) {
    for (const field of USAGE_FIELDS) {
      if (usage[field] !== undefined) total[field] = (total[field] ?? 0) + usage[field];
    }
  }
  return total;
}
