import type { Format, FormatName, ToolDefinition } from "../../providers/format.ts";
import { type MessageWriter, omitIfEmpty } from "../../providers/message-writer.ts";
import type { PortableFlags, PortableMessage } from "../../providers/portable-message.ts";
import { providers } from "../../providers/registry.ts";
import type { JsonObject } from "../../util/json.ts";
import type { JsonParser } from "../json-text.ts";
import type { ParsedTranscript } from "../transcript.ts";
import { buildPortableMessages, type TimedMessage } from "./build-portable-messages.ts";
import { createCallConverter } from "./create-call-converter.ts";

export interface WrittenRequest {
  readonly request: JsonObject;
  /** The time of each message of `request`. */
  readonly timestampsMs: readonly (number | undefined)[];
  /** The number of parts of each kind that the format cannot represent. */
  readonly omittedCounts: ReadonlyMap<string, number>;
}

interface WrittenMessage extends PortableFlags {
  readonly role: PortableMessage["role"];
  readonly native: JsonObject;
  readonly timestampMs?: number;
}

const MAX_SEQUENTIAL_MERGE_LENGTH = 256;
const PLACEHOLDER_USER_MESSAGE: PortableMessage = {
  role: "user",
  content: [{ type: "text", text: "(The conversation starts here.)" }],
};

export function writeRequest(
  transcript: ParsedTranscript,
  { format, parse }: { readonly format: Format; readonly parse: JsonParser },
): WrittenRequest {
  const { model, replyTokens, tools = [] } = transcript;
  const writer = providers[format.name].messageWriter;
  const omittedCounts = new Map<string, number>();
  const portableMessages = buildPortableMessages(transcript.messages, {
    acceptsMedia: writer.acceptsMedia,
    convertCall: createCallConverter(model, parse),
    onOmitted: (kind) => omittedCounts.set(kind, (omittedCounts.get(kind) ?? 0) + 1),
  });
  const { requiresAlternatingRoles, responseAfterResults } = format.getConstraints([], model);
  // Chat templates that require alternating roles also accept only one system message.
  const mergesSystemMessages = requiresAlternatingRoles || !writer.writeSystem;
  const systemTexts = new Set<string>();
  const calledNames = new Set<string>();
  const written: WrittenMessage[] = [];
  for (const message of portableMessages) {
    if (message.role === "assistant") for (const { name } of message.calls) calledNames.add(name);
    if (message.role === "system" && mergesSystemMessages) systemTexts.add(message.text);
    else for (const writtenMessage of writeMessage(message, writer)) written.push(writtenMessage);
  }
  const system = [...systemTexts].join("\n\n") || undefined;
  if (!writer.writeSystem && written[0]?.role === "assistant")
    written.unshift(...writeMessage(PLACEHOLDER_USER_MESSAGE, writer));
  if (system) written.unshift(...writeMessage({ role: "system", text: system }, writer));

  const merged = requiresAlternatingRoles ? mergeAdjacentMessages(written, format, responseAfterResults) : written;
  const messages = merged.map(({ native, pinned, droppable }) =>
    omitUndefined(
      pinned || droppable ? { ...native, ...(pinned && { pinned }), ...(droppable && { droppable }) } : native,
    ),
  );
  const definitions = (writer.requiresTools ? addMissingTools(tools, calledNames) : tools).map(format.defineTool);
  const body = writer.writeBody({
    model,
    replyTokens: replyTokens || undefined,
    system,
    messages,
    tools: omitIfEmpty(definitions),
  });
  return { request: omitUndefined(body), timestampsMs: merged.map(({ timestampMs }) => timestampMs), omittedCounts };
}

/** Builds a request body for `messages` that are already in `format`. */
export function wrapMessagesInBody(
  messages: readonly JsonObject[],
  format: FormatName,
  model: string | undefined,
): JsonObject {
  return omitUndefined(providers[format].messageWriter.writeBody({ model, messages }));
}

function writeMessage(message: TimedMessage, writer: MessageWriter): WrittenMessage[] {
  const { role, pinned, droppable, timestampMs } = message;
  return writeNativeMessages(message, writer).map((native) => ({ role, pinned, droppable, timestampMs, native }));
}

function writeNativeMessages(message: PortableMessage, writer: MessageWriter): JsonObject[] {
  switch (message.role) {
    case "system":
      return writer.writeSystem ? [writer.writeSystem(message.text)] : [];
    case "user":
      return [writer.writeUser(message.content)];
    case "assistant":
      return writer.writeAssistant(message.text, message.calls);
    case "tool":
      return writer.writeResults(message.results);
  }
}

/** `separator` is the response that some models require between tool results and a user message. */
function mergeAdjacentMessages(messages: WrittenMessage[], format: Format, separator: unknown): WrittenMessage[] {
  // Each merge copies the accumulated content, so a long sequence is split recursively to avoid quadratic time.
  const middleIndex = messages.length >> 1;
  const mergeHalf = (half: WrittenMessage[]): WrittenMessage[] => mergeAdjacentMessages(half, format, separator);
  const isLong = messages.length > MAX_SEQUENTIAL_MERGE_LENGTH;
  const input = isLong ? [messages.slice(0, middleIndex), messages.slice(middleIndex)].flatMap(mergeHalf) : messages;
  const merged: WrittenMessage[] = [];
  for (const message of input) {
    if (separator && message.role === "user" && merged.at(-1)?.role === "tool") {
      merged.push({ role: "assistant", native: separator as JsonObject });
    }
    const last = merged.at(-1);
    const isMergeable = message.role === "user" && (last?.role === "user" || last?.role === "tool");
    const native = isMergeable && (format.mergeMessages(last.native, message.native) as JsonObject | undefined);
    if (!last || !native) merged.push(message);
    else {
      const flags = { pinned: last.pinned || message.pinned, droppable: last.droppable && message.droppable };
      merged[merged.length - 1] = {
        role: last.role,
        native,
        timestampMs: message.timestampMs ?? last.timestampMs,
        ...flags,
      };
    }
  }
  return merged;
}

function addMissingTools(tools: readonly ToolDefinition[], calledNames: ReadonlySet<string>): ToolDefinition[] {
  const missingNames = new Set(calledNames);
  for (const { name } of tools) missingNames.delete(name);
  return [...tools, ...[...missingNames].map((name) => ({ name, description: name, parameters: { type: "object" } }))];
}

function omitUndefined(fields: JsonObject): JsonObject {
  if (!Object.values(fields).includes(undefined)) return fields;
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
