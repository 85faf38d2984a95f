import type { History } from "../history/history.ts";
import type { Store } from "../stores/store.ts";
import { getErrorMessage } from "../util/errors.ts";
import type { Warning } from "../util/warning.ts";
import type { StateConfig, Storage } from "./conversation-state.ts";
import type { RedactedConversation } from "./find-checkpoint.ts";
import {
  type CachedRelatedSearch,
  findRelatedRedactions,
  type RelatedGroups,
  type RelatedSearch,
} from "./find-related-redactions.ts";
import { getRootId, isForkId } from "./keys.ts";
import { loadOrigin } from "./origin-record.ts";
import type { CachedDigestRedaction } from "./redacted-digest.ts";
import { loadWithheldMessages, withholdMessages } from "./withheld-messages.ts";

export interface CachedRedactions extends CachedRelatedSearch, CachedDigestRedaction {
  /** Those that the store has rejected. A later request may not show them again, because it finds a newer checkpoint. */
  unsavedRedactions?: readonly RedactedConversation[] | undefined;
  /** Identifies the redactions that were recorded last, which each request shows until the next checkpoint. */
  savedRedactionKeys?: ReadonlySet<string> | undefined;
}

interface RedactionQuery extends RelatedSearch {
  /** Undefined if the store could not be read. */
  readonly values: RelatedGroups<unknown> | undefined;
  /** The history's own conversation. */
  readonly conversationId: string;
  readonly digestRedaction?: RedactedConversation | undefined;
  readonly cached: CachedRedactions;
}

function getRedactionsKey({ conversationId, redactions }: RedactedConversation): string {
  return conversationId + redactions.map(({ hash, replacement }) => hash + replacement.hash).join();
}

async function withholdInConversation(
  store: Store,
  { attributionOptions }: History,
  { conversationId, redactions }: RedactedConversation,
): Promise<void> {
  await withholdMessages(store, conversationId, { redactions, attributionOptions });
  // A fork shares the messages of its first request with the conversation that it has diverged from.
  const origin = isForkId(conversationId) ? await loadOrigin(store, conversationId) : undefined;
  const shared = redactions.filter(({ number }) => number <= (origin?.lastNumber ?? -1));
  if (shared.length > 0)
    await withholdMessages(store, getRootId(conversationId), { redactions: shared, attributionOptions });
}

/** A branch that still sends the old text appears to redact the replacement in the other branch's conversation. */
async function omitReversals(
  store: Store,
  conversationId: string,
  redacted: readonly RedactedConversation[],
): Promise<RedactedConversation[]> {
  if (redacted.length === 0) return [];
  const { hashes } = await loadWithheldMessages(store, conversationId);
  return redacted.map((entry) => ({
    ...entry,
    redactions: entry.redactions.filter(
      ({ replacement }) => entry.conversationId === conversationId || !hashes.has(replacement.hash),
    ),
  }));
}

/** Withholds the old text of all that the history has redacted. Never rejects: the next request repeats what fails. */
export async function recordRedactions(
  storage: Storage,
  config: StateConfig,
  query: RedactionQuery,
): Promise<{ readonly warnings: Warning[]; readonly redacted: readonly RedactedConversation[] }> {
  const { store } = storage;
  const { history, search, values, conversationId, cached } = query;
  const pending = new Map<string, RedactedConversation>();
  const addPending = (entries: readonly RedactedConversation[] = []): void => {
    for (const entry of entries) pending.set(getRedactionsKey(entry), entry);
  };
  addPending(cached.unsavedRedactions);
  addPending(search.redacted);
  if (query.digestRedaction) addPending([query.digestRedaction]);
  cached.isComparisonPending = true;
  try {
    if (values) {
      const related = await findRelatedRedactions(storage, config, { ...query, values });
      addPending(await omitReversals(store, conversationId, related));
      Object.assign(cached, { comparedPrefix: history.messages.at(-1), isComparisonPending: false });
    }
    const keys = new Set(pending.keys());
    const redacted = [...pending.values()];
    for (const [key, entry] of pending) {
      if (!cached.savedRedactionKeys?.has(key)) await withholdInConversation(store, history, entry);
      pending.delete(key);
    }
    cached.savedRedactionKeys = keys;
    return { warnings: [], redacted };
  } catch (error) {
    const message = `The store could not record a redaction, so an export can still print the old text. ${getErrorMessage(error)}`;
    return { warnings: [{ code: "store-failed", message }], redacted: [] };
  } finally {
    cached.unsavedRedactions = [...pending.values()];
  }
}
