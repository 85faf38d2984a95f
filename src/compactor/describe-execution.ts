import { listDeclaredNames } from "../digest/clip/find-key-lines.ts";
import { getArgumentText, parseArguments } from "../digest/extract/call-arguments.ts";
import { isErrorLine } from "../digest/extract/classify-line.ts";
import { describeToolCall, type ToolCallDescription } from "../digest/extract/describe-tool-call.ts";
import { describeToolResult } from "../digest/extract/describe-tool-result.ts";
import type { ToolTable } from "../harnesses/registry.ts";
import type { CallPart, ResultPart } from "../messages/message.ts";
import type { ExecutionEntries, TranscriptEntry } from "../summary/transcript-entries.ts";

/** A longer result of an editing tool may include diagnostics. */
const MAX_ACKNOWLEDGMENT_LENGTH = 400;
/** The number of characters of a file in which declarations are found. */
const SCAN_LENGTH = 20_000;
const MIN_DECLARED_NAMES = 2;

/** The command or target alone. An unknown tool has none, because any of its arguments may matter. */
function abbreviateCall(
  call: CallPart,
  { tool, kind, toolKind, target, targetKey }: ToolCallDescription,
): string | undefined {
  if (kind === "other") return undefined;
  const command = toolKind === "shell" && kind !== "update" && getArgumentText(parseArguments(call)[targetKey ?? ""]);
  return command ? `${tool} ${command}` : `${tool} ${target} …`;
}

function buildResultEntry(result: ResultPart, description: ToolCallDescription): TranscriptEntry {
  const { kind, isCheck, isQuestion, isDelegation } = description;
  const { text, status, hasError, isUnconfirmed } = describeToolResult(result, description);
  // The envelope of a check, or of a failed or running call, states its outcome.
  if (hasError)
    return { tag: result.isError || status.state === "failed" ? "error" : "result", kind: "error", text: result.text };
  if (isCheck || status.state === "running" || !text) return { tag: "result", text: result.text };
  if (isQuestion || isDelegation) return { tag: "result", kind: "assistant", text };
  if (kind === "update" || kind === "delete") {
    const isAcknowledgment = !isUnconfirmed && text.length <= MAX_ACKNOWLEDGMENT_LENGTH && !isErrorLine(text);
    return { tag: "result", text, shortText: isAcknowledgment ? "ok" : undefined };
  }
  const names = kind === "read" ? listDeclaredNames(text.slice(0, SCAN_LENGTH)) : [];
  return {
    tag: "result",
    text,
    shortText: names.length >= MIN_DECLARED_NAMES ? `… declares ${names.join(", ")}` : undefined,
  };
}

/** Gives the summary's transcript what the digest knows about tools, so that failures and reports get the most space. */
export function describeExecution(call: CallPart, result: ResultPart, tools: ToolTable | undefined): ExecutionEntries {
  const description = describeToolCall(call, tools);
  return { shortCallText: abbreviateCall(call, description), resultEntry: buildResultEntry(result, description) };
}
