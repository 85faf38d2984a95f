import { renderExcerptsTag } from "../../messages/excerpts-tag.ts";
import type { Passage } from "../bm25/chunk-index.ts";

export interface Excerpt {
  readonly passage: Passage;
  /** The position among all passages, oldest first. */
  readonly position: number;
}

/** Quoted lines are indented, so none can be mistaken for a label. */
function quoteText(text: string): string {
  return ` ${text.trimEnd().replace(/\r\n|[\n\r\v\f\u0085\u2028\u2029]/g, "\n ")}`;
}

export function renderExcerpts(excerpts: readonly Excerpt[]): string {
  const lines: string[] = [];
  const sorted = excerpts.toSorted((a, b) => a.position - b.position);
  const continuesQuote = (first: Excerpt | undefined, second: Excerpt | undefined): boolean =>
    first !== undefined &&
    second?.position === first.position + 1 &&
    second.passage.ordinal > 0 &&
    second.passage.source === first.passage.source;
  let shownDate: string | undefined;
  let quote = "";
  for (const [index, excerpt] of sorted.entries()) {
    const { passage } = excerpt;
    if (!continuesQuote(sorted[index - 1], excerpt)) {
      const { date } = passage;
      const author = passage.authorName?.replace(/[^\p{L}\p{N} ._@-]/gu, "").slice(0, 40);
      const label = [`m${passage.messageNumber}`, passage.source, author, date !== shownDate && date && `(${date})`];
      lines.push(`[${label.filter(Boolean).join(" ")}]${passage.ordinal > 0 ? " …" : ""}`);
      shownDate = date;
    }
    quote += passage.text;
    if (continuesQuote(excerpt, sorted[index + 1])) continue;
    lines.push(quoteText(quote) + (passage.isLastOfMessage ? "" : "\n…"));
    quote = "";
  }
  return renderExcerptsTag(lines.join("\n"));
}
