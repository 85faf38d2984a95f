import type { Inspection } from "../logs/inspect.ts";
import type { TokenUsageItem, TokenUsageKind } from "../logs/measure-token-usage.ts";
import type { PolicyOptions } from "../policy/options-schema.ts";
import { formatProblem, renderReport, truncateList } from "./render-report.ts";
import {
  alignColumns,
  applyStyle,
  escapeControlCharacters,
  formatCount,
  formatInteger,
  truncateLine,
} from "./terminal.ts";

const KIND_LABELS: Readonly<Record<TokenUsageKind, string>> = {
  system: "system prompt",
  tools: "tool definitions",
  user: "user",
  assistant: "assistant",
  reasoning: "reasoning",
  calls: "tool calls",
  results: "tool results",
  media: "media",
  other: "other",
};
const MAX_TOOLS = 8;
const NAME_WIDTH = 28;
const BAR_WIDTH = 30;

interface InspectionContext {
  readonly source: string;
  readonly options: PolicyOptions;
}

export function renderInspection(inspection: Inspection, { source, options }: InspectionContext): string {
  const { format, model, messages, tokens } = inspection;
  const title = `${source}: ${formatCount(messages, "message")}, about ${formatCount(tokens.total, "token")}`;
  const capitalizedTitle = title.replace(/^[rm]/, (letter) => letter.toUpperCase());
  const sections = [
    `${applyStyle("bold", capitalizedTitle)}\n${truncateLine(`${format}, ${model ?? "no model named"}`, 100)}`,
    renderSection("Where the tokens go", renderTokenUsage(inspection)),
    renderSection("Largest items", renderLargestItems(inspection.largest)),
    renderSection("Problems", renderProblems(inspection)),
    renderSection("What the policy would do now", renderPolicyOutcome(inspection, options)),
  ];
  return `${sections.join("\n\n")}\n`;
}

function renderSection(heading: string, lines: readonly string[]): string {
  return [applyStyle("bold", heading), ...(lines.length > 0 ? lines : ["None."]).map((line) => `  ${line}`)].join("\n");
}

function renderTokenUsage({ tokens, resultsByTool }: Inspection): string[] {
  const toolUsages = resultsByTool.map(({ tool, results, tokens }) => ({
    name: `  ${truncateLine(tool, NAME_WIDTH)} ×${formatInteger(results)}`,
    tokenCount: tokens,
  }));
  const otherTools = toolUsages.splice(MAX_TOOLS);
  if (otherTools.length > 0)
    toolUsages.push({
      name: `  ${formatCount(otherTools.length, "more tool")}`,
      tokenCount: otherTools.reduce((sum, { tokenCount }) => sum + tokenCount, 0),
    });
  const usages = (Object.keys(KIND_LABELS) as TokenUsageKind[])
    .filter((kind) => tokens[kind] > 0)
    .flatMap((kind) => [
      { name: KIND_LABELS[kind], tokenCount: tokens[kind] },
      ...(kind === "results" ? toolUsages : []),
    ]);
  const rows = usages.map(({ name, tokenCount }) => [
    name,
    formatInteger(tokenCount),
    `${Math.round((100 * tokenCount) / tokens.total)}%`,
    renderBar(tokenCount / tokens.total),
  ]);
  return alignColumns(rows, "lrrl").map((line) =>
    line.replace(/[█-▏]+$/, (blocks) => applyStyle(line.startsWith(" ") ? "dim" : "cyan", blocks)),
  );
}

function renderBar(fraction: number): string {
  const eighths = Math.round(8 * BAR_WIDTH * fraction);
  return "█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉".charAt(eighths & 7);
}

function renderLargestItems(items: readonly TokenUsageItem[]): string[] {
  const rows = items.map(({ tokens, index, kind, tool }) => [
    formatInteger(tokens),
    index === undefined ? "" : `message ${index}`,
    tool ? `${truncateLine(tool, NAME_WIDTH)} ${kind === "media" ? kind : kind.slice(0, -1)}` : KIND_LABELS[kind],
    "|",
  ]);
  // The "|" cell is a placeholder for the label, which takes the remaining width of the line.
  return alignColumns(rows, "rlll").map((line, rowIndex) => {
    const labelWidth = Math.max(20, (process.stdout.columns || 120) - line.length - 2);
    return line.slice(0, -1) + applyStyle("dim", truncateLine(items[rowIndex]?.label ?? "", labelWidth));
  });
}

function renderProblems({ problems }: Inspection): readonly string[] {
  const sortedProblems = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  return truncateList(
    sortedProblems.map(
      (problem) =>
        `${applyStyle(problem.severity === "error" ? "red" : "yellow", `${problem.severity}:`)} ${formatProblem(problem)}`,
    ),
  );
}

function renderPolicyOutcome({ policy }: Inspection, options: PolicyOptions): string[] {
  if (policy.action === "cannot-fit") return [policy.message];
  return [
    ...renderReport(policy, { isDryRun: true, options }),
    ...policy.warnings.map(({ message }) => escapeControlCharacters(message)),
  ];
}
