import type { SegmentHeader } from "../repository/segment.ts";
import type { SegmentReader } from "../repository/segment-reader.ts";
import { computePageBudget } from "./pagination.ts";
import { parseQuery } from "./parse-query.ts";
import { readContents, readMessage } from "./read-originals.ts";
import type { RecallContext, RecallQuery } from "./recall-query.ts";
import { buildEmptyResult, type RecallResult } from "./recall-result.ts";
import { searchOriginals } from "./search-originals.ts";

/** Whether `header` stores one clipped message, and a fold in `ownHeaders` has since stored the same message. */
async function isFoldedClip(
  reader: SegmentReader,
  header: SegmentHeader,
  ownHeaders: readonly SegmentHeader[],
): Promise<boolean> {
  const number = findOnlyMessageNumber([header]);
  if (number === undefined || header.parentId !== undefined) return false;
  const ownChunks = ownHeaders
    .filter(({ conversationId }) => conversationId === header.conversationId)
    .flatMap(({ chunks }) =>
      chunks.filter(({ firstNumber, lastNumber }) => firstNumber <= number && number <= lastNumber),
    );
  const [[clipped] = [], ...ownOriginals] = await Promise.all(
    [...header.chunks, ...ownChunks].map(reader.loadOriginalsChunk),
  );
  return ownOriginals.flat().some(({ hash }) => hash === clipped?.hash);
}

/** The segment `segmentId` and its ancestors. Empty for a segment of another branch, or one that a redaction replaced. */
async function loadRequestedHeaders(
  segmentId: string,
  { reader, segmentIds }: RecallContext,
): Promise<SegmentHeader[]> {
  const [requested, own] = await Promise.all([reader.loadAncestors([segmentId]), reader.loadAncestors(segmentIds)]);
  const isOwn =
    own.some(({ id }) => id === segmentId) || (requested[0] && (await isFoldedClip(reader, requested[0], own)));
  return isOwn ? requested : [];
}

/** A clip marker's segment contains one message, so its id needs no message number. */
function findOnlyMessageNumber(headers: readonly SegmentHeader[]): number | undefined {
  const [chunk, secondChunk] = headers.flatMap(({ chunks }) => chunks);
  return chunk && !secondChunk && chunk.firstNumber === chunk.lastNumber ? chunk.firstNumber : undefined;
}

function hasMissingAncestor(headers: readonly SegmentHeader[]): boolean {
  const ids = new Set(headers.map(({ id }) => id));
  return headers.some(
    ({ parentId, previousDigestText }) =>
      previousDigestText !== undefined || (parentId !== undefined && !ids.has(parentId)),
  );
}

function describeMissingMessage(headers: readonly SegmentHeader[], messageNumber: number): string {
  if (headers.some(({ withheldNumbers }) => withheldNumbers?.has(messageNumber)))
    return `m${messageNumber} is withheld, because the client has since redacted it.`;
  return hasMissingAncestor(headers)
    ? `m${messageNumber} is not in the store, which has lost this conversation's oldest messages.`
    : `m${messageNumber} was not folded or clipped. If there is such a message, it is still in view.`;
}

/** Rejects only if the store does. An invalid query resolves to an empty result. */
export async function resolveRecallQuery(context: RecallContext, query: RecallQuery): Promise<RecallResult> {
  const parsed = parseQuery(query);
  if (typeof parsed === "string") return buildEmptyResult(parsed);
  const { id, searchText, page, lineRange } = parsed;
  const { reader, segmentIds, pageTokens } = context;
  if (segmentIds.length === 0) return buildEmptyResult("Nothing has been folded or clipped in this conversation yet.");

  const headers = await (id?.segmentId
    ? loadRequestedHeaders(id.segmentId, context)
    : reader.loadAncestors(segmentIds));
  if (headers.length === 0) {
    return buildEmptyResult(
      id?.segmentId
        ? `Nothing is stored under the id ${id.segmentId} for this conversation. Copy the id exactly, or search by words.`
        : "The originals of this conversation are no longer in the store.",
    );
  }
  const messageNumber = id && (id.messageNumber ?? findOnlyMessageNumber(headers));
  const tokenBudget = computePageBudget(pageTokens);
  if (searchText) return searchOriginals(reader, headers, { searchText, messageNumber, page, tokenBudget });
  if (messageNumber === undefined) return readContents(reader, headers, { page, tokenBudget });
  return (
    (await readMessage(reader, headers, { messageNumber, lineRange, page, tokenBudget })) ??
    buildEmptyResult(describeMissingMessage(headers, messageNumber))
  );
}
