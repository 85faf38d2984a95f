/** A range of a text. Line numbers are 1-based and inclusive. */
export interface Span {
  readonly text: string;
  readonly firstLine: number;
  readonly lastLine: number;
}

interface SpanOptions {
  readonly maxLength: number;
  readonly overlapLength?: number;
  readonly firstLine?: number;
}

/** A trailing line break does not start a new line. */
export function countLines(text: string): number {
  let lineCount = 1;
  for (let i = text.indexOf("\n"); i >= 0 && i < text.length - 1; i = text.indexOf("\n", i + 1)) lineCount++;
  return lineCount;
}

/** Moves `offset` back if it is inside a surrogate pair. */
function alignToCodePoint(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}

/**
 * Splits `text` at line breaks where possible. After a split inside a line, the next span repeats `overlapLength`
 * characters, which must be less than half of `maxLength`. With no overlap, the concatenated spans equal `text`.
 */
export function* iterateSpans(
  text: string,
  { maxLength, overlapLength = 0, firstLine = 1 }: SpanOptions,
): Generator<Span> {
  let lineNumber = firstLine;
  for (let start = 0; start < text.length;) {
    const slice = text.slice(start, alignToCodePoint(text, start + maxLength));
    const wholeLinesLength = start + slice.length === text.length ? slice.length : slice.lastIndexOf("\n") + 1;
    const spanText = wholeLinesLength > 0 ? slice.slice(0, wholeLinesLength) : slice;
    const lineCount = countLines(spanText);
    yield { text: spanText, firstLine: lineNumber, lastLine: lineNumber + lineCount - 1 };
    if (wholeLinesLength > 0) lineNumber += lineCount;
    start =
      wholeLinesLength > 0 ? start + wholeLinesLength : alignToCodePoint(text, start + slice.length - overlapLength);
  }
}

export const splitIntoSpans = (text: string, options: SpanOptions): Span[] => [...iterateSpans(text, options)];

function skipLines(text: string, startOffset: number, lineCount: number): number {
  let offset = startOffset;
  for (let i = 0; i < lineCount && offset < text.length; i++) offset = text.indexOf("\n", offset) + 1 || text.length;
  return offset;
}

/** Lines `firstLine` to `lastLine` inclusive, with their line breaks. */
export function sliceLines(text: string, firstLine: number, lastLine: number): string {
  const start = skipLines(text, 0, firstLine - 1);
  return text.slice(start, skipLines(text, start, lastLine - firstLine + 1));
}
