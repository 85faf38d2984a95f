import { once } from "node:events";
import { Redis } from "ioredis";
import { OptionsError } from "../util/errors.ts";
import { toStoreError } from "./to-store-error.ts";

export interface RedisConnectionOptions {
  /** `redis://` or `rediss://`. The store opens the connection, and closes it. */
  readonly url?: string;
  /** A client that the caller owns. The store does not close it. */
  readonly client?: Redis;
  /** The timeout for connecting and for each command. The default is 5 seconds. */
  readonly timeoutMs?: number;
}

interface RedisConnection {
  /** The host and the port, and never the credentials. */
  readonly address: string;
  /** Rejects with a StoreError immediately while the server is unavailable; ioredis alone would queue the command. */
  runCommand<Value>(command: (client: Redis) => Promise<Value>): Promise<Value>;
  close(): Promise<void>;
}

const MAX_RECONNECT_DELAY_MS = 1000;

function createClient(url: string | undefined): Redis {
  // The message omits the URL, which may contain a password.
  const invalidUrlError = new OptionsError(
    "A Redis store needs a client, or a URL such as redis://user:password@host:6379/0 " +
      "with any special characters of the password percent-encoded.",
  );
  if (url === undefined || !/^rediss?:\/\/[^/?#]+(\/\d*)?(\?[^@]*)?$/.test(url)) throw invalidUrlError;
  try {
    return new Redis(url, {
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      autoResendUnfulfilledCommands: false,
      disconnectTimeout: 100,
      retryStrategy: (attempt) => Math.min(attempt * 50, MAX_RECONNECT_DELAY_MS),
    });
  } catch {
    throw invalidUrlError;
  }
}

export function connectToRedis({
  url,
  client: externalClient,
  timeoutMs = 5000,
}: RedisConnectionOptions): RedisConnection {
  const client = externalClient ?? createClient(url);
  const address = client.options.path ?? `${client.options.host}:${client.options.port}`;
  let failureReason = "no connection";
  if (!externalClient) {
    client.on("error", (error: NodeJS.ErrnoException) => {
      failureReason = error.message || String(error.code);
    });
  }
  if (client.status === "wait") client.connect().catch(() => {});
  const initialConnection =
    client.status === "ready" || once(client, "ready", { signal: AbortSignal.timeout(timeoutMs) }).catch(() => {});
  const pendingCommands = new Set<Promise<unknown>>();
  /** While a timed-out command is unanswered, later commands fail immediately instead of queuing behind it. */
  let isStalled = false;
  const clearStall = (): void => {
    isStalled = false;
  };
  client.on("ready", clearStall);

  async function runWithTimeout<Value>(command: (client: Redis) => Promise<Value>): Promise<Value> {
    await initialConnection;
    let timer: NodeJS.Timeout | undefined;
    try {
      if (isStalled || client.status !== "ready") throw new Error(failureReason);
      const response = command(client);
      return await new Promise<Value>((resolve, reject) => {
        response.then(resolve, reject);
        timer = setTimeout(() => {
          failureReason = `no response within ${timeoutMs} ms`;
          reject(new Error(failureReason));
          isStalled = true;
          response.then(clearStall, clearStall);
          if (!externalClient) client.disconnect(true);
        }, timeoutMs);
      });
    } catch (error) {
      throw toStoreError(address, error);
    } finally {
      clearTimeout(timer);
    }
  }

  return {
    address,
    runCommand<Value>(command: (client: Redis) => Promise<Value>): Promise<Value> {
      const result = runWithTimeout(command);
      pendingCommands.add(result);
      return result.finally(() => pendingCommands.delete(result));
    },
    async close(): Promise<void> {
      await Promise.allSettled(pendingCommands);
      client.off("ready", clearStall);
      if (!externalClient) client.disconnect();
    },
  };
}
