import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startRedis } from "../stores/redis-server.ts";
import {
  buildChatBody,
  CHAT,
  createTempDirectory,
  fetchResponse,
  RULE,
  spawnProxy,
  startMockProvider,
} from "./support.ts";

const BUDGET = 8_000;

async function startTestRedis() {
  const redis = await startRedis();
  onTestFinished(redis.kill);
  return redis;
}

const spawnReplica = (upstream, redis, ...flags) =>
  spawnProxy("--upstream", upstream.url, "--store", redis.url, "--budget", `${BUDGET}`, ...flags);

/** Sends steps `from` to `to` of one conversation to the replicas in round-robin order, and returns each action. */
async function sendSteps(replicas, from, to) {
  const actions = [];
  for (let steps = from; steps < to; steps++) {
    const headers = { authorization: "Bearer made-up" };
    const reply = await fetchResponse(replicas[steps % replicas.length], CHAT, { body: buildChatBody(steps), headers });
    expect(reply.status, reply.text).toBe(200);
    actions.push(reply.headers["x-foldback-action"]);
  }
  return actions;
}

it("two replicas in round-robin order send the same bytes upstream as one", async () => {
  // Without this option, the step at which a summary is applied depends on timing, even with one replica.
  const config = join(createTempDirectory(), "options.json");
  writeFileSync(config, '{ "waitForSummary": true }');
  const sent = [];
  for (const count of [1, 2]) {
    const [upstream, redis] = [
      await startMockProvider({ countTokens: (text) => Math.ceil(text.length / 3) }),
      await startTestRedis(),
    ];
    const replicas = await Promise.all(
      Array.from({ length: count }, () => spawnReplica(upstream, redis, "--config", config)),
    );
    expect((await sendSteps(replicas, 0, 150)).filter((action) => action === "folded").length).toBeGreaterThan(5);
    sent.push(upstream.requests.map(({ raw }) => raw));
  }
  for (const [step, raw] of sent[0].entries()) expect(sent[1][step], `step ${step}`).toBe(raw);
});

it("fails no request after a replica or Redis is killed", async () => {
  const [upstream, redis] = [await startMockProvider({ window: BUDGET * 1.25 }), await startTestRedis()];
  const [first, second] = await Promise.all([spawnReplica(upstream, redis), spawnReplica(upstream, redis)]);
  await sendSteps([first, second], 0, 40);

  await first.kill();
  await sendSteps([second], 40, 60);

  await redis.kill();
  const third = await spawnReplica(upstream, redis);
  const withoutRedis = await sendSteps([second, third], 60, 100);
  expect(withoutRedis).not.toContain("failed");
  expect(second.output.stderr).toContain("store-failed");

  await redis.start();
  const afterwards = await sendSteps([second, third], 100, 200);
  expect(afterwards.slice(-20).filter((action) => action === "reused").length).toBeGreaterThan(14);
  expect(upstream.requests.filter(({ rejection, isSummary }) => rejection && !isSummary)).toEqual([]);
  expect(upstream.requests.findLast(({ isSummary }) => !isSummary).raw).toContain(RULE);
});
