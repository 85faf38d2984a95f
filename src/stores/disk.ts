import { OptionsError, StoreError } from "../util/errors.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import { decodeValues, encodeRecords, encodeValue } from "./codec.ts";
import { createWipeScheduler } from "./create-wipe-scheduler.ts";
import { getDefaultStorePath } from "./default-path.ts";
import { type Environment, openEnvironment } from "./disk-environment.ts";
import {
  addNote,
  addRecords,
  findExpiredKeys,
  findRecord,
  findUnexpiredNote,
  openTables,
  removeConversation,
  removeExpiredConversations,
  removeExpiredNotes,
  type Tables,
} from "./disk-tables.ts";
import { enforceLimits, mayHaveScope, sortNewestFirst, validateStoreOptions } from "./limits.ts";
import { FileFormatError } from "./lmdb-format.ts";
import { resolveStorePath } from "./resolve-store-path.ts";
import type { Store, StoredConversation, StoreLimits } from "./store.ts";
import { toFilePath } from "./to-file-path.ts";
import { toStoreError } from "./to-store-error.ts";

export interface DiskStoreOptions extends StoreLimits {
  /** A directory, created if missing. The default is under FOLDBACK_HOME, or else in the user's data directory. */
  readonly path?: string | URL;
  /** @internal This process has already validated every page of the file, so only its header and size are validated. */
  readonly isReopening?: boolean;
  /** @internal Called after each deletion. The caller then calls `wipeDeleted`, and the store schedules no wipe. */
  readonly onDelete?: () => void;
}

/** 30 days, and the hour by which a conversation's last write can precede its last request. */
const DEFAULT_RETENTION_MS = (30 * 24 + 1) * 3_600_000;
const EXPIRY_CHECK_INTERVAL_MS = 60_000;
const LIST_PAGE_SIZE = 1000;
const NOTES_PER_CLEANUP = 500;

function toDiskStoreError(directory: string, error: unknown): StoreError {
  // The message of a SyntaxError quotes stored text.
  const defect =
    error instanceof SyntaxError
      ? "data.mdb contains a malformed value"
      : error instanceof FileFormatError && error.message;
  if (!defect) return toStoreError(directory, error);
  return new StoreError(
    `The store at ${directory} is damaged: ${defect}. Stop the processes that use it, then restore the directory from a backup, ` +
      "or move it aside to start an empty store.",
  );
}

/** lmdb reports the cause of a failed commit in a second rejected promise, `commitError`, which must be handled. */
async function throwCommitCause(error: { readonly commitError?: Promise<never> }): Promise<never> {
  await error.commitError;
  throw error;
}

function openDatabase(directory: string, isReopening: boolean): Environment & { readonly tables: Tables } {
  let environment: Environment | undefined;
  try {
    environment = openEnvironment(directory, isReopening);
    environment.validateFile();
    const { root, lock } = environment;
    const tables = lock.runSync("shared", () => openTables(root, directory));
    root.resetReadTxn();
    return { ...environment, tables };
  } catch (error) {
    environment?.close().catch(() => {});
    throw toDiskStoreError(directory, error);
  }
}

