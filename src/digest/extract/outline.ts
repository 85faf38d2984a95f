const HEADING = /^(#{1,6}) \S/;
const LIST_ITEM = /^(?: {2}|\t){0,8}\* |^\s{0,16}(?:[-•]|\d{1,3}[.)]) /;
const MAX_BLOCK_HEADER_LENGTH = 300;
const TITLE = /^\s{0,8}(?:\*\*.{1,120}\*\*|[\p{L}\d][^.;(){}=]{1,50})$/u;

/** A paragraph or list item that starts with a bold phrase, which is the subject of the text after it. */
export const BOLD_LEAD_IN = /^[\s\d.)-]{0,8}\*\*[^*]{1,120}\*\*/;

const isTitle = (line: string): boolean =>
  line.length <= 200 && (line.endsWith(":") || line.endsWith("：") || TITLE.test(line));

/** Returns the index of the line that gives `line` its meaning. `index` is the one that `line` gets. */
type ParentFinder = (line: string, index: number) => number | undefined;

/**
 * Tracks the structure of Markdown or plain text, line by line. The parent of a list item is the enclosing item or the
 * list's title, that of a table row is the header, that of an indented line is the unindented line that ends
 * with a colon, and that of other lines is the paragraph with a bold lead-in or the heading.
 */
export function createOutline(minHeadingLevel: number): ParentFinder {
  const headings: { level: number; index: number }[] = [];
  const items: { indent: number; index: number }[] = [];
  let titleIndex: number | undefined;
  let tableHeaderIndex: number | undefined;
  let blockHeaderIndex: number | undefined;
  let leadInIndex: number | undefined;
  return (line, index) => {
    const level = HEADING.exec(line)?.[1]?.length ?? 0;
    const isHeading = level >= minHeadingLevel;
    if (isHeading) while ((headings.at(-1)?.level ?? 0) >= level) headings.pop();
    const headingIndex = headings.at(-1)?.index;
    if (isHeading) headings.push({ level, index });
    if (isHeading) leadInIndex = undefined;
    if (line.startsWith("|")) {
      tableHeaderIndex ??= index;
      return tableHeaderIndex === index ? (titleIndex ?? headingIndex) : tableHeaderIndex;
    }
    tableHeaderIndex = undefined;
    const indent = line.length - line.trimStart().length;
    while ((items.at(-1)?.indent ?? -1) >= indent) items.pop();
    const itemIndex = items.at(-1)?.index;
    if (LIST_ITEM.test(line)) {
      items.push({ indent, index });
      return itemIndex ?? titleIndex ?? leadInIndex ?? headingIndex;
    }
    if (itemIndex === undefined) titleIndex = !isHeading && isTitle(line) ? index : undefined;
    if (indent > 0) return itemIndex ?? blockHeaderIndex ?? leadInIndex ?? headingIndex;
    blockHeaderIndex = line.length <= MAX_BLOCK_HEADER_LENGTH && line.endsWith(":") ? index : undefined;
    if (!BOLD_LEAD_IN.test(line)) return leadInIndex ?? headingIndex;
    leadInIndex = index;
    return headingIndex;
  };
}
