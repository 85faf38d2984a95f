import { isUtf8 } from "node:buffer";
import type { Database, RootDatabase } from "lmdb";
import { checkFormatVersion, type EncodedRecord, FORMAT_VERSION } from "./codec.ts";
import type { PutOptions, StoredConversation } from "./store.ts";

/** Each note write removes up to this many expired notes, so cleanup is bounded and faster than growth. */
const MAX_EXPIRED_NOTES_PER_WRITE = 16;
const MAX_EXPIRED_CONVERSATIONS_PER_WRITE = 8;

export interface Tables {
  readonly records: Database<Buffer, string>;
  readonly owners: Database<{ conversation: string; bytes: number }, string>;
  /** Each conversation's keys. */
  readonly members: Database<string, string>;
  readonly conversations: Database<StoredConversation, string>;
  readonly notes: Database<{ json: string; expiresAt: number }, string>;
  readonly expiries: Database<true, [expiresAt: number, key: string]>;
  /** Each conversation that has an `expiresAt`. */
  readonly retention: Database<true, [expiresAt: number, id: string]>;
}

export function openTables(root: RootDatabase, directory: string): Tables {
  const meta = root.openDB<number, string>("meta", { encoding: "json" });
  if (!meta.doesExist("format")) meta.putSync("format", FORMAT_VERSION, { noOverwrite: true });
  checkFormatVersion(meta.get("format") ?? FORMAT_VERSION, directory);
  return {
    records: root.openDB("records", { encoding: "binary" }),
    owners: root.openDB("owners", { encoding: "json" }),
    members: root.openDB("members", { encoding: "ordered-binary", dupSort: true }),
    conversations: root.openDB("conversations", { encoding: "json" }),
    notes: root.openDB("notes", { encoding: "json" }),
    expiries: root.openDB("expiries", { encoding: "json" }),
    retention: root.openDB("retention", { encoding: "json" }),
  };
}

export function findRecord({ records }: Tables, key: string): Buffer | undefined {
  const data = records.get(key);
  if (data && !isUtf8(data)) throw new SyntaxError(`Record ${key} is not valid UTF-8.`);
  return data;
}

export function findUnexpiredNote({ notes }: Tables, key: string): string | undefined {
  const note = notes.get(key);
  return note && note.expiresAt > Date.now() ? note.json : undefined;
}

function removeNote({ notes, expiries }: Tables, key: string): void {
  const note = notes.get(key);
  if (!note) return;
  notes.removeSync(key);
  expiries.removeSync([note.expiresAt, key]);
}

/** Returns true if it reached `limit`, so that more may have expired. */
export function removeExpiredNotes(tables: Tables, limit: number): boolean {
  const expired = [...tables.expiries.getKeys({ end: [Date.now()], limit })];
  for (const [, key] of expired) removeNote(tables, key);
  return expired.length === limit;
}

export function addNote(tables: Tables, key: string, note: { json: string; expiresAt: number }): void {
  removeExpiredNotes(tables, MAX_EXPIRED_NOTES_PER_WRITE);
  removeNote(tables, key);
  tables.notes.putSync(key, note);
  tables.expiries.putSync([note.expiresAt, key], true);
}

function removeKeyFromOwner({ owners, members, conversations }: Tables, key: string): void {
  const owner = owners.get(key);
  const stored = owner && conversations.get(owner.conversation);
  if (!stored) return;
  members.removeSync(stored.id, key);
  conversations.putSync(stored.id, { ...stored, bytes: stored.bytes - owner.bytes });
}

/** `retentionMs` is undefined if no conversation expires. Returns false if a required conversation does not exist. */
export function addRecords(
  tables: Tables,
  id: string,
  records: readonly EncodedRecord[],
  options: PutOptions & { readonly retentionMs: number | undefined },
): boolean {
  if ((records.length === 0 || options.ifExists) && !tables.conversations.doesExist(id)) return false;
  const uniqueRecords = new Map(records.map(({ key, data }) => [key, data]));
  for (const [key, data] of uniqueRecords) {
    removeKeyFromOwner(tables, key);
    tables.records.putSync(key, data);
    tables.owners.putSync(key, { conversation: id, bytes: data.length });
    tables.members.putSync(id, key);
  }
  const stored = tables.conversations.get(id);
  const { scope = stored?.scope, expires = stored?.expiresAt !== undefined, retentionMs } = options;
  const bytes = uniqueRecords.values().reduce((sum, data) => sum + data.length, stored?.bytes ?? 0);
  const onlyCopy = Boolean(stored?.onlyCopy || options.onlyCopy);
  const mayBeOnlyCopy = (options.mayBeOnlyCopy ?? stored?.mayBeOnlyCopy) || undefined;
  const updatedAt = Date.now();
  const expiresAt = expires && !onlyCopy && retentionMs !== undefined ? updatedAt + retentionMs : undefined;
  if (stored?.expiresAt !== undefined) tables.retention.removeSync([stored.expiresAt, id]);
  if (expiresAt !== undefined) tables.retention.putSync([expiresAt, id], true);
  tables.conversations.putSync(id, { id, bytes, updatedAt, onlyCopy, mayBeOnlyCopy, scope, expiresAt });
  return true;
}

export function removeConversation(
  { records, owners, members, conversations, retention }: Tables,
  id: string,
): boolean {
  for (const key of [...members.getValues(id)]) {
    records.removeSync(key);
    owners.removeSync(key);
  }
  members.removeSync(id);
  const expiresAt = conversations.get(id)?.expiresAt;
  if (expiresAt !== undefined) retention.removeSync([expiresAt, id]);
  return conversations.removeSync(id);
}

export function findExpiredKeys({ retention }: Tables): [expiresAt: number, id: string][] {
  return [...retention.getKeys({ end: [Date.now()], limit: MAX_EXPIRED_CONVERSATIONS_PER_WRITE })];
}

/** Removes a bounded number of expired conversations, and returns them. */
export function removeExpiredConversations(tables: Tables): StoredConversation[] {
  return findExpiredKeys(tables).flatMap(([expiresAt, id]) => {
    tables.retention.removeSync([expiresAt, id]);
    const stored = tables.conversations.get(id);
    // A write by an earlier version removes `expiresAt`, and leaves the index entry.
    return stored?.expiresAt === expiresAt && removeConversation(tables, id) ? stored : [];
  });
}
