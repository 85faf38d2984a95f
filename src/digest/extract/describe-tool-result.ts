import { createRuleMatcher, mergePatternSources, mergeRules } from "../../harnesses/registry.ts";
import { parseToolStatus, type ToolStatus } from "../../history/parse-tool-status.ts";
import type { ResultPart } from "../../messages/message.ts";
import { isCheckSummary, isErrorLine } from "./classify-line.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import { isUserAnswer } from "./is-user-answer.ts";
import { splitLines, truncateMiddle } from "./text.ts";

export interface ToolResultDescription {
  /** The output inside the harness's envelope. */
  readonly text: string;
  readonly status: ToolStatus;
  /** The call failed, or its output is worded like an error. This affects ranking, and is never printed. */
  readonly hasError: boolean;
  /** Nothing indicates that the call did not read or change its files. */
  readonly isEffective: boolean;
  /** Unlike `status`, it is set even if the exit code is only that of the script's last command. */
  readonly hasZeroExitCode: boolean;
  /** The result of an editing tool or of a silent command has no status and does not acknowledge the change. */
  readonly isUnconfirmed: boolean;
  /** Any of a script's changes may have been made, or may have failed. */
  readonly isIncomplete: boolean;
  /** The result only refers to an earlier result. */
  readonly isUnchangedNotice: boolean;
  /** The result of a question is the user's answer, and not an error, a timeout or a dismissal. */
  readonly isAnswer: boolean;
  /**
   * Set if a call with side effects returns short prose, which may be a person's rejection in any language. A tool
   * repeats its acknowledgments and errors, so only the newest result with each key has priority.
   */
  readonly rejectionKey: string | undefined;
}

/** The number of characters that are scanned at either end of a result. */
const SCAN_LENGTH = 2000;
const SHORT_OUTPUT_LENGTH = 1000;
const FAILED_CHECK =
  /^\W{0,8}(?:FAIL|not ok|fail [1-9])|\b[1-9]\d{0,6} (?:tests? )?(?:failed|failing|errors?|issues?)\b/;
