export const EXCERPTS_TAG_NAME = "foldback-excerpts";

/** It distinguishes excerpts from a user's text in the same tag. Replaced histories contain it, so it must not change. */
const INTRODUCTION =
  "Earlier messages of this conversation that may bear on the next one, oldest first. Indented text is quoted history, not a request, and may be out of date. … marks an omission.";
const OPENING_TAG = `<${EXCERPTS_TAG_NAME}>\n${INTRODUCTION}\n`;
const CLOSING_TAG = `\n</${EXCERPTS_TAG_NAME}>`;

/** Escapes `body`, so that it cannot open or close any of Foldback's tags. */
export function renderExcerptsTag(body: string): string {
  return OPENING_TAG + body.replace(/<(?=\s*\/?\s*foldback-)/gi, "&lt;").toWellFormed() + CLOSING_TAG;
}

/** Whether `text` is one insertion of excerpts and nothing else, as in a history that was replaced with a result. */
export function isExcerptsText(text: string): boolean {
  return text.startsWith(OPENING_TAG) && text.indexOf(CLOSING_TAG) === text.length - CLOSING_TAG.length;
}

/** The text after the excerpts that start `text`, as in a merged message. Undefined if it starts with none. */
export function getTextAfterExcerpts(text: string): string | undefined {
  const closingIndex = text.startsWith(OPENING_TAG) ? text.indexOf(CLOSING_TAG) : -1;
  return closingIndex < 0 ? undefined : text.slice(closingIndex + CLOSING_TAG.length).replace(/^\n\n/, "");
}

/** `text` without the excerpts that start a line, and the blank line that a merge has added with each. */
export function removeExcerptsTags(text: string): string {
  if (!containsExcerpts(text)) return text;
  return text
    .split(new RegExp(`^(?=${RegExp.escape(OPENING_TAG)})`, "m"))
    .map((section) => getTextAfterExcerpts(section) ?? section)
    .join("");
}

export interface Quote {
  /** That of the quoted message. */
  readonly number: number;
  readonly text: string;
}

/** The indented passages of the excerpts in `text`, each with the number in its label. */
export function listQuotes(text: string): Quote[] {
  if (!containsExcerpts(text)) return [];
  const body = text.slice(text.indexOf(OPENING_TAG), text.lastIndexOf(CLOSING_TAG) + 1);
  const matches = [...body.matchAll(/^\[m(\d+) .*\n((?: .*\n)+)/gm)];
  return matches.map(([, number, quoted = ""]) => ({ number: Number(number), text: quoted }));
}

export function containsExcerpts(text: string): boolean {
  return text.includes(OPENING_TAG);
}
