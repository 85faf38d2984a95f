import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import { Redis } from "ioredis";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { openStore } from "../../src/stores/open.ts";
import { createRedisStore } from "../../src/stores/redis.ts";
import { OptionsError, StoreError } from "../../src/util/errors.ts";
import { buildChatRequest } from "../support/chat.ts";
import { buildRecord, closeAfterTest } from "./fixtures.ts";
import stored from "./format-1.json" with { type: "json" };
import { registerOutageTests } from "./outage-suite.ts";
import { registerProcessTests } from "./process-suite.ts";
import { startRedis } from "./redis-server.ts";
import { registerStoreTests } from "./suite.ts";
import { registerTenantTests } from "./tenant-suite.ts";

const sharedServer = await startRedis();
afterAll(sharedServer.kill);

async function startDedicatedServer(args = []) {
  const server = await startRedis(args);
  onTestFinished(server.kill);
  return server;
}

function createClient(server, options = {}) {
  const client = new Redis(server.url, options);
  onTestFinished(() => client.disconnect());
  return client;
}

const waitUntilWritable = (store) => vi.waitFor(() => store.put("a", [buildRecord("again")]), { timeout: 20_000 });

registerStoreTests((limits) => createRedisStore({ url: sharedServer.url, prefix: `${randomUUID()}:`, ...limits }));
registerProcessTests(async () => (await startDedicatedServer()).url);
registerTenantTests(async () => {
  const [prefix, client] = [`${randomUUID()}:`, createClient(sharedServer)];
  const readers = { string: ["GET"], hash: ["HGETALL"], set: ["SMEMBERS"], zset: ["ZRANGE", 0, -1], none: ["GET"] };
  async function readKey(key) {
    const [command, ...args] = readers[await client.type(key)];
    return [key, await client.call(command, key, ...args)];
  }
  const readRawData = async () => JSON.stringify(await Promise.all((await client.keys(`${prefix}*`)).map(readKey)));
  return { store: closeAfterTest(createRedisStore({ url: sharedServer.url, prefix })), readRawData };
});
registerOutageTests("killed", async () => {
  const server = await startDedicatedServer();
  const store = closeAfterTest(createRedisStore({ url: server.url }));
  return { store, startOutage: server.kill, endOutage: () => server.start().then(() => waitUntilWritable(store)) };
});
registerOutageTests("full", async () => {
  const server = await startDedicatedServer();
  const createMemoryLimiter = (bytes) => () => createClient(server).config("SET", "maxmemory", bytes);
  return {
    store: closeAfterTest(createRedisStore({ url: server.url })),
    startOutage: createMemoryLimiter(1),
    endOutage: createMemoryLimiter(0),
  };
});

test("accepts a client with a keyPrefix, leaves it open, and deletes every key", async () => {
  const server = await startDedicatedServer();
  const client = createClient(server, { keyPrefix: "app:", lazyConnect: true });
  const store = createRedisStore({ client });
  await store.put("a", [buildRecord("k")], { onlyCopy: true });
  expect(await store.get(["k"])).toEqual([buildRecord("k").value]);
  expect(await store.keys("a")).toEqual(["k"]);
  await store.delete("a");
  await store.close();
  expect(await client.keys("*")).toEqual(["app:foldback:format"]);
});

test("accepts a client from another installation of ioredis", async () => {
  const client = createClient(sharedServer);
  const foreignClient = new Proxy(client, {
    getPrototypeOf: () => Object.prototype,
    get(target, name) {
      if (name === "sendCommand") throw new TypeError("The Command class is incompatible.");
      return typeof target[name] === "function" ? target[name].bind(target) : target[name];
    },
  });
  const store = createRedisStore({ client: foreignClient, prefix: `${randomUUID()}:` });
  await store.put("a", [buildRecord("k")]);
  expect(await store.get(["k"])).toEqual([buildRecord("k").value]);
});

test("fails immediately while the server is down, from the start or later, and reconnects", async () => {
  const server = await startDedicatedServer();
  await server.kill();
  // A call that waited for this timeout would outlast the test.
  const store = closeAfterTest(createRedisStore({ url: server.url, timeoutMs: 3_600_000 }));
  for (const _ of ["from the start", "later"]) {
    await expect(store.get(["k"])).rejects.toThrow(StoreError);
    await expect(store.put("a", [buildRecord("rejected")])).rejects.toThrow(StoreError);
    await expect(store.note("n", 1, { ttlMs: 1000 })).rejects.toThrow(StoreError);
    await server.start();
    await waitUntilWritable(store);
    expect(await store.keys("a")).toEqual(["again"]);
    await server.kill();
  }
});

test.each(["url", "client"])("a server that hangs causes only one timeout (%s)", async (kind) => {
  const server = await startDedicatedServer();
  const store = closeAfterTest(
    createRedisStore({ ...(kind === "url" ? { url: server.url } : { client: createClient(server) }), timeoutMs: 500 }),
  );
  await waitUntilWritable(store);
  server.signal("SIGSTOP");
  await expect(store.get(["k"])).rejects.toThrow("no response within 500 ms");
  const next = store.get(["k"]).catch((error) => error);
  expect(await Promise.race([next, new Promise(setImmediate)])).toBeInstanceOf(StoreError);
  server.signal("SIGCONT");
  await waitUntilWritable(store);
});

