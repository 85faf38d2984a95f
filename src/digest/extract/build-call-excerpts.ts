import { createRuleMatcher } from "../../harnesses/registry.ts";
import type { NumberedResult } from "../../history/link-tool-calls.ts";
import type { CallPart } from "../../messages/message.ts";
import { CONTENT_HALF_LIFE_TOKENS, ENTRY_SCORES } from "../scores.ts";
import type { ToolParser } from "./create-tool-parser.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import type { ToolResultDescription } from "./describe-tool-result.ts";
import type { Age, Excerpt, LineSource, Retention } from "./digest-entry.ts";
import type { IndexedText, Line } from "./index-lines.ts";
import { parsePlanCall } from "./plan-calls.ts";

export interface ParsedExecution {
  readonly call: CallPart;
  readonly number: number;
  readonly age: Age;
  /** Whether its output is too old to be parsed. */
  readonly isBeyondLookback: boolean;
  readonly description: ToolCallDescription;
  /** Oldest first. A polled command has several. */
  readonly results: readonly NumberedResult[];
  /** Describes the last result. */
  readonly output: ToolResultDescription | undefined;
  readonly path: string | undefined;
  readonly retention: Retention | undefined;
  /** Whether the same call was made again later. */
  readonly isRepeated: boolean;
  /** Whether a later call read, wrote or deleted the whole file. */
  readonly isSuperseded: boolean;
  /** It is the newest result with its `rejectionKey`. */
  readonly mayBeRejection: boolean;
}

/** An approved plan is retained as persistent text. */
const isPlanApproval = createRuleMatcher("planApprovals");
const isRuleFile = createRuleMatcher("ruleFiles");
const MAX_ACKNOWLEDGMENT_LENGTH = 400;
/** Git prints it after the output of its hooks. */
const COMMIT_SUMMARY = /^\[[^\]]{1,200} [\da-f]{7,40}\] /;
const SHORT_RESULT_TOKENS = 60;
const SHORT_RESULT_LINES = 8;
/** A sub-agent's report or a retained tool's result stays whole up to this size. */
const SHORT_REPORT_TOKENS = 400;

/** The size up to which a result is quoted in full with its call. */
function getFullQuoteLimit(
  { description, retention, isRepeated, mayBeRejection, age, output }: ParsedExecution,
  lineCount: number,
): number {
  const { kind, isCheck, isDelegation } = description;
  if (output?.status.state === "running") return SHORT_RESULT_TOKENS / 2;
  if (isDelegation || retention === "configured" || mayBeRejection) return SHORT_REPORT_TOKENS;
  if (retention) return SHORT_RESULT_TOKENS;
  const isRecentCommand = kind === "shell" && !isCheck && !isRepeated && age.tokens < CONTENT_HALF_LIFE_TOKENS;
  const isQuoted =
    kind === "other" || isRecentCommand || output?.isUnconfirmed || (kind === "search" && lineCount === 1);
  return isQuoted && lineCount <= SHORT_RESULT_LINES ? SHORT_RESULT_TOKENS : 0;
}

/** All lines of a short result; otherwise a commit's summary, or the first error with its detail, and the check summary or the last error. */
function findRequiredIndexes({ lines, tokenCount }: IndexedText, execution: ParsedExecution): number[] {
  if (tokenCount <= getFullQuoteLimit(execution, lines.length)) return [...lines.keys()];
  const { hasError = false, status } = execution.output ?? {};
  const { isCheck, target } = execution.description;
  if (!hasError && !isCheck) {
    const commitIndex = target.includes("commit") ? lines.findIndex(({ text }) => COMMIT_SUMMARY.test(text)) : -1;
    return commitIndex < 0 ? [] : [commitIndex];
  }
  const isErrorKind = (line: Line): boolean => line.kind === "error";
  const summaryIndex = lines.findLastIndex(
    ({ kind, text }) => kind === "checkSummary" && !(hasError && /^ok\s/.test(text)),
  );
  const firstIndex = hasError ? Math.max(lines.findIndex(isErrorKind), summaryIndex < 0 ? 0 : -1) : -1;
  // With no verdict and no summary, the last line of a check is the best evidence of its outcome.
  const fallbackIndex = hasError
    ? lines.findLastIndex(isErrorKind)
    : status?.state === "unknown"
      ? lines.length - 1
      : -1;
  const detailIndex = lines[firstIndex + 1]?.kind === "errorDetail" ? firstIndex + 1 : -1;
  const indexes = [firstIndex, detailIndex, summaryIndex < 0 ? fallbackIndex : summaryIndex];
  return [...new Set(indexes)].filter((index) => index >= 0);
}

