import { LRUCache } from "lru-cache";
import type { Original, SegmentHeader } from "../repository/segment.ts";
import type { SegmentReader } from "../repository/segment-reader.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";

export interface SegmentChunk {
  readonly header: SegmentHeader;
  readonly chunk: SegmentHeader["chunks"][number];
}

export interface IndexingContext extends SegmentChunk {
  readonly yieldIfDue: () => Promise<void> | undefined;
}

/**
 * Creates a function that returns the index of each of `chunks`, and builds each index once. A cached index is
 * reachable only through a segment header, which the caller has just loaded.
 */
export function createIndexLoader<Index extends { readonly byteCount: number }>(
  buildIndex: (originals: readonly Original[], context: IndexingContext) => Promise<Index>,
  { maxCacheBytes, sliceMs }: { readonly maxCacheBytes: number; readonly sliceMs?: number },
): (reader: SegmentReader, chunks: readonly SegmentChunk[]) => Promise<Index[]> {
  const cache = new LRUCache<string, Index>({
    maxSize: maxCacheBytes,
    sizeCalculation: ({ byteCount }) => byteCount + 1,
  });
  /** An index stays here until its whole load is cached, so that a concurrent load does not build it again. */
  const pendingIndexes = new Map<string, Promise<Index>>();
  /** A search holds all of its indexes at once and is usually followed by another, so they may exceed the cache. */
  let lastIndexes = new Map<string, Index>();

  return async (reader, chunks) => {
    const yieldIfDue = createEventLoopYielder(sliceMs);
    const indexes = new Map<string, Index>();
    const builtKeys: string[] = [];
    try {
      for (const { header, chunk } of chunks) {
        const { key } = chunk;
        const loadIndex = async (): Promise<Index> => {
          builtKeys.push(key);
          return buildIndex(await reader.loadOriginalsChunk(chunk), { header, chunk, yieldIfDue });
        };
        indexes.set(
          key,
          cache.get(key) ?? lastIndexes.get(key) ?? (await pendingIndexes.getOrInsertComputed(key, loadIndex)),
        );
      }
    } finally {
      for (const key of builtKeys) pendingIndexes.delete(key);
    }
    // Inserted after all lookups. Otherwise a history larger than the cache would evict each index just before its use.
    for (const [key, index] of indexes) cache.set(key, index);
    lastIndexes = indexes;
    return [...indexes.values()];
  };
}
