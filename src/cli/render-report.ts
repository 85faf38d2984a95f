import type { Report } from "../compactor/report.ts";
import type { PolicyOptions } from "../policy/options-schema.ts";
import { findCatalogueEntry } from "../providers/catalogue/catalogue.ts";
import type { Problem } from "../providers/format.ts";
import { describeCost } from "./describe-cost.ts";
import { alignColumns, escapeControlCharacters, formatCount, formatInteger, truncateLine } from "./terminal.ts";

const MAX_LISTED_LINES = 8;
const UNKNOWN_WINDOW_NOTE = " (a guess, as the model is unknown: give --window or --model)";
const FOLD_COST_NOTE = "A fold rewrites the prompt cache once. The saving comes with the requests after it.";

const SKIP_REASONS: Readonly<Record<NonNullable<Report["skipped"]>, string>> = {
  disabled: "compaction is turned off",
  "server-held": "the server holds the history",
  "summary-pending": "the fold awaits its summary",
  "nothing-to-fold": "no message can be folded",
  "too-little-gain": "a fold would gain too little",
  "no-smaller": "a digest would be no smaller than what it replaces",
};

const REPAIR_DESCRIPTIONS = {
  "orphan-result": "a result without its call",
  "interrupted-call": "a call without a result",
  "late-result": "a result that was not next to its call",
};

interface RenderOptions {
  readonly isDryRun: boolean;
  readonly options: PolicyOptions;
}

/** What the compactor did or, with `isDryRun`, would do. */
export function renderReport(report: Report, { isDryRun, options }: RenderOptions): string[] {
  const { tokensBefore, tokensAfter, messagesBefore, messagesAfter, ceiling, model, range, summary, yielded } = report;
  const { autoBudget, cost } = report;
  const isWindowKnown = options.window || findCatalogueEntry({ model, models: options.models });
  const savedPercent = Math.floor(100 * (1 - tokensAfter / tokensBefore));
  const rows = [
    ["tokens", formatChange(tokensBefore, tokensAfter) + (savedPercent > 0 ? ` (${savedPercent}% fewer)` : "")],
    ["messages", formatChange(messagesBefore, messagesAfter)],
    [
      "ceiling",
      `${formatInteger(ceiling)} of a window of ${formatInteger(report.window)}${isWindowKnown ? "" : UNKNOWN_WINDOW_NOTE}`,
    ],
    ...(tokensAfter > ceiling ? [["over", `by ${formatCount(tokensAfter - ceiling, "token")}`]] : []),
    ...(autoBudget ? [["budget", `auto, about ${formatInteger(autoBudget)}`]] : []),
    ...(cost && report.action !== "none" ? [["cost", `${describeCost(cost)}, for this request alone`]] : []),
    ...(report.action === "folded" && cost && cost.withFoldback > cost.withoutFoldback ? [["", FOLD_COST_NOTE]] : []),
    ["format", truncateLine([report.format, model].filter(Boolean).join(", "), 80)],
    ...(range ? [["folded", formatRange(range)]] : []),
    ...(summary?.status === "fresh" ? [["summary", summary.isEdited ? "your own text" : "written by a model"]] : []),
    ...(summary?.error ? [["summary", `failed, so the digest stands alone: ${truncateLine(summary.error, 200)}`]] : []),
    ...truncateList(
      report.clipped.map(
        ({ index, what, id, ...clip }) =>
          `${what} in message ${index}, ${formatChange(clip.tokensBefore, clip.tokensAfter)} tokens, id ${id}`,
      ),
    ).map((text) => ["clipped", text]),
    ...truncateList(
      report.repairs.map(
        ({ index, fault, callId }) => `${REPAIR_DESCRIPTIONS[fault]} in message ${index} (${truncateLine(callId, 50)})`,
      ),
    ).map((text) => ["repaired", text]),
    ...(yielded.length > 0 ? [["yielded", `${yielded.join(", ")}, to rules that rank higher`]] : []),
  ];
  return [renderHeadline(report, isDryRun), ...alignColumns(rows, "ll").map((line) => `  ${line}`)];
}

function renderHeadline({ action, range, trigger, skipped, clipped, repairs }: Report, isDryRun: boolean): string {
  const selectVerb = (pastTense: string, infinitive: string): string => (isDryRun ? `Would ${infinitive}` : pastTense);
  if (action === "folded") {
    return `${selectVerb("Folded", "fold")} ${formatCount(range?.length ?? 0, "message")} into a digest (trigger: ${trigger}).`;
  }
  if (clipped.length + repairs.length > 0) return `${selectVerb("Edited", "edit")} the request, without a fold.`;
  const reason = skipped ? SKIP_REASONS[skipped] : "it is under the ceiling, and no trigger fires";
  return `${selectVerb("Compacted", "compact")} nothing: ${reason}.`;
}

function formatRange({ start, end, length }: NonNullable<Report["range"]>): string {
  const keptCount = end - start + 1 - length;
  return `messages ${start} to ${end}${keptCount > 0 ? `, except for ${formatInteger(keptCount)} kept` : ""}`;
}

const formatChange = (before: number, after: number): string =>
  before === after ? formatInteger(before) : `${formatInteger(before)} → ${formatInteger(after)}`;

export function truncateList(lines: readonly string[]): readonly string[] {
  return lines.length > MAX_LISTED_LINES + 1
    ? [...lines.slice(0, MAX_LISTED_LINES), `and ${formatInteger(lines.length - MAX_LISTED_LINES)} more`]
    : lines;
}

export function formatProblem({ index, message, code }: Problem): string {
  return escapeControlCharacters(`${index === undefined ? "" : `Message ${index}: `}${message} (${code})`);
}
