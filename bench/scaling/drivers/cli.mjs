import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCompactor } from "../../../dist/index.js";
import { createDiskStore } from "../../../dist/stores/disk.js";
import { runCli, startProcess } from "../../support/child-process.mjs";
import { CLI_PATH } from "../../support/project.mjs";
import { createTemporaryDirectory } from "../../support/temporary-directory.mjs";
import { SEARCH_QUERY } from "./body.mjs";

const requestPath = join(createTemporaryDirectory(), "request.json");
const storesByMessageCount = new Map();

/** Folds `body` into a disk store, once for all sessions, because they only read it. */
const getFoldedStore = (body, budget) =>
  storesByMessageCount.getOrInsertComputed(body.messages.length, async () => {
    const path = createTemporaryDirectory();
    const store = createDiskStore({ path });
    const { request } = await createCompactor({ budget, store }).prepare(body);
    await store.close();
    return { path, segmentId: JSON.stringify(request).match(/<foldback-record id=\\"(\w+)/)[1] };
  });

/** `buildArgs(body, budget)` does the untimed setup. */
const defineCommandDriver = (buildArgs) =>
  function openSession({ budget }) {
    let peakBytes;
    return {
      isOneShot: true,
      async setUpCall(body) {
        const args = await buildArgs(body, budget);
        return async () => {
          peakBytes = await runCli(args);
        };
      },
      closeSession: () => peakBytes,
    };
  };

const defineFileDriver = (commandName) =>
  defineCommandDriver((body, budget) => {
    writeFileSync(requestPath, JSON.stringify(body));
    return [commandName, requestPath, "--budget", `${budget}`];
  });

const defineStoreDriver = (...args) =>
  defineCommandDriver(async (body, budget) => [...args, "--store", (await getFoldedStore(body, budget)).path]);

export const openCompactSession = defineFileDriver("compact");
export const openInspectSession = defineFileDriver("inspect");
export const openReplaySession = defineFileDriver("replay");
export const openRecallSession = defineStoreDriver("recall", SEARCH_QUERY);
export const openExportSession = defineStoreDriver("conversations", "export");

/** Times one search in a running `foldback mcp`. The cold search builds the index. */
export function openMcpSession({ budget }) {
  let server;
  let segmentId;
  let requestCount = 0;

  const sendMessage = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  async function sendRequest(method, params) {
    sendMessage({ id: ++requestCount, method, params });
    return JSON.parse(await server.readLine()).result;
  }

  async function startMcpServer(body) {
    const store = await getFoldedStore(body, budget);
    segmentId = store.segmentId;
    server = startProcess([CLI_PATH, "mcp", "--store", store.path], { stdin: "pipe" });
    const clientInfo = { name: "benchmark", version: "1" };
    await sendRequest("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    sendMessage({ method: "notifications/initialized" });
  }

  return {
    async setUpCall(body) {
      if (!server) await startMcpServer(body);
      return async () => {
        const params = { name: "foldback_recall", arguments: { id: segmentId, query: SEARCH_QUERY } };
        const [{ text }] = (await sendRequest("tools/call", params)).content;
        if (!text.includes(`[${segmentId}:m`)) throw new Error(`Expected matches; received "${text}".`);
      };
    },
    closeSession() {
      server.stdin.end();
      return server.exited;
    },
  };
}
