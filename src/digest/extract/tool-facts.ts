import type { ToolExecution } from "../../history/link-tool-calls.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import type { ToolParser } from "./create-tool-parser.ts";
import type { ToolCallDescription } from "./describe-tool-call.ts";
import type { ToolResultDescription } from "./describe-tool-result.ts";
import type { FileChange, PathChange, Retention } from "./digest-entry.ts";
import type { WorkingDirectory } from "./find-working-directory.ts";
import { mergeFileChanges } from "./merge-file-changes.ts";
import { applyExitCode, isFileChange, markUnconfirmed } from "./path-changes.ts";
import { applyPlanUpdates, type PlanItem, type PlanUpdate, parsePlanCall } from "./plan-calls.ts";

/** A call that is a candidate at any age. */
interface LastingCall {
  /** Calls with the same key share `limit`. */
  readonly key: string;
  readonly limit: number;
  /** The offsets of its message and of the last message of its response, which its results follow. */
  readonly offsets: readonly number[];
}

/** What the calls in a range of messages changed. Lists are newest first. */
export interface ToolFacts {
  readonly messageCount: number;
  readonly fileChanges: readonly PathChange[];
  readonly planUpdates: readonly PlanUpdate[];
  readonly lastingCalls: readonly LastingCall[];
}

export interface MergedToolFacts {
  /** Newest first. */
  readonly fileChanges: readonly FileChange[];
  readonly plan: readonly PlanItem[] | undefined;
  /** The indexes of the messages whose calls are candidates at any age. */
  readonly lastingCallIndexes: readonly number[];
}

/** These limits bound the duration of a fold. No digest has room for more calls. */
const MAX_CHECKS = 3;
const MAX_UNDO_CALLS = 10;
const MAX_REPORTS = 30;
const MAX_CALLS_PER_TOOL = 300;
const MAX_LASTING_CALLS = 1200;

export function getRetention(
  description: ToolCallDescription,
  output: ToolResultDescription | undefined,
): Retention | undefined {
  const { isRetained, isDelegation, newDirectory, effect, kind } = description;
  if (isRetained) return "configured";
  if (output?.status.state === "running") return output.status.jobId ? "action" : undefined;
  if (isDelegation) return "report";
  if (newDirectory !== undefined) return "directory";
  if (effect === "local") return undefined;
  return kind === "shell" ? "command" : effect === "external" ? "action" : "possibleAction";
}

export function scanToolFacts(
  sources: readonly NumberedMessage[],
  executions: readonly ToolExecution[],
  parser: ToolParser,
): ToolFacts {
  const fileChanges = new Map<string, PathChange>();
  const planUpdates: PlanUpdate[] = [];
  const lastingCalls: LastingCall[] = [];
  const polledJobIds = new Set<string>();
  const responseEnds: number[] = [];
  for (let index = sources.length - 1; index >= 0; index--) {
    responseEnds[index] = sources[index + 1]?.message.role === "assistant" ? (responseEnds[index + 1] ?? index) : index;
  }
  for (const { call, index, result } of executions.toReversed()) {
    if (!result || sources[index]?.droppable) continue;
    const description = parser.describeCall(call);
    const { kind, tool, changes, isCheck, isRetained, isDropped, polledSessionId } = description;
    if (polledSessionId) polledJobIds.add(polledSessionId);
    if (polledSessionId || ((kind === "read" || kind === "search") && !isRetained)) continue;
    const output = parser.describeResult(result.part, description);
    // A polled command's final status is in a later step.
    const isPolled = output.status.state === "running" && polledJobIds.has(output.status.jobId ?? "");
    const retention = getRetention(description, isPolled ? undefined : output);
    const offsets = [index, responseEnds[index] ?? index];
    if (description.enteredDirectory)
      lastingCalls.push({ key: `cd ${description.enteredDirectory}`, limit: 1, offsets });
    if (description.pathChanges?.some(({ type }) => type === "stashed" || type === "unstashed"))
      lastingCalls.push({ key: "stash", limit: MAX_UNDO_CALLS, offsets });
    if (description.pathChanges?.some(({ type }) => type === "discarded" || type === "reverted"))
      lastingCalls.push({ key: "discard", limit: MAX_UNDO_CALLS, offsets });
    if (output.rejectionKey && !retention)
      lastingCalls.push({ key: `reply ${output.rejectionKey}`, limit: 1, offsets });
    if (retention || isCheck) {
      const limit = retention === "report" ? MAX_REPORTS : retention ? MAX_CALLS_PER_TOOL : MAX_CHECKS;
      if (!isDropped) lastingCalls.push({ key: `${retention} ${tool}`, limit, offsets });
    }
    if (
      kind === "plan" &&
      !isDropped &&
      planUpdates.at(-1)?.call.mode !== "replace" &&
      !/failed|denied/.test(output.status.state)
    ) {
      // An acknowledgment may quote an item that is worded like an error.
      if (output.isEffective || !/^\W{0,3}error/i.test(output.text))
        planUpdates.push({ call: parsePlanCall(call), resultText: output.text });
    }
    if (!output.isEffective && !output.isIncomplete) continue;
    const isCertain = output.isEffective && (isPolled || output.status.state !== "running");
    const pathChanges = applyExitCode(description.pathChanges ?? changes, output);
    for (const { path, type } of (isCertain ? pathChanges : pathChanges.flatMap(markUnconfirmed)).toReversed()) {
      const change: PathChange = { path, type: output.isUnconfirmed ? "unconfirmed" : type };
      // The effect of a commit or a stash depends on its position, so its repeats are retained.
      fileChanges.getOrInsert(isFileChange(change) ? change.type + path : String(fileChanges.size), change);
    }
  }
  return { messageCount: sources.length, fileChanges: [...fileChanges.values()], planUpdates, lastingCalls };
}

function mergePlan(newestFirst: readonly ToolFacts[]): PlanItem[] | undefined {
  const updates: PlanUpdate[] = [];
  for (const { planUpdates } of newestFirst) if (updates.at(-1)?.call.mode !== "replace") updates.push(...planUpdates);
  return updates.length > 0 ? applyPlanUpdates(updates.reverse()) : undefined;
}

function findLastingCallIndexes(newestFirst: readonly ToolFacts[]): number[] {
  const indexes = new Set<number>();
  const callCounts = new Map<string, number>();
  let startIndex = newestFirst.reduce((sum, { messageCount }) => sum + messageCount, 0);
  for (const { messageCount, lastingCalls } of newestFirst) {
    if (indexes.size >= MAX_LASTING_CALLS) break;
    startIndex -= messageCount;
    for (const { key, limit, offsets } of lastingCalls) {
      const callCount = (callCounts.get(key) ?? 0) + 1;
      callCounts.set(key, callCount);
      if (callCount <= limit) for (const offset of offsets) indexes.add(startIndex + offset);
    }
  }
  return [...indexes];
}

/** `blocks` is oldest first. */
export function mergeToolFacts(blocks: readonly ToolFacts[], directory: WorkingDirectory): MergedToolFacts {
  const newestFirst = blocks.toReversed();
  return {
    fileChanges: mergeFileChanges(
      newestFirst.map(({ fileChanges }) => fileChanges),
      directory,
    ),
    plan: mergePlan(newestFirst),
    lastingCallIndexes: findLastingCallIndexes(newestFirst),
  };
}
