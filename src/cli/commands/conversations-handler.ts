import { once } from "node:events";
import { findPossibleOnlyCopies } from "../../repository/conversation-repository.ts";
import { exportConversation } from "../../repository/export-conversation.ts";
import {
  copyConversations,
  deleteConversations,
  deleteScope,
  describeUnattributed,
  listScope,
} from "../../repository/tenants.ts";
import { findEvictions, sumBytes } from "../../stores/limits.ts";
import type { Store, StoredConversation } from "../../stores/store.ts";
import { markExactNumbers, restoreExactNumbers } from "../../util/exact-numbers.ts";
import { formatBytes } from "../quantities.ts";
import { getConversationByPrefix, runWithStore } from "../store-flag.ts";
import { alignColumns, escapeControlCharacters, formatCount, formatJson, printWarning } from "../terminal.ts";

export interface ConversationsFlags {
  readonly store?: string;
  readonly scope?: string;
  readonly json?: boolean;
  readonly olderThan?: number;
  readonly maxSize?: number;
  readonly force?: boolean;
  readonly dryRun?: boolean;
  readonly includeWithheld?: boolean;
  readonly to?: string;
  /** The command's arguments. With none, it applies to every conversation of the scope or the store. */
  readonly idPrefixes: readonly string[];
}

function printConversations(
  conversations: readonly StoredConversation[],
  verb: string,
  { json }: ConversationsFlags,
): void {
  if (json) {
    process.stdout.write(formatJson(conversations));
    return;
  }
  const rows = conversations.map(({ id, bytes, updatedAt, onlyCopy }) => [
    escapeControlCharacters(id),
    formatBytes(bytes),
    new Date(updatedAt).toISOString().replace(/\.\d+/, ""),
    onlyCopy ? "only copy" : "",
  ]);
  if (rows.length > 0)
    process.stdout.write(`${alignColumns([["ID", "SIZE", "UPDATED"], ...rows], "lrll").join("\n")}\n`);
  process.stderr.write(
    `${verb} ${formatCount(rows.length, "conversation")}, ${formatBytes(sumBytes(conversations))}.\n`,
  );
}

async function selectConversations(
  store: Store,
  { scope, idPrefixes }: ConversationsFlags,
): Promise<StoredConversation[]> {
  const stored = await (scope === undefined ? store.list() : listScope(store, scope));
  return idPrefixes.length > 0
    ? [...new Set(idPrefixes.map((prefix) => getConversationByPrefix(prefix, stored)))]
    : stored;
}

async function deleteAndPrint(
  store: Store,
  conversations: readonly StoredConversation[],
  flags: ConversationsFlags,
): Promise<void> {
  if (!flags.dryRun) await deleteConversations(store, conversations);
  printConversations(conversations, flags.dryRun ? "Would delete" : "Deleted", flags);
}

function encodeBytesAsBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return original instanceof Uint8Array || original instanceof ArrayBuffer
    ? new Uint8Array(original).toBase64()
    : value;
}

async function handleList(store: Store, flags: ConversationsFlags): Promise<void> {
  const subject = flags.scope === undefined ? "store" : "scope";
  printConversations(await selectConversations(store, flags), `The ${subject} holds`, flags);
}

async function handleExport(store: Store, flags: ConversationsFlags): Promise<void> {
  let exportCount = 0;
  for (const conversation of await selectConversations(store, flags)) {
    const exported = await exportConversation(store, conversation, {
      includeWithheld: flags.includeWithheld,
      getMessage: ({ native, numberLiterals }) => markExactNumbers(native, numberLiterals),
    });
    if (!exported) continue;
    exportCount++;
    const json = restoreExactNumbers(JSON.stringify(exported, encodeBytesAsBase64));
    if (!process.stdout.write(`${escapeControlCharacters(json)}\n`)) await once(process.stdout, "drain");
  }
  process.stderr.write(`Exported ${formatCount(exportCount, "conversation")}.\n`);
}

function handleCopy(store: Store, flags: ConversationsFlags): Promise<void> {
  const { scope } = flags;
  return runWithStore(flags.to, async (target) =>
    printConversations(await copyConversations(store, target, scope === undefined ? {} : { scope }), "Copied", flags),
  );
}

async function handleDelete(store: Store, flags: ConversationsFlags): Promise<void> {
  const { scope, idPrefixes, dryRun } = flags;
  if (scope === undefined || idPrefixes.length > 0 || dryRun)
    return deleteAndPrint(store, await selectConversations(store, flags), flags);
  const deleted = await deleteScope(store, scope, {
    onUnattributed: (data) => printWarning(describeUnattributed(data)),
  });
  printConversations(deleted, "Deleted", flags);
}

async function handlePrune(store: Store, flags: ConversationsFlags): Promise<void> {
  const { olderThan: maxAgeMs, maxSize: maxBytes, force } = flags;
  const stored = await selectConversations(store, flags);
  const possibleOnlyCopies = await findPossibleOnlyCopies(
    store,
    stored.map(({ id }) => id),
  );
  const marked = stored.map((entry) => (possibleOnlyCopies.has(entry.id) ? { ...entry, mayBeOnlyCopy: true } : entry));
  const overLimit = findEvictions(marked, { maxAgeMs, maxBytes });
  const deletable = overLimit.filter(({ onlyCopy, mayBeOnlyCopy }) => force || !(onlyCopy || mayBeOnlyCopy));
  await deleteAndPrint(store, deletable, flags);
  const keptCount = overLimit.length - deletable.length;
  if (keptCount > 0)
    printWarning(
      `Kept ${formatCount(keptCount, "conversation")} of which there may be no other copy. --force deletes those too.`,
    );
}

export const HANDLERS = {
  list: handleList,
  export: handleExport,
  copy: handleCopy,
  delete: handleDelete,
  prune: handlePrune,
};
