import { LRUCache } from "lru-cache";
import { hashMessageInSlices } from "../messages/hash-message.ts";
import type { Role } from "../messages/message.ts";
import { parseIndexedMessage } from "../messages/parse-indexed-message.ts";
import type { Format, FormatName } from "../providers/format.ts";
import type { Store, StoredRecord } from "../stores/store.ts";
import { hashStrings } from "../util/hash-strings.ts";
import { type Interruptible, runInSlices } from "../util/yield-to-event-loop.ts";
import { hashScope } from "./keys.ts";

/** The options that are part of a checkpoint's key and cannot be derived from its history. */
export interface StoredRequestOptions {
  readonly format?: FormatName;
  readonly model?: string;
  readonly baseUrl?: string;
  readonly scope?: string;
}

export interface NativeHistory {
  readonly format: Format;
  readonly messages: readonly unknown[];
}

export const REQUEST_OPTIONS_KEY_PREFIX = "w";
const RECORD_BYTES = 300;
const MAX_CONVERSATIONS = 20_000;

interface HashedMessage {
  readonly format: Format;
  readonly previousHash: string;
  readonly prefixHash: string;
  readonly role: Role;
}

const hashedMessages = new WeakMap<object, HashedMessage>();

interface IndexedHistory extends NativeHistory {
  /** A scope that the user named, and that `recall` therefore knows. It separates tenants with equal histories. */
  readonly namedScope: string | undefined;
}

/** Results are cached by message object, so a message and its array must never be mutated. */
export type RequestIndexer = (
  history: IndexedHistory,
  options: StoredRequestOptions,
  state: { readonly conversationId: string; readonly isCheckpointReused: boolean },
) => Promise<void>;

/** Lets any process find the checkpoint of a history without credentials: possession of a history authorizes access. */
export function createRequestIndexer(
  saveRecords: (conversationId: string, records: StoredRecord[]) => Promise<unknown>,
): RequestIndexer {
  const savedHashes = new LRUCache<string, string>({ maxSize: MAX_CONVERSATIONS, sizeCalculation: () => 1 });
  /** Each indexed history, by its last message. It saves hashing a history that only grew. */
  const indexedHistories = new WeakMap<object, { conversationId: string; messages: readonly unknown[] }>();
  return async (history, { format, model, baseUrl, scope }, { conversationId, isCheckpointReused }) => {
    const { messages } = history;
    const previousEnd = Object(messages.findLast((message) => indexedHistories.has(message as object)));
    const previous = indexedHistories.get(previousEnd);
    indexedHistories.delete(previousEnd);
    const hasOnlyGrown =
      previous?.conversationId === conversationId &&
      previous.messages.every((message, index) => message === messages[index]);
    if (!isCheckpointReused || !hasOnlyGrown) {
      const hashes = await runInSlices(computePrefixHashes(history, hashedMessages));
      const [key] = buildIndexKeys(hashes.slice(-1), history.namedScope);
      // A client that drops or shortens old messages keeps its checkpoint, but not the prefix that was saved.
      if (key && !(isCheckpointReused && hashes.includes(savedHashes.get(conversationId) ?? ""))) {
        await saveRecords(conversationId, [{ key, value: { format, model, baseUrl, scope }, bytes: RECORD_BYTES }]);
        savedHashes.set(conversationId, hashes.at(-1));
      }
    }
    indexedHistories.set(Object(messages.at(-1)), { conversationId, messages });
  };
}

/** Loads the options saved for the longest prefix of `history`. Earlier versions put no scope in the key. */
export async function loadRequestOptions(
  store: Store,
  { namedScope, ...history }: IndexedHistory,
): Promise<StoredRequestOptions | undefined> {
  const hashes = await runInSlices(computePrefixHashes(history));
  const records = await store.get([
    ...buildIndexKeys(hashes),
    ...(namedScope ? buildIndexKeys(hashes, namedScope) : []),
  ]);
  return (records as (StoredRequestOptions | undefined)[]).findLast(
    (options) => options && (!namedScope || options.scope === namedScope),
  );
}

function buildIndexKeys(hashes: readonly string[], namedScope?: string): string[] {
  const suffix = namedScope ? hashScope(namedScope) : "";
  return hashes.map((hash) => REQUEST_OPTIONS_KEY_PREFIX + hash + suffix);
}

/**
 * Returns a prefix hash for the first message and for each response. Like a checkpoint key, it ignores the system
 * prompt, cache markers and the reminders that some clients append after the last response.
 */
function* computePrefixHashes(
  { format, messages }: NativeHistory,
  cache?: typeof hashedMessages,
): Interruptible<string[]> {
  const hashes: string[] = [];
  let previousHash = "";
  for (const [index, native] of messages.entries()) {
    let hashed = cache?.get(native as object);
    if (hashed?.previousHash !== previousHash || hashed.format !== format) {
      const message = parseIndexedMessage(format, native, index);
      hashed = {
        format,
        previousHash,
        prefixHash: hashStrings([previousHash, yield* hashMessageInSlices(message)]),
        role: message.role,
      };
      cache?.set(Object(native), hashed);
      yield;
    }
    if (hashed.role === "system") continue;
    previousHash = hashed.prefixHash;
    if (hashes.length === 0 || hashed.role === "assistant") hashes.push(previousHash);
  }
  return hashes;
}
