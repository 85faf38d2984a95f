import { setImmediate } from "node:timers/promises";
import { BroadcastChannel } from "node:worker_threads";
import { createWipeScheduler } from "../stores/create-wipe-scheduler.ts";
import type { DiskStoreOptions } from "../stores/disk.ts";
import { createMemoryStore } from "../stores/memory.ts";
import { isStoreUrl, openStore, resolveStoreLocation } from "../stores/open.ts";
import type { Store } from "../stores/store.ts";
import { StoreError } from "../util/errors.ts";
import type { EmitEvent } from "./events.ts";
import type { HandlerOptions } from "./options.ts";

const MAX_RSS_GROWTH_BYTES = 24_000_000;
/** In a large file, one call can map several megabytes. */
const CALLS_PER_CHECK = 4;
const RELEASE_CHANNEL_NAME = "foldback-release-store";
const FALLBACK_STORE_BYTES = 32_000_000;

/** Opens the configured store. A disk store is wrapped for a long-running, latency-sensitive process. */
export async function openProxyStore({
  store,
  storeLimits,
  emitEvent,
}: Pick<HandlerOptions, "store" | "storeLimits"> & { readonly emitEvent: EmitEvent }): Promise<Store> {
  const location = resolveStoreLocation(store);
  if (isStoreUrl(location)) return openStore(location, storeLimits);
  const { createDiskStore } = await import("../stores/disk.ts");
  const options = { path: location, ...storeLimits };
  try {
    return withWriteBehindNotes(createReopeningStore((overrides) => createDiskStore({ ...options, ...overrides })));
  } catch (error) {
    if (location || !(error instanceof StoreError)) throw error;
    // Clients keep their full histories, so an unwritable home directory disables only recall.
    const message = `${error.message.replace(/\.$/, "")}. Memory is used instead, with no recall; --store or FOLDBACK_HOME sets another location.`;
    emitEvent({ event: "warning", code: "store-failed", message });
    return createMemoryStore({ maxBytes: FALLBACK_STORE_BYTES });
  }
}

/**
 * The database is memory-mapped: every accessed page counts toward the process's RSS until the file is closed. Threads
 * share one mapping, so the others are asked to close it too. Each opens it again for its next operation.
 */
function createReopeningStore(openDatabase: (overrides: DiskStoreOptions) => Store): Store {
  let runningWipe: Promise<unknown> | undefined;
  const { scheduleWipe: onDelete, flushWipe } = createWipeScheduler(async () => {
    const wiping = runOperation(async (store) => store.wipeDeleted?.());
    runningWipe = wiping.catch(() => {}).then(() => (runningWipe = undefined));
    await wiping;
  });
  let currentStore: Promise<Store> | undefined = Promise.resolve(openDatabase({ onDelete }));
  let closing: Promise<void> = Promise.resolve();
  let maxRssBytes = process.memoryUsage.rss() + MAX_RSS_GROWTH_BYTES;
  let callCount = 0;
  let isClosed = false;
  const pendingOperations = new Set<Promise<unknown>>();
  const channel = new BroadcastChannel(RELEASE_CHANNEL_NAME).unref();
  channel.onmessage = releaseStore;

  function releaseStore(): void {
    // Closing waits for a wipe, and every later operation waits for closing.
    if (runningWipe) return void runningWipe.then(releaseStore);
    const store = currentStore;
    if (!store) return;
    currentStore = undefined;
    closing = Promise.allSettled([store, ...pendingOperations]).then(async () => (await store).close());
    closing.catch(() => {});
  }

  async function reopenStore(): Promise<Store> {
    maxRssBytes = Infinity;
    await closing.catch(() => {});
    try {
      const store = openDatabase({ onDelete, isReopening: true });
      maxRssBytes = process.memoryUsage.rss() + MAX_RSS_GROWTH_BYTES;
      return store;
    } catch (error) {
      // A later call retries.
      currentStore = undefined;
      throw error;
    }
  }

  function runOperation<Value>(operation: (store: Store) => Promise<Value>): Promise<Value> {
    if (isClosed) return Promise.reject(new StoreError("The store is closed."));
    if (++callCount % CALLS_PER_CHECK === 0 && process.memoryUsage.rss() > maxRssBytes) {
      maxRssBytes = Infinity;
      channel.postMessage(undefined);
      releaseStore();
    }
    currentStore ??= reopenStore();
    const promise = currentStore.then(operation).finally(() => pendingOperations.delete(promise));
    pendingOperations.add(promise);
    return promise;
  }

  async function close(): Promise<void> {
    await Promise.allSettled(pendingOperations);
    await flushWipe();
    await runningWipe;
    isClosed = true;
    channel.close();
    releaseStore();
    return closing;
  }

  return {
    get: (keys) => runOperation((store) => store.get(keys)),
    put: (id, records, options) => runOperation((store) => store.put(id, records, options)),
    note: (key, value, options) => runOperation((store) => store.note(key, value, options)),
    list: (filter) => runOperation((store) => store.list(filter)),
    keys: (id) => runOperation((store) => store.keys(id)),
    delete: (id) => runOperation((store) => store.delete(id)),
    close,
  };
}

/**
 * Each response ends only after its usage is saved with `note`, so that the next request can read it. With a disk store
 * no other replica receives that request, so the value is served from memory until it is written.
 */
function withWriteBehindNotes(store: Store): Store {
  const pendingNotes = new Map<string, unknown>();
  return {
    ...store,
    async get(keys): Promise<unknown[]> {
      const pendingValues = keys.map((key) => pendingNotes.get(key));
      return (await store.get(keys)).map((value, index) => pendingValues[index] ?? value);
    },
    async note(key, value, options): Promise<boolean> {
      if (options.ifAbsent) return store.note(key, value, options);
      pendingNotes.set(key, value);
      const removePending = (): unknown => pendingNotes.get(key) === value && pendingNotes.delete(key);
      // A `note` value is a cache entry, so a failed write is ignored.
      setImmediate()
        .then(() => store.note(key, value, options))
        .then(removePending, removePending);
      return true;
    },
    close: () => setImmediate().then(store.close),
  };
}
