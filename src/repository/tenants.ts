import type { Store, StoredConversation } from "../stores/store.ts";
import { OptionsError } from "../util/errors.ts";
import { copyConversation } from "./copy-conversation.ts";
import { deleteSummaryNotes } from "./delete-summary-notes.ts";
import { saveDeletionTime } from "./deletion-guard.ts";
import { type ExportedConversation, type ExportOptions, exportConversation } from "./export-conversation.ts";
import { hashScope } from "./keys.ts";
import { selectScope } from "./select-scope.ts";

const MAX_CONCURRENT_DELETIONS = 8;
const MAX_DESCRIBED_IDS = 20;

/** What `deleteScope` has kept, because it names no scope and may be another tenant's. */
export interface UnattributedData {
  /** From an earlier version, or from a `compact` without a scope that no request has followed. */
  readonly conversations: readonly StoredConversation[];
  /** When the last summary note of an earlier version expires, in milliseconds since the epoch. */
  readonly notesExpireAt: number | undefined;
}

export interface DeleteScopeOptions {
  /** Called if the store has such data. The default logs a warning. */
  readonly onUnattributed?: (data: UnattributedData) => void;
}

export function describeUnattributed({ conversations, notesExpireAt }: UnattributedData): string {
  const ids = conversations.slice(0, MAX_DESCRIBED_IDS).map(({ id }) => id);
  return [
    "Data that names no scope was kept, and may be this tenant's.",
    ids.length > 0 && `Conversations (${conversations.length}), which can be deleted by id: ${ids.join(", ")}.`,
    notesExpireAt && `Summary notes: delete the scope again after ${new Date(notesExpireAt).toISOString()}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const warnOfUnattributed = (data: UnattributedData): void => console.warn(`Foldback: ${describeUnattributed(data)}`);

/** A missing tenant id must not select the conversations that have no scope, or those of every tenant. */
function hashRequiredScope(scope: unknown): string {
  if (typeof scope === "string" && scope !== "") return hashScope(scope);
  throw new OptionsError(`scope must be a non-empty string; received ${scope === "" ? '""' : typeof scope}.`);
}

/** The conversations of one tenant, newest first. */
export async function listScope(store: Store, scope: string): Promise<StoredConversation[]> {
  return (await selectScope(store, hashRequiredScope(scope))).conversations;
}

/** The stored messages and summaries of one tenant, one conversation at a time, newest first. */
export async function* exportScope(
  store: Store,
  scope: string,
  { includeWithheld = false }: ExportOptions = {},
): AsyncGenerator<ExportedConversation> {
  if (typeof includeWithheld !== "boolean")
    throw new OptionsError(`includeWithheld must be a boolean; received ${typeof includeWithheld}.`);
  for (const conversation of await listScope(store, scope)) {
    const exported = await exportConversation(store, conversation, { includeWithheld });
    if (exported) yield exported;
  }
}

/** Deletes in batches, so that no deletion spends its timeout in a queue. */
export async function deleteConversations(store: Store, conversations: readonly StoredConversation[]): Promise<void> {
  for (let start = 0; start < conversations.length; start += MAX_CONCURRENT_DELETIONS)
    await Promise.all(conversations.slice(start, start + MAX_CONCURRENT_DELETIONS).map(({ id }) => store.delete(id)));
  await store.wipeDeleted?.();
}

/**
 * Deletes the conversations of one tenant, only copies included, and returns them. Requests and summaries that are
 * under way in any process store nothing. If it rejects, call it again.
 */
export async function deleteScope(
  store: Store,
  scope: string,
  { onUnattributed = warnOfUnattributed }: DeleteScopeOptions = {},
): Promise<StoredConversation[]> {
  const scopeHash = hashRequiredScope(scope);
  // A full store rejects the note, and must still allow deletion.
  const isSaved = await saveDeletionTime(store, scopeHash).then(
    () => true,
    () => false,
  );
  const { conversations, unattributed } = await selectScope(store, scopeHash);
  const notesExpireAt = isSaved ? await deleteSummaryNotes(store, conversations) : undefined;
  await deleteConversations(store, conversations);
  if (!isSaved) {
    await saveDeletionTime(store, scopeHash);
    return [...(await deleteScope(store, scope, { onUnattributed })), ...conversations];
  }
  if (unattributed.length > 0 || notesExpireAt) onUnattributed({ conversations: unattributed, notesExpireAt });
  return conversations;
}

/** Copies the conversations of `source`, or of one scope, and returns them. `source` is unchanged. */
export async function copyConversations(
  source: Store,
  target: Store,
  options: { readonly scope?: string } = {},
): Promise<StoredConversation[]> {
  const conversations = await ("scope" in options ? listScope(source, options.scope as string) : source.list());
  const copied: StoredConversation[] = [];
  // Oldest first, so that the target lists them in the same order.
  for (const conversation of conversations.toReversed())
    if (await copyConversation(source, target, conversation)) copied.push(conversation);
  return copied.reverse();
}
