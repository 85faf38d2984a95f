import { parseIndexedMessage } from "../messages/parse-indexed-message.ts";
import { detectFormat } from "../providers/detect-format.ts";
import type { Format, FormatName } from "../providers/format.ts";
import { findModelFamily } from "../providers/shared/model-family.ts";
import { toFilePath } from "../stores/to-file-path.ts";
import { InputError } from "../util/errors.ts";
import { asJsonObject, isJsonObject, type JsonObject, updateAtPath } from "../util/json.ts";
import { findClineTask } from "./agents/cline.ts";
import type { ParsedLog } from "./agents/log-format.ts";
import { describeShape } from "./agents/unknown-shape.ts";
import { parseTranscript } from "./convert/parse-transcript.ts";
import { wrapMessagesInBody, writeRequest } from "./convert/write-request.ts";
import { findConversationFiles, isOpenHandsEventFile } from "./list-log-files.ts";
import { readBytes } from "./read-bytes.ts";
import { type FileContent, readFileContent } from "./read-file-content.ts";
import { EXPECTED_INPUT_HINT } from "./read-records.ts";
import { selectFinalRequests } from "./select-final-requests.ts";

export interface ReadOptions {
  /** The format of a request body or message list, when it cannot be detected. */
  readonly format?: FormatName;
  /** The output format. The default is the input format for a request body, and the model's format for a log. */
  readonly to?: FormatName;
  /** Overrides the model in the file. */
  readonly model?: string;
  /** In a file of several conversations: the id, the title or the number (from 1) of the one to read. */
  readonly select?: string;
  /** Replaces `JSON.parse`. */
  readonly parse?: (text: string) => unknown;
  readonly onProgress?: (byteCount: number) => void;
}

interface SelectionOptions extends ReadOptions {
  readonly defaultsToLastRequest?: boolean;
}

export interface Conversation {
  /** A request body or a message list that can be passed to `prepare`. */
  readonly request: unknown;
  readonly format: FormatName;
  /** The kind of file, such as "request body" or "Claude Code log". */
  readonly source: string;
  /** The title, id or number of the conversation, if the file has several. */
  readonly title?: string;
  /** The model of a message list, which has no field for it. */
  readonly model?: string;
  /** When each message of `request` was logged, in milliseconds since the epoch. */
  readonly timestampsMs?: readonly (number | undefined)[];
  /** Describes the skipped records and the omitted content. */
  readonly warnings: readonly string[];
}

const FORMATS_BY_FAMILY: Readonly<Record<string, FormatName>> = {
  claude: "anthropic",
  openai: "openai-responses",
  gemini: "gemini",
};

const MAX_LISTED_TITLES = 5;

/**
 * Reads a request, a list of messages or an agent's log from `path`, or from standard input for `-`. Of several
 * requests, the default is the last.
 */
export async function readConversation(path: string | URL, options: ReadOptions = {}): Promise<Conversation> {
  const conversations = await readFromPath(toFilePath(path), { ...options, defaultsToLastRequest: true });
  if (conversations.length === 1 && conversations[0]) return conversations[0];
  const titles = conversations.slice(0, MAX_LISTED_TITLES).map(({ title = "" }) => JSON.stringify(title.slice(0, 60)));
  throw new InputError(
    `${getDisplayName(toFilePath(path))}: It contains ${conversations.length} conversations, such as ${titles.join(", ")}. ` +
      "Pass --select with the id, the title or the number of one.",
  );
}

/** Like `readConversation`, but returns every conversation of a file that has several, such as a ChatGPT export. */
export async function readConversations(path: string | URL, options: ReadOptions = {}): Promise<Conversation[]> {
  return readFromPath(toFilePath(path), options);
}

