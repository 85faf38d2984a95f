import type { Store } from "../stores/store.ts";
import { StoreError } from "../util/errors.ts";
import { decodeOriginals } from "./format-v1.ts";
import { SEGMENT_KEY_PREFIX } from "./keys.ts";
import { removeInsertedText } from "./remove-inserted-text.ts";
import type { Original, OriginalsChunk, SegmentHeader } from "./segment.ts";
import { loadSegmentHeaders } from "./segments.ts";

/** Read access to the segments of one scope. A segment of another scope is treated as missing. */
export interface SegmentReader {
  /** Each segment and then its ancestors, newest first. Headers are never cached, so a deleted one is not returned. */
  loadAncestors(segmentIds: readonly string[]): Promise<SegmentHeader[]>;
  /** The header of each of `segmentIds`, without ancestors. */
  loadHeaders(segmentIds: readonly string[]): Promise<(SegmentHeader | undefined)[]>;
  /** Omits Foldback's own text. `chunk` must come from a header that this reader returned: it has no scope of its own. */
  loadOriginalsChunk(chunk: OriginalsChunk): Promise<readonly Original[]>;
  /** The ids of a conversation's segments on all of its branches, newest first. */
  listSegmentIds(conversationId: string): Promise<string[]>;
}

const MAX_CACHED_PARENT_IDS = 50_000;

/** Only a prefetch hint, so that a long chain of ancestors takes one round trip instead of one per fold. */
const cachedParentIds = new Map<string, string>();

function addCachedAncestorIds(segmentIds: readonly string[]): string[] {
  const allIds = new Set(segmentIds);
  for (const id of allIds) allIds.add(cachedParentIds.get(id) ?? id);
  return [...allIds];
}

/** Without `scopeHash` it reads every scope, which is for the store's owner only. */
export function createSegmentReader(store: Store, scopeHash?: string): SegmentReader {
  return {
    async loadAncestors(segmentIds): Promise<SegmentHeader[]> {
      if (cachedParentIds.size > MAX_CACHED_PARENT_IDS) cachedParentIds.clear();
      const headersById = new Map<string, SegmentHeader | undefined>();
      async function prefetchHeaders(requestedIds: readonly string[]): Promise<void> {
        const ids = addCachedAncestorIds(requestedIds);
        const headers = await loadSegmentHeaders(store, ids, scopeHash);
        for (const [index, id] of ids.entries()) headersById.set(id, headers[index]);
      }

      if (segmentIds.length > 0) await prefetchHeaders(segmentIds);
      const ancestors: SegmentHeader[] = [];
      const visitedIds = new Set<string>();
      for (const segmentId of segmentIds) {
        let id: string | undefined = segmentId;
        while (id !== undefined && !visitedIds.has(id)) {
          visitedIds.add(id);
          if (!headersById.has(id)) await prefetchHeaders([id]);
          const header = headersById.get(id);
          if (header) ancestors.push(header);
          if (header?.parentId) cachedParentIds.set(id, header.parentId);
          id = header?.parentId;
        }
      }
      return ancestors;
    },

    loadHeaders: (segmentIds) => loadSegmentHeaders(store, segmentIds, scopeHash),

    async loadOriginalsChunk(chunk): Promise<readonly Original[]> {
      const originals = decodeOriginals((await store.get([chunk.key]))[0]);
      if (originals) return originals.flatMap((original) => removeInsertedText(original, chunk));
      throw new StoreError(`The store has lost the originals of m${chunk.firstNumber} to m${chunk.lastNumber}.`);
    },

    async listSegmentIds(conversationId): Promise<string[]> {
      const segmentIds = (await store.keys(conversationId))
        .filter((key) => key.startsWith(SEGMENT_KEY_PREFIX))
        .map((key) => key.slice(SEGMENT_KEY_PREFIX.length));
      const headers = (await loadSegmentHeaders(store, segmentIds, scopeHash)).filter((header) => header !== undefined);
      return headers.sort((a, b) => b.storedAt - a.storedAt).map(({ id }) => id);
    },
  };
}
