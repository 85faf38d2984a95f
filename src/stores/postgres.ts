import type { QueryResult } from "pg";
import { OptionsError, StoreError } from "../util/errors.ts";
import { checkFormatVersion, decodeValues, encodeRecords, encodeValue } from "./codec.ts";
import { enforceLimits, sortNewestFirst, validateStoreOptions } from "./limits.ts";
import {
  connectToPostgres,
  describePostgresError,
  getErrorCode,
  type PostgresConnectionOptions,
} from "./postgres-connection.ts";
import { buildStatements, LIST_PAGE_SIZE, MAX_DELETED_NOTES } from "./postgres-statements.ts";
import type { Store, StoredConversation, StoreLimits } from "./store.ts";
import { throwMalformedValue, toStoreError } from "./to-store-error.ts";

export interface PostgresStoreOptions extends PostgresConnectionOptions, StoreLimits {
  /** The prefix of every table's name, with an optional schema. The default is `foldback_`. */
  readonly prefix?: string;
}

const UNDEFINED_COLUMN_CODE = "42703";
const UNDEFINED_TABLE_CODE = "42P01";
/** Cleanup is therefore faster than growth. */
const NOTES_PER_CLEANUP = MAX_DELETED_NOTES / 4;

/** Postgres text cannot contain U+0000 or a lone surrogate, so ids, keys and scopes are stored with JSON's escapes. */
const escapeText = (text: string): string => JSON.stringify(text).slice(1, -1);
const unescapeText = (text: string): string => JSON.parse(`"${text}"`);

/** Postgres, for several machines. It can be created while the server is down, and creates its tables on first use. */
export function createPostgresStore(options: PostgresStoreOptions): Store {
  if (typeof options !== "object" || !options) throw new OptionsError("Specify the database as { url } or { pool }.");
  validateStoreOptions(options, ["url", "pool", "prefix", "timeoutMs"]);
  const statements = buildStatements(options.prefix ?? "foldback_");
  const { address, runQuery, close } = connectToPostgres(options, statements.probe);
  const pendingQueries = new Set<Promise<unknown>>();
  /** A read can use another connection than the write before it, and arrive first. */
  const uncommittedNotes = new Map<string, Buffer>();
  let setup: Promise<void> | undefined;
  let closing: Promise<void> | undefined;
  let noteCount = 0;

  /** It reads first, so that a role without the CREATE privilege can use existing tables. */
  async function prepareTables(): Promise<void> {
    const { rows } = await runQuery(statements.selectFormat).catch(async (error: unknown) => {
      if (getErrorCode(error) !== UNDEFINED_TABLE_CODE) throw error;
      const creationError = await runQuery(statements.createTables).then(
        () => undefined,
        (cause: unknown) => cause,
      );
      // If another replica created the tables first, `creationError` is irrelevant.
      return runQuery(statements.selectFormat).catch((cause: unknown) => Promise.reject(creationError ?? cause));
    });
    checkFormatVersion(Number(rows[0]?.format), address);
  }

  async function runAfterSetup(sql: string, parameters: unknown[]): Promise<QueryResult> {
    setup ??= prepareTables().catch((error: unknown) => {
      setup = undefined;
      throw error;
    });
    await setup;
    return runQuery(sql, parameters);
  }

  async function runStatement(sql: string, parameters: unknown[] = []): Promise<QueryResult> {
    if (closing) throw toStoreError(address, "it is closed.");
    const query = runAfterSetup(sql, parameters).catch(async (error: unknown) => {
      // An earlier version created the tables, or the database was replaced while this process ran.
      if (getErrorCode(error) === UNDEFINED_COLUMN_CODE) await runQuery(statements.addColumns);
      else if (getErrorCode(error) === UNDEFINED_TABLE_CODE) setup = undefined;
      else throw error;
      return runAfterSetup(sql, parameters);
    });
    pendingQueries.add(query);
    try {
      return await query;
    } catch (error) {
      throw error instanceof StoreError ? error : toStoreError(address, describePostgresError(error));
    } finally {
      pendingQueries.delete(query);
    }
  }

  const store: Store = {
    async get(keys): Promise<unknown[]> {
      const uncommitted = keys.map((key) => uncommittedNotes.get(key));
      const escapedKeys = keys.map(escapeText);
      const { rows } = await runStatement(statements.get, [escapedKeys]);
      const values = new Map<string, Buffer>(rows.map(({ key, value }) => [key, value]));
      return decodeValues(escapedKeys.map((key, index) => uncommitted[index] ?? values.get(key))).catch(() =>
        throwMalformedValue(address),
      );
    },
    async put(id, records, { scope, onlyCopy = false, mayBeOnlyCopy, ifExists } = {}): Promise<boolean> {
      const encoded = await encodeRecords([...new Map(records.map((record) => [record.key, record])).values()]);
      const lengths = encoded.map(({ data }) => data.length);
      let endOffset = 0;
      const offsets = lengths.map((length) => {
        endOffset += length;
        return endOffset - length;
      });
      const { rowCount } = await runStatement(statements[ifExists || records.length === 0 ? "putIfExists" : "put"], [
        escapeText(id),
        scope && escapeText(scope),
        Date.now(),
        onlyCopy,
        encoded.map(({ key }) => escapeText(key)),
        offsets,
        lengths,
        // pg sends a Buffer as binary, but an array of them as hexadecimal text.
        Buffer.concat(encoded.map(({ data }) => data)),
        mayBeOnlyCopy,
      ]);
      return rowCount === 1;
    },
    async note(key, value, { ttlMs, ifAbsent = false }): Promise<boolean> {
      const data = Buffer.from(encodeValue(value));
      if (!ifAbsent) uncommittedNotes.set(key, data);
      if (noteCount++ % NOTES_PER_CLEANUP === 0) runStatement(statements.deleteExpiredNotes).catch(() => {});
      try {
        return (await runStatement(statements.note, [escapeText(key), data, ttlMs, ifAbsent])).rowCount === 1;
      } finally {
        if (uncommittedNotes.get(key) === data) uncommittedNotes.delete(key);
      }
    },
    async list({ scope } = {}): Promise<StoredConversation[]> {
      const conversations: StoredConversation[] = [];
      for (let lastId: string | null | undefined = null; lastId !== undefined;) {
        const { rows }: QueryResult = await (scope === undefined
          ? runStatement(statements.list, [lastId])
          : runStatement(statements.listScope, [lastId, escapeText(scope)]));
        for (const row of rows) {
          conversations.push({
            id: unescapeText(row.id),
            bytes: Number(row.bytes),
            updatedAt: Number(row.updated_at),
            onlyCopy: row.only_copy,
            ...(row.may_be_only_copy && { mayBeOnlyCopy: true }),
            ...(row.scope !== null && { scope: unescapeText(row.scope) }),
          });
        }
        lastId = rows[LIST_PAGE_SIZE - 1]?.id;
      }
      return sortNewestFirst(conversations);
    },
    keys: async (id) =>
      (await runStatement(statements.keys, [escapeText(id)])).rows.map(({ key }) => unescapeText(key)),
    delete: async (id) => (await runStatement(statements.delete, [escapeText(id)])).rowCount === 1,
    close: () => (closing ??= Promise.allSettled(pendingQueries).then(close)),
  };
  return enforceLimits(store, options);
}
