import { InputError } from "../util/errors.ts";
import { asJsonObject, isJsonObject, type JsonObject } from "../util/json.ts";
import type { LogFormat, LogParser, ParsedLog } from "./agents/log-format.ts";
import { orderToolResults } from "./agents/order-tool-results.ts";
import { logFormats } from "./agents/registry.ts";
import { describeShape, findUnsupportedFileName, UnknownShapeError } from "./agents/unknown-shape.ts";
import type { JsonParser } from "./json-text.ts";
import { EXPECTED_INPUT_HINT, readRecords } from "./read-records.ts";

/** The conversations of an agent's log, where `source` names the kind of file, or one or more requests. */
export type FileContent = { readonly warnings: readonly string[] } & (
  | { readonly source: string; readonly logs: ParsedLog[] }
  | { readonly requests: readonly unknown[] }
);

interface MalformedRecords {
  readonly describeFirstError: () => string;
  /** The number of values before the first malformed record. */
  readonly firstIndex: number;
  count: number;
}

/** Buffers the values of `files` until one identifies a log format. After that, only their messages stay in memory. */
export async function readFileContent(files: Iterable<AsyncIterable<Buffer>>, parse: JsonParser): Promise<FileContent> {
  const values: unknown[] = [];
  const logs: ParsedLog[] = [];
  let format: LogFormat | undefined;
  let parser: LogParser | undefined;
  let malformed: MalformedRecords | undefined;

  function onMalformed(describeError: () => string): void {
    malformed ??= { describeFirstError: describeError, firstIndex: values.length, count: 0 };
    malformed.count++;
  }

  function addRecord(logFormat: LogFormat, record: JsonObject): void {
    try {
      if ("createParser" in logFormat) {
        parser ??= logFormat.createParser();
        parser.addRecord(record);
      } else if (logFormat.matchesRecord(record)) logs.push(...logFormat.parseDocument(record).map(normalizeLog));
      else throw new UnknownShapeError(describeShape("record", record));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const isUnknownShape = error instanceof UnknownShapeError;
      if (isUnknownShape || "parseDocument" in logFormat) {
        const cause = isUnknownShape ? `has ${error.message}.` : `in a message, ${error.message}`;
        throw new InputError(
          `Unknown log format: it resembles the ${logFormat.agentName} log, but ${cause} ${EXPECTED_INPUT_HINT}`,
        );
      }
      onMalformed(() => `In a message, ${error.message}`);
    }
  }

  function onValue(value: unknown): void {
    values.push(value);
    format ??= detectLogFormat(value);
    if (format) for (const record of values.splice(0).flat()) addRecord(format, asJsonObject(record));
  }

  function consumeElement(element: unknown): boolean {
    format ??= detectLogFormat(element);
    if (format) onValue(element);
    return format !== undefined;
  }

  function consumeHeader(header: JsonObject): boolean {
    const headerFormat = logFormats.find(({ matchesRecord }) => matchesRecord(header));
    const field = headerFormat && "recordsField" in headerFormat ? headerFormat.recordsField : undefined;
    return (
      field !== undefined && field in header && (format ?? headerFormat) === headerFormat && consumeElement(header)
    );
  }

  const handlers = { onValue, consumeElement, consumeHeader, onMalformed, parse };
  for (const chunks of files) await readRecords(chunks, handlers);
  if (!format) return buildRequestContent(values, malformed);
  const source = `${format.agentName} log`;
  if (parser) logs.push(parser.buildLog());
  const isNormalized = !parser;
  // Releases the parser's state before the conversion.
  parser = undefined;
  return { source, logs: isNormalized ? logs : logs.splice(0).map(normalizeLog), warnings: buildWarnings(malformed) };
}

/** Puts tool results in order, and adds a warning that counts the omitted content. */
function normalizeLog({ warnings = [], ...log }: ParsedLog): ParsedLog {
  const omittedCounts = new Map<string, number>();
  const messages = orderToolResults(log.messages, (kind) =>
    omittedCounts.set(kind, (omittedCounts.get(kind) ?? 0) + 1),
  );
  const omissions = [...omittedCounts].map(([kind, count]) => `${kind} (${count})`).join(", ");
  return { ...log, messages, warnings: omissions ? [...warnings, `Omitted from the log: ${omissions}.`] : warnings };
}

function detectLogFormat(value: unknown): LogFormat | undefined {
  for (const record of [value].flat().filter(isJsonObject)) {
    // A message of a request can have any other field.
    if ("role" in record && ("content" in record || "parts" in record)) continue;
    const unsupportedName = findUnsupportedFileName(record);
    if (unsupportedName)
      throw new InputError(`Unsupported log format: it is ${unsupportedName}. ${EXPECTED_INPUT_HINT}`);
    const format = logFormats.find(({ matchesRecord }) => matchesRecord(record));
    if (format) return format;
  }
  return undefined;
}

function buildWarnings(malformed: MalformedRecords | undefined): string[] {
  if (!malformed) return [];
  const subject = malformed.count === 1 ? "a malformed record." : `${malformed.count} malformed records. The first:`;
  return [`Skipped ${subject} ${malformed.describeFirstError()}`];
}

function buildRequestContent(values: readonly unknown[], malformed: MalformedRecords | undefined): FileContent {
  // An interrupted writer truncates the last line. Skipping any other line would lose a message silently.
  const isOnlyTruncated = malformed?.count === 1 && malformed.firstIndex === values.length && values.length > 1;
  if (malformed && !isOnlyTruncated) throw new InputError(malformed.describeFirstError());
  if (values.length === 0) throw new InputError(`It is empty. ${EXPECTED_INPUT_HINT}`);
  return { requests: values.some(isMessage) ? [values] : values, warnings: buildWarnings(malformed) };
}

const isMessage = (value: unknown): boolean =>
  isJsonObject(value) && !("messages" in value) && ["role", "type", "parts"].some((field) => field in value);
