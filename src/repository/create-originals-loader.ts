import { LRUCache } from "lru-cache";
import type { FoldedHistory, OriginalMessage, StoredOriginals } from "../checkpoint/resolve-originals.ts";
import { carryContext } from "../history/carry-context.ts";
import type { History } from "../history/history.ts";
import { isDeepEqual } from "../history/message-snapshot.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findMarkerIds } from "../messages/clip-marker.ts";
import { hashMessage } from "../messages/hash-message.ts";
import { getMediaParts, type Message } from "../messages/message.ts";
import { formats } from "../providers/registry.ts";
import type { Store } from "../stores/store.ts";
import { getErrorMessage, StoreError } from "../util/errors.ts";
import { type Interruptible, runInSlices } from "../util/yield-to-event-loop.ts";
import type { Original, Segment } from "./segment.ts";
import { loadSegment, loadSegmentHeaders } from "./segments.ts";
import { restoreSharedSegments } from "./shared-segments.ts";

const CACHE_TOKENS = 1_500_000;
const OVERHEAD_TOKENS_PER_MESSAGE = 100;
const BYTES_PER_TOKEN = 4;
const FOLDED_CACHE_BYTES = 4 * 2 ** 20;
const OVERHEAD_BYTES_PER_MESSAGE = 500;

/**
 * Loads the originals of a history that the client replaced with a result. Missing data is undefined; an unavailable
 * store rejects, because a fold without the originals would disconnect them from the conversation permanently.
 */
export interface OriginalsLoader {
  /** Lets the next load of `segmentId` return the same `Message` objects, for which the digest has cached its parsing. */
  cacheFoldedMessages(segmentId: string, messages: readonly ParsedMessage[]): void;
  /** All that the fold of `segmentId` and its ancestors removed. */
  loadFoldedHistory(segmentId: string | undefined, scopeHash: string): Promise<FoldedHistory | undefined>;
  loadOriginals(history: History, scopeHash: string): Promise<StoredOriginals>;
  /** The segments of a message's clip markers, newest first. A quoted marker has none. */
  loadClipSegments(message: Message, scopeHash: string): Promise<Segment[]>;
  /** The id of the conversation that the history's digest or markers belong to. */
  findConversationId(history: History, scopeHash: string): Promise<string | undefined>;
}

export function parseOriginal(original: Original, { format }: Pick<Segment, "format">): OriginalMessage {
  return { ...original, message: formats[format].parseMessage(original.native) };
}

export function throwLoadError(cause: unknown): never {
  const message = `Nothing was compacted: this history is replaced with each result, and the store could not return its originals. ${getErrorMessage(cause)}`;
  throw new StoreError(message, { cause });
}

/** A history is cached again at each load. */
const cacheSizes = new WeakMap<FoldedHistory, number>();

function computeCacheSize({ messages }: FoldedHistory): number {
  let size = 1;
  for (const { tokenCount, message } of messages) {
    const mediaBytes = getMediaParts(message).reduce((sum, { data }) => sum + (data?.length ?? 0), 0);
    size += tokenCount + mediaBytes / BYTES_PER_TOKEN + OVERHEAD_TOKENS_PER_MESSAGE;
    if (size >= CACHE_TOKENS / 2) return CACHE_TOKENS / 2;
  }
  return Math.ceil(size);
}

