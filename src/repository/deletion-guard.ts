// Makes deletion final. A write to a stored conversation requires that it still exists. A write that creates one
// checks the scope's deletion time, which `deleteScope` saves before it lists the conversations.
import type { PutOptions, Store, StoredRecord } from "../stores/store.ts";
import { HOUR_MS } from "./expiring-cache.ts";
import { buildConversationKey, buildScopeDeletionKey } from "./keys.ts";

/** A process that has cached a checkpoint learns of the deletion for this long, even if the id is in use again. */
const DELETION_TIME_TTL_MS = 30 * 24 * HOUR_MS;

/** Shared by all writes that derive from one request, and updated by them. */
export interface DeletionGuard {
  /** The scope's deletion time when the request was read, or 0. If the store was not read, the request's own time. */
  readonly scopeDeletedAt: number;
  /** `stored`: the conversation has been seen in the store. `deleted`: nothing more is written. */
  status: "new" | "stored" | "deleted";
}

interface GuardedWrite extends PutOptions {
  readonly conversationId: string;
  readonly scopeHash: string;
  readonly records: readonly StoredRecord[];
}

export function decodeDeletionTime(value: unknown): number {
  return typeof value === "number" ? value : 0;
}

/** When `deleteScope` last began for the scope, in milliseconds since the epoch, or 0. */
async function loadDeletionTime(store: Store, scopeHash: string): Promise<number> {
  return decodeDeletionTime((await store.get([buildScopeDeletionKey(scopeHash)]))[0]);
}

/** The time always increases, so that the clocks of two machines are not compared. */
export async function saveDeletionTime(store: Store, scopeHash: string): Promise<void> {
  const deletedAt = Math.max(Date.now(), (await loadDeletionTime(store, scopeHash)) + 1);
  await store.note(buildScopeDeletionKey(scopeHash), deletedAt, { ttlMs: DELETION_TIME_TTL_MS });
}

/** Returns false if the conversation does not exist. It also checks that first, because a custom store may ignore `ifExists`. */
export async function putIfExists(
  store: Store,
  conversationId: string,
  records: readonly StoredRecord[],
  options?: PutOptions,
): Promise<boolean> {
  const [conversationValue] = await store.get([buildConversationKey(conversationId)]);
  if (!conversationValue && (await store.keys(conversationId)).length === 0) return false;
  return (await store.put(conversationId, records, { ...options, ifExists: true })) !== false;
}

/** Writes unless the conversation or its scope was deleted after the request was read, and updates `guard.status`. */
export async function putUnlessDeleted(store: Store, guard: DeletionGuard, write: GuardedWrite): Promise<void> {
  const { conversationId, scopeHash, records, ...options } = write;
  const isScopeDeleted = async (): Promise<boolean> =>
    (await loadDeletionTime(store, scopeHash).catch(() => 0)) > guard.scopeDeletedAt;
  if (guard.status === "deleted" || (await isScopeDeleted())) {
    guard.status = "deleted";
  } else if (guard.status === "stored") {
    if (!(await putIfExists(store, conversationId, records, options))) guard.status = "deleted";
  } else {
    await store.put(conversationId, records, options);
    // A deletion that began during the write may have listed the scope before this conversation existed.
    guard.status = (await isScopeDeleted()) ? "deleted" : "stored";
    if (guard.status === "deleted") await store.delete(conversationId);
  }
}
