import { findResponseIndexes, type History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { hashMessage } from "../messages/hash-message.ts";
import type { Usage } from "../messages/message.ts";
import { sumUsage } from "../messages/sum-usage.ts";
import type { Format } from "../providers/format.ts";
import type { Calibration } from "../tokens/calibration.ts";
import { createEventLoopYielder, MESSAGES_PER_SLICE } from "../util/yield-to-event-loop.ts";
import { type ExpiringCache, HOUR_MS } from "./expiring-cache.ts";
import { decodeUsageRecord, encodeUsageRecord, type UsageRecord } from "./format-v1.ts";
import {
  buildConversationUsageKey,
  buildRequestTimeKey,
  buildScaleKey,
  buildUsageKey,
  type RequestKeys,
} from "./keys.ts";

const USAGE_TTL_MS = 24 * HOUR_MS;
const SCALE_TTL_MS = 30 * 24 * HOUR_MS;
const REQUEST_TIME_TTL_MS = 30 * 24 * HOUR_MS;
const BATCH_SIZE = 256;

export interface UsageUpdate extends Omit<UsageRecord, "prefixHash"> {
  readonly history: History;
  readonly format: Format;
  readonly sentMessages: readonly unknown[];
  /** Set for a stored conversation, whose next request may not contain this one's last messages. */
  readonly conversationId: string | undefined;
  /** The new starting scale for other conversations with this model, if the report may change it. */
  readonly sharedScale: number | undefined;
}

export interface CalibrationValues {
  readonly sharedScale: unknown;
  readonly conversationValue: unknown;
  /** Those of `getRecentUsageKeys`. */
  readonly requestValues: readonly unknown[];
}

/** The key of the request whose last message is at `index`. */
function getUsageKey({ messages }: History, keys: RequestKeys, index: number): string {
  const { number, hash } = messages[index] ?? {};
  return buildUsageKey(keys, { number, hash, previousHash: messages[index - 1]?.hash });
}

/** When the last messages were edited, a client that replaces its history returns them under a second key. */
function getUsageKeys({ history, format, sentMessages }: UsageUpdate, keys: RequestKeys): string[] {
  const { messages, nativeMessages } = history;
  const key = getUsageKey(history, keys, messages.length - 1);
  if ([-1, -2].every((index) => sentMessages.at(index) === nativeMessages.at(index))) return [key];
  const [hash, previousHash] = [sentMessages.at(-1), sentMessages.at(-2)].map((native) =>
    native ? hashMessage(format.parseMessage(native)) : undefined,
  );
  return [key, buildUsageKey(keys, { number: messages.at(-1)?.number, hash, previousHash })];
}

/** The last index of this request and of the two before it. */
function findRequestEndIndexes(history: History): number[] {
  return [history.messages.length, ...findResponseIndexes(history, { maxCount: 2 })].map((length) => length - 1);
}

/** The usage keys of this request and the two before it. */
export function getRecentUsageKeys(history: History, keys: RequestKeys): string[] {
  return findRequestEndIndexes(history).map((index) => getUsageKey(history, keys, index));
}

/** The keys under which a release with `c1` checkpoints has recorded the usage of this request and the two before it. */
export function getLegacyUsageKeys(history: History, keys: RequestKeys): string[] {
  return getRecentUsageKeys(history, { ...keys, policyHash: keys.legacyPolicyHash });
}

/** The conversation's own newest calibration, or else the model's shared scale. */
export function resolveCalibration(
  history: History,
  { sharedScale, conversationValue, requestValues }: CalibrationValues,
  { digestSegmentId, priorScale }: { readonly digestSegmentId: string; readonly priorScale: number },
): Calibration {
  const endIndexes = findRequestEndIndexes(history);
  // A usage key covers only two messages, so another conversation may have written it.
  const isOwn = (record: UsageRecord | undefined, position: number): boolean =>
    record !== undefined &&
    (record.prefixHash === history.messages[endIndexes[position] ?? -1]?.prefixHash ||
      (digestSegmentId !== "" && record.digestSegmentId === digestSegmentId));
  const record = requestValues.map(decodeUsageRecord).find(isOwn) ?? decodeUsageRecord(conversationValue);
  if (record?.digestSegmentId === digestSegmentId) return record.calibration;
  return { scale: record?.calibration.scale ?? (typeof sharedScale === "number" ? sharedScale : priorScale) };
}

export async function saveUsage(cache: ExpiringCache, keys: RequestKeys, update: UsageUpdate): Promise<void> {
  const { history, conversationId, sharedScale } = update;
  const value = encodeUsageRecord({ ...update, prefixHash: history.messages.at(-1)?.prefixHash });
  const writes = getUsageKeys(update, keys).map((key) => cache.set(key, value, USAGE_TTL_MS));
  if (conversationId)
    writes.push(cache.setWithLocalCopy(buildConversationUsageKey(keys, conversationId), value, USAGE_TTL_MS));
  if (sharedScale) writes.push(cache.setWithLocalCopy(buildScaleKey(keys), sharedScale, SCALE_TTL_MS));
  await Promise.all(writes);
}

/** Identifies a conversation by its opening, because it has no stable id before its first checkpoint. */
export function getRequestTimeKey({ messages }: History, keys: RequestKeys): string {
  const responseIndex = messages.findIndex(({ message }) => message.role === "assistant");
  return buildRequestTimeKey(keys, messages.at(responseIndex > 0 ? responseIndex - 1 : -1)?.prefixHash ?? "");
}

export async function saveRequestTime(
  cache: ExpiringCache,
  keys: RequestKeys,
  { history, timeMs }: { readonly history: History; readonly timeMs: number },
): Promise<void> {
  await cache.set(getRequestTimeKey(history, keys), timeMs, REQUEST_TIME_TTL_MS);
}

/** Sums the usage of the responses in `messages`: a message's own, or else the one recorded for its request. */
export async function loadTotalUsage(
  cache: ExpiringCache,
  keys: RequestKeys,
  { history, messages }: { readonly history: History; readonly messages: readonly ParsedMessage[] },
): Promise<Usage | undefined> {
  const responses: ParsedMessage[] = [];
  const usages: (Usage | undefined)[] = [];
  const yieldIfDue = createEventLoopYielder();
  for (const parsed of messages) {
    if (parsed.message.role !== "assistant") continue;
    usages.push(parsed.message.usage);
    if (responses.push(parsed) % MESSAGES_PER_SLICE === 0) await yieldIfDue();
  }
  for (let end = responses.length; end > 0; end -= BATCH_SIZE) {
    const start = Math.max(0, end - BATCH_SIZE);
    const usageKeys = responses.slice(start, end).map(({ index }) => getUsageKey(history, keys, index - 1));
    const records = (await cache.get(usageKeys)).map(decodeUsageRecord);
    for (const [offset, record] of records.entries()) usages[start + offset] ??= record?.usage;
    // Records expire oldest first, so an empty batch ends the search.
    if (!records.some(Boolean)) break;
  }
  return sumUsage(usages);
}