export function createOriginalsLoader(store: Store): OriginalsLoader {
  const cache = new LRUCache<string, FoldedHistory>({
    maxSize: CACHE_TOKENS,
    sizeCalculation: (history) => cacheSizes.getOrInsertComputed(history, computeCacheSize),
  });

  /** By segment id and message hash. */
  const foldedMessageCache = new LRUCache<string, ReadonlyMap<string, Message>>({ maxSize: FOLDED_CACHE_BYTES });

  /** Merges the originals of `segments` into `olderMessages`, in the order of their numbers. */
  function* mergeSegments(
    olderMessages: readonly OriginalMessage[],
    segments: readonly Segment[],
  ): Interruptible<OriginalMessage[]> {
    const messages = [...olderMessages];
    for (const segment of segments) {
      const cachedMessages = foldedMessageCache.get(segment.id);
      foldedMessageCache.delete(segment.id);
      for (const original of segment.originals) {
        const parsed = parseOriginal(original, segment);
        const message = cachedMessages?.get(original.hash);
        messages.push(message && isDeepEqual(message, parsed.message) ? { ...parsed, message } : parsed);
        yield;
      }
    }
    const minNewNumber = messages
      .slice(olderMessages.length)
      .reduce((min, { number }) => Math.min(min, number), Infinity);
    messages.sort((a, b) => a.number - b.number);
    // Earlier messages have the same predecessors as in the previous merge.
    const startIndex = messages.findLastIndex(({ number }) => number < minNewNumber) + 1;
    for (let index = startIndex; index < messages.length; index++) {
      const original = messages[index] as OriginalMessage;
      const previous = messages[index - 1];
      const isAdjacent = previous?.number === original.number - 1;
      const message = carryContext(original.message, isAdjacent ? previous.message : undefined);
      if (message !== original.message) messages[index] = { ...original, message };
      yield;
    }
    return messages;
  }

  /** Follows parent ids until it reaches the root or a cached ancestor, so a fold reads only the newest segment. */
  async function loadAncestors(segmentId: string, scopeHash: string): Promise<FoldedHistory | undefined> {
    const segments: Segment[] = [];
    let nextId: string | undefined = segmentId;
    while (nextId !== undefined && !cache.has(scopeHash + nextId)) {
      const segment = await loadSegment(store, nextId, scopeHash);
      if (!segment) return undefined;
      segments.push(segment);
      nextId = segment.parentId;
    }
    const cached = cache.get(scopeHash + nextId);
    cache.delete(scopeHash + nextId);
    if (!segments[0]) return cached;
    const { conversationId, summary, previousDigestText } = segments[0];
    const messages = await runInSlices(mergeSegments(cached?.messages ?? [], segments.toReversed()));
    return { conversationId, summary, previousDigestText, messages };
  }

  async function loadFoldedHistory(
    segmentId: string | undefined,
    scopeHash: string,
  ): Promise<FoldedHistory | undefined> {
    if (segmentId === undefined) return undefined;
    // The header is read even on a cache hit, because the conversation may have been deleted.
    const [header] = await loadSegmentHeaders(store, [segmentId], scopeHash).catch(throwLoadError);
    await restoreSharedSegments(store, header?.conversationId).catch(throwLoadError);
    const cached = cache.get(scopeHash + segmentId);
    // A segment that is stored again after a deletion has the same id and messages, but maybe another summary or owner.
    if (cached?.summary?.text !== header?.summary?.text || cached?.conversationId !== header?.conversationId)
      cache.delete(scopeHash + segmentId);
    const foldedHistory = header && (await loadAncestors(segmentId, scopeHash).catch(throwLoadError));
    cache.set(scopeHash + segmentId, foldedHistory);
    return foldedHistory;
  }

  async function loadClipSegments(message: Message, scopeHash: string): Promise<Segment[]> {
    for (const segmentId of findMarkerIds(message)) {
      const segment = await loadSegment(store, segmentId, scopeHash).catch(throwLoadError);
      const original = segment?.originals[0];
      if (!original || segment.replacementHash !== hashMessage(message)) continue;
      return [segment, ...(await loadClipSegments(parseOriginal(original, segment).message, scopeHash))];
    }
    return [];
  }

  return {
    loadFoldedHistory,
    loadClipSegments,

    cacheFoldedMessages(segmentId, messages): void {
      const size = Math.ceil(messages.reduce((sum, parsed) => sum + parsed.size.bytes + OVERHEAD_BYTES_PER_MESSAGE, 1));
      if (size > FOLDED_CACHE_BYTES) return;
      foldedMessageCache.set(segmentId, new Map(messages.map(({ hash, message }) => [hash, message])), { size });
    },

    async loadOriginals(history, scopeHash): Promise<StoredOriginals> {
      const unclippedMessages = new Map<number, OriginalMessage>();
      for (const { message, index, number, prefixHash } of history.markedMessages) {
        const segment = (await loadClipSegments(message, scopeHash)).at(-1);
        const original = segment?.originals[0];
        if (!original) continue;
        unclippedMessages.set(index, {
          ...parseOriginal(original, segment),
          number,
          prefixHash,
        });
      }
      return {
        foldedHistory: await loadFoldedHistory(history.digestMessage?.digestTag?.segmentId, scopeHash),
        unclippedMessages,
      };
    },

    async findConversationId(history, scopeHash): Promise<string | undefined> {
      const foldedHistory = await loadFoldedHistory(history.digestMessage?.digestTag?.segmentId, scopeHash);
      if (foldedHistory) return foldedHistory.conversationId;
      for (const { message } of history.markedMessages) {
        const [segment] = await loadClipSegments(message, scopeHash);
        if (segment) return segment.conversationId;
      }
      return undefined;
    },
  };
}
