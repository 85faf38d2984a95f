import { type AttributedText, attributeText, getRangeText, isRequestText } from "../history/attribute-text.ts";
import { splitInlineReasoning } from "../history/fingerprint-message.ts";
import type { AttributionOptions } from "../history/text-rules.ts";
import type { CallPart, Message, Part, ResultPart, Role } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { isExcluded } from "../messages/numbered-message.ts";

type EntryKind = "user" | "assistant" | "error" | "result" | "harness" | "call" | "reasoning";

export interface TranscriptEntry {
  readonly tag: EntryKind;
  /** Determines the entry's share of the transcript. The default is `tag`. */
  readonly kind?: EntryKind;
  readonly text: string;
  /** Has more information than a short excerpt of `text`. */
  readonly shortText?: string | undefined;
}

export interface ExecutionEntries {
  readonly shortCallText: string | undefined;
  readonly resultEntry: TranscriptEntry;
}

export interface EntryOptions {
  readonly attributionOptions?: AttributionOptions;
  readonly describeExecution: (call: CallPart, result: ResultPart) => ExecutionEntries;
}

/** Describing an execution parses it, so only this many of the newest are described, to bound the time. */
const MAX_DESCRIBED_EXECUTIONS = 200;

/** Lists the entries of `messages`, except system and droppable messages. */
export function listTranscriptEntries(messages: readonly NumberedMessage[], options: EntryOptions): TranscriptEntry[] {
  const included = messages.flatMap((source) => (isExcluded(source) ? [] : source.message));
  const toolEntries = new Map<Part, TranscriptEntry>();
  for (const [call, result] of listExecutions(included).slice(-MAX_DESCRIBED_EXECUTIONS)) {
    const { shortCallText, resultEntry } = options.describeExecution(call, result);
    toolEntries.set(call, { ...buildCallEntry(call), shortText: shortCallText }).set(result, resultEntry);
  }
  return included.flatMap((message) => buildEntries(message, toolEntries, options.attributionOptions));
}

/** Calls that share an id, as in formats that have none, are answered in order. */
function listExecutions(messages: readonly Message[]): [CallPart, ResultPart][] {
  const openCalls = new Map<string, CallPart[]>();
  const executions: [CallPart, ResultPart][] = [];
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type === "call") openCalls.getOrInsert(part.id, []).push(part);
    if (part.type !== "result") continue;
    const call = openCalls.get(part.callId)?.shift();
    if (call) executions.push([call, part]);
  }
  return executions;
}

const buildCallEntry = (call: CallPart): TranscriptEntry => ({ tag: "call", text: `${call.name} ${call.arguments}` });

/** Text that a harness has inserted into a user's message gets its own entry, or none if it is ephemeral. */
function buildEntries(
  message: Message,
  toolEntries: ReadonlyMap<Part, TranscriptEntry>,
  options: AttributionOptions | undefined,
): TranscriptEntry[] {
  const ranges = message.role === "assistant" ? [] : attributeText(message, options);
  const buildRangeEntry = (range: AttributedText): TranscriptEntry => ({
    tag: isRequestText(range) ? "user" : "harness",
    text: getRangeText(message, range),
  });
  return message.parts.flatMap((part, index) => {
    const partRanges = ranges.filter(({ partIndex }) => partIndex === index);
    if (part.type !== "text" || partRanges.every(isRequestText))
      return toolEntries.get(part) ?? buildEntry(part, message.role) ?? [];
    return partRanges.filter(({ lifetime }) => lifetime !== "ephemeral").map(buildRangeEntry);
  });
}

function buildEntry(part: Part, role: Role): TranscriptEntry | undefined {
  const roleTag = role === "assistant" ? "assistant" : "user";
  switch (part.type) {
    case "text": {
      // A summary also applies to a history without this reasoning, which may quote another user's system prompt.
      const text = role === "assistant" ? splitInlineReasoning(part.text).answer : part.text;
      return text ? { tag: roleTag, text } : undefined;
    }
    case "media":
      return { tag: roleTag, text: `[${part.kind}]` };
    case "reasoning":
      return part.text ? { tag: "reasoning", text: part.text } : undefined;
    case "call":
      return buildCallEntry(part);
    case "result":
      return { tag: part.isError ? "error" : "result", text: part.text };
    case "opaque":
      return undefined;
  }
}
