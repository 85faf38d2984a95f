import { getParts, hasPart } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { attributeText, getRangeText, isRequestText } from "./attribute-text.ts";
import { isContinuation } from "./is-continuation.ts";
import type { AttributionOptions } from "./text-rules.ts";

/** One request often spans several messages, such as a paste and a question. A longer run counts as history. */
export const MAX_MESSAGES_PER_REQUEST = 5;

export interface OpenTurn<Source> {
  /** The open request, followed by the requests that precede it with no response between them. */
  readonly requests: readonly Source[];
  /** The later continuations, mid-turn words and attachments, newest first. */
  readonly followUps: readonly Source[];
  /** The number after that of the last response before the request. Older `turn` text has expired. */
  readonly startNumber: number;
}

function classifyMessage(
  { message, droppable }: NumberedMessage,
  options: AttributionOptions,
): "request" | "followUp" | undefined {
  if (droppable || message.role === "assistant") return undefined;
  // A long turn has thousands of results, which contain no request.
  if (message.role === "tool" && !hasPart(message.parts, "text")) return undefined;
  const ranges = attributeText(message, options).filter(isRequestText);
  if (ranges.some((range) => !range.isFollowUp && !isContinuation(getRangeText(message, range)))) return "request";
  return ranges.length > 0 || (message.role === "user" && getParts(message, "media")[0]) ? "followUp" : undefined;
}

/** Finds the newest request in `messages`, which are oldest first. A bare continuation extends the request before it. */
export function findOpenTurn<Source extends NumberedMessage>(
  messages: readonly Source[],
  options: AttributionOptions,
): OpenTurn<Source> {
  const requests: Source[] = [];
  const followUps: Source[] = [];
  for (let index = messages.length - 1; index >= 0; index--) {
    const source = messages[index] as Source;
    const isComplete = source.message.role === "assistant" || requests.length === MAX_MESSAGES_PER_REQUEST;
    if (isComplete && requests.length > 0) return { requests, followUps, startNumber: source.number + 1 };
    const kind = classifyMessage(source, options);
    if (kind === "request") requests.push(source);
    else if (kind && requests.length === 0) followUps.push(source);
  }
  return { requests, followUps, startNumber: 0 };
}