function getOutputSource({
  description: { kind, targetKey, isDelegation },
  output,
  path = "",
}: ParsedExecution): LineSource {
  if (output?.status.state === "running") return "log";
  if (isDelegation) return "agentReport";
  if (output?.hasError) return "failure";
  if (kind === "read") return isRuleFile(path) ? "ruleFile" : "file";
  // A `query` argument indicates a web or knowledge base search, whose results are prose.
  if (kind === "search") return targetKey === "query" ? "report" : "search";
  return kind === "other" || kind === "fetch" || kind === "skill" ? "report" : "log";
}

/** Whether the output is outdated, too old to be parsed, or says no more than the label. */
function isOutputSkipped({
  description,
  output,
  isBeyondLookback,
  isRepeated,
  isSuperseded,
}: ParsedExecution): boolean {
  if (!output || output.hasError) return false;
  const { kind, isCheck, isDelegation } = description;
  // A skill and an answer are retained as persistent text.
  if (kind === "skill" || output.isAnswer) return true;
  const isShort = output.text.length < MAX_ACKNOWLEDGMENT_LENGTH;
  const isAcknowledgment = kind === "plan" || (kind === "update" && isShort && output.status.state === "succeeded");
  const isTooOld = isBeyondLookback && !(isCheck && !isRepeated) && !isShort && !isDelegation;
  return isSuperseded || isAcknowledgment || output.isUnchangedNotice || isTooOld;
}

/** The candidate lines of a call's arguments and results. `isPartial` is true if some content is not among them. */
export function buildCallExcerpts(
  execution: ParsedExecution,
  parser: ToolParser,
): { excerpts: Excerpt[]; isPartial: boolean } {
  const { call, description, results, output, path, number, age, isRepeated, isSuperseded, retention } = execution;
  const { kind, target, changes, isDelegation } = description;
  const { body, otherArguments } = parser.parseInput(call);
  const scoreFactor = isRepeated && !path && kind !== "update" ? ENTRY_SCORES.repeatedFactor : 1;
  const excerpts: Excerpt[] = [];
  const addExcerpt = (content: IndexedText, source: LineSource, number: number, requiredIndexes?: number[]): void => {
    if (content.lines.length > 0) excerpts.push({ content, source, number, age, scoreFactor, path, requiredIndexes });
  };

  if (output?.isAnswer) addExcerpt(parser.parseChosenOptions(call, output), "proposal", number);
  else if (kind !== "plan") addExcerpt(otherArguments, kind === "other" ? "script" : "arguments", number);
  else if (
    parsePlanCall(call).mode === "single" &&
    !parsePlanCall(call).items[0]?.id &&
    !target &&
    !isPlanApproval(output?.text ?? "")
  )
    addExcerpt(otherArguments, "proposal", number);
  if (!isSuperseded && (output?.isEffective || kind === "shell"))
    addExcerpt(body, changes[0] ? "written" : "script", number);

  // The label of a running call has its job id.
  const hasReceipt = retention && !isDelegation && output?.status.state !== "running";
  const isSkipped = isOutputSkipped(execution);
  for (const result of results) {
    const isLast = result === results.at(-1);
    const content = isSkipped ? undefined : parser.parseOutput(result.part, description);
    let requiredIndexes = content && isLast ? findRequiredIndexes(content, execution) : [];
    if (isLast && hasReceipt && requiredIndexes.length !== content?.lines.length) {
      const receipt = parser.parseReceipt(result.part, description);
      addExcerpt(receipt, "receipt", result.number, [...receipt.lines.keys()]);
      const receiptHashes = new Set(receipt.lines.map(({ hash }) => hash));
      requiredIndexes = requiredIndexes.filter((index) => !receiptHashes.has(content?.lines[index]?.hash ?? 0));
    }
    if (content) addExcerpt(content, getOutputSource(execution), result.number, requiredIndexes);
  }
  return {
    excerpts,
    isPartial: isSkipped && kind !== "plan" && !(kind === "update" && output?.status.state === "succeeded"),
  };
}
