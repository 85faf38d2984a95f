import { getAnchorHash, getResponseTexts } from "../history/fingerprint-message.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import type { Message } from "../messages/message.ts";
import { buildPointerKey, type RequestKeys } from "./keys.ts";

const STORED_RESPONSE_COUNT = 6;
const MIN_RESPONSE_CHARS = 30;
/** Bounds the backward scan through a long run of messages of one kind. */
const MAX_SCANNED_MESSAGES = 200;

/** Up to `count` messages before `endIndex` that have an anchor and the given kind of role, newest first. */
function findAnchorsBefore(
  { messages, attributionOptions }: History,
  { endIndex, count, isResponse }: { endIndex: number; count: number; isResponse: boolean },
): ParsedMessage[] {
  const found: ParsedMessage[] = [];
  const minIndex = Math.max(0, endIndex - MAX_SCANNED_MESSAGES);
  for (let index = endIndex - 1; index >= minIndex && found.length < count; index--) {
    const parsed = messages[index] as ParsedMessage;
    const hasRole = (parsed.message.role === "assistant") === isResponse;
    if (hasRole && getAnchorHash(parsed.message, attributionOptions)) found.push(parsed);
  }
  return found;
}

function joinAnchorHashes(history: History, messages: readonly ParsedMessage[]): string {
  return messages.map(({ message }) => getAnchorHash(message, history.attributionOptions) ?? "").join("");
}

/** The index after the first message of a response that has text or a call. Later ones may not have arrived yet. */
function findResponseKeyEnd({ messages, attributionOptions }: History, responseIndex: number): number {
  let index = responseIndex;
  const hasAnchor = (): boolean =>
    Boolean(getAnchorHash((messages[index] as ParsedMessage).message, attributionOptions));
  while (!hasAnchor() && messages[index + 1]?.message.role === "assistant") index++;
  return index + 1;
}

/** The key of the request that consisted of the first `length` messages. Only a client that appends finds it again. */
export function getRequestKey(history: History, keys: RequestKeys, length: number): string {
  return buildPointerKey(keys, "request", history.systemPromptHash, history.messages[length - 1]?.prefixHash ?? "");
}

/**
 * Position-independent keys for a request whose newest response starts at `responseIndex`: the response with the
 * message before it, and the response with the previous response. They only propose candidates for `alignHistory`.
 */
export function getLookupKeys(history: History, keys: RequestKeys, responseIndex: number | undefined): string[] {
  if (responseIndex === undefined) {
    const opening = history.messages.slice(history.firstFoldableIndex, history.firstFoldableIndex + 1);
    return [buildPointerKey(keys, "opening", history.systemPromptHash, joinAnchorHashes(history, opening))];
  }
  const endIndex = findResponseKeyEnd(history, responseIndex);
  const responses = findAnchorsBefore(history, { endIndex, count: 2, isResponse: true });
  const prompts = findAnchorsBefore(history, { endIndex, count: 1, isResponse: false });
  return [
    buildPointerKey(keys, "exchange", joinAnchorHashes(history, [...responses.slice(0, 1), ...prompts])),
    buildPointerKey(keys, "responses", joinAnchorHashes(history, responses)),
  ];
}

export function isSubstantialResponse(message: Message): boolean {
  return getResponseTexts(message).reduce((length, text) => length + text.length, 0) >= MIN_RESPONSE_CHARS;
}

/** By anchor hash: those of the last `count` responses before `endIndex` that are long enough to identify a conversation. */
function findSubstantialResponses(history: History, endIndex: number, count: number): Map<string, Message> {
  const responses = findAnchorsBefore(history, { endIndex, count, isResponse: true });
  const substantial = responses.filter(({ message }) => isSubstantialResponse(message));
  return new Map(substantial.map(({ message }) => [getAnchorHash(message, history.attributionOptions) ?? "", message]));
}

export function findResponseHashes(history: History, endIndex: number): string[] {
  return [...findSubstantialResponses(history, endIndex, STORED_RESPONSE_COUNT).keys()];
}

/** The responses shortly before `endIndex` that are among a checkpoint's `responseHashes`, whatever else differs. */
export function findSharedResponses(history: History, endIndex: number, responseHashes: readonly string[]): Message[] {
  const responses = findSubstantialResponses(history, endIndex, 2 * STORED_RESPONSE_COUNT);
  return responseHashes.flatMap((hash) => responses.get(hash) ?? []);
}
