import { LRUCache } from "lru-cache";
import type { Report } from "../compactor/report.ts";
import { hashMessage } from "../messages/hash-message.ts";
import type { Message, Part } from "../messages/message.ts";
import type { Format } from "../providers/format.ts";
import { formats } from "../providers/registry.ts";

export interface UsageSample {
  /** Groups the samples of one client and one model. */
  readonly key: string;
  /** The request that was sent upstream. */
  readonly request: unknown;
  readonly report: Pick<Report, "format" | "tokensAfter" | "messagesAfter">;
  /** The input tokens that the server reported. */
  readonly reportedTokenCount: number;
}

interface UsageHistory {
  /** A lower bound of the window. */
  readonly maxTokenCount: number;
  readonly lastTokenCount: number;
  readonly messageCount: number;
  /** The number of times, in the current sequence of growing requests, that the count did not grow as predicted. */
  readonly stallCount: number;
  /** The last request's newest response. A request of the same conversation has it at the same index. */
  readonly response?: { readonly index: number; readonly hash: string | undefined };
}

const EMPTY_HISTORY: UsageHistory = { maxTokenCount: 0, lastTokenCount: 0, messageCount: Infinity, stallCount: 0 };
/** No window is this small, so a lower count means that the server does not count tokens. */
const MIN_TOKEN_COUNT = 1_024;
/** An edited history or a sibling branch can cause one or two false stalls. */
const MIN_STALL_COUNT = 3;
/** Less than a step's framing tokens, and more than the estimator's error, respectively. */
const [MIN_GROWTH_TOKENS, MIN_SHORTFALL_TOKENS] = [16, 100];
/** The server drops whole messages, so its counts vary slightly. */
const COUNT_TOLERANCE_FACTOR = 1.1;
/** An upper bound on the average for any tokenizer, independent of the estimator. */
const MAX_CHARACTERS_PER_TOKEN = 6;

/**
 * Infers the window of a server that silently truncates its input. For a long history, such a server reports less than
 * half of the predicted count. A history that grows past the window is predicted from the last count, so each
 * prediction is off by only one step; there, the evidence is that the counts stop growing.
 */
export function createTruncationDetector(): (sample: UsageSample) => number | undefined {
  const histories = new LRUCache<string, UsageHistory>({ max: 1_000, ttl: 3_600_000 });

  return ({
    key,
    request,
    report: { format, tokensAfter: predictedTokenCount, messagesAfter: messageCount },
    reportedTokenCount,
  }) => {
    const previous = histories.get(key) ?? EMPTY_HISTORY;
    const maxTokenCount = Math.max(previous.maxTokenCount, reportedTokenCount);
    const { messages } = formats[format].getRequestFields(request);
    const parseMessage = (index: number): Message => formats[format].parseMessage(messages[index]);
    const hashMessageAt = (index = -1): string | undefined =>
      index in messages ? hashMessage(parseMessage(index)) : undefined;
    const responseIndex = messages.findLastIndex((_, index) => parseMessage(index).role === "assistant");
    const isContinuation =
      messageCount > previous.messageCount &&
      reportedTokenCount <= previous.maxTokenCount * COUNT_TOLERANCE_FACTOR &&
      hashMessageAt(previous.response?.index) === previous.response?.hash;
    const hasStalled =
      reportedTokenCount < previous.lastTokenCount + MIN_GROWTH_TOKENS &&
      predictedTokenCount > reportedTokenCount + MIN_SHORTFALL_TOKENS;
    const stallCount = isContinuation ? previous.stallCount + Number(hasStalled) : 0;
    const isSuspect =
      reportedTokenCount >= MIN_TOKEN_COUNT &&
      (stallCount >= MIN_STALL_COUNT ||
        (predictedTokenCount > 2 * maxTokenCount &&
          JSON.stringify(request).length > MAX_CHARACTERS_PER_TOKEN * maxTokenCount));
    histories.set(key, {
      maxTokenCount,
      lastTokenCount: reportedTokenCount,
      messageCount,
      stallCount: isSuspect ? 0 : stallCount,
      response: { index: responseIndex, hash: hashMessageAt(responseIndex) },
    });
    return isSuspect && mustBeCountedInFull(request, formats[format]) ? maxTokenCount : undefined;
  };
}

/**
 * A server that does not truncate may still omit old reasoning, count media differently or clear history on request.
 */
function mustBeCountedInFull(request: unknown, format: Format): boolean {
  const { messages, isServerHeld } = format.getRequestFields(request);
  if (isServerHeld || Object(request).context_management) return false;
  return messages.every((nativeMessage) => format.parseMessage(nativeMessage).parts.every(isPlainPart));
}

function isPlainPart(part: Part): boolean {
  if (part.type === "text") return !part.text.includes("</think>");
  return part.type === "call" || (part.type === "result" && !part.media?.length);
}
