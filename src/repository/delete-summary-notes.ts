// An earlier version stored a conversation's first summary in a note, for up to an hour. A note names no scope.
import type { Store, StoredConversation } from "../stores/store.ts";
import { decodeOriginals, decodeSummaryRecord } from "./format-v1.ts";
import { ORIGINALS_KEY_PREFIX, SUMMARY_KEY_PREFIX } from "./keys.ts";
import { loadRecords } from "./load-records.ts";

/** This version writes no such note, and Redis scans all of its keys to list them. */
const storesWithoutNotes = new WeakSet<Store>();

/**
 * Deletes the notes whose summary ends at a stored message of `conversations`. Returns the latest expiry of the others,
 * in milliseconds since the epoch.
 */
export async function deleteSummaryNotes(
  store: Store,
  conversations: readonly StoredConversation[],
): Promise<number | undefined> {
  if (storesWithoutNotes.has(store)) return undefined;
  const listed = (await store.listNotes?.(SUMMARY_KEY_PREFIX)) ?? [];
  const values = await store.get(listed.map(({ key }) => key));
  const notes = listed.filter((_, index) => decodeSummaryRecord(values[index])?.summary);
  if (notes.length === 0) {
    storesWithoutNotes.add(store);
    return undefined;
  }
  const notesByPrefixHash = Map.groupBy(notes, ({ key }) => key.split(":").at(-1));
  for (const { id } of conversations) {
    for await (const { value } of loadRecords(store, id, (key) => key.startsWith(ORIGINALS_KEY_PREFIX))) {
      for (const { prefixHash } of decodeOriginals(value) ?? []) {
        for (const { key } of notesByPrefixHash.get(prefixHash) ?? []) await store.note(key, false, { ttlMs: 1 });
        notesByPrefixHash.delete(prefixHash);
      }
    }
  }
  const remaining = [...notesByPrefixHash.values()].flat();
  return remaining.sort((a, b) => b.expiresAt - a.expiresAt)[0]?.expiresAt;
}
