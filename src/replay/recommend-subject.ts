import type { ReplayMetrics } from "./replay-metrics.ts";

export interface SubjectMetrics extends ReplayMetrics {
  readonly name: string;
  readonly budget: number | undefined;
}

export interface Recommendation {
  readonly name: string;
  readonly budget: number | undefined;
  readonly reason: string;
}

/** A subject with at least this `namesVisible` has a small loss. */
const TARGET_NAMES_VISIBLE_PERCENT = 95;
/** The lower bound that applies when no subject with a small loss saves money. A short run has few names to sample. */
const MIN_NAMES_VISIBLE_PERCENT = 90;
const MIN_SAVING_PERCENT = 5;

const getCost = ({ dollars, bill }: ReplayMetrics): number => dollars ?? bill;

/**
 * Returns the subject with no broken request that saves the most at a small loss. If there is none, returns the one
 * that loses the least.
 */
export function recommendSubject(
  runs: readonly SubjectMetrics[],
  uncompacted: ReplayMetrics,
): Recommendation | undefined {
  const computeSaving = (run: ReplayMetrics): number =>
    Math.round(100 * (1 - getCost(run) / getCost(uncompacted))) || 0;
  const isWorthwhile = (run: ReplayMetrics): boolean =>
    computeSaving(run) >= MIN_SAVING_PERCENT && run.namesVisible >= MIN_NAMES_VISIBLE_PERCENT;
  const getCappedVisibility = (run: ReplayMetrics): number => Math.min(run.namesVisible, TARGET_NAMES_VISIBLE_PERCENT);
  const [best] = runs.toSorted(
    (a, b) =>
      a.broken - b.broken ||
      Number(isWorthwhile(b)) - Number(isWorthwhile(a)) ||
      getCappedVisibility(b) - getCappedVisibility(a) ||
      getCost(a) - getCost(b),
  );
  return (
    best && { name: best.name, budget: best.budget, reason: explainChoice(best, computeSaving(best), runs.length) }
  );
}

function explainChoice({ broken, namesVisible }: ReplayMetrics, savingPercent: number, subjectCount: number): string {
  if (broken > 0) return "Everything tried breaks some requests. Try a larger budget.";
  if (savingPercent <= 0) return "It saves no money here, so set a budget only to fit a window.";
  const outcome = `It saves ${savingPercent}% and keeps ${Number(namesVisible.toFixed(1))}% of the names in view`;
  if (namesVisible < TARGET_NAMES_VISIBLE_PERCENT) return `${outcome}. To keep more, try a larger budget.`;
  return subjectCount > 1
    ? `${outcome}; no cheaper one tried keeps ${TARGET_NAMES_VISIBLE_PERCENT}% with no broken request.`
    : `${outcome}.`;
}