async function readFromPath(path: string, options: SelectionOptions): Promise<Conversation[]> {
  try {
    if (isOpenHandsEventFile(path))
      throw new InputError("It is one event of an OpenHands conversation. Pass the directory that contains it.");
    const files = (path !== "-" && (await findConversationFiles(path))) || [path];
    const streams = files.values().map((file) => readBytes(file, options.onProgress));
    const content = await readFileContent(streams, options.parse ?? JSON.parse);
    return "logs" in content ? convertLogs(content, options) : convertRequests(content, options);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${getDisplayName(path)}: ${error.message}`, { cause: error });
  }
}

const getDisplayName = (path: string): string => (path === "-" ? "stdin" : path);

const createSelectionError = (select: string | undefined): InputError =>
  new InputError(`No conversation has the id, title or number "${select}".`);

function convertLogs(
  { logs, source, warnings }: Extract<FileContent, { logs: unknown }>,
  options: ReadOptions,
): Conversation[] {
  const { select } = options;
  const conversations: Conversation[] = [];
  const isSelected = ({ id, title }: ParsedLog, index: number): boolean =>
    select === undefined || [id, title, String(index + 1)].includes(select);
  if (!logs.some(isSelected)) throw createSelectionError(select);
  for (const [index, log] of logs.entries()) {
    const conversation = isSelected(log, index) ? convertTranscript(log, source, options) : undefined;
    if (!conversation) continue;
    conversations.push({
      ...conversation,
      ...(logs.length > 1 && { title: log.title || log.id || String(index + 1) }),
      warnings: [...(conversations.length === 0 ? warnings : []), ...conversation.warnings],
    });
  }
  if (conversations.length === 0) throw new InputError(`The ${source} contains no messages.`);
  return conversations;
}

function convertRequests(
  { requests, warnings }: Extract<FileContent, { requests: unknown }>,
  options: SelectionOptions,
): Conversation[] {
  const { select, defaultsToLastRequest } = options;
  if (select === undefined && defaultsToLastRequest && requests.length > 1) {
    const warning = `It contains ${requests.length} requests, and only the last is used. Pass --select with the number of another conversation.`;
    return [convertRequest(requests.at(-1), [...warnings, warning], options)];
  }
  const finalRequests = selectFinalRequests(requests, options.format);
  const conversations = finalRequests.flatMap((request, index) => {
    const title = String(index + 1);
    if (select !== undefined && select !== title) return [];
    const conversation = convertRequest(request, select !== undefined || index === 0 ? warnings : [], options);
    return { ...conversation, ...(finalRequests.length > 1 && { title }) };
  });
  if (conversations.length === 0) throw createSelectionError(select);
  return conversations;
}

function convertRequest(fileRequest: unknown, warnings: readonly string[], options: ReadOptions): Conversation {
  const { to, model } = options;
  const content = {
    request: fileRequest,
    source: Array.isArray(fileRequest) ? "message list" : "request body",
    warnings,
  };
  const clineTask = options.format ? undefined : findClineTask(content.request);
  const input: Omit<Conversation, "format"> = { ...content, ...(clineTask && { ...clineTask, source: "Cline task" }) };
  const format = detectRequestFormat(input.request, options.format ?? clineTask?.format);
  if (to && to !== format.name) {
    const transcript = parseTranscript(input.request, format);
    const conversation = convertTranscript(
      { ...transcript, model: transcript.model ?? input.model },
      input.source,
      options,
    );
    if (!conversation) throw new InputError(`The ${input.source} contains no messages.`);
    return { ...conversation, warnings: [...input.warnings, ...conversation.warnings] };
  }
  const request =
    to && Array.isArray(input.request) ? wrapMessagesInBody(input.request, to, model ?? input.model) : input.request;
  return { ...input, request: model ? replaceModel(request, model) : request, format: format.name };
}

/** Returns undefined if `transcript` has no messages. */
function convertTranscript(
  transcript: ParsedLog,
  source: string,
  { to, model, parse = JSON.parse }: ReadOptions,
): Conversation | undefined {
  const targetModel = model || transcript.model || undefined;
  const modelFormat = FORMATS_BY_FAMILY[findModelFamily(targetModel) ?? ""];
  const format = detectFormat(undefined, to ?? modelFormat ?? "openai-chat");
  const { request, timestampsMs, omittedCounts } = writeRequest(
    { ...transcript, model: targetModel },
    { format, parse },
  );
  if (format.getRequestFields(request).messages.length === 0) return undefined;
  const counts = [...omittedCounts].map(([kind, count]) => `${count} ${kind}${count === 1 ? "" : "s"}`);
  const omissions = [...(transcript.omittedNames ?? []), ...counts].join(", ");
  const warnings = [...(transcript.warnings ?? [])];
  if (omissions) warnings.push(`Omitted in the conversion to ${format.name}: ${omissions}.`);
  if (!model && modelFormat && modelFormat !== format.name && Object.values(FORMATS_BY_FAMILY).includes(format.name))
    warnings.push(`The request is now in the ${format.name} format, but its model is still ${targetModel}.`);
  return { request, format: format.name, source, warnings, ...(timestampsMs.some(Boolean) && { timestampsMs }) };
}

function replaceModel(request: unknown, model: string): unknown {
  return isJsonObject(request) ? updateAtPath(updateAtPath(request, ["model"], model), ["modelId"], model) : request;
}

/** Whether the content of `native` is in a field that no format reads, so that it would be parsed as empty. */
function hasUnreadContent(native: JsonObject): boolean {
  const hasAnyField = (fields: readonly string[]): boolean => fields.some((field) => native[field] != null);
  return (
    "role" in native &&
    !hasAnyField(["content", "parts"]) &&
    hasAnyField(["message", "text", "value", "blocks", "body", "data"])
  );
}

function detectRequestFormat(request: unknown, name: FormatName | undefined): Format {
  try {
    const format = detectFormat(request, name);
    const { messages } = format.getRequestFields(request);
    // Formats accept unrecognized items, so any array of objects with a `type` would be detected as a message list.
    const isUnrecognized = (native: unknown, index: number): boolean =>
      parseIndexedMessage(format, native, index).parts[0]?.type === "opaque" && !asJsonObject(native).role;
    if (!name && messages.length > 0 && messages.every(isUnrecognized))
      throw new InputError(`Unknown log format: it starts with ${describeShape("record", asJsonObject(messages[0]))}.`);
    const unreadMessage = messages.map(asJsonObject).find(hasUnreadContent);
    if (!name && unreadMessage)
      throw new InputError(`Unknown log format: it has ${describeShape("record", unreadMessage)}.`);
    return format;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      name ? `It cannot be read as ${name}: ${error.message}` : `${error.message} ${EXPECTED_INPUT_HINT}`,
    );
  }
}
