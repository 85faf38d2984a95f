import { decodeDeletionTime } from "../../repository/deletion-guard.ts";
import { buildConversationKey, buildScopeDeletionKey, hashScope } from "../../repository/keys.ts";
import type { Store } from "../../stores/store.ts";

export interface DisplayedConversation {
  readonly id: string;
  readonly scope: string;
  /** Empty for a conversation that has not been folded or clipped. */
  readonly storedIds: readonly string[];
  readonly startedAt: number;
}

/** Returns the ids of the conversations that any process has deleted from `store`, alone or with their scope. */
export async function findDeletedConversations(
  store: Store,
  conversations: readonly DisplayedConversation[],
): Promise<string[]> {
  const deletionTimes = await store.get(conversations.map(({ scope }) => buildScopeDeletionKey(hashScope(scope))));
  const storedIds = conversations.flatMap((conversation) => conversation.storedIds);
  const records = await store.get(storedIds.map(buildConversationKey));
  const deletedIds = new Set<string>();
  for (const [index, storedId] of storedIds.entries()) {
    if (!records[index] && (await store.keys(storedId)).length === 0) deletedIds.add(storedId);
  }
  return conversations
    .filter(
      ({ storedIds, startedAt }, index) =>
        decodeDeletionTime(deletionTimes[index]) >= startedAt || storedIds.some((id) => deletedIds.has(id)),
    )
    .map(({ id }) => id);
}