test("a full server rejects a write atomically, and still reads and deletes", async () => {
  const server = await startDedicatedServer();
  const store = closeAfterTest(await openStore(server.url.replace("redis", "valkey")));
  await store.put("a", [buildRecord("kept")]);
  await createClient(server).config("SET", "maxmemory", 1);
  await expect(store.put("a", [buildRecord("one"), buildRecord("two")])).rejects.toThrow(/OOM/);
  expect((await store.get(["kept", "one", "two"])).map(Boolean)).toEqual([true, false, false]);
  expect(await store.delete("a")).toBe(true);
});

test("a password works, and appears in no error", async () => {
  const { port } = await startDedicatedServer(["--requirepass", "p@ss/word"]);
  await closeAfterTest(await openStore(`redis://:p%40ss%2Fword@127.0.0.1:${port}/1`)).put("a", [buildRecord("k")]);
  const unauthorizedStore = closeAfterTest(await openStore(`redis://:hunter2@127.0.0.1:${port}`));
  const authError = await unauthorizedStore.get(["k"]).catch((error) => error);
  expect(authError.message).toContain("WRONGPASS");
  expect(inspect(authError)).not.toContain("hunter2");
  for (const password of ["hunter2/x", "hunter2#x", "hunter2?x", "hunter2%zz"]) {
    const urlError = await openStore(`redis://:${password}@127.0.0.1:${port}`).catch((error) => error);
    expect(urlError).toBeInstanceOf(OptionsError);
    expect(inspect(urlError)).not.toContain("hunter2");
  }
});

test("works with an ACL user that is limited to the prefix", async () => {
  await createClient(sharedServer).acl(
    "SETUSER",
    "limited",
    "on",
    ">secret",
    "~foldback:*",
    "+@all",
    "-@dangerous",
    "+info",
  );
  const store = closeAfterTest(await openStore(`redis://limited:secret@127.0.0.1:${sharedServer.port}`));
  await store.put("a", [buildRecord("k")]);
  expect(await store.list()).toHaveLength(1);
  expect(await store.delete("a")).toBe(true);
});

test("a newer format is neither read nor changed", async () => {
  const client = createClient(sharedServer);
  await client.set("newer:format", 2);
  const store = closeAfterTest(createRedisStore({ url: sharedServer.url, prefix: "newer:" }));
  for (const call of [store.get(["k"]), store.put("a", [buildRecord("k")]), store.list(), store.delete("a")].map(
    (promise) => promise.catch(String),
  )) {
    expect(await call).toMatch(/StoreError.*has format 2/);
  }
  expect(await client.keys("newer:*")).toEqual(["newer:format"]);
});

test("data in the key layout of format 1 is listed, continued, recalled and deleted", async () => {
  const server = await startDedicatedServer();
  const client = createClient(server);
  const id = stored.conversation;
  let totalBytes = 0;
  for (const { key, value } of stored.records) {
    const json = Buffer.from(JSON.stringify(value));
    await client.set(`foldback:value:${key}`, json);
    await client.hset("foldback:owners", key, id);
    await client.hset(`foldback:sizes:${id}`, key, json.length);
    totalBytes = await client.hincrby("foldback:bytes", id, json.length);
  }
  await client.set("foldback:format", 1);
  await client.zadd("foldback:updated", 1234, id);
  await client.sadd("foldback:only-copy", id);

  const store = closeAfterTest(createRedisStore({ url: server.url }));
  expect(await store.list()).toEqual([{ id, bytes: totalBytes, updatedAt: 1234, onlyCopy: true }]);
  for (const messages of [stored.history, stored.sent]) {
    const prepared = await createCompactor({ store, retentionWindow: 1 }).prepare(buildChatRequest(messages));
    expect(prepared.request.messages).toEqual(stored.sent);
    expect(prepared.report.warnings).toEqual([]);
    expect(await prepared.recall({ id: "m2" })).toContain("invoice 4711 is overdue");
    expect(await prepared.recall({ id: "m4" })).toContain("invoice 4712 is paid");
  }
  expect(await store.delete(id)).toBe(true);
  expect((await store.get(stored.records.map(({ key }) => key))).filter(Boolean)).toEqual([]);
});

test("scripts access only the keys that they declare", async () => {
  const server = await startDedicatedServer();
  const store = closeAfterTest(createRedisStore({ url: server.url }));
  const monitor = await createClient(server).monitor();
  onTestFinished(() => monitor.disconnect());
  const commands: { args: string[]; source: string }[] = [];
  monitor.on("monitor", (_time, args, source) => commands.push({ args, source }));
  await store.put("a", [buildRecord("one"), buildRecord("two")], { onlyCopy: true });
  await store.put("b", [buildRecord("two"), buildRecord("three")]);
  await store.list();
  await store.delete("b");
  await vi.waitFor(() => expect(commands.at(-1)?.args[0]).toBe("ZREM"));
  let declaredKeys: string[] = [];
  for (const { args, source } of commands) {
    if (source === "lua") expect(declaredKeys).toContain(args[1]);
    else declaredKeys = args.slice(3, 3 + Number(args[2]));
  }
});

test("listNotes returns notes and no records, whatever characters the prefix has", async () => {
  const client = createClient(sharedServer, { keyPrefix: "app:" });
  const store = createRedisStore({ client, prefix: `[${randomUUID()}]*` });
  await store.put("a", [buildRecord("summary:record")]);
  for (const key of ["summary:note", "other"]) await store.note(key, 1, { ttlMs: 60_000 });
  expect(await store.listNotes("summary:")).toEqual([{ key: "summary:note", expiresAt: expect.any(Number) }]);
});
