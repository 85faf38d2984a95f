import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  fetchResponse,
  openRequest,
  startMockServer,
  startTestProxy,
  waitUntil,
} from "./support.ts";

const SSE = { "content-type": "text/event-stream" };
const buildDeltaEvent = (content) => `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`;

describe("bytes", () => {
  it("forwards an unchanged request with its original bytes, headers and query", async () => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion() });
    const body = '{ "model":"m",\n"seed": 12345678901234567890, "messages":[{"role":"user","content":"caf\\u00e9"}] }';
    const headers = { authorization: "Bearer made-up", "x-own": "kept", connection: "x-hop", "x-hop": "dropped" };
    const reply = await fetchResponse(await startTestProxy(upstream.url), `${CHAT}?api-version=1&a=%2f`, {
      body,
      headers,
    });
    const [received] = upstream.receivedRequests;
    expect(received.body.toString()).toBe(body);
    expect(received.url).toBe(`${CHAT}?api-version=1&a=%2f`);
    expect(received.headers).toMatchObject({
      authorization: "Bearer made-up",
      "x-own": "kept",
      host: upstream.url.slice(7),
    });
    expect(received.headers).not.toHaveProperty("x-hop");
    expect(reply.headers["x-foldback-action"]).toBe("none");
  });

  it("passes other paths through, both ways, with their encodings and errors", async () => {
    const [sent, markResponding] = [randomBytes(3_000_000), gzipSync("no")];
    const headers = { "content-encoding": "gzip", "set-cookie": ["a=1", "b=2"], "retry-after": "7" };
    const upstream = await startMockServer({
      "/v1/files": (response) => response.writeHead(429, headers).end(markResponding),
    });
    const reply = await fetchResponse(await startTestProxy(upstream.url), "/v1/files", { method: "PUT", body: sent });
    expect(upstream.receivedRequests[0].body.equals(sent)).toBe(true);
    expect(reply).toMatchObject({ status: 429, headers, bytes: markResponding });
  });

  it.each([[{}], [{ "content-length": "2" }]])(
    "keeps the bytes of a header that is not ASCII, after %o",
    async (length) => {
      const disposition = Buffer.from('attachment; filename="日本.txt"').toString("latin1");
      const lines = Object.entries({ connection: "close", ...length, "content-disposition": disposition });
      const head = lines.map(([name, value]) => `${name}: ${value}\r\n`).join("");
      const upstream = await startMockServer({
        "/v1/files": ({ socket }) => void socket.end(`HTTP/1.1 200 OK\r\n${head}\r\nok`, "latin1"),
      });
      const reply = await fetchResponse(await startTestProxy(upstream.url), "/v1/files");
      expect(reply).toMatchObject({ text: "ok", headers: { "content-disposition": disposition } });
    },
  );

  it.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
    ["zstd", zstdCompressSync],
  ])("reads a %s body, and keeps its bytes unless it is compacted", async (encoding, compress) => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion() });
    const proxy = await startTestProxy(upstream.url, { budget: 4_000 });
    const [short, long] = [buildChatBody(1), buildChatBody(40)].map((body) => compress(JSON.stringify(body)));
    for (const body of [short, long])
      await fetchResponse(proxy, CHAT, { body, headers: { "content-encoding": encoding } });
    expect(upstream.receivedRequests[0]).toMatchObject({ body: short, headers: { "content-encoding": encoding } });
    expect(upstream.receivedRequests[1].headers).not.toHaveProperty("content-encoding");
    expect(JSON.parse(upstream.receivedRequests[1].body).messages.length).toBeLessThan(30);
  });

  it.each([
    ["", CHAT, CHAT],
    ["/v1", CHAT, CHAT],
    ["/v1/", "/chat/completions", CHAT],
    ["/api/v1", CHAT, "/api/v1/chat/completions"],
    ["/paas/v4", CHAT, "/paas/v4/chat/completions"],
    ["/anthropic", "/v1/messages", "/anthropic/v1/messages"],
    ["", "/messages", "/v1/messages"],
    ["/v1", "/v1beta/models", "/v1beta/models"],
  ])("joins the upstream's path %j and the client's %s", async (base, path, joined) => {
    const upstream = await startMockServer({ [joined]: buildCompletion() });
    expect(
      (await fetchResponse(await startTestProxy(upstream.url + base), path, { body: buildChatBody(0) })).status,
    ).toBe(200);
  });
});

