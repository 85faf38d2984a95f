import type { CountTokens } from "../digest-input.ts";
import type { DigestCandidates } from "../extract/collect-candidates.ts";
import type { DigestEntry, FileChange } from "../extract/digest-entry.ts";
import type { PlanItem } from "../extract/plan-calls.ts";
import { computeDecay, ENTRY_SCORES } from "../scores.ts";
import { computeSectionBudget, takeWithinBudget } from "./token-budget.ts";

/** A file in the template's view. */
export interface FileView {
  readonly path: string;
  readonly change: FileChange["type"] | "read";
}

const CHANGED_FILES_FRACTION = 0.1;
const READ_FILES_FRACTION = 0.045;
const FINISHED_ITEMS_FRACTION = 0.02;
const FINISHED_STATUS = /^(?:completed?|done|cancell?ed)$/i;
const CHANGE_TYPES: readonly FileView["change"][] = ["written", "edited", "deleted", "reverted", "unconfirmed", "read"];

/** The paths that were read, ranked by frequency and recency. */
function rankReadPaths(entries: readonly DigestEntry[]): string[] {
  const scores = new Map<string, number>();
  for (const { readPath, call, age } of entries) {
    if (!readPath) continue;
    const score = (call?.times ?? 1) * computeDecay(age.steps, ENTRY_SCORES.halfLifeSteps);
    scores.set(readPath, (scores.get(readPath) ?? 0) + score);
  }
  return [...scores].sort((a, b) => b[1] - a[1]).map(([path]) => path);
}

/**
 * Selects the newest changed files. If the working directory is inferred, reads are listed too, and paths stay absolute
 * because the agent passes them to its tools in that form.
 */
export function selectFiles(
  { directory, fileChanges, entries }: DigestCandidates,
  tokenBudget: number,
  countTokens: CountTokens,
): { files: FileView[]; fileList: string } {
  const changedFiles = new Map<string, FileView>();
  for (const { path, type } of fileChanges) {
    const relativePath = directory.relativizePaths(path);
    changedFiles.getOrInsert(relativePath, { path: directory.isInferred ? path : relativePath, change: type });
  }
  const readFiles = rankReadPaths(directory.isInferred ? entries : [])
    .filter((path) => !changedFiles.has(directory.relativizePaths(path)))
    .map((path): FileView => ({ path, change: "read" }));
  const countFileTokens = ({ path }: FileView): number => countTokens(path) + 1;
  const changesBudget = computeSectionBudget(tokenBudget, CHANGED_FILES_FRACTION);
  const selectedChanges = takeWithinBudget(changedFiles.values(), changesBudget, countFileTokens);
  const files = [
    ...selectedChanges,
    ...takeWithinBudget(readFiles, READ_FILES_FRACTION * tokenBudget, countFileTokens),
  ];
  const lines = CHANGE_TYPES.flatMap((type) => {
    const paths = files.filter(({ change }) => change === type).map(({ path }) => path);
    return paths.length > 0 ? `${type}: ${paths.join(", ")}` : [];
  });
  const omittedCount = changedFiles.size - selectedChanges.length;
  if (selectedChanges.length > 0 && omittedCount > 0) lines.push(`${omittedCount} more were changed earlier.`);
  // Any program can change files. An entry of a previous digest has its id in the label.
  if (lines.length > 0 && entries.some(({ label }) => /^(?:\[m\d+\] )?shell /.test(label)))
    lines.push("Commands may have changed other files.");
  // An inferred directory need not be the shell's.
  if (directory.isInferred && files.some(({ path }) => !/^(?:[/~]|[A-Z]:)/i.test(path)))
    lines.push("Relative paths here may be under another directory.");
  return { files, fileList: lines.join("\n") };
}

/** Preserves the order of `plan`. The oldest finished items are dropped first. */
export function selectPlanItems(plan: readonly PlanItem[], tokenBudget: number, countTokens: CountTokens): PlanItem[] {
  const { open = [], finished = [] } = Object.groupBy(plan, ({ status }) =>
    FINISHED_STATUS.test(status) ? "finished" : "open",
  );
  const countItemTokens = ({ text }: PlanItem): number => countTokens(text) + 5;
  const finishedBudget = computeSectionBudget(tokenBudget / 2, FINISHED_ITEMS_FRACTION);
  const selectedItems = new Set([
    ...takeWithinBudget(open, tokenBudget / 5, countItemTokens),
    ...takeWithinBudget(finished.reverse(), finishedBudget, countItemTokens),
  ]);
  // Descriptions take what the open items leave of their budget.
  const openTokens = open.reduce((sum, item) => sum + countItemTokens(item), 0);
  const describedItems = new Set(
    takeWithinBudget(open, tokenBudget / 5 - openTokens, ({ description = "" }) => countTokens(description)),
  );
  const items = plan
    .filter((item) => selectedItems.has(item))
    .map((item) => {
      const { status, text, description } = item;
      if (!description || FINISHED_STATUS.test(status)) return { status, text };
      return { status, text: `${text} — ${describedItems.has(item) ? description : "…"}` };
    });
  const omittedCount = plan.length - items.length;
  return items.length > 0 && omittedCount > 0
    ? [...items, { status: "left out", text: `${omittedCount} more` }]
    : items;
}
