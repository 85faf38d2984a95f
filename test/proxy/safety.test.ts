import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createChunkParser } from "../../src/model-call/http/json/create-chunk-parser.ts";
import { checkJsonLimits } from "../../src/proxy/check-json-limits.ts";
import { runToCompletion } from "../../src/util/yield-to-event-loop.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  createTempDirectory,
  fetchResponse,
  RULE,
  startMockProvider,
  startMockServer,
  startTestProxy,
  waitUntil,
} from "./support.ts";

const GEMINI = "/v1beta/models/gemini-2.5-pro:generateContent";

describe("access control", () => {
  it("listens on loopback", async () => {
    expect((await startTestProxy((await startMockServer({})).url)).url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  });

  it.each([
    { host: "site.example" },
    { host: "127.0.0.1.site.example:80" },
    { host: "site.example@localhost" },
    { origin: "https://site.example" },
    { origin: "http://localhost:3000" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
  ])("rejects %j on every route", async (headers) => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion(), "/v1/models": {} });
    const proxy = await startTestProxy(upstream.url);
    const replies = [
      fetchResponse(proxy, CHAT, { body: buildChatBody(0), headers }),
      fetchResponse(proxy, "/v1/models", { headers }),
      fetchResponse(proxy, "/metrics", { headers }),
    ];
    expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([403, 403, 403]);
    expect(upstream.receivedRequests).toEqual([]);
  });

  it.each([
    { host: "LOCALHOST:9" },
    { host: "[::1]:9" },
    { host: "foldback.svc:8787" },
    { origin: "http://localhost:3000", "sec-fetch-site": "same-site" },
    { host: "localhost:9", origin: "http://localhost:9" },
  ])("allows %j", async (headers) => {
    const allowed = { allowHosts: ["foldback.svc"], allowOrigins: ["http://localhost:3000/"] };
    expect(
      (await fetchResponse(await startTestProxy((await startMockServer({})).url, allowed), "/health", { headers }))
        .status,
    ).toBe(200);
  });
});

describe("upstream selection", () => {
  it("connects only to the upstream, regardless of the request line, the headers or a redirect", async () => {
    const other = await startMockServer({ [CHAT]: buildCompletion(), "/x": {} });
    const upstream = await startMockServer({
      [CHAT]: (response) => response.writeHead(307, { location: other.url + CHAT }).end(),
      "/props": (response) => response.writeHead(302, { location: `${other.url}/x` }).end(),
    });
    const proxy = await startTestProxy(upstream.url);
    const host = other.url.slice(7);
    const body = buildChatBody(0);
    expect((await fetchResponse(proxy, other.url + CHAT, { body })).status).toBe(400);
    for (const path of [`//${host}/x`, `/\\${host}/x`, `/@${host}/x`])
      expect((await fetchResponse(proxy, path)).status).toBe(404);
    expect((await fetchResponse(proxy, CHAT, { body, headers: { host, "x-forwarded-host": host } })).status).toBe(307);
    expect(other.receivedRequests).toEqual([]);
  });

  it.each(["/../x", "/v1/%2e%2E/x", "/..%2fx", "/..\\x"])("does not let %s leave the upstream's path", async (path) => {
    expect((await fetchResponse(await startTestProxy(`${(await startMockServer({})).url}/tenant`), path)).status).toBe(
      400,
    );
  });

  it("rejects an upstream URL with a secret in it, without quoting it", async () => {
    const { url } = await startMockServer({});
    for (const upstream of [url.replace("//", "//me:hunter2@"), `${url}?key=hunter2`, "hunter2"]) {
      await expect(startTestProxy(upstream)).rejects.toThrow(/^The upstream (?!.*hunter2)/);
    }
  });

  it("tells a WebSocket client to use HTTP", async () => {
    const headers = { connection: "upgrade", upgrade: "websocket" };
    expect(
      (await fetchResponse(await startTestProxy((await startMockServer({})).url), "/v1/responses", { headers })).status,
    ).toBe(426);
  });
});

