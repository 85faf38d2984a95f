import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import { Client, Pool } from "pg";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { openStore } from "../../src/stores/open.ts";
import { createPostgresStore } from "../../src/stores/postgres.ts";
import { OptionsError, StoreError } from "../../src/util/errors.ts";
import { runCli } from "../cli/run-cli.ts";
import { buildRecord, closeAfterTest } from "./fixtures.ts";
import { registerOutageTests } from "./outage-suite.ts";
import { startPgBouncer, startPostgres } from "./postgres-server.ts";
import { registerProcessTests } from "./process-suite.ts";
import { registerStoreTests } from "./suite.ts";
import { buildTenantHistory, registerTenantTests } from "./tenant-suite.ts";

const server = await startPostgres();
afterAll(server.stop);
const pooler = await startPgBouncer(server.port);
afterAll(pooler.stop);

const createName = () => `t${randomUUID().replaceAll("-", "")}`;
/** The timeout is for a loaded machine. */
const createStore = (options) =>
  createPostgresStore({ url: server.url, prefix: createName(), timeoutMs: 30_000, ...options });
const waitUntilWritable = (store) => vi.waitFor(() => store.put("a", [buildRecord("again")]), { timeout: 20_000 });

async function connectClient() {
  const client = new Client(server.url).on("error", () => {});
  onTestFinished(() => client.end());
  await client.connect();
  return client;
}

describe.each([
  ["directly", server.url],
  ["through a transaction pooler", pooler.url],
])("%s", (_, url) => {
  registerStoreTests((limits) => createStore({ url, ...limits }));

  test("replicas that start together create the tables once", async () => {
    for (const prefix of Array.from({ length: 4 }, createName)) {
      const stores = Array.from({ length: 8 }, () => createStore({ url, prefix }));
      await Promise.all(stores.map((store, index) => store.put(`${index}`, [buildRecord(`${index}`)])));
      expect(await stores[0].list()).toHaveLength(8);
      await Promise.all(stores.map((store) => store.close()));
    }
  });

  test("concurrent writes and deletions of shared keys all succeed", async () => {
    const store = closeAfterTest(createStore({ url }));
    const records = ["x", "y", "z"].map((key) => buildRecord(key));
    await Promise.all(
      Array.from({ length: 200 }, (_, n) =>
        n % 5 === 4 ? store.delete(`${n % 7}`) : store.put(`${n % 7}`, n % 2 ? records : records.toReversed()),
      ),
    );
    expect([0, 300]).toContain((await store.list()).reduce((sum, { bytes }) => sum + bytes, 0));
  });
});

registerProcessTests(async () => {
  const name = createName();
  await (await connectClient()).query(`CREATE DATABASE ${name}`);
  return server.url.replace(/postgres$/, name);
});

registerTenantTests(async () => {
  const [prefix, client] = [createName(), await connectClient()];
  async function readRawData() {
    const { rows } = await client.query("SELECT tablename FROM pg_tables WHERE starts_with(tablename, $1)", [prefix]);
    const results = await client.query(rows.map(({ tablename }) => `TABLE ${tablename}`).join(";"));
    return results.flatMap((result) => result.rows.flatMap(Object.values)).join("\n");
  }
  return { store: closeAfterTest(createStore({ url: pooler.url, prefix })), readRawData };
});

/** Stops the shared server, and restores it at the latest when the test finishes. */
function createOutage(store, stopServer, restoreServer) {
  let isStopped = false;
  async function restore() {
    if (isStopped) await restoreServer();
    isStopped = false;
  }
  onTestFinished(restore);
  return {
    store,
    async startOutage() {
      isStopped = true;
      await stopServer();
    },
    endOutage: () => restore().then(() => waitUntilWritable(store)),
  };
}

const createHangOutage = (store) =>
  createOutage(
    store,
    () => server.signal("SIGSTOP"),
    () => server.signal("SIGCONT"),
  );

registerOutageTests("killed", () => createOutage(closeAfterTest(createStore()), server.kill, server.start));
registerOutageTests("hanging", () => createHangOutage(closeAfterTest(createStore({ timeoutMs: 3000 }))));

test("a store that is created while the server is down starts with it, also on the caller's pool", async () => {
  const pool = new Pool({ connectionString: server.url });
  onTestFinished(() => pool.end());
  await pool.query("CREATE SCHEMA chat");
  const store = createPostgresStore({ pool, prefix: "chat.user_" });
  const { startOutage, endOutage } = createOutage(store, server.kill, server.start);
  await startOutage();
  await expect(store.put("a", [buildRecord("rejected")])).rejects.toThrow(StoreError);
  await endOutage();
  await store.close();
  expect((await pool.query("SELECT key FROM chat.user_records")).rows).toEqual([{ key: "again" }]);
});

