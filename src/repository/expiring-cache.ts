import { LRUCache } from "lru-cache";
import type { Store } from "../stores/store.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";

export const HOUR_MS = 3_600_000;
/** A search of a long unknown history reads several keys for each response. */
const MAX_KEYS_PER_READ = 2048;
const MAX_LOCAL_COPY_COUNT = 25_000;
/** A read does not return the remaining lifetime of a value. */
const READ_COPY_TTL_MS = 24 * HOUR_MS;

/** Small, expendable values in the store. While the store is unavailable, they are kept in this process. */
export interface ExpiringCache {
  /** Never rejects. It reads records as well as cache entries. */
  get(keys: readonly string[], onError?: (error: unknown) => void): Promise<unknown[]>;
  set(key: string, value: unknown, ttlMs: number): Promise<unknown>;
  /** Also keeps the value in this process, so that it applies if the store becomes unavailable later. */
  setWithLocalCopy: ExpiringCache["set"];
  /** Makes the local copy of `key` equal to `value`, which the store has returned. */
  updateLocalCopy(key: string, value: unknown): void;
}

export function createExpiringCache(store: Store): ExpiringCache {
  // `max` would allocate every entry in advance.
  const localCopies = new LRUCache<string, NonNullable<unknown>>({
    maxSize: MAX_LOCAL_COPY_COUNT,
    sizeCalculation: () => 1,
  });
  const setLocalCopy = (key: string, value: unknown, ttl = READ_COPY_TTL_MS): void =>
    void localCopies.set(key, value ?? undefined, { ttl });
  const readBatch: ExpiringCache["get"] = (keys, onError) =>
    store.get(keys).catch((error: unknown) => {
      onError?.(error);
      return keys.map((key) => localCopies.get(key));
    });
  const readInBatches: ExpiringCache["get"] = async (keys, onError) => {
    const yieldIfDue = createEventLoopYielder();
    const values: unknown[] = [];
    for (let start = 0; start < keys.length; start += MAX_KEYS_PER_READ) {
      values.push(...(await readBatch(keys.slice(start, start + MAX_KEYS_PER_READ), onError)));
      await yieldIfDue();
    }
    return values;
  };
  return {
    get: (keys, onError) => (keys.length > MAX_KEYS_PER_READ ? readInBatches : readBatch)(keys, onError),
    set: (key, value, ttlMs) => store.note(key, value, { ttlMs }).catch(() => setLocalCopy(key, value, ttlMs)),
    setWithLocalCopy(key, value, ttlMs): Promise<unknown> {
      setLocalCopy(key, value, ttlMs);
      return store.note(key, value, { ttlMs }).catch(() => undefined);
    },
    updateLocalCopy: setLocalCopy,
  };
}
