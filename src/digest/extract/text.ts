const LINE_BREAK = /\r\n|[\n\r\v\f\u0085\u2028\u2029]/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: ANSI escape sequences start with ESC
const ANSI_ESCAPE = /\u001b\[[\d;?]{0,20}[A-Za-z]/g;
const SENTENCE_END = /(?<=[^\s\d.][.!?]["”)*]{0,2} )(?=[^\sa-z])|(?<=[。！？।])/;
const MAX_SENTENCE_LENGTH = 400;

export const splitLines = (text: string): string[] => text.replace(ANSI_ESCAPE, "").split(LINE_BREAK);

/** Removes the middle of a `text` that exceeds `length`, at line boundaries where possible. */
export function truncateMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = text.slice(0, Math.ceil(length * 0.6));
  const tail = text.slice(text.length - Math.floor(length * 0.4));
  const [headEnd, tailStart] = [head.lastIndexOf("\n"), tail.indexOf("\n")];
  const keptHead = headEnd > head.length / 2 ? head.slice(0, headEnd) : head;
  const keptTail = tailStart < tail.length / 2 ? tail.slice(tailStart + 1) : tail;
  return `${keptHead}\n…\n${keptTail}`.toWellFormed();
}

/** Collapses whitespace, and truncates `text` to `length` characters plus an ellipsis. */
export function abbreviateText(text: string, length: number): string {
  const singleLine = text
    .slice(0, length * 2)
    .replace(/[\s\u0085]+/g, " ")
    .trim();
  return singleLine.length > length || text.length > length * 2
    ? `${singleLine.slice(0, length).toWellFormed()}…`
    : singleLine;
}

/** Splits `line` losslessly into sentences. A sentence above `MAX_SENTENCE_LENGTH` is split at spaces. */
export function splitSentences(line: string): string[] {
  return line.split(SENTENCE_END).flatMap((sentence) => {
    const chunks: string[] = [];
    for (let start = 0; start < sentence.length;) {
      let chunk = sentence.slice(start, start + MAX_SENTENCE_LENGTH);
      if (start + chunk.length < sentence.length) {
        chunk = chunk.slice(0, chunk.lastIndexOf(" ") + 1 || (/[\ud800-\udbff]$/.test(chunk) ? -1 : undefined));
      }
      chunks.push(chunk);
      start += chunk.length;
    }
    return chunks;
  });
}
