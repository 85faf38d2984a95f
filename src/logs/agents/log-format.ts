import type { CallPart, Part, ResultPart, TextPart } from "../../messages/message.ts";
import { asString, type JsonObject, trimCapacity } from "../../util/json.ts";
import type { ParsedTranscript, TranscriptMessage } from "../transcript.ts";

export interface LogMessage extends TranscriptMessage {
  /** The agent's own summary of earlier messages. It is used only when the log lacks the originals. */
  readonly isSummary?: boolean;
}

/** The active branch in logged order. Tool results may be out of order or missing. */
export interface ParsedLog extends ParsedTranscript {
  readonly messages: Iterable<LogMessage>;
  readonly warnings?: readonly string[];
  /** These identify the conversation in a file that has several. */
  readonly id?: string;
  readonly title?: string;
}

export interface LogParser {
  addRecord(record: JsonObject): void;
  buildLog(): ParsedLog;
}

interface LogDetector {
  readonly agentName: string;
  /** True when no other agent writes a record of this shape. */
  matchesRecord(record: JsonObject): boolean;
}

/** All records of a file form one conversation. */
export interface RecordLogFormat extends LogDetector {
  /** The array field of a record whose elements are records too. A large one is parsed without being buffered. */
  readonly recordsField?: string;
  createParser(): LogParser;
}

/** Each record has whole conversations. */
export interface DocumentLogFormat extends LogDetector {
  parseDocument(record: JsonObject): ParsedLog[];
}

export type LogFormat = RecordLogFormat | DocumentLogFormat;

/** As milliseconds this is in 1973, and as seconds it is in the year 5138. */
const MIN_EPOCH_MS = 1e11;

/** Parses an ISO 8601 date, or seconds or milliseconds since the epoch, to milliseconds. */
export function parseTimestamp(value: unknown): number | undefined {
  if (typeof value === "string") return Date.parse(value) || undefined;
  return typeof value === "number" && value > 0 ? Math.round(value < MIN_EPOCH_MS ? value * 1000 : value) : undefined;
}

export function withTimestamp({ role, parts, isSummary }: LogMessage, timestamp: unknown): LogMessage {
  return { role, parts: trimCapacity(parts), isSummary, timestampMs: parseTimestamp(timestamp) };
}

/** Logs have no schema and change with every release, so a field of the wrong type is read as an empty string. */
export const asText = (value: unknown): string => asString(value) ?? "";

export const buildTextPart = (text: unknown): TextPart => ({ type: "text", text: asText(text) });

/** Content that no request can represent. A warning counts it by `type`. */
export const buildOmittedPart = (type: unknown): Part => ({ type: "opaque", json: JSON.stringify({ type }) });

export function buildCallPart({ id, name, input }: Record<"id" | "name" | "input", unknown>): CallPart {
  const text = typeof input === "string" ? input : JSON.stringify(input ?? {});
  return { type: "call", id: asText(id), name: asText(name), arguments: text };
}

export function buildResultPart(callId: unknown, content: readonly Part[], isError: boolean): ResultPart {
  const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  const media = content.filter((part) => part.type === "media");
  return { type: "result", callId: asText(callId), text, media, isError };
}
