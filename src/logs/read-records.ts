import { constants, isUtf8 } from "node:buffer";
import { InputError } from "../util/errors.ts";
import { createDocumentParser, type DocumentHandlers, type DocumentParser } from "./create-document-parser.ts";
import {
  describeSyntaxError,
  type JsonParser,
  parseLeadingValues,
  parseTrailingObject,
  tryParseJson,
} from "./json-text.ts";

interface ReadRecordsOptions extends DocumentHandlers {
  /** Part of a JSON Lines record is unreadable. Locating the error is slow, so its description is computed lazily. */
  onMalformed(describeError: () => string): void;
}

export const EXPECTED_INPUT_HINT =
  "Expected a request body or a list of messages (OpenAI Chat or Responses, Anthropic, Gemini, Bedrock, Ollama, " +
  "AI SDK, LangChain) or a log of Claude Code, Codex, pi, opencode, Gemini CLI, Forge, Factory Droid, Cursor, Cline, " +
  "Roo Code, OpenHands, SWE-agent or ChatGPT, as JSON or JSON Lines.";

const ENCODING_ERROR =
  "It is not UTF-8 text. If it has another encoding, convert it to UTF-8. " +
  "If it is compressed with anything but gzip or zstd, decompress it.";
const SQLITE_ERROR =
  "It is an SQLite database. Export one conversation first, with `opencode export` or Forge's `/dump`.";
const ZIP_ERROR = "It is a ZIP archive. Extract it first. In a ChatGPT export, the file to read is conversations.json.";
/** A larger document is parsed incrementally, and its syntax errors have a byte offset instead of a line and column. */
const MAX_BUFFERED_DOCUMENT_BYTES = 4 * 2 ** 20;
const NEWLINE = 0x0a;
const decoder = new TextDecoder();

/** Calls `onValue` for each JSON value of a file. */
export async function readRecords(chunks: AsyncIterable<Buffer>, options: ReadRecordsOptions): Promise<void> {
  const { parse, onValue, onMalformed } = options;
  let documentParser: DocumentParser | undefined;
  let layout: "unknown" | "lines" | "document" = "unknown";
  let lineNumber = 1;
  let buffers: Buffer[] = [];
  let bufferedByteCount = 0;

  function appendBytes(bytes: Buffer): void {
    buffers.push(bytes);
    bufferedByteCount += bytes.length;
    if (bufferedByteCount > constants.MAX_STRING_LENGTH) {
      throw new InputError(`The JSON value at line ${lineNumber} exceeds the size limit of 512 MiB.`);
    }
  }

  function flushLine(): void {
    const bytes = (buffers.length === 1 && buffers[0]) || Buffer.concat(buffers);
    const text = decoder.decode(bytes);
    if (/\S/.test(text)) {
      if (layout === "unknown") checkFirstLine(bytes, text, lineNumber);
      const { values, isComplete } = isUtf8(bytes) ? parseValues(text, parse) : { values: [], isComplete: false };
      if (layout === "unknown") layout = values.length > 0 ? "lines" : "document";
      if (layout === "document") return;
      for (const value of values) onValue(value);
      if (!isComplete) recoverLine(bytes, text, lineNumber);
    }
    buffers = [];
    bufferedByteCount = 0;
    lineNumber++;
  }

  function recoverLine(bytes: Buffer, text: string, number: number): void {
    onMalformed(() => (isUtf8(bytes) ? describeFirstError(text, number, parse) : `Line ${number} is not UTF-8 text.`));
    const lastValue = text.trimStart().startsWith("{") ? parseTrailingObject(text, parse) : undefined;
    if (lastValue !== undefined) onValue(lastValue);
  }

  const isDocument = (): boolean => layout === "document";

  /** Returns the offset in `chunk` at which JSON Lines resume, if the large value turns out to be their first line. */
  function feedDocumentParser(parser: DocumentParser, chunk: Buffer): number | undefined {
    const lineEndOffset = isDocument() ? 0 : chunk.indexOf(NEWLINE) + 1;
    parser.addBytes(chunk.subarray(0, lineEndOffset));
    if (lineEndOffset > 0 && !parser.isInsideValue()) {
      parser.end();
      documentParser = undefined;
      layout = "lines";
      lineNumber++;
      return lineEndOffset;
    }
    if (lineEndOffset > 0) layout = "document";
    parser.addBytes(chunk.subarray(lineEndOffset));
    return undefined;
  }

  function startDocumentParser(): void {
    const bytes = Buffer.concat(buffers.splice(0));
    bufferedByteCount = 0;
    // The prefix may end inside a character.
    const prefix = decoder.decode(bytes.subarray(0, 100));
    if (/\S/.test(prefix)) checkFirstLine(Buffer.from(prefix), prefix, lineNumber);
    documentParser = createDocumentParser(options);
    documentParser.addBytes(bytes);
  }

  const isLines = (): boolean => layout === "lines";
  for await (const chunk of chunks) {
    let start = documentParser ? feedDocumentParser(documentParser, chunk) : 0;
    if (start === undefined) continue;
    for (let end = chunk.indexOf(NEWLINE, start); end >= 0 && !isDocument(); end = chunk.indexOf(NEWLINE, start)) {
      appendBytes(chunk.subarray(start, end + 1));
      start = end + 1;
      flushLine();
    }
    appendBytes(chunk.subarray(start));
    if (!isLines() && bufferedByteCount > MAX_BUFFERED_DOCUMENT_BYTES) startDocumentParser();
  }
  if (documentParser) return documentParser.end();
  if (!isDocument()) flushLine();
  if (!isDocument()) return;

  const text = decodeUtf8(Buffer.concat(buffers.splice(0)));
  const { values, isComplete } = parseValues(text, parse);
  if (!isComplete) throw new InputError(describeFirstError(text, lineNumber, parse));
  for (const value of values) onValue(value);
}

/** Rejects a file that is not JSON before the rest of it is read. */
function checkFirstLine(bytes: Buffer, text: string, lineNumber: number): void {
  if (text.startsWith("SQLite format")) throw new InputError(SQLITE_ERROR);
  if (text.startsWith("PK\x03\x04")) throw new InputError(ZIP_ERROR);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new InputError(`${ENCODING_ERROR} ${EXPECTED_INPUT_HINT}`);
  if (/^\s*[{[]/.test(text)) return;
  const cause = `line ${lineNumber} starts with ${JSON.stringify(text.trim().slice(0, 24))}`;
  throw new InputError(`It is not a JSON object or array: ${cause}. ${EXPECTED_INPUT_HINT}`);
}

function decodeUtf8(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new InputError(ENCODING_ERROR);
  return decoder.decode(bytes);
}

function parseValues(text: string, parse: JsonParser): { values: unknown[]; isComplete: boolean } {
  const singleValue = tryParseJson(text, parse);
  if (singleValue !== undefined) return { values: [singleValue], isComplete: true };
  const { values, endOffset } = parseLeadingValues(text, parse);
  return { values, isComplete: text.slice(endOffset).trim() === "" };
}

function describeFirstError(text: string, firstLineNumber: number, parse: JsonParser): string {
  const { endOffset } = parseLeadingValues(text, parse);
  // Replacing the valid values with spaces preserves the error's line and column.
  const padding = text.slice(0, endOffset).replace(/.+/g, (line) => " ".repeat(line.length));
  return describeSyntaxError(padding + text.slice(endOffset), firstLineNumber);
}
