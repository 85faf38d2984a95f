import { InvalidArgumentError } from "commander";
import { parseTokenSize } from "../config/parse-token-size.ts";

const MS_PER_UNIT = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const BYTES_PER_UNIT = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12 };

/** Parses a count such as `32k`. */
export function parseCount(text: string): number {
  const count = parseTokenSize(text);
  if (!count) throw new InvalidArgumentError("Expected a positive integer, such as 32000, 32k or 1.5m.");
  return count;
}

export function parseBudget(text: string): number | "auto" {
  const budget = text.trim().toLowerCase() === "auto" ? "auto" : parseTokenSize(text);
  if (!budget) throw new InvalidArgumentError("Expected a positive integer, such as 32000, 32k or 1.5m, or auto.");
  return budget;
}

function parseQuantity(text: string, units: Readonly<Record<string, number>>, example: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const multiplier = Object.entries(units).find(([name]) => name === unit)?.[1];
  if (multiplier) return Number(amount) * multiplier;
  throw new InvalidArgumentError(
    `Expected a number with a unit (${Object.keys(units).join(", ")}), such as ${example}.`,
  );
}

/** Parses a duration such as `30d` to milliseconds. */
export function parseDurationMs(text: string): number {
  return parseQuantity(text, MS_PER_UNIT, "30d");
}

export function parseBytes(text: string): number {
  return parseQuantity(text, BYTES_PER_UNIT, "500mb");
}

export function formatBytes(bytes: number): string {
  const [unit, multiplier] = Object.entries(BYTES_PER_UNIT).findLast(([, minBytes]) => bytes >= minBytes) ?? ["b", 1];
  return `${(bytes / multiplier).toFixed(multiplier === 1 ? 0 : 1)} ${unit.toUpperCase()}`;
}