test("a locked table causes one timeout, and no more connections", async () => {
  const [prefix, client] = [createName(), await connectClient()];
  const store = closeAfterTest(createStore({ prefix, timeoutMs: 2000 }));
  await waitUntilWritable(store);
  await client.query(`BEGIN; LOCK ${prefix}records`);
  for (let count = 0; count < 5; count++) await expect(store.get(["k"])).rejects.toThrow("no response within 2000 ms");
  expect((await client.query("SELECT FROM pg_locks WHERE NOT granted")).rowCount).toBeLessThanOrEqual(2);
  await client.query("COMMIT");
  await waitUntilWritable(store);
});

test("a blocked event loop causes no timeout", async () => {
  const store = closeAfterTest(createStore({ timeoutMs: 2000 }));
  await waitUntilWritable(store);
  const read = store.keys("a");
  await new Promise(process.nextTick);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
  expect(await read).toEqual(["again"]);
});

test("dropped tables are created again, and another format is rejected", async () => {
  const [prefix, client] = [createName(), await connectClient()];
  const store = closeAfterTest(createStore({ prefix }));
  await store.put("a", [buildRecord("k")]);
  await client.query(`DROP TABLE ${["meta", "records", "notes", "conversations"].map((name) => prefix + name)}`);
  expect(await store.get(["k"])).toEqual([undefined]);
  await client.query(`UPDATE ${prefix}meta SET format = 2`);
  await expect(closeAfterTest(createStore({ prefix })).list()).rejects.toThrow(/format 2.*format 1/);
});

test("tables without the newest column keep their data and gain it", async () => {
  const [prefix, client] = [createName(), await connectClient()];
  await closeAfterTest(createStore({ prefix })).put("a", [buildRecord("k")]);
  await client.query(`ALTER TABLE ${prefix}conversations DROP COLUMN may_be_only_copy`);
  const store = closeAfterTest(createStore({ prefix }));
  await Promise.all(["b", "c"].map((id) => store.put(id, [buildRecord(id)], { mayBeOnlyCopy: true })));
  expect(await store.keys("a")).toEqual(["k"]);
  expect((await store.list()).filter(({ mayBeOnlyCopy }) => mayBeOnlyCopy)).toHaveLength(2);
});

test("ids, keys and scopes with SQL, NUL characters and lone surrogates come back exact", async () => {
  const store = closeAfterTest(createStore());
  const texts = ["'; DROP TABLE x; --", "a\0b", "a\\u0000b", "\ud83d", "\udc00", '{"NULL",$1}', "NULL", "漢😀"];
  for (const text of texts) await store.put(text, [{ key: text, value: text, bytes: 1 }], { scope: text });
  expect(await store.get(texts)).toEqual(texts);
  for (const text of texts) {
    expect(await store.list({ scope: text })).toMatchObject([{ id: text, scope: text }]);
    expect(await store.keys(text)).toEqual([text]);
    expect(await store.delete(text)).toBe(true);
  }
});

test("a role without the CREATE privilege uses existing tables, also from the CLI", async () => {
  const [role, client] = [createName(), await connectClient()];
  await client.query(`CREATE ROLE ${role} LOGIN PASSWORD 'made-up'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`);
  const url = `postgres://${role}:made-up@127.0.0.1:${server.port}/postgres`;
  const store = closeAfterTest(await openStore(url));
  await expect(store.list()).rejects.toThrow("permission denied");
  await closeAfterTest(await openStore(server.url)).list();
  const tables = ["meta", "records", "notes", "conversations"].map((name) => `foldback_${name}`);
  await client.query(`GRANT SELECT, INSERT, UPDATE, DELETE ON ${tables} TO ${role}`);
  await createCompactor({ store, budget: 6000 }).prepare(buildTenantHistory("alderney", 30), { scope: "alderney" });
  expect(runCli(["conversations", "delete", "--scope", "alderney", "--store", url]).stderr).toContain("Deleted 1 ");
});

test("expired notes are deleted", async () => {
  const [prefix, client] = [createName(), await connectClient()];
  const store = createStore({ prefix });
  for (let n = 0; n < 260; n++) await store.note(`${n}`, n, { ttlMs: 0 });
  await store.close();
  expect((await client.query(`TABLE ${prefix}notes`)).rowCount).toBeLessThan(20);
});

test("credentials appear in no error", async () => {
  const getError = async (url) => closeAfterTest(await openStore(url)).get(["k"]);
  const address = `127.0.0.1:${server.port}/postgres`;
  for (const password of ["hunter2", "hunter2%zz", "1/hunter2", "1?hunter2", "1#hunter2", "hunter2@x"]) {
    const error = await getError(`postgresql://marmot:${password}@${address}`).catch((cause) => cause);
    expect(error).toBeInstanceOf(/[/?#]/.test(password) ? OptionsError : StoreError);
    expect(inspect(error)).not.toMatch(/hunter2|marmot/);
  }
  await expect(getError(`postgres://${address}?user=marmot&password=hunter2`)).rejects.toThrow(
    /authentication failed \(/,
  );
});

test("invalid options are rejected", () => {
  const { url } = server;
  for (const options of [undefined, url, {}, { url, prefix: "a; b" }, { url, timeoutMs: 0 }, { pool: new Client(url) }])
    expect(() => createPostgresStore(options)).toThrow(OptionsError);
});
