import { type Interruptible, SLICE_LENGTH } from "../../util/yield-to-event-loop.ts";

/** A line of a text. Lines are located by offset, because splitting millions of them is slow. */
export interface Line {
  /** 0-based. */
  readonly index: number;
  readonly startOffset: number;
  readonly text: string;
}

const NEWLINE = 10;

function countNewlines(text: string, startOffset: number, endOffset: number): number {
  let count = 0;
  for (let offset = startOffset; offset < endOffset; offset++) if (text.charCodeAt(offset) === NEWLINE) count++;
  return count;
}

export function getLineAt(text: string, index: number, startOffset: number): Line {
  const endOffset = text.indexOf("\n", startOffset);
  return { index, startOffset, text: text.slice(startOffset, endOffset < 0 ? undefined : endOffset) };
}

export function* findLastLine(text: string): Interruptible<Line> {
  // `includes` scans a long line many times faster than `lastIndexOf`.
  const startOffset = text.includes("\n") ? text.lastIndexOf("\n") + 1 : 0;
  let index = 0;
  for (let offset = 0; offset < startOffset; offset += SLICE_LENGTH) {
    index += countNewlines(text, offset, Math.min(startOffset, offset + SLICE_LENGTH));
    yield;
  }
  return getLineAt(text, index, startOffset);
}

export function findNextLine(text: string, line: Line): Line | undefined {
  const startOffset = line.startOffset + line.text.length + 1;
  return startOffset <= text.length ? getLineAt(text, line.index + 1, startOffset) : undefined;
}

function findPreviousLine(text: string, { index, startOffset }: Line): Line | undefined {
  if (index === 0) return undefined;
  return getLineAt(text, index - 1, index === 1 ? 0 : text.lastIndexOf("\n", startOffset - 2) + 1);
}

/** Yields `firstLine` and then each line after it, or each line before it. */
export function* iterateLines(text: string, firstLine: Line, direction: "forward" | "backward"): Generator<Line> {
  const findLine = direction === "forward" ? findNextLine : findPreviousLine;
  for (let line: Line | undefined = firstLine; line; line = findLine(text, line)) yield line;
}

/** Yields the lines that have at least two characters, and undefined after each slice without one. */
export function* iterateSubstantialLines(text: string): Generator<Line | undefined> {
  let index = 0;
  for (let offset = 0; offset < text.length;) {
    const matchOffset = text.slice(offset, offset + SLICE_LENGTH + 1).search(/[^\n]{2}/);
    const startOffset = Math.min(text.length, offset + (matchOffset < 0 ? SLICE_LENGTH : matchOffset));
    index += countNewlines(text, offset, startOffset);
    const line = matchOffset < 0 ? undefined : getLineAt(text, index, startOffset);
    yield line;
    offset = startOffset + (line?.text.length ?? 0);
  }
}
