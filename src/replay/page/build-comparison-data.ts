import type { ComparisonData } from "../../ui/replay/replay-data.ts";
import type { Tile } from "../../ui/view-data.ts";
import type { Replay } from "../replay.ts";
import type { ReplayMetrics } from "../replay-metrics.ts";
import {
  buildComparisonTable,
  computeSavingPercent,
  describeBrokenRequests,
  describeCaveats,
  describeRecommendation,
  describeReplayScope,
  formatCost,
  formatInteger,
  formatPercent,
} from "../report-text.ts";

function buildHeadline(run: ReplayMetrics, uncompacted: ReplayMetrics): string {
  if (run.broken > 0) return `${formatInteger(run.broken)} of ${formatInteger(run.requests)} requests would be broken`;
  if (run.folds === 0 && run.bill === uncompacted.bill) return "Nothing needed folding";
  const savingPercent = computeSavingPercent(run, uncompacted);
  const bill = `${formatPercent(Math.abs(savingPercent))} ${savingPercent < 0 ? "more on" : "off"} the bill`;
  return run.namesUsed === 0 ? bill : `${bill}, with ${formatPercent(run.namesVisible)} of names still in view`;
}

function buildTiles(run: ReplayMetrics, uncompacted: ReplayMetrics): Tile[] {
  const buildTile = (label: string, formatValue: (metrics: ReplayMetrics) => string): Tile => ({
    label,
    value: formatValue(run),
    note: `${formatValue(uncompacted)} without`,
  });
  return [
    buildTile("Input cost", formatCost),
    buildTile("Peak tokens", ({ peakTokens }) => formatInteger(peakTokens)),
    buildTile("Cache hits", ({ cacheHits }) => formatPercent(cacheHits)),
    {
      label: "Names in view",
      value: formatPercent(run.namesVisible),
      note: `of ${formatInteger(run.namesUsed)} reused`,
    },
    { label: "Folds", value: formatInteger(run.folds), note: `in ${formatInteger(run.requests)} requests` },
  ];
}

export function buildComparisonData(name: string, result: Replay): ComparisonData {
  const { runs, uncompacted, recommended } = result;
  return {
    name,
    subtitle: describeReplayScope(result),
    policies: runs.map((run) => ({
      name: run.name,
      headline: buildHeadline(run, uncompacted),
      tiles: buildTiles(run, uncompacted),
    })),
    recommendedIndex: runs.findIndex((run) => run.name === recommended?.name),
    recommendation: describeRecommendation(result),
    table: buildComparisonTable(result),
    notes: [...describeBrokenRequests(result), ...describeCaveats(result)],
  };
}
