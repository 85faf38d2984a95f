import { styleText } from "node:util";

/** Control characters other than tab and newline, line separators, and bidirectional overrides. */
const UNSAFE_CHARACTER = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Escapes, as in `\u001b`, each character of untrusted text that a terminal could interpret. */
export function escapeControlCharacters(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE_CHARACTER, escapeCharacter);
}

/** Escaped text on one line of at most `width` characters. */
export function truncateLine(text: string, width: number): string {
  const prefix = text.trimStart().slice(0, 8 * width);
  const characters = [...escapeControlCharacters(prefix.replace(/\s+/g, " ").trimEnd())];
  return characters.length > width ? `${characters.slice(0, width - 1).join("")}…` : characters.join("");
}

/** Indented JSON with a trailing newline. It is safe for a terminal, and parses to the same value. */
export function formatJson(value: unknown): string {
  return `${escapeControlCharacters(JSON.stringify(value, undefined, 2))}\n`;
}

const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== "dumb";

/** Returns `text` unchanged if `stream` is not a terminal or NO_COLOR is set. */
export function applyStyle(
  style: Parameters<typeof styleText>[0],
  text: string,
  stream: NodeJS.WriteStream = process.stdout,
): string {
  return isTerminal(stream) && !process.env.NO_COLOR ? styleText(style, text, { validateStream: false }) : text;
}

let isProgressShown = false;

/** Overwrites one status line on stderr, if it is a terminal. An empty `text` clears the line. */
export function showProgress(text = ""): void {
  if (!isTerminal(process.stderr) || !(text || isProgressShown)) return;
  isProgressShown = text !== "";
  process.stderr.write(`\r${truncateLine(text, (process.stderr.columns || 80) - 1)}\x1b[K`);
}

export function printWarning(message: string): void {
  process.stderr.write(`${applyStyle("yellow", "warning:", process.stderr)} ${escapeControlCharacters(message)}\n`);
}

/** Rounds `value`, and adds thousands separators. */
export function formatInteger(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Such as "1 fold" and "1,200 messages". */
export function formatCount(count: number, noun: string): string {
  return `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Aligns `rows` in columns. `align` has an `l` or an `r` for each column. Cells must contain no ANSI codes. */
export function alignColumns(rows: readonly (readonly string[])[], align: string): string[] {
  const widths = [...align].map((_, index) =>
    rows.reduce((maxWidth, row) => Math.max(maxWidth, row[index]?.length ?? 0), 0),
  );
  const padCell = (cell: string, index: number): string =>
    cell[align[index] === "r" ? "padStart" : "padEnd"](widths[index] ?? 0);
  return rows.map((row) => row.map(padCell).join("  ").trimEnd());
}

/** The examples section of a command's help. `descriptions` is keyed by command line. */
export function formatExamples(descriptions: Readonly<Record<string, string>>): string {
  const entries = Object.entries(descriptions).map(([command, description]) => `  # ${description}\n  ${command}`);
  return `\nExamples:\n${entries.join("\n\n")}`;
}
