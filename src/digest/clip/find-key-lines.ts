import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import { findDeclaredName, isCheckSummary, isErrorLine } from "../extract/classify-line.ts";
import { findGroupKind } from "../extract/group-headers.ts";
import { HeaderIndex } from "./header-index.ts";
import { findNextLine, iterateSubstantialLines, type Line } from "./lines.ts";

/** The first line of a file in a diff, or a line that names a failed test. Every clip names all of them. */
export interface Section {
  readonly kind: "file" | "failure";
  readonly name: string;
  readonly line: Line;
}

export interface KeyLines {
  readonly sections: readonly Section[];
  readonly headers: HeaderIndex;
  /** The declarations and headings of code, or the first line of each distinct error in a log. */
  readonly primaryLines: readonly Line[];
  /** Repeated errors and check summaries. */
  readonly secondaryLines: readonly Line[];
}

/** `file` is a file that the agent read. `code` is other output that resembles source code. */
export type ContentType = "file" | "code" | "log";

export const SCANNED_LINE_LENGTH = 400;
const MAX_KEY_LINES = 2000;
const LINES_PER_SLICE = 500;
const LINE_NUMBER = /^ {0,8}\d{1,7}(?:\t|→|[:|] ?)/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: ANSI escape sequences start with ESC
const ANSI_ESCAPE = /\u001b\[[\d;?]{0,20}[A-Za-z]/g;

const DIFF_HEADER =
  /^(?:diff --git .*? "?[bwi2]\/|diff --(?:git \S+|cc|combined) |Index: |\*\*\* (?:Add|Update|Delete) File: |(?=Only in .*: )|Binary files (?=.* differ$))(.+?)"?$/;
const UNIFIED_HEADER = /^(?:---|\+\+\+) "?(?:[abwi12]\/)?([^\t"]+)/;

const HUNK_HEADER = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;

/** The rules around a pytest heading, and the message after a pytest summary line. */
const NAME_DECORATION = /^_{3,} | _{3,80}$|(?<=^FAILED \S{1,300}) - .*/g;
const TEST_FAILURE = new RegExp(
  [
    // pytest, unittest, Go, Cargo, Jest, Vitest, Gradle, GoogleTest, Deno, ScalaTest, xUnit
    /\bFAIL(?:ED)?\b|^ERROR:? \S{1,200}(?:::| \()|::\S{1,200} ERROR\b|^_{3,80} \S.* _{3,80}$|^---- \S+ stdout ----/,
    // Jest, Vitest, node:test, Playwright, AVA, Pest, TAP, Bun, Pester
    /(?:^|\s)(?:[✕×✖✗✘⨯❌] (?!\d)|[✕✖✘] {1,4}\d|● (?!Console)|not ok\b|\(fail\) |\[-\] )/,
    // Maven, dotnet, CTest, XCTest, RSpec, Minitest, Dart
    /<<< (?:FAILURE|ERROR)!|^\[ERROR\] {2,4}[\w.$]{1,200}:\d|^\s{0,8}Failed \S.* \[[^\]]{1,20}\]$|\*\*\*(?:Failed|Exception|Timeout)/,
    /^Test [Cc]ase .* failed\b|^rspec \S|^[\w:]{1,200}#test_.*[\]:]$| \[E\]$/,
  ]
    .map(({ source }) => source)
    .join("|"),
);
/** Mocha, Jasmine, RSpec, PHPUnit and ExUnit number their failures, as any list in prose does. */
const NUMBERED_FAILURE = /^\s{0,12}\d{1,5}\) \S/;
const FAILURE_COUNT = /\d (?:failing|failures?|failed)\b|\bFailures:|\bErrors: \d/;

function findChangedPath(text: string, line: Line, scannedText: string): string | undefined {
  if (!scannedText.startsWith("--- "))
    return DIFF_HEADER.exec(scannedText)?.[1]?.replace(/^.* and (?:b\/)?(.*) differ$/, "$1");
  const nextText = getScannedText(findNextLine(text, line)?.text ?? "");
  if (!nextText.startsWith("+++ ")) return undefined;
  const path = UNIFIED_HEADER.exec(nextText.startsWith("+++ /dev/null") ? scannedText : nextText)?.[1];
  // Assertion libraries print their comparisons as unified diffs.
  return /^(?:actual|expected|received|got|want)$/i.test(path ?? "") ? undefined : path;
}