/** An LMDB database: crash-safe, and shared by the processes of one machine. */
export function createDiskStore(options: DiskStoreOptions = {}): Store {
  const { path = getDefaultStorePath(), isReopening = false, onDelete, ...limits } = options;
  // A string argument or an empty `path` would store conversations in a directory that the caller did not choose.
  if (typeof options !== "object" || !path)
    throw new OptionsError('Specify the directory as { path: "./agent-store" }.');
  validateStoreOptions(limits, ["path"]);
  const directory = resolveStorePath(toFilePath(path));
  const { root, lock, tables, validateFile, wipe, close } = openDatabase(directory, isReopening);
  /** The write of a usage note is not awaited, so the next request can arrive before it is flushed. */
  const unflushedNotes = new Map<string, { readonly json: string }>();
  const retentionMs = limits.maxAgeMs === undefined ? DEFAULT_RETENTION_MS : undefined;
  let nextExpiryCheckMs = retentionMs === undefined ? Infinity : 0;
  const wipeScheduler = createWipeScheduler(async () => {
    // An earlier version's notes can contain a summary.
    while (await runWrite(() => removeExpiredNotes(tables, NOTES_PER_CLEANUP)));
    await wipe().catch((error: unknown) => Promise.reject(toDiskStoreError(directory, error)));
  });
  const scheduleWipe = onDelete ?? wipeScheduler.scheduleWipe;

  async function runRead<Value>(readValue: () => Value): Promise<Value> {
    try {
      validateFile();
      root.resetReadTxn();
      try {
        return readValue();
      } finally {
        // Otherwise the snapshot lasts until the next timer: it misses other processes' writes, and delays their wiping.
        root.resetReadTxn();
      }
    } catch (error) {
      throw toDiskStoreError(directory, error);
    }
  }

  /** Settles when the change is durable. Concurrent changes share one flush, off the main thread. */
  async function runWrite<Value>(applyChange: () => Value): Promise<Value> {
    try {
      validateFile();
      return await lock.runShared(() => root.childTransaction(applyChange).catch(throwCommitCause));
    } catch (error) {
      throw toDiskStoreError(directory, error);
    }
  }

  /** Deletes one batch. Returns false if nothing had expired, or if the store failed: a full disk must allow reads. */
  async function deleteExpired(): Promise<boolean> {
    nextExpiryCheckMs = Date.now() + EXPIRY_CHECK_INTERVAL_MS;
    const deleted = await runRead(() => findExpiredKeys(tables).length > 0)
      .then((hasExpired) => (hasExpired ? runWrite(() => removeExpiredConversations(tables)) : undefined))
      .catch(() => undefined);
    if (!deleted) return false;
    nextExpiryCheckMs = 0;
    scheduleWipe();
    for (const conversation of deleted) limits.onEvict?.(conversation);
    return true;
  }

  const store: Store = {
    async get(keys): Promise<unknown[]> {
      if (Date.now() >= nextExpiryCheckMs) await deleteExpired();
      const encodedValues = await runRead(() =>
        keys.map((key) => {
          const record = findRecord(tables, key);
          const json = record ? undefined : (unflushedNotes.get(key)?.json ?? findUnexpiredNote(tables, key));
          return json === undefined ? record : Buffer.from(json);
        }),
      );
      return decodeValues(encodedValues).catch((error: unknown) => Promise.reject(toDiskStoreError(directory, error)));
    },
    async put(id, records, options): Promise<boolean> {
      const encoded = await encodeRecords(records);
      return runWrite(() => addRecords(tables, id, encoded, { ...options, retentionMs }));
    },
    async note(key, value, { ttlMs, ifAbsent }): Promise<boolean> {
      const note = { json: encodeValue(value), expiresAt: Date.now() + ttlMs };
      if (!ifAbsent) unflushedNotes.set(key, note);
      try {
        return await runWrite(() => {
          if (ifAbsent && findUnexpiredNote(tables, key) !== undefined) return false;
          addNote(tables, key, note);
          return true;
        });
      } finally {
        if (unflushedNotes.get(key) === note) unflushedNotes.delete(key);
      }
    },
    async list({ scope } = {}): Promise<StoredConversation[]> {
      const yieldIfDue = createEventLoopYielder();
      while (retentionMs !== undefined && (await deleteExpired())) await yieldIfDue();
      const conversations: StoredConversation[] = [];
      let start: string | undefined;
      do {
        const range = { start, limit: LIST_PAGE_SIZE + 1 };
        const page = await runRead(() => Array.from(tables.conversations.getRange(range), ({ value }) => value));
        conversations.push(...page.slice(0, LIST_PAGE_SIZE).filter((stored) => mayHaveScope(stored, scope)));
        start = page[LIST_PAGE_SIZE]?.id;
        await yieldIfDue();
      } while (start !== undefined);
      return sortNewestFirst(conversations);
    },
    keys: (id) => runRead(() => [...tables.members.getValues(id)]),
    async delete(id): Promise<boolean> {
      const isDeleted = await runWrite(() => removeConversation(tables, id));
      if (isDeleted) scheduleWipe();
      return isDeleted;
    },
    listNotes: (prefix) =>
      runRead(() =>
        Array.from(tables.notes.getRange({ start: prefix, end: `${prefix}\uffff` }), ({ key, value }) => ({
          key,
          expiresAt: value.expiresAt,
        })).filter(({ expiresAt }) => expiresAt > Date.now()),
      ),
    wipeDeleted: wipeScheduler.runWipe,
    async close(): Promise<void> {
      await wipeScheduler.flushWipe();
      await close().catch((error: unknown) => Promise.reject(toDiskStoreError(directory, error)));
    },
  };
  return enforceLimits(store, limits);
}
