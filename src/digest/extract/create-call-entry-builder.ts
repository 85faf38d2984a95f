import type { NumberedResult } from "../../history/link-tool-calls.ts";
import { computeDecay, ENTRY_SCORES, REUSE_SCORES } from "../scores.ts";
import { buildCallExcerpts, type ParsedExecution } from "./build-call-excerpts.ts";
import type { ToolParser } from "./create-tool-parser.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import type { ToolResultDescription } from "./describe-tool-result.ts";
import type { DigestEntry } from "./digest-entry.ts";
import type { FileVersions } from "./file-versions.ts";
import type { WorkingDirectory } from "./find-working-directory.ts";
import { findIdentifiers } from "./identifiers.ts";
import type { ToolInput } from "./parse-tool-input.ts";
import { joinPath } from "./shell-words.ts";
import { abbreviateText } from "./text.ts";
import { getRetention } from "./tool-facts.ts";

type AgedExecution = Pick<ParsedExecution, "call" | "number" | "age" | "isBeyondLookback"> & {
  readonly result: NumberedResult | undefined;
};

/** Must be called newest first. Returns undefined for an execution that is dropped or merged into another entry. */
export type CallEntryBuilder = (execution: AgedExecution) => DigestEntry | undefined;

/** The entries so far that have the same subject. */
interface LaterCalls {
  readonly newest: DigestEntry;
  readonly oldest: DigestEntry;
  readonly oldestOutput: ToolResultDescription | undefined;
  /** The newest entry without an error. */
  readonly success: DigestEntry | undefined;
}

const MAX_SEARCH_COMMAND_LENGTH = 80;

/** A check is quoted verbatim, so that it can be run again. A search command is abbreviated after its paths are. */
function formatTarget(
  { target, kind, toolKind, isCheck }: ToolCallDescription,
  { targetIdentifiers }: ToolInput,
  directory: WorkingDirectory,
): { target: string; identifiers: readonly number[] } {
  const relativeTarget = isCheck ? target : directory.relativizePaths(target);
  if (kind !== "search" || toolKind !== "shell") return { target: relativeTarget, identifiers: targetIdentifiers };
  const command = abbreviateText(relativeTarget, MAX_SEARCH_COMMAND_LENGTH);
  return { target: command, identifiers: findIdentifiers(command) };
}

function formatOutcome(output: ToolResultDescription | undefined): string {
  if (!output) return "no result";
  const { status } = output;
  if (status.state === "failed") return status.exitCode ? `failed, exit ${status.exitCode}` : "failed";
  return { succeeded: "ok", running: "still running", denied: "denied", unknown: "unknown" }[status.state];
}

/** The end of a label. It has no verdict for an unknown status, because the result is quoted. */
function formatLabelSuffix({ description: { kind }, output, results }: ParsedExecution): string {
  const { status, text = "" } = output ?? {};
  if (status?.state === "running")
    return status.jobId ? ` → started as background job ${status.jobId}` : " → still running";
  const hasNoVerdict =
    status?.state === "unknown" || (status?.state === "succeeded" && (kind === "read" || kind === "search"));
  if (!hasNoVerdict) return ` → ${formatOutcome(output)}`;
  return results.length === 1 && !/\S/.test(text) && !results[0]?.part.media?.length ? " → no output" : "";
}

function scoreCheck(newerCheckCount: number): number {
  const { check, essential } = ENTRY_SCORES;
  return newerCheckCount === 0 ? essential : check.score * computeDecay(newerCheckCount, check.halfLifeChecks) ** 2;
}

function scoreExecution({ description, output, age, isRepeated }: ParsedExecution): number {
  const { kind, changes } = description;
  const score = output?.hasError ? ENTRY_SCORES.failed : ENTRY_SCORES.byToolKind[changes[0] ? "update" : kind];
  return score * computeDecay(age.steps, ENTRY_SCORES.halfLifeSteps) * (isRepeated ? ENTRY_SCORES.repeatedFactor : 1);
}

/** Merges `entry` into the next call with the same subject, if that loses nothing and they share a turn and an outcome. */
function tryMergeEntry(entry: DigestEntry, { description, output, path }: ParsedExecution, later: LaterCalls): boolean {
  const { oldest, oldestOutput } = later;
  const isSameOutcome = oldest.label === entry.label && oldestOutput?.hasError === output?.hasError;
  if (!oldest.call || !isSameOutcome || oldest.age.turns !== entry.age.turns) return false;
  const { kind, isCheck, target } = description;
  const isSuccess = output?.hasError === false;
  const isCumulative = isSuccess && (path !== undefined || kind === "update" || kind === "plan");
  const isDuplicate =
    oldestOutput?.text === output?.text &&
    !target.includes("…") &&
    !entry.excerpts.some(({ source }) => source === "script");
  if (!isCumulative && !isDuplicate && !(isCheck && isSuccess && !entry.retention)) return false;
  if (isCumulative) {
    const earlierExcerpts = entry.excerpts.map((excerpt) => ({ ...excerpt, requiredIndexes: [] }));
    // The options of one call would appear as file content between the lines of the others.
    oldest.excerpts = [...earlierExcerpts, ...oldest.excerpts].filter(({ source }) => source !== "arguments");
  }
  if (kind === "update" && entry.age.steps - oldest.age.steps > oldest.call.times)
    oldest.firstEditNumber = entry.number;
  oldest.call.times++;
  return true;
}

