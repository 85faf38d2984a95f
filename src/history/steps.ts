import { getParts } from "../messages/message.ts";
import { MAX_MESSAGES_PER_REQUEST, type OpenTurn } from "./find-open-turn.ts";
import type { History } from "./history.ts";
import type { ParsedMessage } from "./parsed-message.ts";

/** Whether the message is a user turn. A message that contains only a digest is not. */
export function startsHumanTurn({ message, digestTag }: ParsedMessage): boolean {
  return message.role === "user" && (!digestTag || Boolean(digestTag.textBefore || digestTag.textAfter));
}

/** The message of the open turn whose media is protected: the newest with media, or else the request. */
export function findOpenRequest({ requests, followUps }: OpenTurn<ParsedMessage>): ParsedMessage | undefined {
  return [...followUps, ...requests].find(({ message }) => getParts(message, "media")[0]) ?? requests[0];
}

/** The largest index at or before `index` at which a cut is valid. */
export function findStepStartIndex({ messages }: History, index: number): number {
  let startIndex = Math.min(index, messages.length - 1);
  while (startIndex > 0 && !messages[startIndex]?.pairing.startsStep) startIndex--;
  return Math.max(0, startIndex);
}

/** The start of the last response, or of the unanswered user messages. Trailing system messages belong to that step. */
export function findNewestStepIndex(history: History): number {
  const { messages } = history;
  const isUserMessage = (index: number): boolean =>
    messages[index]?.message.role === "user" && !messages[index].digestTag;
  const lastIndex = messages.findLastIndex(({ message }) => message.role !== "system");
  let index = lastIndex;
  while (lastIndex - index + 1 < MAX_MESSAGES_PER_REQUEST && isUserMessage(index) && isUserMessage(index - 1)) index--;
  return findStepStartIndex(history, index);
}

/** The step that contains `index`: one response with all of its results, or one other message. */
export function getStep(history: History, index: number): ParsedMessage[] {
  let endIndex = index + 1;
  while (history.messages[endIndex]?.pairing.startsStep === false) endIndex++;
  return history.messages.slice(findStepStartIndex(history, index), endIndex);
}