describe("streams", () => {
  it("forwards each chunk before the next is written, byte for byte", async () => {
    const fullBody = Buffer.from(
      `${buildDeltaEvent("a")}: ping\r\n\r\nevent: new\ndata: {"x":"🙂"}\n\ndata: [DONE]\n\n`,
    );
    const cuts = [0, buildDeltaEvent("a").length, fullBody.indexOf("🙂") + 2, fullBody.length];
    let received = Buffer.alloc(0);
    const upstream = await startMockServer({
      async [CHAT](response) {
        response.writeHead(200, SSE);
        for (const [index, end] of cuts.slice(1).entries()) {
          response.write(fullBody.subarray(cuts[index], end));
          await waitUntil(() => expect(received).toHaveLength(end));
        }
        response.end();
      },
    });
    const response = await openRequest(await startTestProxy(upstream.url), CHAT, {
      body: buildChatBody(1, { stream: true }),
    });
    for await (const chunk of response) received = Buffer.concat([received, chunk]);
    expect(received).toEqual(fullBody);
  });

  it("reads no faster than the client", async () => {
    const [event, events] = [buildDeltaEvent("x".repeat(100_000)), 600];
    let written = 0;
    const upstream = await startMockServer({
      async [CHAT](response) {
        response.writeHead(200, SSE);
        for (; written < events; written++) if (!response.write(event)) await once(response, "drain");
        response.end();
      },
    });
    const response = await openRequest(await startTestProxy(upstream.url), CHAT, {
      body: buildChatBody(1, { stream: true }),
    });
    for (let before = -1; before !== written; await sleep(300)) before = written;
    expect(written).toBeLessThan(events);
    expect((await buffer(response)).length).toBe(event.length * events);
  });

  it.each([
    ["before the response", () => {}],
    ["in mid-stream", (response) => response.writeHead(200, SSE).write(buildDeltaEvent("a"))],
  ])("cancels the upstream request when the client disconnects %s", async (_, begin) => {
    const upstream = await startMockServer({ [CHAT]: begin });
    const abortController = new AbortController();
    const proxy = await startTestProxy(upstream.url);
    const reply = fetchResponse(proxy, CHAT, {
      body: buildChatBody(1, { stream: true }),
      signal: abortController.signal,
    });
    await waitUntil(() => expect(upstream.receivedRequests).toHaveLength(1));
    const closed = once(upstream.receivedRequests[0].response, "close");
    abortController.abort();
    await expect(reply).rejects.toThrow();
    await closed;
    await waitUntil(() =>
      expect(proxy.events.filter(({ code }) => code !== "window-guessed").map(({ event }) => event)).toEqual([
        "listening",
        "request",
      ]),
    );
  });

  it("forwards nothing when the client disconnects during the upload", async () => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion() });
    const proxy = await startTestProxy(upstream.url);
    const half = { body: "{", headers: { "content-length": "9" }, signal: AbortSignal.timeout(500) };
    await expect(fetchResponse(proxy, CHAT, half)).rejects.toThrow();
    await waitUntil(() => expect(proxy.events.at(-1)).toMatchObject({ level: "info", status: 499 }));
    expect(upstream.receivedRequests).toEqual([]);
  });

  it("returns 502 on a pass-through path when the upstream disconnects", async () => {
    const upstream = await startMockServer({ "/v1/files": (response) => void response.destroy() });
    expect(
      (await fetchResponse(await startTestProxy(upstream.url), "/v1/files", { body: "x".repeat(200_000) })).status,
    ).toBe(502);
  });

  it("aborts the client's stream when the upstream's stream fails", async () => {
    const upstream = await startMockServer({
      [CHAT]: (response) => response.writeHead(200, SSE).write(buildDeltaEvent("a")),
    });
    const response = await openRequest(await startTestProxy(upstream.url), CHAT, {
      body: buildChatBody(1, { stream: true }),
    });
    upstream.receivedRequests[0].response.destroy();
    await expect(buffer(response)).rejects.toThrow("aborted");
  });

  it("serves 200 concurrent streams", async () => {
    const waiting = [];
    const upstream = await startMockServer({
      [CHAT](response) {
        response.writeHead(200, SSE).write(buildDeltaEvent("a"));
        if (waiting.push(response) === 200) for (const each of waiting) each.end(buildDeltaEvent("b"));
      },
    });
    const proxy = await startTestProxy(upstream.url);
    const replies = await Promise.all(
      Array.from({ length: 200 }, () => fetchResponse(proxy, CHAT, { body: buildChatBody(2) })),
    );
    expect(new Set(replies.map(({ text }) => text))).toEqual(new Set([buildDeltaEvent("a") + buildDeltaEvent("b")]));
  });

  it("lets a stream finish at shutdown, and accepts no new connection", async () => {
    const upstream = await startMockServer({
      [CHAT]: (response) => response.writeHead(200, SSE).write(buildDeltaEvent("a")),
    });
    const proxy = await startTestProxy(upstream.url);
    const response = await openRequest(proxy, CHAT, { body: buildChatBody(1) });
    const closed = proxy.close();
    await expect(fetchResponse(proxy, "/health")).rejects.toThrow("ECONNREFUSED");
    upstream.receivedRequests[0].response.end(buildDeltaEvent("b"));
    expect(String(await buffer(response))).toBe(buildDeltaEvent("a") + buildDeltaEvent("b"));
    await closed;
  });
});
