import { gzipSync } from "node:zlib";
import { startServer } from "../support/child-process.mjs";
import { resolveProjectPath } from "../support/project.mjs";
import { postCompletion } from "./client.mjs";
import { createGrowingHistory } from "./growing-history.mjs";

const buildHistory = (bodyBytes) => createGrowingHistory(bodyBytes).buildNextBody();
const buildBody = (messages) => JSON.stringify({ model: "bench", messages });

const buildRequestByName = {
  "a new 0.1 MB history, as the first request": () => [buildHistory(1e5)],
  "a new 1 MB history": () => [buildHistory(1e6)],
  "a new 10 MB history": () => [buildHistory(1e7)],
  "a new 10 MB history, gzipped": () => [gzipSync(buildHistory(1e7)), { "content-encoding": "gzip" }],
  "a new 100 MB history": () => [buildHistory(1e8)],
  "40,000 tiny messages": () => [
    buildBody(Array.from({ length: 4e4 }, (_, index) => ({ role: index % 2 ? "user" : "assistant", content: "a" }))),
  ],
  "250 MB that is forwarded unchanged": () => [Buffer.alloc(25e7, "x")],
  "a 1.4 MB response": () => [buildHistory(1e4), { "x-response-bytes": 1.4e6 }],
  "a 100 MB response": () => [buildHistory(1e4), { "x-response-bytes": 1e8 }],
};

/** Returns the longest turn of the proxy's event loop during each kind of request. */
export async function measureBlocking(upstream) {
  const proxy = await startServer(resolveProjectPath("bench/proxy/monitored-proxy.mjs"), upstream.url);
  const monitorUrl = await proxy.readLine();
  const takeLongestTurn = async () => (await fetch(monitorUrl)).json();
  const turns = [];
  for (const [name, buildRequest] of Object.entries(buildRequestByName)) {
    const [body, headers] = buildRequest();
    await takeLongestTurn();
    await postCompletion(proxy.url, body, { headers });
    turns.push({ name, ...(await takeLongestTurn()) });
  }
  await proxy.stopProcess();
  return turns;
}
