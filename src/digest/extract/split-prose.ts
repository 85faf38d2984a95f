import { classifyLine, classifySentence } from "./classify-line.ts";
import type { RawLine } from "./index-lines.ts";
import { BOLD_LEAD_IN, createOutline } from "./outline.ts";
import { splitLines, splitSentences, truncateMiddle } from "./text.ts";

const MAX_TEXT_LENGTH = 40_000;
/** The first lines of a code block, often a command or an error, are classified as prose. */
const PROSE_LINES_PER_CODE_BLOCK = 3;
const FILE_LINK = /\[([^[\]\n]{1,200})\]\(\/[^()\s]{1,400}\)/g;
const SHORT_TITLE = /^(?:#{1,6} [\p{L} ]{1,24}|\*\*[\p{L} ]{1,24}(?::\*\*|\*\*:))\s{0,4}$/u;
const FENCE = /^\s*(?:```|~~~)/;

/** Splits human text, which may contain pasted logs and code, into sentences. */
export function splitHumanText(text: string): RawLine[] {
  return splitLines(truncateMiddle(text, MAX_TEXT_LENGTH)).flatMap((line) =>
    splitSentences(line.trimEnd()).map((sentence, index) => ({
      text: sentence,
      kind: classifyLine(sentence, false),
      isContinuation: index > 0,
    })),
  );
}

/** Splits assistant text into sentences. The parent of a list item is the line that introduces the list. */
export function splitAssistantText(text: string): RawLine[] {
  const output: RawLine[] = [];
  let isFenced = false;
  let fenceStartIndex = 0;
  let parentIndex: number | undefined;
  const findParent = createOutline(1);
  for (const line of splitLines(truncateMiddle(text, MAX_TEXT_LENGTH).replace(FILE_LINK, "$1"))) {
    if (FENCE.test(line)) [isFenced, fenceStartIndex] = [!isFenced, output.length];
    if (FENCE.test(line) || line.trim() === "") continue;
    if (!isFenced) parentIndex = findParent(line.trimEnd(), output.length);
    const leadInIndex = !isFenced && BOLD_LEAD_IN.test(line) ? output.length : undefined;
    splitSentences(line.trimEnd()).forEach((sentence, index) => {
      const kind =
        isFenced && output.length - fenceStartIndex >= PROSE_LINES_PER_CODE_BLOCK
          ? classifyLine(sentence, false)
          : classifySentence(sentence);
      output.push({
        text: sentence,
        kind: !isFenced && SHORT_TITLE.test(line) ? "header" : kind,
        isContinuation: index > 0,
        parentIndex: index > 0 ? (leadInIndex ?? parentIndex) : parentIndex,
      });
    });
  }
  return output;
}
