// Times each store's methods, and a request, while the store holds 100,000 conversations.
import { createCompactor, createMemoryStore, deleteScope } from "../dist/index.js";
import { createDiskStore } from "../dist/stores/disk.js";
import { createPostgresStore } from "../dist/stores/postgres.js";
import { createRedisStore } from "../dist/stores/redis.js";
import { hashStrings } from "../src/util/hash-strings.ts";
import { buildSteps, INITIAL_MESSAGES } from "../test/retrieval/history.ts";
import { startPostgres } from "../test/stores/postgres-server.ts";
import { formatNumber, renderTable } from "./support/markdown.mjs";
import { runWithRedis } from "./support/redis.mjs";
import { computeQuantile, measureEachDurationMs } from "./support/statistics.mjs";
import { createTemporaryDirectory } from "./support/temporary-directory.mjs";

const CONVERSATION_COUNT = 100_000;
const CONVERSATIONS_PER_TENANT = 10;
const RECORDS_PER_CONVERSATION = 4;
const CONCURRENT_WRITES = 50;
const RECORD_TEXT = "x".repeat(500);
const ORIGINALS = Array.from({ length: 100 }, (_, number) => ({ number, content: "a line of output\n".repeat(60) }));
const HISTORY = [...INITIAL_MESSAGES, ...buildSteps(0, 30)];

/** Real ids and keys are hashes, so they are spread over the index. */
const getId = (index) => hashStrings([`${index % CONVERSATION_COUNT}`]);
const getKey = (index, position) => hashStrings([getId(index), `${position}`]);

async function fillStore(store) {
  function writeConversation(index) {
    const records = Array.from({ length: RECORDS_PER_CONVERSATION }, (_, position) => ({
      key: getKey(index, position),
      value: RECORD_TEXT,
      bytes: RECORD_TEXT.length,
    }));
    const scope = hashStrings(["scope", `tenant${Math.floor(index / CONVERSATIONS_PER_TENANT)}`]);
    return store.put(getId(index), records, { scope, expires: true });
  }
  for (let start = 0; start < CONVERSATION_COUNT; start += CONCURRENT_WRITES)
    await Promise.all(Array.from({ length: CONCURRENT_WRITES }, (_, offset) => writeConversation(start + offset)));
}

/** The median, and the 99th percentile if there are enough runs. */
async function measureTask(runCount, task) {
  const durationsMs = await measureEachDurationMs(Array(runCount).keys(), task);
  const fractions = runCount >= 100 ? [0.5, 0.99] : [0.5];
  return fractions.map((fraction) => formatNumber(computeQuantile(durationsMs, fraction))).join(" / ");
}

async function measureStore(name, store) {
  await fillStore(store);
  const compactor = createCompactor({ store, budget: 8000 });
  await compactor.prepare(HISTORY);
  const buildKeys = (index) => Array.from({ length: 8 }, (_, position) => getKey(index * 97 + position, position));
  const row = {
    "Milliseconds: median / 99th percentile": name,
    "A note": await measureTask(1000, (index) => store.note(`note${index}`, { inputTokens: index }, { ttlMs: 60_000 })),
    "A read of 8 keys": await measureTask(1000, (index) => store.get(buildKeys(index))),
    "A write of 100 KB": await measureTask(200, (index) =>
      store.put(getId(index * 499), [{ key: `fold${index}`, value: ORIGINALS, bytes: 1e5 }]),
    ),
    "`prepare` with no fold": await measureTask(1000, () => compactor.prepare(HISTORY)),
    "Deleting a tenant": await measureTask(5, async (index) => {
      const { length } = await deleteScope(store, `tenant${index}`);
      if (length !== CONVERSATIONS_PER_TENANT) throw new Error(`deleteScope deleted ${length} conversations.`);
    }),
    "Listing all": await measureTask(3, () => store.list()),
  };
  await store.close();
  return row;
}

async function measurePostgres() {
  const server = await startPostgres().catch((error) => {
    if (error.code !== "ENOENT") throw error;
    console.error("Postgres is skipped: initdb is not on PATH.");
  });
  if (!server) return [];
  const store = createPostgresStore({ url: server.url, timeoutMs: 60_000 });
  return [await measureStore("Postgres, on loopback", store).finally(server.stop)];
}

export const runBenchmark = async () => [
  renderTable([
    await measureStore("Memory", createMemoryStore({ maxBytes: 1e9 })),
    await measureStore("Disk", createDiskStore({ path: createTemporaryDirectory() })),
    ...(await runWithRedis(async (url) =>
      url ? [await measureStore("Redis, on loopback", createRedisStore({ url }))] : [],
    )),
    ...(await measurePostgres()),
  ]),
];
