import { OptionsError } from "../util/errors.ts";
import { FORMAT_VERSION } from "./codec.ts";

export const LIST_PAGE_SIZE = 2000;
export const MAX_DELETED_NOTES = 1000;

type StatementName =
  | "createTables"
  | "addColumns"
  | "selectFormat"
  | "probe"
  | "get"
  | "put"
  | "putIfExists"
  | "note"
  | "deleteExpiredNotes"
  | "list"
  | "listScope"
  | "keys"
  | "delete";

/** `prefix` is the only text that is written into SQL. Every id, key, scope and value is a bound parameter. */
export function buildStatements(prefix: string): Readonly<Record<StatementName, string>> {
  if (!/^(?:[a-z_][a-z\d_]{0,62}\.)?[a-z_][a-z\d_]{0,39}$/.test(prefix)) {
    throw new OptionsError(
      `prefix must be a lowercase SQL name of up to 40 characters, such as "foldback_" or "chat.foldback_"; received ${JSON.stringify(prefix)}.`,
    );
  }
  const [meta, conversations, records, notes] = ["meta", "conversations", "records", "notes"].map(
    (name) => `"${prefix.replace(".", '"."')}${name}"`,
  );

  /**
   * Parameters: id, scope, time, onlyCopy, keys, offsets, lengths, the concatenated values, mayBeOnlyCopy. The
   * conversation's row is locked first, which orders the write with a deletion. Keys are written in one order, which
   * avoids deadlocks.
   */
  const buildPut = (writeConversation: string): string => `
    WITH conversation AS (${writeConversation} RETURNING id),
    written AS (
      INSERT INTO ${records} (key, conversation_id, value)
      SELECT key, id, substring($8::bytea FROM start + 1 FOR length)
      FROM conversation, unnest($5::text[], $6::int[], $7::int[]) AS record (key, start, length) ORDER BY key
      ON CONFLICT (key) DO UPDATE SET conversation_id = excluded.conversation_id, value = excluded.value
    )
    SELECT FROM conversation`;
  const updatedColumns = `scope = coalesce($2, stored.scope), updated_at = $3, only_copy = stored.only_copy OR $4,
    may_be_only_copy = coalesce($9, stored.may_be_only_copy)`;
  const buildList = (condition: string): string => `
    SELECT id, scope, updated_at, only_copy, may_be_only_copy,
      (SELECT coalesce(sum(octet_length(value)), 0) FROM ${records} WHERE conversation_id = id) AS bytes
    FROM (
      SELECT * FROM ${conversations} WHERE ($1::text IS NULL OR id > $1) AND ${condition} ORDER BY id LIMIT ${LIST_PAGE_SIZE}
    ) AS page ORDER BY id`;

  return {
    // One implicit transaction. Concurrent ones wait at the first table, and then fail without creating anything.
    createTables: `
      CREATE TABLE ${meta} (format integer PRIMARY KEY);
      INSERT INTO ${meta} VALUES (${FORMAT_VERSION});
      CREATE TABLE ${conversations} (
        id text COLLATE "C" PRIMARY KEY, scope text COLLATE "C", updated_at bigint NOT NULL, only_copy boolean NOT NULL,
        may_be_only_copy boolean
      );
      CREATE INDEX ON ${conversations} (scope);
      CREATE TABLE ${records} (
        key text COLLATE "C" PRIMARY KEY,
        conversation_id text COLLATE "C" NOT NULL REFERENCES ${conversations} ON DELETE CASCADE,
        value bytea NOT NULL
      );
      CREATE INDEX ON ${records} (conversation_id);
      CREATE TABLE ${notes} (key text COLLATE "C" PRIMARY KEY, value bytea NOT NULL, expires_at timestamptz NOT NULL);
      CREATE INDEX ON ${notes} (expires_at)`,
    addColumns: `ALTER TABLE ${conversations} ADD COLUMN IF NOT EXISTS may_be_only_copy boolean`,
    selectFormat: `SELECT format FROM ${meta}`,
    probe: `SELECT FROM ${conversations}, ${records}, ${notes} LIMIT 0`,
    get: `
      SELECT key, value FROM ${notes} WHERE key = ANY($1) AND expires_at > now()
      UNION ALL SELECT key, value FROM ${records} WHERE key = ANY($1)`,
    put: buildPut(`
      INSERT INTO ${conversations} AS stored (id, scope, updated_at, only_copy, may_be_only_copy)
      VALUES ($1, $2, $3, $4, $9)
      ON CONFLICT (id) DO UPDATE SET ${updatedColumns}`),
    putIfExists: buildPut(`UPDATE ${conversations} AS stored SET ${updatedColumns} WHERE id = $1`),
    // Parameters: key, value, ttlMs, ifAbsent. A note may be lost, so its commit does not wait for the disk.
    note: `
      INSERT INTO ${notes} AS stored (key, value, expires_at)
      SELECT $1, $2, now() + $3::float8 * interval '1 millisecond' FROM set_config('synchronous_commit', 'off', true)
      ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at
      WHERE NOT $4 OR stored.expires_at <= now()`,
    deleteExpiredNotes: `
      DELETE FROM ${notes} WHERE key = ANY(ARRAY(
        SELECT key FROM ${notes} WHERE expires_at <= now() LIMIT ${MAX_DELETED_NOTES} FOR UPDATE SKIP LOCKED
      ))`,
    list: buildList("true"),
    listScope: buildList("(scope = $2 OR scope IS NULL)"),
    keys: `SELECT key FROM ${records} WHERE conversation_id = $1`,
    delete: `DELETE FROM ${conversations} WHERE id = $1`,
  };
}
