import { classifyLine, findDeclaredName, isErrorLine, isStatement } from "./classify-line.ts";
import { flattenJson } from "./flatten-json.ts";
import { endsAtBlankLine, findGroupKind, type GroupKind } from "./group-headers.ts";
import type { RawLine } from "./index-lines.ts";
import { parseJsonContainer } from "./json.ts";
import { createOutline } from "./outline.ts";
import { splitLines, splitSentences, truncateMiddle } from "./text.ts";

/** The number of characters that are parsed of one text. From the middle of a longer log, only errors are kept. */
export const MAX_TEXT_LENGTH = 100_000;
const MAX_SEARCHED_LENGTH = 1_000_000;
const MAX_ERROR_LINES = 20;
const MAX_LINE_LENGTH = 300;

const LINE_NUMBER_PREFIX = /^ {0,8}L?(\d{1,7})(?:\t|→|[:|-](?!\d\d[:-]) ?)/;
const GREP_PREFIX =
  /^((?:[\w.@~-]{0,100}\/){0,20}[\w.@-]{1,100}\.\w{1,8})[:-](\d{1,7})[:-](?!\d+: | (?:error|warning))/;
/** A line that is only a path, or a row of `ls -l`. */
const LISTING_ROW =
  /^(?:[-d][-rwxsStT]{9}[@+.]? .{10,80} )?((?:[\w.@~-]{0,100}\/){0,20})([\w.@-]{0,100}\.[a-z]\w{0,7})$/;
/** Precedes the numbered matches of one file in a search result. */
const MATCH_HEADER = /^File: (.{1,400})$/;
const DIFF_FILE = /^diff --git a\/\S+ b\/(\S+)/;
const DIFF_METADATA = /^(?:index \w+\.\.|--- |\+\+\+ |@@ |(?:new|deleted) file mode )/;
const HEADING = /^#{2,4} \S/;
const DURATION = /\d[\d.]{0,10}m?s\b|\(cached\)/g;

interface AppendOptions {
  /** File content is never parsed as JSON or as a log. */
  readonly isFile: boolean;
  /** The default `parentIndex` of the appended lines. */
  readonly rootIndex?: number | undefined;
}

function hasLineNumbers(lines: readonly string[]): boolean {
  const sample = lines.slice(0, 40).filter(Boolean);
  return 2 * sample.filter((line) => LINE_NUMBER_PREFIX.test(line)).length > sample.length;
}

/** Whether a group's header is the parent of its lines. Source code and prose also have lines that end with a colon. */
function isLocationHeader(kind: GroupKind, line: string, nextLine: string, isFile: boolean): boolean {
  if (kind === "file" || isFile) return kind === "file";
  return kind === "directory"
    ? /^\.|\//.test(line) && /^[\w.]/.test(nextLine)
    : kind === "matches" && !MATCH_HEADER.test(line);
}

/** The path of the unified diff that starts at `index`. An assertion's diff has none. */
function findUnifiedPath(lines: readonly string[], index: number): string | undefined {
  if (!lines[index]?.startsWith("--- ") || !lines[index + 2]?.startsWith("@@ ")) return undefined;
  const isDeletion = lines[index + 1]?.startsWith("+++ /dev/null");
  return /^(?:---|\+\+\+) (?:[ab]\/)?([^\t./]{0,300}[./][^\t]{0,300})/.exec(
    lines[isDeletion ? index : index + 1] ?? "",
  )?.[1];
}

