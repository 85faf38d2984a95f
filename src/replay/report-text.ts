// Formats the metrics for both the terminal and the page.
import { getPriorTokenScale } from "../providers/catalogue/token-scale.ts";
import type { Comparison, Replay } from "./replay.ts";
import type { ReplayMetrics } from "./replay-metrics.ts";

export const formatInteger = (value: number): string => Math.round(value).toLocaleString("en-US");
export const formatPercent = (value: number): string => `${Number(value.toFixed(1))}%`;

export function formatCost({ dollars, bill }: ReplayMetrics): string {
  return dollars === undefined ? `${bill.toFixed(2)}×` : formatDollars(dollars);
}

export function formatDollars(dollars: number): string {
  const digits = dollars < 1 ? 3 : 2;
  return `$${dollars.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

/** Returns the saving as a percentage of the uncompacted cost. It is negative when compaction costs more. */
export function computeSavingPercent(run: ReplayMetrics, uncompacted: ReplayMetrics): number {
  const [cost, uncompactedCost] = [run.dollars ?? run.bill, uncompacted.dollars ?? uncompacted.bill];
  return uncompactedCost === 0 ? 0 : Math.round(100 * (1 - cost / uncompactedCost));
}

/** Returns the header row, the row for no compaction, and a row for each subject. */
export function buildComparisonTable({ uncompacted, runs }: Comparison): string[][] {
  const columns: Record<string, ((metrics: ReplayMetrics) => string) | false> = {
    Folds: ({ folds }) => formatInteger(folds),
    "Peak tokens": ({ peakTokens }) => formatInteger(peakTokens),
    "Cache hits": ({ cacheHits }) => formatPercent(cacheHits),
    Bill: ({ bill }) => `${bill.toFixed(2)}×`,
    Cost: uncompacted.dollars !== undefined && formatCost,
    Saved: (metrics) => (metrics === uncompacted ? "" : formatPercent(computeSavingPercent(metrics, uncompacted))),
    "Names in view": ({ namesVisible }) => formatPercent(namesVisible),
    "Model calls": runs.some(({ modelCalls }) => modelCalls > 0) && (({ modelCalls }) => formatInteger(modelCalls)),
    Broken: (metrics) => (metrics === uncompacted ? "" : formatInteger(metrics.broken)),
  };
  const visibleColumns = Object.entries(columns).flatMap(([heading, formatCell]) =>
    formatCell ? { heading, formatCell } : [],
  );
  const buildRow = (name: string, metrics: ReplayMetrics): string[] => [
    name,
    ...visibleColumns.map(({ formatCell }) => formatCell(metrics)),
  ];
  return [
    ["Policy", ...visibleColumns.map(({ heading }) => heading)],
    buildRow("no compaction", uncompacted),
    ...runs.map((run) => buildRow(run.name, run)),
  ];
}

export function describeReplayScope({ transcripts, uncompacted }: Replay): string {
  const [single] = transcripts.length === 1 ? transcripts : [];
  const labels = single ? [single.name, single.model] : [`${formatInteger(transcripts.length)} transcripts`];
  return [...labels, `${formatInteger(uncompacted.requests)} request${uncompacted.requests === 1 ? "" : "s"}`]
    .filter(Boolean)
    .join(" · ");
}

/** Returns the transcripts' model that counts the most tokens for a text, and its count for each o200k token. */
function findHighestTokenScale({ transcripts }: Pick<Replay, "transcripts">): {
  model: string | undefined;
  scale: number;
} {
  const [model] = transcripts.map(({ model }) => model).sort((a, b) => getPriorTokenScale(b) - getPriorTokenScale(a));
  return { model, scale: getPriorTokenScale(model) };
}

export function describeRecommendation({ recommended, transcripts }: Replay): string {
  if (!recommended) return "";
  const { name, reason, budget } = recommended;
  const { model, scale } = findHighestTokenScale({ transcripts });
  const scaledBudget =
    budget && scale > 1 ? ` With ${model}, pass --budget ${Math.ceil((budget * scale) / 1000)}k.` : "";
  return `Recommended: ${name}. ${reason}${scaledBudget}`;
}

export function describeBrokenRequests({ runs }: Replay): string[] {
  return runs.flatMap(({ name, firstFault }) => (firstFault ? `First broken with ${name}: ${firstFault}` : []));
}

/** Returns the footnotes of the comparison table. */
export function describeCaveats({ transcripts, uncompacted }: Replay): string[] {
  const notes = [
    "Bill: the input's cost at usual cache prices, as a multiple of sending each token once" +
      (transcripts.length > 1 ? ", on the transcripts that needed compaction." : "."),
    "Names in view: of the paths, symbols and ids that each next tool call reused, those still in the request.",
  ];
  if (uncompacted.cacheExpiries > 0) {
    notes.push(
      `Pauses longer than the cache's lifetime, billed as misses: ${formatInteger(uncompacted.cacheExpiries)}.`,
    );
  }
  const unpriced = transcripts.filter(({ uncompacted }) => uncompacted.dollars === undefined);
  const models = [...new Set(unpriced.map(({ model }) => model ?? "an unnamed model"))];
  if (models.length > 0) notes.push(`No prices are known for ${models.join(", ")}. The models option adds them.`);
  const { model, scale } = findHighestTokenScale({ transcripts });
  if (scale > 1)
    notes.push(`Sizes are in o200k tokens. ${model} counts about ${scale} for each, which the cost allows for.`);
  return notes;
}
