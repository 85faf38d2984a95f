import { LRUCache } from "lru-cache";
import { hashMessage } from "../messages/hash-message.ts";
import type { Message } from "../messages/message.ts";
import { parseIndexedMessage } from "../messages/parse-indexed-message.ts";
import type { RequestFields } from "../providers/format.ts";
import { InputError } from "../util/errors.ts";
import { hashStrings } from "../util/hash-strings.ts";
import { type Interruptible, SLICE_LENGTH } from "../util/yield-to-event-loop.ts";
import { cacheFingerprint } from "./fingerprint-message.ts";
import { computeHistoryTotals, type History } from "./history.ts";
import {
  appendToSnapshotInSlices,
  countUnchangedValues,
  createSnapshot,
  type MessageSnapshot,
  matchesSnapshot,
  splitSnapshot,
} from "./message-snapshot.ts";
import { buildParsedMessage, type ParsedMessage, type ParseOptions } from "./parsed-message.ts";
import { parseSystemAndTools, type SystemAndTools } from "./system-and-tools.ts";
import type { AttributionOptions } from "./text-rules.ts";

const CACHE_BYTES = 16 * 2 ** 20;
const OVERHEAD_BYTES_PER_MESSAGE = 1000;
/** The stages pause between messages, so the part count of one message bounds how long they block the event loop. */
const MAX_PARTS = 8192;

/** The parsed form of a conversation's last request. */
interface ParseCacheEntry {
  readonly snapshot: MessageSnapshot;
  readonly messages: readonly ParsedMessage[];
  readonly systemAndTools: SystemAndTools;
  readonly cacheKey: object;
  /** The estimated memory of `messages`. */
  readonly messageBytes: number;
}

/** `policyHash` partitions the cache: requests with equal values have equal `ParseOptions`. */
export type HistoryParser = (
  fields: RequestFields,
  options: ParseOptions & { readonly policyHash: string; readonly policy: AttributionOptions },
) => Interruptible<History>;

function isSamePrefix(first: ParsedMessage | undefined, second: ParsedMessage | undefined): boolean {
  return (
    first?.prefixHash === second?.prefixHash &&
    first?.cumulativeTokens === second?.cumulativeTokens &&
    first?.specialIndex === second?.specialIndex
  );
}

function estimateBytes(messages: readonly ParsedMessage[]): number {
  return messages.reduce((sum, { size }) => sum + size.bytes + OVERHEAD_BYTES_PER_MESSAGE, 0);
}

/**
 * Parses each message once. The cache is keyed by a conversation's newest response, and a hit is verified message by
 * message, so a wrong hit costs only time.
 */
export function createHistoryParser(): HistoryParser {
  const cache = new LRUCache<string, ParseCacheEntry>({ maxSize: CACHE_BYTES });

  return function* parseHistory(fields, options) {
    // The caller may append to its array while this request waits for the store.
    const nativeMessages = fields.messages.slice();
    const parseMessage = (index: number): Message => {
      const message = parseIndexedMessage(options.format, nativeMessages[index], index);
      if (message.parts.length <= MAX_PARTS) return message;
      throw new InputError(`Message ${index} has ${message.parts.length} parts, and the limit is ${MAX_PARTS}.`);
    };
    const buildKey = (index: number, hash: string): string => `${options.policyHash}${index}${hash}`;

    let cached: ParseCacheEntry | undefined;
    for (let index = nativeMessages.length - 1; index >= 0 && !cached && cache.size > 0; index--) {
      yield;
      const message = parseMessage(index);
      if (message.role !== "assistant") continue;
      const key = buildKey(index, hashMessage(message));
      cached = cache.peek(key);
      // The entry's snapshot is updated in place below, and parsing may still throw.
      cache.delete(key);
    }

    // A predicate receives the native message, so it may read any field.
    const ignoredFields = options.isPinned || options.isDroppable ? undefined : options.format.internalFields;
    const { snapshot = createSnapshot(ignoredFields), messages: cachedMessages = [], cacheKey = {} } = cached ?? {};
    const messages = cachedMessages.slice(0, countUnchangedValues(snapshot, nativeMessages));
    const firstChangedIndex = messages.length;
    const laterSnapshot = splitSnapshot(snapshot, firstChangedIndex);

    for (let index = firstChangedIndex; index < nativeMessages.length; index++) {
      yield;
      const [native, previous] = [nativeMessages[index], messages[index - 1]];
      // The caller may mutate a message during a pause, so there is none between this and `parseMessage`.
      yield* appendToSnapshotInSlices(snapshot, native, `Message ${index}`);
      const isUnchanged = matchesSnapshot(laterSnapshot, index - firstChangedIndex, native);
      const unchanged = isUnchanged ? cachedMessages[index] : undefined;
      if (unchanged && isSamePrefix(previous, cachedMessages[index - 1])) messages.push(unchanged);
      else {
        const message = unchanged?.message ?? parseMessage(index);
        const parsed = yield* buildParsedMessage({ message, native, previous, cached: cachedMessages[index] }, options);
        if (parsed.size.bytes > SLICE_LENGTH) yield* cacheFingerprint(parsed.message, options.policy);
        messages.push(parsed);
      }
    }
    const systemAndTools = yield* parseSystemAndTools(fields, cached?.systemAndTools, options);

    const newestResponse = messages.findLast(({ message }) => message.role === "assistant");
    if (newestResponse) {
      const removedBytes = estimateBytes(cachedMessages.slice(firstChangedIndex));
      const messageBytes =
        (cached?.messageBytes ?? 0) - removedBytes + estimateBytes(messages.slice(firstChangedIndex));
      // The size is capped, so that one very large conversation is still cached.
      const size = Math.min(Math.ceil(messageBytes + systemAndTools.bytes), CACHE_BYTES / 2);
      const entry = { snapshot, messages, systemAndTools, cacheKey, messageBytes };
      cache.set(buildKey(newestResponse.index, newestResponse.hash), entry, { size });
    }
    const systemMessages = messages.slice(
      0,
      messages.findIndex(({ isSystemPrompt }) => !isSystemPrompt),
    );
    return {
      systemPromptHash: hashStrings([systemAndTools.systemHash, ...systemMessages.map(({ hash }) => hash)]),
      attributionOptions: options.policy,
      wasCached: cached !== undefined,
      nativeMessages,
      messages,
      systemAndTools,
      cacheKey,
      appendedMessages: cached ? messages.slice(cachedMessages.length) : [],
      ...computeHistoryTotals(messages, systemAndTools),
    };
  };
}