export function createCallEntryBuilder(
  parser: ToolParser,
  directory: WorkingDirectory,
  fileVersions: FileVersions,
): CallEntryBuilder {
  const laterCalls = new Map<string, LaterCalls>();
  const polledResults = new Map<string | undefined, NumberedResult[]>();
  /** By path: the newest effective change, and the failed changes after it. */
  const changeEntries = new Map<string, { success?: DigestEntry; failures: DigestEntry[] }>();
  const enteredDirectories = new Set(["."]);
  const rejectionKeys = new Set<string>();
  let callCount = 0;
  let checkCount = 0;
  let unstashCount = 0;

  /** Whether the call stashes changes that no later call restores. */
  function leavesStash({ pathChanges = [] }: ToolCallDescription): boolean {
    for (const { type } of pathChanges) unstashCount += Number(type === "unstashed") - Number(type === "stashed");
    if (unstashCount >= 0) return false;
    unstashCount = 0;
    return true;
  }

  /** Whether the result may be a rejection that no later result repeats. */
  function recordRejection(key: string | undefined): boolean {
    if (!key || rejectionKeys.has(key)) return false;
    rejectionKeys.add(key);
    return true;
  }

  /** A file is listed as changed, so a failed change must not be the only one that is shown. */
  function linkChanges(entry: DigestEntry, { description, output }: ParsedExecution): void {
    for (const { path } of description.changes) {
      const entries = changeEntries.getOrInsert(directory.relativizePaths(path), { failures: [] });
      if (output?.isEffective && !output.hasError) entries.success ??= entry;
      else if (output?.hasError) entries.failures.push(entry);
      if (entries.success) for (const failure of entries.failures.splice(0)) failure.companion ??= entries.success;
    }
  }

  return ({ call, result, number, age, isBeyondLookback }) => {
    const description = parser.describeCall(call);
    const { kind, tool, isCheck, polledSessionId, newDirectory } = description;
    if (polledSessionId) {
      if (result) polledResults.getOrInsert(polledSessionId, []).unshift(result);
      return undefined;
    }
    const firstOutput = result && parser.describeResult(result.part, description);
    const jobId = firstOutput?.status.state === "running" ? firstOutput.status.jobId : undefined;
    const results = result ? [result, ...(polledResults.get(jobId) ?? [])] : [];
    polledResults.delete(jobId);
    const lastResult = results.at(-1);
    const output = lastResult && parser.describeResult(lastResult.part, description);
    const input = parser.parseInput(call);
    const { target, identifiers } = formatTarget(description, input, directory);
    const mayBeRemote = (kind === "update" || kind === "delete") && description.effect === "unknown";
    const showsToolName =
      mayBeRemote || kind === "other" || kind === "plan" || (!description.targetKey && !description.changes[0]);
    const commandDirectory = directory.relativizePaths(description.directory ?? ".");
    const isElsewhere = directory.path && commandDirectory !== "." && !showsToolName && !/^[/~]/.test(target);
    const locationNote = isElsewhere ? ` (in ${commandDirectory})` : "";
    const subject = `${showsToolName ? `call ${tool}` : kind} ${target}${locationNote}`.trimEnd();
    const later = laterCalls.get(subject);
    const path = description.path && (isElsewhere ? joinPath(commandDirectory, target) : target);
    const isSuperseded = output?.isEffective === true && fileVersions.isSuperseded(path);
    const changeNote = !output?.isEffective
      ? ""
      : kind === "read"
        ? fileVersions.formatChangeNote(path)
        : fileVersions.formatDiscardNote(description);
    if (output?.isEffective || output?.isIncomplete)
      fileVersions.recordCall({ description, output, input, number, path });
    if (description.isDropped) return undefined;

    const enteredDirectory = directory.relativizePaths(description.enteredDirectory ?? ".");
    const mayBeRejection = recordRejection(output?.rejectionKey);
    const stashRetention = leavesStash(description) ? "command" : undefined;
    const retention =
      getRetention(description, output) ??
      stashRetention ??
      (mayBeRejection ? "possibleAction" : undefined) ??
      (enteredDirectories.has(enteredDirectory) ? undefined : "directory");
    enteredDirectories.add(enteredDirectory);
    const parsed = {
      call,
      number,
      age,
      isBeyondLookback,
      description,
      results,
      output,
      path,
      retention,
      isSuperseded,
      mayBeRejection,
      isRepeated: Boolean(later),
    };
    const directoryNote = newDirectory && !target.includes(newDirectory) ? ` … cd ${newDirectory}` : "";
    const failed = output?.status.state === "failed" || output?.status.state === "denied";
    const { excerpts, isPartial } = buildCallExcerpts(parsed, parser);
    const entry: DigestEntry = {
      type: "call",
      number: kind === "update" && output?.isEffective ? number : (lastResult?.number ?? number),
      sortKey: number + 0.5 + 0.4 / ++callCount,
      label: `${subject}${directoryNote}${changeNote}${formatLabelSuffix(parsed)}`,
      score: scoreExecution(parsed) + (isCheck && !later ? scoreCheck(checkCount++) : 0),
      identifiers,
      age,
      excerpts,
      isPartial,
      call: { tool, kind, target, failed, outcome: formatOutcome(output), times: 1 },
      readPath: kind === "read" && output?.isEffective ? description.path : undefined,
      retention,
      companion: output?.hasError ? later?.success : undefined,
    };
    if (later && kind === "shell") {
      later.newest.score += ENTRY_SCORES.earlierRun * computeDecay(age.steps, REUSE_SCORES.halfLifeSteps);
    }
    if (later && tryMergeEntry(entry, parsed, later)) return undefined;
    linkChanges(entry, parsed);
    const success = later?.success ?? (output?.hasError === false ? entry : undefined);
    laterCalls.set(subject, { newest: later?.newest ?? entry, oldest: entry, oldestOutput: output, success });
    return entry;
  };
}
