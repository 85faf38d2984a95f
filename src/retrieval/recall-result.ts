// `foldback recall --json` prints these objects, so their field names and `kind` values are public.
import type { Role } from "../messages/message.ts";
import type { Span } from "./spans.ts";

/** A range of an original's text. */
export interface Passage extends Span {
  /** The segment id and the message number, as in `k3j9x0a2m4pq7r:m412`. It is valid as a query's `id`. */
  readonly id: string;
  readonly role: Role;
}

export interface Pagination {
  /** 1-based. */
  readonly page: number;
  /** The page count. */
  readonly pages: number;
}

interface MessageResult extends Passage, Pagination {
  readonly kind: "message";
  /** The line count of the whole message. */
  readonly lineCount: number;
  /** The whole message, exactly as the caller passed it. */
  readonly native: unknown;
}

interface PassagesResult extends Pagination {
  /** `matches` are in rank order. `contents` are previews of a fold's messages, in message order. */
  readonly kind: "matches" | "contents";
  readonly passages: readonly Passage[];
}

interface EmptyResult {
  readonly kind: "nothing";
  /** Tells the model how to correct the query. */
  readonly reason: string;
}

export type RecallResult = MessageResult | PassagesResult | EmptyResult;

/** The only reason for an empty result that is not an error in the query. */
export const NO_MATCH_REASON = "Nothing that was folded or clipped matches. Try other words, or fewer.";

export function formatPassageId(segmentId: string, messageNumber: number): string {
  return `${segmentId}:m${messageNumber}`;
}

export function buildEmptyResult(reason: string): EmptyResult {
  return { kind: "nothing", reason };
}

/** The result for the 1-based `page` of `pages`, or an empty result if it is out of range. */
export function selectPage<Page>(
  pages: readonly Page[],
  page: number,
  buildResult: (content: Page, pagination: Pagination) => RecallResult,
): RecallResult {
  const content = pages[page - 1];
  if (content === undefined) return buildEmptyResult(`There is no page ${page}. The last is page ${pages.length}.`);
  return buildResult(content, { page, pages: pages.length });
}
