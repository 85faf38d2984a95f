import { estimateTokens } from "../tokens/estimate-tokens.ts";
import { countLines, type Span, splitIntoSpans } from "./spans.ts";

/** Reserved for the first line of a result. */
const HEADING_TOKENS = 50;
/** Reserved for the line with a passage's id, role and line range. */
export const PASSAGE_LABEL_TOKENS = 30;
const MIN_PAGE_TOKENS = 30;
/** The worst case, for a rare script. */
const MAX_TOKENS_PER_CHARACTER = 3;

export interface PageRequest {
  /** 1-based. */
  readonly page: number;
  /** The tokens available on one page, after its heading. */
  readonly tokenBudget: number;
}

export function computePageBudget(pageTokens: number): number {
  return Math.max(pageTokens - HEADING_TOKENS, MIN_PAGE_TOKENS);
}

/** The length at which any text fits in `tokenBudget`. */
export function computeSafeLength(tokenBudget: number): number {
  return Math.floor(tokenBudget / MAX_TOKENS_PER_CHARACTER);
}

export function paginateSpans<Item extends Span>(
  spans: readonly Item[],
  limits: { tokenBudget: number; labelTokens: number; maxSpansPerPage?: number },
): Item[][] {
  const pages: Item[][] = [];
  let pageTokenCount = 0;
  for (const span of spans) {
    const tokenCount = estimateTokens(span.text) + limits.labelTokens;
    const page = pages.at(-1);
    pageTokenCount += tokenCount;
    if (page && pageTokenCount <= limits.tokenBudget && page.length !== limits.maxSpansPerPage) page.push(span);
    else {
      pages.push([span]);
      pageTokenCount = tokenCount;
    }
  }
  return pages;
}

/** Returns at least one page. The concatenated pages equal `text`. */
export function paginateText(text: string, tokenBudget: number, firstLine: number): Span[] {
  const maxLength = computeSafeLength(tokenBudget);
  if (text.length <= maxLength) return [{ text, firstLine, lastLine: firstLine + countLines(text) - 1 }];
  return paginateSpans(splitIntoSpans(text, { maxLength, firstLine }), { tokenBudget, labelTokens: 0 }).map((page) => ({
    text: page.map((span) => span.text).join(""),
    firstLine: page[0]?.firstLine ?? firstLine,
    lastLine: page.at(-1)?.lastLine ?? firstLine,
  }));
}
