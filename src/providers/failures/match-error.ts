import type { ErrorPatterns } from "../provider.ts";
import { providers } from "../registry.ts";
import { genericErrorPatterns, localServerErrorPatterns } from "./shared-patterns.ts";

const NUMBER_SOURCE = "\\b(\\d{1,3}(?:,\\d{3}){1,4}|\\d{1,15})\\b";

/** In order of precedence for `extractNumber`. */
const PATTERN_SETS = [
  localServerErrorPatterns,
  ...Object.values(providers).map(({ errorPatterns }) => errorPatterns),
  genericErrorPatterns,
];

function findMatch(text: string, category: keyof ErrorPatterns): RegExpExecArray | null | undefined {
  return PATTERN_SETS.values()
    .flatMap((patterns) => patterns[category] ?? [])
    .map((source) => new RegExp(source.replaceAll("#", NUMBER_SOURCE), "i").exec(text))
    .find(Boolean);
}

export function matchesError(text: string, category: keyof ErrorPatterns): boolean {
  return Boolean(findMatch(text, category));
}

/** Returns the last number captured by the first pattern of `category` that matches `text`. */
export function extractNumber(text: string, category: keyof ErrorPatterns): number | undefined {
  const digits = findMatch(text, category)?.at(-1);
  return digits ? Number(digits.replaceAll(",", "")) : undefined;
}
