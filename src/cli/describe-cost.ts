import type { CostEstimate } from "../compactor/report.ts";
import { formatDollars } from "../replay/report-text.ts";

function describeChange({ withFoldback, withoutFoldback }: CostEstimate): string {
  const percent = Math.round(100 * (withFoldback / withoutFoldback - 1)) || 0;
  return percent === 0 ? "about the same" : `${Math.abs(percent)}% ${percent < 0 ? "less" : "more"}`;
}

/** Compares the input cost with and without Foldback. A model without prices gets only a percentage. */
export function describeCost(cost: CostEstimate): string {
  return cost.unit === "usd"
    ? `${formatDollars(cost.withFoldback)} with Foldback, ${formatDollars(cost.withoutFoldback)} without (${describeChange(cost)})`
    : `${describeChange(cost)} with Foldback, at usual prices`;
}
