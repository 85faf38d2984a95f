import { getPartText, type Message } from "../../messages/message.ts";
import { type Interruptible, SLICE_LENGTH } from "../../util/yield-to-event-loop.ts";

/** In brackets, these are markers in any case. Other labels must be in upper case. */
const LABELS = "removed hidden censored deleted filtered masked secret password token email phone".split(" ");
const LABEL = [
  "[A-Z][A-Z_ ]+",
  ...LABELS.map((label) => label.replace(/^./, (first) => `[${first.toUpperCase()}${first}]`)),
].join("|");
/** What replaces personal data and credentials, such as `[REDACTED]`, `****`, `<EMAIL_1>` or `{{email}}`. */
const MARKER = new RegExp(String.raw`[Rr]edacted|REDACTED|\*{3,}|█+|[xX]{4,}|(?:[<[]|\{\{)(?:${LABEL})\d*[>\]}]`, "g");
const EXPLICIT_MARKER = /[<[][Rr]edacted|REDACTED/;
/** The slices of a scan overlap by this length, so that one of them contains a marker at their boundary. */
const MAX_MARKER_LENGTH = 4096;
const WORD = /[\p{L}\d]+/gu;
/** A marker may name what it replaces, or why. */
const MAX_ADDED_WORD_COUNT = 6;

/** The text, reasoning, arguments and results in `message`. */
export function getAllText({ parts }: Message): string {
  return parts.map(getPartText).join("\n");
}

export function countRedactionMarkers(text: string): number {
  return text.match(MARKER)?.length ?? 0;
}

export function* hasRedactionMarker({ parts }: Message): Interruptible<boolean> {
  for (const text of parts.map(getPartText)) {
    for (let offset = 0; offset < text.length; offset += SLICE_LENGTH) {
      if (text.slice(offset, offset + SLICE_LENGTH + MAX_MARKER_LENGTH).search(MARKER) >= 0) return true;
      yield;
    }
  }
  return false;
}

export const removeRedactionMarkers = (text: string): string => text.replace(MARKER, " ");

const countWords = (text: string): number => text.match(WORD)?.length ?? 0;

export function addsExplicitMarker(oldText: string, text: string): boolean {
  return EXPLICIT_MARKER.test(text) && !EXPLICIT_MARKER.test(oldText);
}

/** Whether `text` is `oldText` with markers in place of some of it. Without `oldText`, the marker must be explicit. */
export function addsRedactionMarker(oldText: string | undefined, text: string): boolean {
  if (oldText === undefined) return EXPLICIT_MARKER.test(text);
  const markerCount = countRedactionMarkers(text);
  if (markerCount === 0 || markerCount <= countRedactionMarkers(oldText)) return false;
  const [words, oldWords] = [new Set(removeRedactionMarkers(text).match(WORD)), new Set(oldText.match(WORD))];
  const addedCount = words.difference(oldWords).size;
  if (addedCount > MAX_ADDED_WORD_COUNT) return false;
  if (addsExplicitMarker(oldText, text)) return true;
  // Other markers also occur as emphasis or labels, in an extended text or in an unrelated short one.
  return countWords(removeRedactionMarkers(text)) - addedCount < countWords(oldText) && 2 * addedCount <= words.size;
}
