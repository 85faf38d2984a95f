import type { Store } from "./store.ts";

/** Wraps a caller's `store`, so that a method that throws synchronously rejects instead. */
export function toAsyncStore(store: Store): Store {
  return {
    get: async (...args) => store.get(...args),
    put: async (...args) => store.put(...args),
    note: async (...args) => store.note(...args),
    list: async (...args) => store.list(...args),
    keys: async (...args) => store.keys(...args),
    delete: async (...args) => store.delete(...args),
    close: async () => store.close(),
  };
}
