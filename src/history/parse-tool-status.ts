import type { ToolKind } from "../harnesses/harness.ts";
import { createRuleMatcher, mergeRules } from "../harnesses/registry.ts";
import type { ResultPart } from "../messages/message.ts";
import { asJsonObject, asString, tryParseJson } from "../util/json.ts";

/** A verdict needs evidence from the format or the harness. The wording of the output is never evidence. */
export type ToolStatus =
  | { readonly state: "unknown" }
  | { readonly state: "running"; readonly jobId?: string }
  | {
      readonly state: "succeeded" | "failed" | "denied";
      readonly evidence: "error-flag" | "exit-code" | "harness-envelope";
      readonly exitCode?: number;
    };

interface ResultEnvelope {
  /** The output inside the envelope. */
  readonly text: string;
  readonly exitCode?: number | undefined;
  readonly jobId?: string | undefined;
  readonly isError?: boolean;
}

const HEAD_LENGTH = 8000;
const TRAILER_LENGTH = 120;
const JSON_ENVELOPE = /^\s{0,20}\{[^{]{0,200}"(?:output|stdout|stderr|error|content|isError|exit_?[cC]ode)"/;
const NO_ERROR = /^(?:|none|null|false|ok|no errors?|0)$/i;

const RESULT_HEADERS = mergeRules("resultHeaders");
const LEADING_EXIT_CODES = mergeRules("leadingExitCodes");
const TRAILING_EXIT_CODES = mergeRules("trailingExitCodes");
const BACKGROUND_MARKERS = mergeRules("backgroundMarkers");
const hasFailureMarker = createRuleMatcher("failureMarkers");
const hasSuccessMarker = createRuleMatcher("successMarkers");
const hasDenialMarker = createRuleMatcher("denialMarkers");

const findCapture = (patterns: readonly RegExp[], text: string): string | undefined =>
  patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);

function parseExitCode(value: unknown): number | undefined {
  const exitCode = typeof value === "string" && /^-?\d{1,10}$/.test(value) ? Number(value) : value;
  return typeof exitCode === "number" && Number.isSafeInteger(exitCode) ? exitCode : undefined;
}

/** An object with other fields is the tool's data, in which `error` or `exit_code` may describe something else. */
function parseJsonEnvelope(text: string, kind: ToolKind): ResultEnvelope | undefined {
  if (!JSON_ENVELOPE.test(text)) return undefined;
  const data = asJsonObject(tryParseJson(text));
  const fieldCount = Object.keys(data).length;
  const exitCode = parseExitCode(asJsonObject(data.metadata).exit_code ?? data.exit_code ?? data.exitCode);
  const streams = [data.output, data.stdout, data.stderr].filter((stream) => typeof stream === "string");
  if (streams.length > 0 && exitCode !== undefined) return { text: streams.join("\n"), exitCode };
  if (streams.length > 0 && streams.length === fieldCount) return parseTextEnvelope(streams.join("\n"), kind);
  if (data.isError === true && Array.isArray(data.content)) return { text, isError: true };
  const error = fieldCount === 1 ? asString(data.error) : undefined;
  // A command can print such an object and succeed.
  if (error !== undefined && !NO_ERROR.test(error)) return { text: error, isError: kind !== "shell" };
  return undefined;
}

function parseTextEnvelope(text: string, kind: ToolKind): ResultEnvelope {
  const head = text.slice(0, HEAD_LENGTH);
  for (const rule of RESULT_HEADERS) {
    const header = rule.pattern.exec(head)?.[0];
    if (!header) continue;
    const exitCode = parseExitCode(rule.exitCode.exec(header)?.[1]);
    return { text: text.slice(header.length), exitCode, jobId: rule.sessionId?.exec(header)?.[1] };
  }
  const exitCode =
    kind === "shell"
      ? (findCapture(LEADING_EXIT_CODES, head) ?? findCapture(TRAILING_EXIT_CODES, text.slice(-TRAILER_LENGTH)))
      : undefined;
  return { text, exitCode: parseExitCode(exitCode), jobId: findCapture(BACKGROUND_MARKERS, head) };
}

function deriveStatus(result: ResultPart, envelope: ResultEnvelope, kind: ToolKind): ToolStatus {
  const { exitCode, jobId } = envelope;
  const head = envelope.text.slice(0, HEAD_LENGTH);
  if (result.review?.isDenied) return { state: "denied", evidence: "error-flag" };
  if (exitCode) return { state: "failed", evidence: "exit-code", exitCode };
  if (exitCode === undefined && hasDenialMarker(head)) return { state: "denied", evidence: "harness-envelope" };
  if (result.isError) return { state: "failed", evidence: "error-flag" };
  if (jobId || result.running) return { state: "running", ...(jobId && { jobId }) };
  if (exitCode === 0) return { state: "succeeded", evidence: "exit-code", exitCode };
  if (envelope.isError || hasFailureMarker(head)) return { state: "failed", evidence: "harness-envelope" };
  if (kind === "update" && hasSuccessMarker(head)) return { state: "succeeded", evidence: "harness-envelope" };
  return { state: "unknown" };
}

/** Separates the output of `result` from its status. `kind` is the tool's, regardless of what a command does. */
export function parseToolStatus(result: ResultPart, kind: ToolKind): { text: string; status: ToolStatus } {
  const { text } = result;
  // A file or a page can contain anything that an envelope does.
  const isContent = (kind === "read" || kind === "fetch") && !result.isError && !/^\{"output":"/.test(text);
  const envelope = isContent ? { text } : (parseJsonEnvelope(text, kind) ?? parseTextEnvelope(text, kind));
  return { text: envelope.text, status: deriveStatus(result, envelope, kind) };
}
