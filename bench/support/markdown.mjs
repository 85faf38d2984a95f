import { availableParallelism, cpus, totalmem } from "node:os";

/** Rounds to three significant digits, or to an integer from 100 upward. */
export function formatNumber(value) {
  if (!Number.isFinite(value)) return "";
  const precision = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", precision);
}

/** Each row maps column titles to cells. Columns that contain a number are right-aligned. */
export function renderTable(rows) {
  const titles = [...new Set(rows.flatMap(Object.keys))];
  const formatCell = (value = "") => (typeof value === "string" ? value : formatNumber(value));
  const renderRow = (cells) => `| ${cells.join(" | ")} |`;
  const isNumber = (value) => typeof value === "number" || /^\*\*[\d.,]+\*\*$/.test(value);
  const alignments = titles.map((title) => (rows.some((row) => isNumber(row[title])) ? "--:" : "---"));
  return [
    renderRow(titles),
    `|${alignments.join("|")}|`,
    ...rows.map((row) => renderRow(titles.map((title) => formatCell(row[title])))),
  ].join("\n");
}

/** Marks a block that is printed, but not written by `--write`. */
export const markAsDetail = (markdown) => ({ detail: markdown });

/** Makes the best number of each column bold: the highest in `maximizedTitles`, and the lowest in the others. */
export function emphasizeBestCells(rows, maximizedTitles = []) {
  function formatCell(title, value) {
    if (typeof value !== "number") return value;
    const values = rows.map((row) => row[title]).filter(Number.isFinite);
    const bestValue = maximizedTitles.includes(title) ? Math.max(...values) : Math.min(...values);
    return value === bestValue ? `**${formatNumber(value)}**` : value;
  }
  return rows.map((row) =>
    Object.fromEntries(Object.entries(row).map(([title, value]) => [title, formatCell(title, value)])),
  );
}

/** A `value` of NaN, which means that it was not measured, is a miss. */
export const buildLimitCells = (value, maxValue) => ({
  "At most": maxValue,
  Result: value <= maxValue ? "pass" : "**miss**",
});

export const buildTargetRow = (name, { ratio, maxRatio }) => ({
  Target: name,
  Ratio: ratio,
  ...buildLimitCells(ratio, maxRatio),
});

export const describeMachine = () =>
  `Node ${process.versions.node} on ${process.platform}, ${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB.`;

/** Replaces the text between `<!-- name -->` and `<!-- /name -->`. */
export function replaceSection(page, name, text) {
  const [startMarker, endMarker] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
  const [startIndex, endIndex] = [page.indexOf(startMarker), page.indexOf(endMarker)];
  if (startIndex < 0 || endIndex < startIndex)
    throw new Error(`The page lacks the markers ${startMarker} and ${endMarker}.`);
  return `${page.slice(0, startIndex)}${startMarker}\n\n${text}\n\n${page.slice(endIndex)}`;
}