/** Appends the lines of `text` to `output`, each linked to its parent file, directory or heading. */
export function appendLines(text: string, output: RawLine[], { isFile, rootIndex }: AppendOptions): RawLine[] {
  const lines = splitLines(truncateMiddle(text, MAX_TEXT_LENGTH));
  const prefixPattern = hasLineNumbers(lines) ? LINE_NUMBER_PREFIX : isFile ? undefined : GREP_PREFIX;
  let parentIndex = rootIndex;
  let location: string | undefined;
  let matchLocation: string | undefined;
  let listingHeader = "";
  let isDiff = false;
  let previousLineNumber = 0;
  let hasGap = false;
  let findParent = createOutline(2);
  let group: { readonly kind: GroupKind; readonly index: number } | undefined;
  const setLocation = (next: string | undefined): void => {
    if (next === undefined) parentIndex = group?.index ?? rootIndex;
    else if (next !== location)
      parentIndex = output.push({ text: next, kind: "location", parentIndex: group?.index }) - 1;
    location = next;
  };

  for (const [lineIndex, prefixedLine] of lines.entries()) {
    const prefix = prefixPattern?.exec(prefixedLine);
    const line = prefixedLine.slice(prefix?.[0].length).trimEnd();
    const lineNumber = prefix ? Number(prefix.at(-1)) : undefined;
    hasGap ||= lineNumber === undefined ? /^@@ /.test(line) : lineNumber !== previousLineNumber + 1;
    previousLineNumber = lineNumber ?? previousLineNumber;
    const groupKind = findGroupKind(prefixedLine.trimEnd(), () => lines[lineIndex + 1] ?? "");
    if (line === "" || groupKind === "directory") listingHeader = line;
    if (prefixedLine === "" && group && endsAtBlankLine(group.kind)) group = undefined;
    if (groupKind && isLocationHeader(groupKind, line, lines[lineIndex + 1] ?? "", isFile)) {
      group = { kind: groupKind, index: output.push({ text: line, kind: "location" }) - 1 };
      [findParent, location, isDiff] = [createOutline(2), undefined, false];
      continue;
    }
    const diffPath: string | undefined =
      DIFF_FILE.exec(line)?.[1] ??
      (isDiff && lines[lineIndex - 1]?.startsWith("index ") ? undefined : findUnifiedPath(lines, lineIndex));
    if (line === "" || (isDiff && !diffPath && DIFF_METADATA.test(line))) continue;
    const followsGap = hasGap;
    hasGap = false;
    if (!prefix && prefixPattern === LINE_NUMBER_PREFIX) {
      matchLocation = MATCH_HEADER.test(line) ? `${line.replace(MATCH_HEADER, "$1")}:` : undefined;
      if (matchLocation) continue;
    }
    const listingRow = isFile || isDiff || prefix ? null : LISTING_ROW.exec(line);
    isDiff = diffPath !== undefined || (isDiff && /^[-+ \\]/.test(line));
    if (diffPath) setLocation(`diff ${diffPath}`);
    else if (listingRow) setLocation(listingRow[1] || (group?.kind === "directory" ? undefined : listingHeader));
    else if (!isDiff) setLocation(prefix && prefixPattern === GREP_PREFIX ? `${prefix[1]}:` : matchLocation);
    if (listingRow) output.push({ text: listingRow[2] ?? "", kind: "fileName", parentIndex });
    if (listingRow || diffPath) continue;

    const isCode = isFile || isDiff || lineNumber !== undefined;
    const position = {
      lineNumber,
      followsGap,
      parentIndex: (location === undefined ? findParent(line, output.length) : undefined) ?? parentIndex,
    };
    if (line.length > MAX_LINE_LENGTH) {
      for (const [index, text] of splitSentences(line).entries()) {
        output.push({ text, kind: classifyLine(text, isCode), ...position, isContinuation: index > 0 });
      }
    } else if (location === undefined && HEADING.test(line)) {
      output.push({ text: line, kind: "heading", ...position });
    } else {
      const code = isDiff && !line.startsWith("-") ? line.slice(1) : line;
      const kind = isDiff && line.startsWith("-") ? "filler" : classifyLine(code, isCode);
      // Check summaries that differ only in their durations are duplicates.
      const normalizedText = kind === "checkSummary" ? line.replace(DURATION, "") : code;
      const isDetail = output.at(-1)?.kind === "error" && (kind === "text" || isStatement(kind)) && /^\s/.test(line);
      const detail = isDetail && ({ kind: "errorDetail", parentIndex: output.length - 1 } as const);
      output.push({ text: line, kind, normalizedText, ...position, ...detail });
    }
  }
  return output;
}

/** Distinguishes a printed source file from a log, by its declarations. */
export const isSourceCode = (text: string): boolean =>
  text
    .slice(0, 4000)
    .split("\n")
    .filter((line) => findDeclaredName(line.replace(LINE_NUMBER_PREFIX, ""))).length > 2;

/** Replaces the middle of a long `log` with the first errors in it. */
function truncateLog(log: string): string {
  if (log.length <= MAX_TEXT_LENGTH) return log;
  const truncatedLog = truncateMiddle(log, MAX_TEXT_LENGTH - 2 * MAX_ERROR_LINES * MAX_LINE_LENGTH);
  const omittedErrors = splitLines(log.slice(0, MAX_SEARCHED_LENGTH))
    .values()
    .filter((line) => line.length <= MAX_LINE_LENGTH && isErrorLine(line))
    .take(10 * MAX_ERROR_LINES)
    .filter((line) => !truncatedLog.includes(line))
    .take(MAX_ERROR_LINES);
  return truncatedLog.replace("\n…\n", () => ["\n…", ...omittedErrors, "…\n"].join("\n"));
}

/** Splits tool output, or other text that a digest quotes, into classified lines. */
export function splitOutput(text: string, isFile: boolean): RawLine[] {
  const data = isFile || text.length > MAX_SEARCHED_LENGTH ? undefined : parseJsonContainer(text);
  if (data) return flattenJson(data, (value, output) => appendLines(value, output, { isFile }));
  const isCode = isFile || (isSourceCode(text) && !text.includes("diff --git "));
  return appendLines(isCode ? text : truncateLog(text), [], { isFile: isCode });
}
