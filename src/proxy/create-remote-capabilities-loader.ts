import { LRUCache } from "lru-cache";
import type { RpcClient } from "./rpc.ts";
import type { ServerCapabilities } from "./server-capabilities.ts";
import type { MainThreadMethods, ModelRequest } from "./worker-protocol.ts";

/** The main thread decides when to probe the server again. This only limits the messages between threads. */
const RELOAD_INTERVAL_MS = 1_000;

/** Loads from the main thread, but waits for it only while the model is new or loading. */
export function createRemoteCapabilitiesLoader(
  mainThread: RpcClient<MainThreadMethods>,
): (request: Pick<ModelRequest, "requestId" | "upstreamIndex">, model: string) => Promise<ServerCapabilities> {
  const cache = new LRUCache<string, ServerCapabilities>({ max: 256, ttl: RELOAD_INTERVAL_MS });
  return async ({ requestId, upstreamIndex }, model) => {
    const key = `${upstreamIndex} ${model}`;
    const cached = cache.peek(key, { allowStale: true });
    const isUsable = cached !== undefined && !cached.isLoading;
    if (isUsable && cache.has(key)) return cached;
    const loading = mainThread.call("loadCapabilities", { requestId, model });
    loading.then(
      (capabilities) => cache.set(key, capabilities),
      () => cache.delete(key),
    );
    return isUsable ? cached : loading;
  };
}