function getScannedText(lineText: string): string {
  const text = lineText.slice(0, SCANNED_LINE_LENGTH);
  return (text.includes("\u001b") ? text.replace(ANSI_ESCAPE, "") : text).trimEnd();
}

function isOutlineLine(scannedText: string): boolean {
  const code = scannedText.replace(LINE_NUMBER, "");
  return findDeclaredName(code) !== undefined || /^#{1,4} \S/.test(code);
}

/** The distinct functions, types and constants that a file declares. Its lines may be numbered. */
export function listDeclaredNames(text: string): string[] {
  const names = text
    .split("\n")
    .flatMap((line) => findDeclaredName(getScannedText(line).replace(LINE_NUMBER, "")) ?? []);
  return [...new Set(names)];
}

export function* findKeyLines(text: string, contentType: ContentType): Interruptible<KeyLines> {
  const sections: Section[] = [];
  const headers = new HeaderIndex();
  const primaryLines = new Map<string | number, Line>();
  const secondaryLines: Line[] = [];
  const failureNames = new Set<string>();
  const hasFailureCount = contentType !== "file" && FAILURE_COUNT.test(text);
  let previousText = "";
  let hunkEndIndex = -1;
  let lineCount = 0;

  function isTestFailure({ index }: Line, scannedText: string): boolean {
    const hunk = HUNK_HEADER.exec(scannedText);
    // An upper bound, because both counts include the context lines.
    if (hunk) hunkEndIndex = index + Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
    const isDiffLine = index <= hunkEndIndex && /^(?:[+-](?!--)| (?! {0,8}[●✕×✖]))/.test(scannedText);
    if (contentType === "file" || hunk || isDiffLine) return false;
    return TEST_FAILURE.test(scannedText) || (hasFailureCount && NUMBERED_FAILURE.test(scannedText));
  }

  for (const line of iterateSubstantialLines(text)) {
    if (!line || ++lineCount % LINES_PER_SLICE === 0) yield;
    if (!line) continue;
    if (text[line.startOffset - 2] === "\n") headers.addBlankLine(line.index - 1);
    if (line.text === previousText) continue;
    previousText = line.text;
    const scannedText = getScannedText(line.text);
    const groupKind = findGroupKind(scannedText, () => getScannedText(findNextLine(text, line)?.text ?? ""));
    if (groupKind) headers.addHeader(groupKind, line);
    const path = findChangedPath(
      text,
      line,
      contentType === "file" ? scannedText.replace(LINE_NUMBER, "") : scannedText,
    );
    if (path !== undefined) {
      if (path === sections.at(-1)?.name || path === "/dev/null") continue;
      sections.push({ kind: "file", name: path, line });
      headers.addHeader("diff", line);
    } else if (isTestFailure(line, scannedText)) {
      const name = scannedText.trim().replace(/\s+/g, " ").replace(NAME_DECORATION, "");
      if (!failureNames.has(name)) sections.push({ kind: "failure", name, line });
      failureNames.add(name);
    } else if (contentType !== "log") {
      if (primaryLines.size < MAX_KEY_LINES && isOutlineLine(scannedText)) primaryLines.set(line.index, line);
    } else {
      const error = isErrorLine(scannedText) ? scannedText.replace(/\d+/g, "") : undefined;
      if (error !== undefined && !primaryLines.has(error) && primaryLines.size < MAX_KEY_LINES) {
        primaryLines.set(error, line);
      } else if (secondaryLines.length < MAX_KEY_LINES && (error !== undefined || isCheckSummary(scannedText))) {
        secondaryLines.push(line);
      }
    }
  }
  return { sections, headers, primaryLines: [...primaryLines.values()], secondaryLines };
}
