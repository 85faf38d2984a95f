import type { RecallQuery } from "./recall-query.ts";

/** At least one field is defined. */
export interface RecallId {
  readonly segmentId?: string;
  readonly messageNumber?: number;
}

/** 1-based and inclusive. */
export interface LineRange {
  readonly firstLine: number;
  readonly lastLine: number;
}

interface ParsedQuery {
  readonly id?: RecallId;
  readonly searchText?: string;
  readonly page: number;
  readonly lineRange?: LineRange;
}

const USAGE = 'Give "id" (such as m412, or the id in a clip marker) or "query" (words to search for).';

export function parseRecallId(text: string): RecallId | undefined {
  const unquoted = text.toLowerCase().replace(/^[\s"'`[(#]+|[\s"'`\]).]+$/g, "");
  const [, segmentId, digits] = /^(?:(\w{14})(?::|$))?(?:m?(\d{1,9}))?$/.exec(unquoted) ?? [];
  return segmentId || digits ? { segmentId, messageNumber: digits ? Number(digits) : undefined } : undefined;
}

function parseLineRange(text: string): LineRange | undefined {
  const [, from, separator, to] = /^(\d*) *(-|–|:|,|\.\.|to)? *(\d*)$/.exec(text) ?? [];
  const firstLine = Math.max(Number(from), 1);
  const lastLine = to ? Number(to) : separator ? Infinity : firstLine;
  return (from || to) && firstLine <= lastLine ? { firstLine, lastLine } : undefined;
}

/** Models pass null or an empty string for unused arguments, and confuse numbers with strings. */
function normalizeArgument(value: unknown): string | undefined {
  const items = [value].flat().map((item) => (typeof item === "object" && item ? JSON.stringify(item) : item));
  return items.join(" ").trim() || undefined;
}

/** Parses a model's arguments. If they are invalid, returns a message that tells the model how to fix them. */
export function parseQuery(query: RecallQuery | null | undefined): ParsedQuery | string {
  const { id: rawId, query: rawQuery, page: rawPage, lines: rawLines } = query ?? {};
  const [idText, searchText, pageText, linesText] = [rawId, rawQuery, rawPage, rawLines].map(normalizeArgument);
  if (!idText && !searchText) return USAGE;
  const id = idText ? parseRecallId(idText.slice(0, 100)) : undefined;
  if (idText && !id) return `That is not an id. ${USAGE}`;
  const page = Number(pageText ?? 1) || (pageText === "0" ? 1 : Number.NaN);
  if (!Number.isInteger(page) || page < 1) return '"page" is a whole number, from 1.';
  if (searchText || !linesText) return { id, searchText, page };
  const lineRange = parseLineRange(linesText.slice(0, 100));
  return lineRange ? { id, page, lineRange } : '"lines" is a range such as 120-180, counted from 1.';
}
