import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import { type ContentType, findKeyLines, SCANNED_LINE_LENGTH, type Section } from "./find-key-lines.ts";
import { findLastLine, findNextLine, getLineAt, iterateLines, type Line } from "./lines.ts";

/** Returns a text clipped to approximately `maxLength` characters. */
export type Clipper = (maxLength: number) => Interruptible<string>;

/** The fractions of a clip for the head and the tail. The key lines get the remainder. */
const FRACTIONS = {
  code: { head: 0.55, tail: 0.12 },
  log: { head: 0.25, tail: 0.35 },
  sections: { head: 0.1, tail: 0.15 },
} as const;
/** Above this fraction of a clip, the sections are listed by name, which is shorter than their lines. */
const MAX_SECTION_LINES_FRACTION = 0.6;
const MAX_SECTION_LIST_FRACTION = 0.85;
const FAILURE_CONTEXT_LINES = 12;
const ERROR_CONTEXT_LINES = 2;
const GAP_MARKER_LENGTH = 28;
const LINES_PER_SLICE = 4096;

const renderGap = (startIndex: number, endIndex: number): string[] =>
  startIndex < endIndex ? [`… lines ${startIndex + 1}-${endIndex} left out`] : [];

const sumKeyLineLengths = (lines: readonly Line[]): number =>
  lines.reduce((sum, { text }) => sum + Math.min(text.length, SCANNED_LINE_LENGTH) + 1 + GAP_MARKER_LENGTH, 0);

/** Lists the names that fit in `maxLength`, and counts the others. */
function renderSectionList(names: readonly string[], noun: string, maxLength: number): string {
  let length = 2 * GAP_MARKER_LENGTH;
  const omittedIndex = names.findIndex((name) => {
    length += name.length + 1;
    return length > maxLength;
  });
  if (omittedIndex < 0) return [`… all ${noun}:`, ...names].join("\n");
  return [`… ${noun}:`, ...names.slice(0, omittedIndex), `… ${names.length - omittedIndex} more left out`].join("\n");
}

function describeSections(sections: readonly Section[]): string {
  const nouns = new Set(sections.values().map(({ kind }) => (kind === "file" ? "changed files" : "failures")));
  return [...nouns].join(" and ");
}

/** Yields the first line after each of `lines`, then the second after each, and so on, with no line twice. */
function* iterateContext(text: string, lines: readonly Line[], maxDepth: number): Generator<Line> {
  const startIndexes = new Set(lines.map(({ index }) => index));
  let currentLines = lines;
  for (let depth = 0; depth < maxDepth && currentLines.length > 0; depth++) {
    currentLines = currentLines
      .flatMap((line) => findNextLine(text, line) ?? [])
      .filter(({ index }) => !startIndexes.has(index));
    yield* currentLines;
  }
}

/** Clips `text` to whole lines and marks the omitted ranges. An overlong line is passed to `clipLine`. */
export function* createLineClipper(
  text: string,
  contentType: ContentType,
  clipLine: (line: string, maxLength: number) => Interruptible<string>,
): Interruptible<Clipper> {
  const { sections, headers, primaryLines, secondaryLines } = yield* findKeyLines(text, contentType);
  const [firstLine, lastLine] = [getLineAt(text, 0, 0), yield* findLastLine(text)];
  const lineCount = lastLine.index + 1;
  const sectionLines = sections.map(({ line }) => line);
  const sectionNames = [...new Set(sections.map(({ name }) => name))];
  const sectionNoun = describeSections(sections);
  const sectionHeaders = new Set(
    sectionLines.slice(0, LINES_PER_SLICE).flatMap(({ index }) => headers.findHeaders(index)),
  );
  const sectionsLength = sumKeyLineLengths(sectionLines) + sumKeyLineLengths([...sectionHeaders]);
  const isLog = contentType === "log";
  const isDiff = sections.length > 0 && sections.every(({ kind }) => kind === "file");
  const fractions = FRACTIONS[sections.length > 1 ? "sections" : isLog ? "log" : "code"];

  return function* clipLines(maxLength) {
    const keptLines = new Map<number, string>();
    const maxLineLength = lineCount < 4 ? maxLength / lineCount : Math.max(SCANNED_LINE_LENGTH, maxLength / 5);
    const listsSections = sectionsLength > MAX_SECTION_LINES_FRACTION * maxLength && lineCount >= 4;
    const sectionList = listsSections
      ? [renderSectionList(sectionNames, sectionNoun, MAX_SECTION_LIST_FRACTION * maxLength)]
      : [];
    let remainingLength = maxLength - (sectionList[0]?.length ?? 0);

    /** Keeps `lines` in order, each with its headers, until one exceeds `lengthBudget`. */
    function* keepLines(lines: Iterable<Line>, lengthBudget: number, lineLength = maxLineLength): Interruptible<void> {
      const reservedLength = Math.max(0, remainingLength - lengthBudget);
      let isFirst = true;
      for (const { index, text: lineText } of lines) {
        if (!keptLines.has(index)) {
          const clipped = lineText.length > lineLength ? yield* clipLine(lineText, lineLength) : lineText;
          const isAdjacent = isFirst || keptLines.has(index - 1) || keptLines.has(index + 1);
          const newHeaders = headers.findHeaders(index).filter((header) => !keptLines.has(header.index));
          const cost = clipped.length + 1 + (isAdjacent ? 0 : GAP_MARKER_LENGTH) + sumKeyLineLengths(newHeaders);
          if (remainingLength - cost < reservedLength && (!isFirst || cost > remainingLength + 4)) return;
          for (const header of newHeaders)
            keptLines.set(
              header.index,
              header.text.length > SCANNED_LINE_LENGTH
                ? yield* clipLine(header.text, SCANNED_LINE_LENGTH)
                : header.text,
            );
          keptLines.set(index, clipped);
          remainingLength -= cost;
          if (keptLines.size % LINES_PER_SLICE === 0) yield;
        }
        isFirst = false;
      }
    }

    if (!listsSections && lineCount >= 4) yield* keepLines(sectionLines, remainingLength, SCANNED_LINE_LENGTH);
    const availableLength = remainingLength;
    yield* keepLines(iterateLines(text, firstLine, "forward"), fractions.head * availableLength);
    yield* keepLines(iterateLines(text, lastLine, "backward"), fractions.tail * availableLength);
    if (!isDiff || sections.length === 1)
      yield* keepLines(primaryLines, remainingLength / (sections.length > 1 ? 2 : 1));
    if (!listsSections) {
      const maxDepth = isDiff && sections.length > 1 ? Infinity : FAILURE_CONTEXT_LINES;
      yield* keepLines(iterateContext(text, sectionLines, maxDepth), remainingLength, SCANNED_LINE_LENGTH);
    }
    if (isLog) {
      yield* keepLines(iterateContext(text, primaryLines, ERROR_CONTEXT_LINES), remainingLength);
      yield* keepLines(secondaryLines, remainingLength);
      yield* keepLines(iterateLines(text, lastLine, "backward"), remainingLength / 2);
    }
    yield* keepLines(iterateLines(text, firstLine, "forward"), remainingLength);

    const indexes = [...keptLines.keys()].sort((a, b) => a - b);
    if (indexes.length === 0 && !listsSections) return "";
    yield;
    const parts = indexes.flatMap((index, position) => [
      ...renderGap((indexes[position - 1] ?? -1) + 1, index),
      keptLines.get(index),
    ]);
    return [...parts, ...renderGap((indexes.at(-1) ?? -1) + 1, lineCount), ...sectionList].join("\n");
  };
}
