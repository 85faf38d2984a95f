import { expect, it, onTestFinished } from "vitest";
import { recallOriginal } from "../../src/index.ts";
import { parseDigestTag } from "../../src/messages/digest-tag.ts";
import { validate } from "../../src/providers/validate.ts";
import { createPostgresStore } from "../../src/stores/postgres.ts";
import { closeAfterTest } from "../stores/fixtures.ts";
import { startPostgres } from "../stores/postgres-server.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  fetchResponse,
  spawnProxy,
  startMockServer,
  waitUntil,
} from "./support.ts";

const CLIENT_COUNT = 100;
const STEPS_PER_REQUEST = 4;
const REQUEST_EVENT = '"event":"request"';

/** The histories have three lengths, so that some clients fold in every round. */
function buildClientBody(clientIndex, stepCount) {
  const body = buildChatBody(stepCount + (clientIndex % 3) * STEPS_PER_REQUEST, { lines: 12 });
  for (const message of body.messages.slice(1))
    message.content &&= `client<${clientIndex}> ${message.content} \0\ud83d漢`;
  return body;
}

it("three replicas serve 100 clients while a replica and then Postgres are killed", async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const defects = [];
  const upstream = await startMockServer({
    [CHAT](response, { headers, body }) {
      // On a slow machine, the server's idle timeout could close a connection that a replica has just reused.
      response.setHeader("connection", "close");
      const clientIndex = Number(headers.authorization.match(/\d+/));
      const request = JSON.parse(body.toString());
      const names = new Set(body.toString().match(/client<\d+>/g));
      if (`${[...names]}` !== `client<${clientIndex}>`) defects.push(`client ${clientIndex} sent ${[...names]}`);
      defects.push(...validate(request).filter(({ code }) => code !== "lone-surrogate"));
      const digestTag = request.messages.map(({ content }) => parseDigestTag(content ?? "")).find(Boolean);
      return { ...buildCompletion(undefined, `Notes on client<${clientIndex}>.`), digestTag };
    },
  });
  const flags = ["--upstream", upstream.url, "--store", postgres.url, "--budget", "4000", "--scope-header", "x-tenant"];
  const replicas = await Promise.all([1, 2, 3].map(() => spawnProxy(...flags)));
  const store = closeAfterTest(createPostgresStore({ url: postgres.url, timeoutMs: 60_000 }));
  let liveReplicas = replicas;
  let stepCount = STEPS_PER_REQUEST;
  /** For each client, the newest digest whose request had no `store-failed` warning. */
  const acknowledged = new Map();

  async function sendRequest(clientIndex) {
    const replica = liveReplicas[(clientIndex + stepCount / STEPS_PER_REQUEST) % liveReplicas.length];
    const headers = { authorization: `Bearer made-up-${clientIndex}`, "x-tenant": `client<${clientIndex}>` };
    const body = buildClientBody(clientIndex, stepCount);
    const logOffset = replica.output.stderr.length;
    const response = await fetchResponse(replica, CHAT, { body, headers }).catch((error) => {
      if (liveReplicas.includes(replica)) throw error;
    });
    // Only a request that was in flight on the killed replica is repeated.
    if (!response) return sendRequest(clientIndex);
    expect([response.status, response.headers["x-foldback-action"]]).toEqual([
      200,
      expect.not.stringMatching("failed"),
    ]);
    return { clientIndex, replica, logOffset, digestTag: response.json().digestTag };
  }

  /** A request's log line follows its warnings, but can follow its response too, or be lost with a killed replica. */
  async function recordAcknowledgement({ clientIndex, replica, logOffset, digestTag }) {
    const readLog = () =>
      replica.output.stderr
        .slice(logOffset)
        .split("\n")
        .filter((line) => line.includes(`"client<${clientIndex}>"`))
        .join("\n");
    if (liveReplicas.includes(replica)) await waitUntil(() => expect(readLog()).toContain(REQUEST_EVENT));
    const isAcknowledged = digestTag && readLog().includes(REQUEST_EVENT) && !readLog().includes("store-failed");
    if (isAcknowledged) acknowledged.set(clientIndex, digestTag);
  }

  /** Every client sends its next request. `interrupt` runs when a third of them have been answered. */
  async function runRound(interrupt = undefined) {
    stepCount += STEPS_PER_REQUEST;
    let responseCount = 0;
    const results = await Promise.all(
      Array.from({ length: CLIENT_COUNT }, async (_, clientIndex) => {
        const result = await sendRequest(clientIndex);
        if (++responseCount === Math.floor(CLIENT_COUNT / 3)) await interrupt?.();
        return result;
      }),
    );
    for (const result of results) await recordAcknowledgement(result);
  }

  /** On a slow machine, some of 100 concurrent writes time out. Those clients repeat their request, one at a time. */
  async function repeatUnacknowledgedRequests() {
    for (let clientIndex = 0; clientIndex < CLIENT_COUNT; clientIndex++)
      while (!acknowledged.has(clientIndex)) await recordAcknowledgement(await sendRequest(clientIndex));
  }

  const firstUncheckedNumbers = Array(CLIENT_COUNT).fill(2);

  async function expectOriginalsIntact() {
    for (const [clientIndex, { segmentId, nextNumber }] of acknowledged) {
      const firstNumber = firstUncheckedNumbers[clientIndex];
      firstUncheckedNumbers[clientIndex] = nextNumber;
      const expected = buildClientBody(clientIndex, stepCount).messages.slice(firstNumber, nextNumber);
      const recalled = expected.map((_, index) => recallOriginal(store, `${segmentId}:m${firstNumber + index}`));
      expect(JSON.stringify(await Promise.all(recalled))).toBe(JSON.stringify(expected));
    }
  }

  for (const _ of [1, 2]) await runRound();
  await runRound(() => {
    liveReplicas = replicas.slice(1);
    return replicas[0].kill();
  });
  await runRound();
  await repeatUnacknowledgedRequests();
  await runRound(postgres.kill);
  await runRound();
  await postgres.start();
  await expectOriginalsIntact();

  acknowledged.clear();
  await runRound();
  await repeatUnacknowledgedRequests();
  await expectOriginalsIntact();
  expect(defects).toEqual([]);
  expect(replicas.map(({ output }) => output.stderr).join()).not.toMatch(/p(@|%40)ss/);
});
