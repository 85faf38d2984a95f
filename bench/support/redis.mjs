import { startRedis } from "../../test/stores/redis-server.ts";

/** Calls `task` with the URL of a new loopback Redis server, or with undefined if `redis-server` is not on PATH. */
export async function runWithRedis(task) {
  const server = await startRedis().catch((error) => {
    if (error.code !== "ENOENT") throw error;
    console.error("Redis is skipped: redis-server is not on PATH.");
  });
  try {
    return await task(server?.url);
  } finally {
    await server?.kill();
  }
}
