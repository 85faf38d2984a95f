// Each checkpoint is also listed under its newest responses and its opening, by keys that do not depend on the model,
// the policy or any other message. A history that no longer aligns with it can still find it, and withhold its redactions.
// Users' data contains these field names: add only optional fields.
import * as z from "zod/mini";
import { MIN_LONG_TEXT_LENGTH } from "../checkpoint/align/find-redactions.ts";
import { isRandomCallId } from "../checkpoint/align/random-call-ids.ts";
import { computeShortHash, getAnchorHash, getAnchorTextInSlices } from "../history/fingerprint-message.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { getParts, type Message } from "../messages/message.ts";
import type { StoredRecord } from "../stores/store.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { formatNameSchema, parseRecord } from "./format-v1.ts";
import { buildRelatedKey } from "./keys.ts";
import { isSubstantialResponse } from "./lookup-keys.ts";

/** A redaction may also change some of these responses. */
const LISTED_RESPONSE_COUNT = 4;
/** Bounds the work for a boilerplate response, which many conversations share. */
const MAX_CONVERSATION_COUNT = 8;
const BYTES_PER_ENTRY = 80;
const EDGE_LENGTH = 200;

const relatedSchema = z.object({ conversationId: z.string(), checkpointKey: z.string(), format: formatNameSchema });
const listSchema = z.array(relatedSchema);

export type RelatedCheckpoint = z.infer<typeof relatedSchema>;

/** A call's id survives an edit of its arguments, and a change of format. */
function findResponseId({ attributionOptions }: History, message: Message): string | undefined {
  if (message.role !== "assistant") return undefined;
  const callId = getParts(message, "call")[0]?.id ?? "";
  if (isRandomCallId(callId)) return computeShortHash(callId);
  return isSubstantialResponse(message) ? getAnchorHash(message, attributionOptions) : undefined;
}

/** The keys of the responses from `minIndex`, newest first. */
export function* listRelatedKeys(
  history: History,
  scopeHash: string,
  { minIndex = 0, maxCount = Infinity },
): Interruptible<string[]> {
  const keys = new Set<string>();
  for (let index = history.messages.length - 1; index >= minIndex && keys.size < maxCount; index--) {
    const responseId = findResponseId(history, history.messages[index]?.message as Message);
    if (responseId) keys.add(buildRelatedKey(scopeHash, responseId));
    yield;
  }
  return [...keys];
}

/**
 * The key of the first question and response, which leads to the newest checkpoint from any earlier turn. Then those of
 * both ends of a long first question, for a checkpoint that has too few responses.
 */
export function* listOpeningKeys(
  history: History,
  scopeHash: string,
  { includesEdges = true } = {},
): Interruptible<string[]> {
  const { messages, attributionOptions } = history;
  const getHash = ({ message }: ParsedMessage): string | undefined => getAnchorHash(message, attributionOptions);
  const question = messages.find(getHash);
  const response = messages.find((parsed) => parsed.message.role === "assistant" && getHash(parsed));
  const text = question && includesEdges ? yield* getAnchorTextInSlices(question.message, attributionOptions) : "";
  return [
    ...(question && response ? [`${getHash(question)}${getHash(response)}`] : []),
    ...(text.length >= MIN_LONG_TEXT_LENGTH ? [text.slice(0, EDGE_LENGTH), text.slice(-EDGE_LENGTH)] : []),
  ].map((source) => buildRelatedKey(scopeHash, computeShortHash("opening", source)));
}

/** The keys under which a checkpoint of `history` is listed. */
export function* listCheckpointRelatedKeys(history: History, scopeHash: string): Interruptible<string[]> {
  const keys = yield* listRelatedKeys(history, scopeHash, { maxCount: LISTED_RESPONSE_COUNT });
  const includesEdges = keys.length < LISTED_RESPONSE_COUNT;
  return [...new Set([...keys, ...(yield* listOpeningKeys(history, scopeHash, { includesEdges }))])];
}

/** The first checkpoint of each conversation in `lists`. */
export function selectRelatedCheckpoints(lists: readonly unknown[]): RelatedCheckpoint[] {
  const checkpoints = lists.flatMap((list) => parseRecord(listSchema, list) ?? []);
  const groups = Map.groupBy(checkpoints, ({ conversationId }) => conversationId);
  return groups
    .values()
    .take(MAX_CONVERSATION_COUNT)
    .map(([first]) => first as RelatedCheckpoint)
    .toArray();
}

export function buildRelatedRecord(key: string, storedList: unknown, checkpoint: RelatedCheckpoint): StoredRecord {
  const value = selectRelatedCheckpoints([[checkpoint], storedList]);
  return { key, value, bytes: value.length * BYTES_PER_ENTRY };
}
