import type { Store, StoredConversation } from "../stores/store.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import { decodeConversationRecord } from "./conversation-record.ts";
import { decodeSegmentHeader } from "./format-v1.ts";
import { buildConversationKey, findLegacyPolicyHash, hashScope, SEGMENT_KEY_PREFIX } from "./keys.ts";
import { loadRecords } from "./load-records.ts";
import { REQUEST_OPTIONS_KEY_PREFIX, type StoredRequestOptions } from "./request-options-index.ts";

export interface ScopeSelection {
  readonly conversations: StoredConversation[];
  /** No record names their scope, so they may belong to any tenant. */
  readonly unattributed: StoredConversation[];
}

/** The store's index has no scope for a conversation of an earlier version or in a custom store, but its records may. */
async function findScopeHash(store: Store, { id, scope }: StoredConversation): Promise<string | undefined> {
  if (scope !== undefined) return scope;
  const record = decodeConversationRecord((await store.get([buildConversationKey(id)]))[0]);
  if (record) return record.scopeHash;
  const mayNameScope = (key: string): boolean =>
    key.startsWith(SEGMENT_KEY_PREFIX) || key.startsWith(REQUEST_OPTIONS_KEY_PREFIX);
  for await (const { key, value } of loadRecords(store, id, mayNameScope)) {
    const scopeName = (value as StoredRequestOptions | undefined)?.scope;
    if (typeof scopeName !== "string") continue;
    return key.startsWith(SEGMENT_KEY_PREFIX) ? decodeSegmentHeader(value)?.scopeHash : hashScope(scopeName);
  }
  return undefined;
}

async function loadLegacyPolicyHashes(store: Store, { id }: StoredConversation): Promise<string[]> {
  return (await store.keys(id)).flatMap((key) => findLegacyPolicyHash(key) ?? []);
}

/** Both lists are newest first. */
export async function selectScope(store: Store, scopeHash: string): Promise<ScopeSelection> {
  const yieldIfDue = createEventLoopYielder();
  const scopeHashes = new Map<StoredConversation, string | undefined>();
  for (const conversation of await store.list({ scope: scopeHash })) {
    scopeHashes.set(conversation, await findScopeHash(store, conversation));
    await yieldIfDue();
  }
  const filterByScope = (expected: string | undefined): StoredConversation[] =>
    [...scopeHashes].filter(([, hash]) => hash === expected).map(([conversation]) => conversation);

  // A `c1` key has a hash of the scope, the model and the policy, so conversations that share it share their scope.
  const unknown = filterByScope(undefined);
  const scopesByPolicy = new Map<string, string>();
  for (const [conversation, hash] of unknown.length > 0 ? scopeHashes : []) {
    if (hash === undefined) continue;
    for (const policyHash of await loadLegacyPolicyHashes(store, conversation)) scopesByPolicy.set(policyHash, hash);
    await yieldIfDue();
  }
  for (const conversation of unknown) {
    const policyHashes = await loadLegacyPolicyHashes(store, conversation);
    scopeHashes.set(conversation, policyHashes.map((policyHash) => scopesByPolicy.get(policyHash)).find(Boolean));
  }
  return { conversations: filterByScope(scopeHash), unattributed: filterByScope(undefined) };
}
