import type { Interruptible } from "../util/yield-to-event-loop.ts";

const PAGE_OBJECT_PATTERN = /\/Type\s*\/Page\b/g;
/** A stream that declares only its length and filter is almost always a page's content. */
const CONTENT_STREAM_PATTERN =
  /obj\s*<<(?:\s*\/(?:Length\s+\d+(?:\s+\d+\s+R)?|Filter[\s[]*\/\w+\s*\]?)){1,2}\s*>>\s*stream/g;
/** The end of a slice is scanned with the next slice, because a match may cross their boundary. */
const MAX_MATCH_LENGTH = 1024;

/** Counts page objects, or content streams if the page objects are compressed. */
export function* countPdfPages(slices: Iterable<Uint8Array>): Interruptible<number> {
  const decoder = new TextDecoder("latin1");
  let [pageCount, streamCount, text] = [0, 0, ""];
  function consumeText(length: number): void {
    for (const { index } of text.matchAll(PAGE_OBJECT_PATTERN)) if (index < length) pageCount++;
    if (pageCount === 0)
      for (const { index } of text.matchAll(CONTENT_STREAM_PATTERN)) if (index < length) streamCount++;
    text = text.slice(length);
  }
  for (const bytes of slices) {
    text += decoder.decode(bytes);
    consumeText(Math.max(0, text.length - MAX_MATCH_LENGTH));
    yield;
  }
  consumeText(text.length);
  return pageCount || streamCount || 1;
}