describe("stored and logged data", () => {
  it("logs and stores no credential, and logs no message text", async () => {
    const [store, key] = [createTempDirectory(), "sk-made-up-7f3a"];
    const upstream = await startMockProvider({
      reply: ({ isSummary }) => (isSummary ? { status: 401, chunks: [`Bad key ${key}: ${RULE}`] } : {}),
    });
    const proxy = await startTestProxy(upstream.url, { store, budget: 4_000, summarize: undefined });
    const headers = { authorization: `Bearer ${key}`, "x-api-key": key, cookie: key };
    for (const body of [buildChatBody(40), `{"messages": ${RULE}`, { messages: [{ role: RULE }] }]) {
      await fetchResponse(proxy, `${CHAT}?key=${key}`, { body, headers });
    }
    await waitUntil(() => expect(proxy.events).toContainEqual(expect.objectContaining({ event: "summary" })));
    const loggedText = JSON.stringify(proxy.events) + (await fetchResponse(proxy, "/metrics")).text;
    await proxy.close();
    expect(loggedText).not.toMatch(/7f3a|Never|billing|total of order/);
    const files = readdirSync(store)
      .map((name) => readFileSync(join(store, name), "latin1"))
      .join();
    expect(files).not.toContain(key);
  });

  it("isolates checkpoints by credential, and folds once for a refreshed token", async () => {
    const proxy = await startTestProxy((await startMockProvider()).url, { budget: 8_000 });
    const sendWithToken = async (token, steps) =>
      (await fetchResponse(proxy, CHAT, { body: buildChatBody(steps), headers: { authorization: `Bearer ${token}` } }))
        .headers;
    const replies = [
      await sendWithToken("old", 60),
      await sendWithToken("old", 61),
      await sendWithToken("new", 62),
      await sendWithToken("new", 63),
    ];
    expect(replies.map((headers) => headers["x-foldback-action"])).toEqual(["folded", "reused", "folded", "reused"]);
    expect(replies[2]["x-foldback-conversation"]).not.toBe(replies[0]["x-foldback-conversation"]);
  });
});

describe("limits", () => {
  it.each([
    [CHAT, { error: { type: "invalid_request_error", code: "request_too_large" } }],
    ["/v1/messages", { type: "error", error: { type: "request_too_large" } }],
    [GEMINI, { error: { code: 413, status: "INVALID_ARGUMENT" } }],
  ])("rejects a large body at %s in the provider's shape, however it is sent", async (path, shape) => {
    const upstream = await startMockServer({ [path]: {} });
    const proxy = await startTestProxy(upstream.url, { maxBodyBytes: 100_000 });
    const body = JSON.stringify(buildChatBody(1_000));
    for (const request of [
      { body },
      { body, headers: { "transfer-encoding": "chunked" } },
      { body: gzipSync(" ".repeat(5_000_000)), headers: { "content-encoding": "gzip" } },
    ]) {
      const reply = await fetchResponse(proxy, path, request);
      expect([reply.status, reply.json()]).toMatchObject([413, shape]);
    }
    expect(upstream.receivedRequests).toEqual([]);
  });

  it("rejects an oversized content-length before the body arrives", async () => {
    const proxy = await startTestProxy((await startMockServer({})).url);
    const reply = await fetchResponse(proxy, CHAT, {
      body: "{",
      headers: { "content-length": "300000001", connection: "close" },
    });
    expect(reply.status).toBe(413);
  });

  it("rejects deep nesting", async () => {
    const body = `{"model":"m","messages":[],"metadata":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
    const reply = await fetchResponse(await startTestProxy((await startMockServer({})).url), "/v1/messages", { body });
    expect([reply.status, reply.json().error.message]).toEqual([400, expect.stringContaining("256 levels")]);
  });

  it("counts nesting exactly, ignoring the contents of strings", async () => {
    const text = fc.string({ unit: fc.constantFrom('"', "\\", "[", "}", "é", "x".repeat(31)), maxLength: 30 });
    const buildNestedJson = (texts, depth) =>
      Buffer.from(JSON.stringify([...texts, "here"]).replace('"here"', "[".repeat(depth) + "]".repeat(depth)));
    const scanBody = (body) => runToCompletion(createChunkParser(checkJsonLimits)(body, ""));
    await fc.assert(
      fc.property(fc.array(text), (texts) => {
        scanBody(buildNestedJson(texts, 255));
        expect(() => scanBody(buildNestedJson(texts, 256))).toThrow("nesting");
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe("when compaction fails", () => {
  it.each([
    ["broken JSON", '{"messages": [', {}],
    ["a body of another shape", '{"messages": 3}', {}],
    ["broken gzip", "not gzip", { "content-encoding": "gzip" }],
    ["an unknown encoding", "{}", { "content-encoding": "constructor" }],
    [
      "a system prompt over the window",
      JSON.stringify({ messages: [{ role: "system", content: "word ".repeat(9_000) }, ...buildChatBody(1).messages] }),
      {},
    ],
  ])("forwards %s unchanged, and logs the failure", async (_, body, headers) => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion() });
    const proxy = await startTestProxy(upstream.url, { window: 4_000 });
    const reply = await fetchResponse(proxy, CHAT, { body, headers });
    expect([reply.status, reply.headers["x-foldback-action"]]).toEqual([200, "failed"]);
    expect(upstream.receivedRequests.map((received) => String(received.body))).toEqual([body]);
    expect(proxy.events).toContainEqual(expect.objectContaining({ level: "error", event: "compaction-failed" }));
  });

  it("returns 502 when the upstream disconnects, and does not resend the request", async () => {
    const upstream = await startMockServer({ "/v1/messages": (response) => void response.destroy() });
    const body = { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hello" }] };
    const reply = await fetchResponse(await startTestProxy(upstream.url), "/v1/messages", { body });
    expect([reply.status, reply.json()]).toMatchObject([502, { type: "error", error: { type: "api_error" } }]);
    expect(upstream.receivedRequests).toHaveLength(1);
  });
});