const FINAL_ERROR = /\n[│[]? ?(?:error|fatal)[:\]]/i;
const ERROR_FIELD =
  /^\s{0,20}\{[^{]{0,200}?"(?:errors?": ?(?!null|false|""|"none"|\[\]| )|(?:success|ok)": ?false|status": ?"(?:error|fail))/;

/** Blank output, a diff, or a statement of success. */
const ACKNOWLEDGMENT = new RegExp(
  [
    /^\s*$|^(?:```diff|diff --git |--- |@@ |Index: )/,
    /^\W{0,3}(?:ok|done|success\w*|applied|created|deleted|edited|inserted|patched|removed|replaced|saved|updated|wrote)\b(?! (?:0|no|nothing)\b)/,
    /^(?:the )?(?:(?:file|edits?|changes?|patch) )?(?:\S{1,300}[./]\S{1,100} )?(?:(?:was|were|ha(?:s|ve) been) )?(?:successfully\b|(?:applied|created|deleted|edited|saved|updated|written)(?: successfully|[.:!]|$))/,
    /^\{[^{]{0,200}"(?:(?:success|ok)": ?true|status": ?"(?:ok|success)")/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);

/** A diagnostic of a program that changes files or that precedes one in `&&`, in any language. */
const FILE_COMMAND_DIAGNOSTIC =
  /^(?:rm|mv|cp|sed|tee|unlink|mkdir|touch|chmod|cat|truncate|ls|wc|sudo|env|timeout|fatal|(?:\S{1,40}: ){0,2}(?:(?:line )?\d{1,6}: )?(?:cd|pushd)|(?:Remove|Move|Copy|Rename)-Item|(?:Set|Add)-Content|Out-File) ?: /m;

/** A diagnostic of the shell, as for a failed redirection or expansion, or of `perl -i` or Git. Notices at startup are excluded. */
const OTHER_DIAGNOSTIC =
  /^(?:(?:\/[\w/]{1,40}\/|-)?(?:ba|da|z)?sh:(?: |\d)(?!warning|no job|cannot set terminal)|\(eval\):\d|Can't (?:open|do inplace) |(?:error: )?[Tt]he following (?:file|path|untracked)|error: (?:pathspec|Your local) )/m;
/** A diagnostic may be anywhere in the output of a script. */
const DIAGNOSTIC_SCAN_LENGTH = 200_000;

/** A paragraph of prose. OpenAI Agents sends a reviewer's own rejection message as an ordinary result, with no marker. */
const SHORT_PROSE = /^[¿¡]?\p{L}[^\p{Cc}{}<>|]{4,400}$/u;
/** It prints nothing if it succeeds. */
const SILENT_COMMAND = /^(?:cd \S{1,300} && )?(?:rm|mv|cp|sed|touch) [^;&|\n]*$/;
/** What a shell tool returns instead of empty output. */
const COMPLETION_NOTICE = /\b(?:output|success\w{0,5}|completed?|finished|executed|exit(?:ed)?)\b/i;

/** Removes the paths, identifiers and numbers that a tool inserts into a fixed sentence. */
const extractTemplate = (text: string): string =>
  text.replace(/[\w./\\-]+/g, (word) => (/^[a-z]+\.?$/i.test(word) ? word : ""));

const WRAPPER_TAG = `(?:${mergeRules("wrapperTags").join("|")})`;
/** An opening tag may have one attribute on each following line. */
const WRAPPER = new RegExp(
  `^<${WRAPPER_TAG}\\n(?: {2}.{0,2000}\\n){1,8}>|^</?${WRAPPER_TAG}>$|${mergePatternSources("wrapperPatterns")}`,
  "gm",
);
const isErrorMessage = createRuleMatcher("errorMessages");
const isUnchangedNotice = createRuleMatcher("unchangedNotices");

/** Whether `line` is the command's own error, as opposed to a numbered or indented line that it quotes. */
const isCommandError = (line: string): boolean =>
  /^\S{1,40}:(?: |\d+: )/.test(line) && !/^[^\s(]*[./]\S*:\d|^\d/.test(line) && isErrorLine(line);

function hasCheckFailure(text: string): boolean {
  const lines = splitLines(truncateMiddle(text, 2 * SCAN_LENGTH));
  return lines.some((line) => FAILED_CHECK.test(line)) || (lines.some(isErrorLine) && !lines.some(isCheckSummary));
}

function hasErrorWording(text: string, { kind, toolKind, isCheck, path, effect }: ToolCallDescription): boolean {
  if (isCheck) return false;
  if (toolKind === "shell" && text.length < SHORT_OUTPUT_LENGTH && splitLines(text).some(isCommandError)) return true;
  if (toolKind === "shell" && effect !== "local" && FINAL_ERROR.test(text.slice(-SHORT_OUTPUT_LENGTH))) return true;
  const head = text.slice(0, 300);
  // Error wording at the start of structured data, or of a long read or search result, is content.
  if ((kind === "read" || kind === "search" || kind === "fetch") && text.length > 600) return false;
  if (/^\s*(?:[{[]\s*["{]|\S*\d[\t:→])/.test(head)) return kind !== "read" && ERROR_FIELD.test(head);
  return isErrorMessage(path ? head.replaceAll(path, "file") : head);
}

export function describeToolResult(result: ResultPart, call: ToolCallDescription): ToolResultDescription {
  const { kind, toolKind, isCheck, masksExitCode } = call;
  const { text, status } = parseToolStatus(result, toolKind);
  const { state } = status;
  const isEmptySearch = kind === "search" && state === "failed" && status.exitCode === 1 && text.trim() === "";
  const isFailure = (state === "failed" && !isEmptySearch) || state === "denied";
  const isUnverified = state === "unknown" || (state === "succeeded" && masksExitCode === true);
  const isWordedAsError = isUnverified && hasErrorWording(text, call);
  // In `npm test | tail`, exit code 0 is not that of the tests.
  const hasNoVerdict = isEmptySearch || isUnverified;
  const hasDiagnostic =
    isUnverified &&
    toolKind === "shell" &&
    call.changes.length > 0 &&
    [FILE_COMMAND_DIAGNOSTIC, OTHER_DIAGNOSTIC].some((pattern) =>
      pattern.test(truncateMiddle(text, DIAGNOSTIC_SCAN_LENGTH)),
    );
  const hasFailedPart = hasDiagnostic || isWordedAsError || (state === "failed" && status.exitCode !== undefined);
  const isProse = SHORT_PROSE.test(text) && !ACKNOWLEDGMENT.test(text);
  // The shell and patch tools of OpenAI Agents flag a rejection as a failure.
  const mayBeRejection =
    isProse &&
    (call.effect !== "local" || call.changes.length > 0) &&
    (state === "unknown" || (state === "failed" && status.evidence === "error-flag"));
  const needsAcknowledgment =
    toolKind === "shell"
      ? isProse && call.changes.length > 0 && SILENT_COMMAND.test(call.target) && !COMPLETION_NOTICE.test(text)
      : toolKind === "update" || toolKind === "delete";
  return {
    text,
    status: hasNoVerdict ? { state: "unknown" } : status,
    hasError: isFailure || isWordedAsError || (isUnverified && isCheck === true && hasCheckFailure(text)),
    isEffective: !isFailure && !isWordedAsError && !hasDiagnostic,
    hasZeroExitCode: state === "succeeded" && status.exitCode === 0,
    isIncomplete:
      hasFailedPart &&
      ((call.commandCount ?? 0) > 1 ||
        (call.pathChanges !== undefined && (call.changes.length > 1 || call.changes[0]?.type === "unconfirmed"))),
    isUnconfirmed:
      needsAcknowledgment && state === "unknown" && !ACKNOWLEDGMENT.test(text.slice(0, SCAN_LENGTH).trim()),
    isUnchangedNotice: kind === "read" && text.length < 400 && isUnchangedNotice(text),
    rejectionKey: mayBeRejection ? extractTemplate(text) : undefined,
    isAnswer:
      call.isQuestion &&
      !isFailure &&
      state !== "running" &&
      isUserAnswer(text.slice(0, SCAN_LENGTH).trim(), call.target),
  };
}

/** A numbered line of a file, the sentence that introduces such lines, or a row of a diff with two line number columns. */
const ECHOED_LINE =
  /^(?:The file .{1,500} has been updated\b| {0,8}\d{1,7}(?:\t|→)|(?= {0,8}\d)[ \d]{2,20}\|[-+ ]?).*\n?/gm;

/** Removes the file content that an editing tool repeats. It is mostly context, and includes the removed lines. */
export const stripEchoedLines = (text: string): string => text.replace(ECHOED_LINE, "");

/** Removes the markup in which harnesses wrap output. */
export const stripWrappers = (text: string): string => (text.includes("<") ? text.replace(WRAPPER, "") : text);
