import { distance } from "fastest-levenshtein";
import { optionsSchema } from "./options-schema.ts";

const normalizeName = (name: string): string => name.toLowerCase().replace(/[_-]/g, "");

/** Finds the option with a small edit distance from `name`, ignoring case and separators. */
export function findSimilarOption(name: string): string | undefined {
  const isWithinDistance = (key: string, maxDistance: number): boolean =>
    distance(normalizeName(name), normalizeName(key)) <= maxDistance;
  const keys = Object.keys(optionsSchema.shape);
  return (
    keys.find((key) => isWithinDistance(key, 0)) ??
    keys.find((key) => isWithinDistance(key, Math.min(2, key.length / 3)))
  );
}
