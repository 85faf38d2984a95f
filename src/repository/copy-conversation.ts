import type { Store, StoredConversation } from "../stores/store.ts";
import { buildPutOptions, decodeConversationRecord } from "./conversation-record.ts";
import { buildConversationKey } from "./keys.ts";
import { loadRecords } from "./load-records.ts";

/**
 * Adds the records that `target` lacks, in one atomic write, so a repeated copy replaces nothing newer. Returns false
 * if the conversation is deleted meanwhile.
 */
export async function copyConversation(
  source: Store,
  target: Store,
  { id, bytes, onlyCopy }: StoredConversation,
): Promise<boolean> {
  const conversationKey = buildConversationKey(id);
  const [sourceKeys, targetKeys] = [await source.keys(id), new Set(await target.keys(id))];
  const loaded = await Array.fromAsync(
    loadRecords(source, id, (key) => key === conversationKey || !targetKeys.has(key)),
  );
  if ((await source.keys(id)).length === 0) return false;
  const conversation = decodeConversationRecord(loaded.find(({ key }) => key === conversationKey)?.value);
  // The target's own conversation record stays, unless the source's protects the conversation from retention.
  const writesConversation = !targetKeys.has(conversationKey) || conversation?.removals.length;
  const records = loaded
    .filter(({ key, value }) => value !== undefined && (key !== conversationKey || writesConversation))
    .map((record) => ({ ...record, bytes: Math.ceil(bytes / sourceKeys.length) }));
  await target.put(id, records, { ...(writesConversation && conversation && buildPutOptions(conversation)), onlyCopy });
  return true;
}
