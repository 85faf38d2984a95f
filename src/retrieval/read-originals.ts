import type { SegmentHeader } from "../repository/segment.ts";
import type { SegmentReader } from "../repository/segment-reader.ts";
import { formatOriginal } from "./format-original.ts";
import {
  computeSafeLength,
  PASSAGE_LABEL_TOKENS,
  type PageRequest,
  paginateSpans,
  paginateText,
} from "./pagination.ts";
import type { LineRange } from "./parse-query.ts";
import { buildEmptyResult, formatPassageId, type Passage, type RecallResult, selectPage } from "./recall-result.ts";
import { countLines, sliceLines, splitIntoSpans } from "./spans.ts";

const MAX_PREVIEW_LENGTH = 100;

/** Reads the message from the first of `headers` that contains it. Undefined if none does. */
export async function readMessage(
  reader: SegmentReader,
  headers: readonly SegmentHeader[],
  { messageNumber, lineRange, page, tokenBudget }: PageRequest & { messageNumber: number; lineRange?: LineRange },
): Promise<RecallResult | undefined> {
  for (const header of headers) {
    for (const chunk of header.chunks) {
      if (messageNumber < chunk.firstNumber || messageNumber > chunk.lastNumber) continue;
      const original = (await reader.loadOriginalsChunk(chunk)).find(({ number }) => number === messageNumber);
      if (!original) continue;
      const { role, text } = formatOriginal(original, header.format);
      const lineCount = countLines(text);
      const firstLine = lineRange?.firstLine ?? 1;
      if (firstLine > lineCount)
        return buildEmptyResult(`There is no line ${firstLine}. The last is line ${lineCount}.`);
      const selectedText = lineRange ? sliceLines(text, firstLine, lineRange.lastLine) : text;
      const id = formatPassageId(header.id, messageNumber);
      return selectPage(paginateText(selectedText, tokenBudget, firstLine), page, (span, pagination) => {
        return { kind: "message", id, role, ...pagination, lineCount, ...span, native: original.native };
      });
    }
  }
  return undefined;
}

/** A preview of each message of `headers`, oldest first. */
export async function readContents(
  reader: SegmentReader,
  headers: readonly SegmentHeader[],
  { page, tokenBudget }: PageRequest,
): Promise<RecallResult> {
  const maxLength = Math.min(MAX_PREVIEW_LENGTH, computeSafeLength(tokenBudget));
  const previews = new Map<number, Passage>();
  for (const { id, format, chunks } of headers.toReversed()) {
    for (const chunk of chunks) {
      for (const original of await reader.loadOriginalsChunk(chunk)) {
        const { role, text } = formatOriginal(original, format);
        const [preview] = splitIntoSpans(text.slice(0, maxLength + 1).replaceAll("\n", " "), { maxLength });
        if (preview) previews.set(original.number, { id: formatPassageId(id, original.number), role, ...preview });
      }
    }
  }
  const pages = paginateSpans([...previews.values()], { tokenBudget, labelTokens: PASSAGE_LABEL_TOKENS });
  return selectPage(pages, page, (passages, pagination) => ({ kind: "contents", passages, ...pagination }));
}
