import type { Redis } from "ioredis";
import { checkFormatVersion, decodeValues, encodeRecords, encodeValue, FORMAT_VERSION } from "./codec.ts";
import { enforceLimits, sortNewestFirst, validateStoreOptions } from "./limits.ts";
import { connectToRedis, type RedisConnectionOptions } from "./redis-connection.ts";
import { DELETE_SCRIPT, LIST_SCRIPT, PUT_SCRIPT } from "./redis-scripts.ts";
import { runRedisScript } from "./run-redis-script.ts";
import type { Store, StoredConversation, StoreLimits } from "./store.ts";
import { throwMalformedValue } from "./to-store-error.ts";

export interface RedisStoreOptions extends RedisConnectionOptions, StoreLimits {
  /** The prefix of every key. The default is `foldback:`. */
  readonly prefix?: string;
}

const KEYS_PER_SCAN = 5000;

type ConversationRow = [
  id: string,
  bytes: string,
  updatedAt: string,
  onlyCopy: number,
  mayBeOnlyCopy: number,
  scope: string | null,
];

/** Redis or Valkey, for several machines. It can be created while the server is down, and reconnects by itself. */
export function createRedisStore(options: RedisStoreOptions): Store {
  validateStoreOptions(options, ["url", "client", "prefix", "timeoutMs"]);
  const { prefix = "foldback:" } = options;
  const { address, runCommand, close } = connectToRedis(options);
  const buildValueKey = (key: string): string => `${prefix}value:${key}`;
  /** A hash from the key of each of the conversation's records to its byte count. */
  const buildSizesKey = (conversationId: string): string => `${prefix}sizes:${conversationId}`;
  const formatKey = `${prefix}format`;
  /** A hash from each record's key to its conversation. */
  const ownersKey = `${prefix}owners`;
  /** Each is indexed by conversation. */
  const indexKeys = ["bytes", "updated", "only-copy", "scopes", "possible-only-copy"].map((name) => prefix + name);

  /** Every read checks the format version, because the server can be replaced while this process runs. */
  async function readValues(client: Redis, keys: readonly string[]): Promise<(Buffer | null)[]> {
    const [version, ...values] = await client.mgetBuffer([formatKey, ...keys.map(buildValueKey)]);
    checkFormatVersion(Number(version ?? FORMAT_VERSION), address);
    return values;
  }

  function runWithFormatCheck<Value>(command: (client: Redis) => Promise<Value>): Promise<Value> {
    return runCommand((client) => readValues(client, []).then(() => command(client)));
  }

  async function deleteConversation(client: Redis, id: string, recordKeys: string[]): Promise<boolean> {
    const keys = [ownersKey, ...indexKeys, buildSizesKey(id), ...recordKeys.map(buildValueKey)];
    const result = await runRedisScript(client, DELETE_SCRIPT, keys, [id, ...recordKeys]);
    return Array.isArray(result) ? deleteConversation(client, id, result) : result === 1;
  }

  /** Appends one page to `notes`, and returns the next cursor. Unlike a record, a note has an expiry. */
  async function scanNotes(
    client: Redis,
    { cursor, keyPrefix, notes }: { cursor: string; keyPrefix: string; notes: { key: string; expiresAt: number }[] },
  ): Promise<string> {
    const valuePrefix = (client.options.keyPrefix ?? "") + buildValueKey("");
    const pattern = `${(valuePrefix + keyPrefix).replace(/[*?[\]\\]/g, "\\$&")}*`;
    const [nextCursor, valueKeys] = await client.scan(cursor, "MATCH", pattern, "COUNT", KEYS_PER_SCAN);
    const keys = valueKeys.map((valueKey) => valueKey.slice(valuePrefix.length));
    const ttlsMs = await Promise.all(keys.map((key) => client.pttl(buildValueKey(key))));
    for (const [index, ttlMs] of ttlsMs.entries())
      if (ttlMs > 0) notes.push({ key: keys[index] as string, expiresAt: Date.now() + ttlMs });
    return nextCursor;
  }

  const store: Store = {
    async get(keys): Promise<unknown[]> {
      const encodedValues = await runCommand((client) => readValues(client, keys));
      return decodeValues(encodedValues).catch(() => throwMalformedValue(address));
    },
    async put(id, records, { onlyCopy, mayBeOnlyCopy, ifExists, scope = "" } = {}): Promise<boolean> {
      const pairs = (await encodeRecords(records)).flatMap(({ key, data }) => [key, data]);
      const fixedKeys = [formatKey, ownersKey, ...indexKeys, ...records.map(({ key }) => buildValueKey(key))];
      const fixedArgs = [
        FORMAT_VERSION,
        Date.now(),
        onlyCopy ? 1 : 0,
        ifExists ? 1 : 0,
        scope,
        String(mayBeOnlyCopy ?? ""),
        records.length,
        ...pairs,
      ];
      async function putRecords(client: Redis, owners: string[]): Promise<unknown> {
        const keys = [...fixedKeys, ...owners.map(buildSizesKey)];
        const result = await runRedisScript(client, PUT_SCRIPT, keys, [...fixedArgs, ...owners]);
        return Array.isArray(result) ? putRecords(client, [...new Set([...owners, ...result])]) : result;
      }
      const version = await runCommand((client) => putRecords(client, [id]));
      checkFormatVersion(Number(version ?? FORMAT_VERSION), address);
      return version !== null;
    },
    note: (key, value, { ttlMs, ifAbsent }) =>
      runCommand(async (client) => {
        const flags = ["PX", Math.max(1, Math.ceil(ttlMs)), ...(ifAbsent ? ["NX"] : [])];
        return (await client.call("set", [buildValueKey(key), encodeValue(value), ...flags])) !== null;
      }),
    async list({ scope: requestedScope = "" } = {}): Promise<StoredConversation[]> {
      const conversations = new Map<string, StoredConversation>();
      let cursor = "0";
      do {
        const [nextCursor, rows] = (await runWithFormatCheck((client) =>
          runRedisScript(client, LIST_SCRIPT, indexKeys, [cursor, requestedScope]),
        )) as [string, ConversationRow[]];
        for (const [id, bytes, updatedAt, onlyCopy, mayBeOnlyCopy, scope] of rows) {
          conversations.set(id, {
            id,
            bytes: Number(bytes),
            updatedAt: Number(updatedAt),
            onlyCopy: onlyCopy === 1,
            ...(mayBeOnlyCopy === 1 && { mayBeOnlyCopy: true }),
            ...(scope && { scope }),
          });
        }
        cursor = nextCursor;
      } while (cursor !== "0");
      return sortNewestFirst([...conversations.values()]);
    },
    keys: (id) => runWithFormatCheck((client) => client.hkeys(buildSizesKey(id))),
    delete: (id) => runWithFormatCheck((client) => deleteConversation(client, id, [])),
    async listNotes(keyPrefix): Promise<{ key: string; expiresAt: number }[]> {
      const notes: { key: string; expiresAt: number }[] = [];
      let cursor = "0";
      do cursor = await runCommand((client) => scanNotes(client, { cursor, keyPrefix, notes }));
      while (cursor !== "0");
      return notes;
    },
    close,
  };
  return enforceLimits(store, options);
}
