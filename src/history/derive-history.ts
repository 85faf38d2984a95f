import { runToCompletion } from "../util/yield-to-event-loop.ts";
import { computeHistoryTotals, type History } from "./history.ts";
import { buildParsedMessage, type ParsedMessage, type ParseOptions } from "./parsed-message.ts";

function withMessages(
  history: History,
  messages: readonly ParsedMessage[],
  nativeMessages: readonly unknown[],
): History {
  return { ...history, messages, nativeMessages, ...computeHistoryTotals(messages, history.systemAndTools) };
}

/** The history as it was when it had `length` messages. */
export function sliceHistory(history: History, length: number): History {
  return withMessages(history, history.messages.slice(0, length), history.nativeMessages.slice(0, length));
}

/** Gives the last messages these `numbers`. Returns `history` itself if no number changes. */
export function renumberHistory(history: History, numbers: readonly number[]): History {
  const startIndex = history.messages.length - numbers.length;
  if (numbers.every((number, offset) => number === history.messages[startIndex + offset]?.number)) return history;
  const messages = history.messages.map((parsed) => ({
    ...parsed,
    number: numbers[parsed.index - startIndex] ?? parsed.number,
  }));
  return withMessages(history, messages, history.nativeMessages);
}

/** Inserts messages that the client has dropped, at `startIndex`. */
export function restoreMessages(
  history: History,
  { startIndex, natives }: { readonly startIndex: number; readonly natives: readonly unknown[] },
  options: ParseOptions,
): History {
  if (natives.length === 0) return history;
  const nativeMessages = history.nativeMessages.toSpliced(startIndex, 0, ...natives);
  const messages = history.messages.slice(0, startIndex);
  for (let index = startIndex; index < nativeMessages.length; index++) {
    const native = nativeMessages[index];
    const cached = index < startIndex + natives.length ? undefined : history.messages[index - natives.length];
    const message = cached?.message ?? options.format.parseMessage(native);
    messages.push(runToCompletion(buildParsedMessage({ message, native, previous: messages.at(-1), cached }, options)));
  }
  return { ...withMessages(history, messages, nativeMessages), restoredRange: { startIndex, count: natives.length } };
}

/** Converts an index in `history` to one in the client's own messages. */
export function getClientIndex({ restoredRange }: History, index: number): number {
  if (!restoredRange || index < restoredRange.startIndex) return index;
  return Math.max(restoredRange.startIndex, index - restoredRange.count);
}

/** Converts an index in the client's own messages to one in `history`. */
export function findAlignedIndex({ restoredRange }: History, clientIndex: number): number {
  return restoredRange && clientIndex >= restoredRange.startIndex ? clientIndex + restoredRange.count : clientIndex;
}
