import type { CostUnit } from "./view-data.ts";

const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const integerFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const formatInteger = (value: number): string => integerFormat.format(value);

/** Formats 32,000 as "32k". */
export const formatCompact = (value: number): string => compactFormat.format(value).replace("K", "k");

export const formatCount = (count: number, noun: string): string =>
  `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatCost(value: number, unit: CostUnit): string {
  if (unit !== "usd") return unit === "multiple" ? `${formatCompact(value)}×` : formatCompact(Math.round(value));
  return `$${value < 0.1 || value >= 100 || Number.isInteger(value) ? formatCompact(value) : value.toFixed(2)}`;
}

export const formatTime = (epochMs: number): string => new Date(epochMs).toLocaleTimeString();
