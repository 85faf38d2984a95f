import { once } from "node:events";
import { text } from "node:stream/consumers";
import { MessageChannel } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { startProxy } from "../../src/proxy/index.ts";
import { connectRpc } from "../../src/proxy/rpc.ts";
import { OptionsError } from "../../src/util/errors.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  createTempDirectory,
  fetchResponse,
  openRequest,
  startMockServer,
  startTestProxy,
  waitUntil,
} from "./support.ts";

/** Collects the worker threads that this process starts. */
function trackWorkers() {
  const workers = [];
  const addWorker = (worker) => workers.push(worker);
  process.on("worker", addWorker);
  onTestFinished(() => void process.off("worker", addWorker));
  return workers;
}

test("a stream does not depend on its worker, and a new worker handles the next request", async () => {
  const workers = trackWorkers();
  const event = 'data: {"choices":[{"index":0,"delta":{"content":"word"}}]}\n\n';
  const server = await startMockServer({
    [CHAT](response, { body }) {
      if (!JSON.parse(body).stream) return buildCompletion();
      response.writeHead(200, { "content-type": "text/event-stream" }).write(event);
    },
  });
  const proxy = await startTestProxy(server.url, { budget: 4_000 });
  const stream = await openRequest(proxy, CHAT, { body: buildChatBody(1, { stream: true }) });
  await workers[0].terminate();
  server.receivedRequests[0].response.end(`${event}data: [DONE]\n\n`);
  expect(await text(stream)).toBe(`${event}${event}data: [DONE]\n\n`);
  expect((await fetchResponse(proxy, CHAT, { body: buildChatBody(30) })).headers["x-foldback-action"]).toBe("folded");
});

test("a large request is forwarded unchanged if its worker fails, and a large response arrives whole", async () => {
  const completion = buildCompletion(100, "word ".repeat(400_000));
  const server = await startMockServer({ [CHAT]: completion });
  const proxy = await startTestProxy(server.url);
  const body = JSON.stringify(buildChatBody(30, { lines: 1_000 }));
  process.once("worker", (worker) => worker.terminate());
  const failed = await fetchResponse(proxy, CHAT, { body });
  expect(failed.headers["x-foldback-action"]).toBe("failed");
  expect(server.receivedRequests[0].body.toString() === body).toBe(true);
  const small = await fetchResponse(proxy, CHAT, { body: buildChatBody(1) });
  expect(small.text === JSON.stringify(completion)).toBe(true);
});

test("concurrent large requests each send their own messages", async () => {
  const server = await startMockServer({ [CHAT]: buildCompletion() });
  const proxy = await startTestProxy(server.url, { budget: 8_000 });
  const names = ["amber", "beige", "coral"];
  async function sendRequest(user) {
    const body = buildChatBody(30, { lines: 1_000, user });
    body.messages.push({ role: "user", content: `Paint it ${user}.` });
    return (await fetchResponse(proxy, CHAT, { body, headers: { "x-name": user } })).headers["x-foldback-action"];
  }
  expect(await Promise.all(names.map(sendRequest))).not.toContain("failed");
  const requests = server.receivedRequests.filter(({ headers }) => headers["x-name"]);
  expect(
    requests.map(({ headers, body }) => [headers["x-name"], JSON.parse(body).messages.at(-1).content]).sort(),
  ).toEqual(names.map((name) => [name, `Paint it ${name}.`]));
});

test("a forwarded request gets its response, and is sent once, if its worker exits before the upstream responds", async () => {
  const workers = trackWorkers();
  const server = await startMockServer({ [CHAT]: () => undefined });
  const proxy = await startTestProxy(server.url, { budget: 4_000 });
  const pendingResponse = fetchResponse(proxy, CHAT, { body: buildChatBody(30) });
  await waitUntil(() => expect(server.receivedRequests).toHaveLength(1));
  await workers[0].terminate();
  server.receivedRequests[0].response.end(JSON.stringify(buildCompletion(100)));
  const { status, headers, json } = await pendingResponse;
  expect([status, headers["x-foldback-action"], json()]).toEqual([200, "folded", buildCompletion(100)]);
  expect(server.receivedRequests).toHaveLength(1);
  expect(proxy.events.filter(({ event }) => event === "compaction-failed")).toHaveLength(1);
});

test("a small request with a complete response takes two calls between threads", async () => {
  const workers = trackWorkers();
  const server = await startMockServer({ [CHAT]: buildCompletion(100) });
  const proxy = await startTestProxy(server.url, { window: 100_000 });
  const calledNames = [];
  workers[0].on("message", ({ type, name, id }) => type === "call" && id !== undefined && calledNames.push(name));
  await fetchResponse(proxy, CHAT, { body: buildChatBody(1) });
  // The other call is the main thread's `handleModelRequest`. The capabilities are reloaded once a second.
  expect(calledNames.filter((name) => name !== "loadCapabilities")).toEqual(["sendClientRequest"]);
});

test("the worker of a large body stays open until its summary's timeout has passed", async () => {
  const server = await startMockServer({ [CHAT]: buildCompletion(100) });
  const proxy = await startTestProxy(server.url, { summaryTimeoutMs: 600_000 });
  const workers = trackWorkers();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  await fetchResponse(proxy, CHAT, { body: buildChatBody(30, { lines: 1_000 }) });
  const postMessage = vi.spyOn(workers[0], "postMessage");
  vi.advanceTimersByTime(500_000);
  expect(postMessage).not.toHaveBeenCalled();
  vi.advanceTimersByTime(120_000);
  await once(workers[0], "exit");
});

test.each([
  [/budget/, { budget: -1 }],
  [/"summarize" must be plain data/, { summarize: () => "A summary." }],
])("startProxy rejects invalid options with an OptionsError, and leaves no worker: %s", async (message, options) => {
  const workers = trackWorkers();
  const { url: upstream } = await startMockServer({});
  const error = await startProxy({ upstream, store: createTempDirectory(), ...options }).catch((error) => error);
  expect(error).toBeInstanceOf(OptionsError);
  expect(error.message).toMatch(message);
  expect(workers.filter(({ threadId }) => threadId !== -1)).toEqual([]);
});

test("a remote call aborts with its signal, and its error keeps its code", async () => {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  connectRpc(port2, {
    async waitForAbort(_, signal) {
      await once(signal, "abort");
      throw Object.assign(new Error("Reset."), { code: "ECONNRESET" });
    },
  });
  const controller = new AbortController();
  const call = connectRpc(port1, {}).call("waitForAbort", undefined, { signal: controller.signal });
  controller.abort();
  await expect(call).rejects.toMatchObject({ message: "Reset.", code: "ECONNRESET" });
});
