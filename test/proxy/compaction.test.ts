import { existsSync, readdirSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import {
  buildChatBody,
  CHAT,
  createTempDirectory,
  fetchResponse,
  RULE,
  spawnCli,
  startMockProvider,
  startTestProxy,
  waitUntil,
} from "./support.ts";

describe.each([
  ["openai-chat", CHAT],
  ["openai-responses", "/v1/responses"],
  ["anthropic", "/v1/messages"],
  ["gemini", "/v1beta/models/local-model:streamGenerateContent?alt=sse"],
])("%s", (format, path) => {
  const body = (steps) => ({
    ...convertChatRequest(buildChatBody(steps, { max_tokens: 100 }), format),
    ...(format !== "gemini" && { stream: true }),
  });

  it("keeps a long loop under the budget, with few folds", async () => {
    const upstream = await startMockProvider({ window: 6_000 });
    const proxy = await startTestProxy(upstream.url, { budget: 6_000 });
    for (let steps = 0; steps < 60; steps++) await fetchResponse(proxy, path, { body: body(steps) });
    expect(upstream.rejections).toEqual([]);
    expect(upstream.requests.at(-1).raw).toContain(RULE);
    expect(proxy.totals.folds).toBeGreaterThan(1);
    expect(proxy.totals.folds).toBeLessThan(15);
  });

  it("learns the window from an overflow that the client never sees", async () => {
    const upstream = await startMockProvider({ window: 6_000 });
    const proxy = await startTestProxy(upstream.url);
    const replies = [await fetchResponse(proxy, path, { body: body(40) })];
    const { length } = upstream.rejections;
    for (let steps = 41; steps < 45; steps++) replies.push(await fetchResponse(proxy, path, { body: body(steps) }));
    for (const { status, text } of replies) expect([status, text]).toEqual([200, expect.not.stringMatching(/exceed/)]);
    expect(length).toBeGreaterThan(0);
    expect(upstream.rejections).toHaveLength(length);
    expect(proxy.events).toContainEqual(expect.objectContaining({ event: "retry", kind: "tokens" }));
  });
});

it("counts the tokens of the request that would be sent", async () => {
  const upstream = await startMockProvider();
  const proxy = await startTestProxy(upstream.url, { budget: 6_000 });
  const body = convertChatRequest(buildChatBody(60, { max_tokens: 100 }), "anthropic");
  await fetchResponse(proxy, "/v1/messages", { body });
  const countResponse = await fetchResponse(proxy, "/v1/messages/count_tokens?beta=true", { body });
  expect(countResponse.json().input_tokens).toBe(upstream.requests[0].tokens);
  expect(upstream.requests[0].tokens).toBeLessThan(6_000);
});

it("reports a fold in headers, the log and the metrics", async () => {
  const proxy = await startTestProxy((await startMockProvider()).url, { budget: 6_000 });
  const { headers } = await fetchResponse(proxy, CHAT, { body: buildChatBody(60) });
  const [tokensBefore, tokensAfter] = ["before", "after"].map((when) => Number(headers[`x-foldback-tokens-${when}`]));
  expect(tokensBefore).toBeGreaterThan(15_000);
  expect(tokensAfter).toBeLessThan(6_000);
  expect(proxy.events.at(-1)).toMatchObject({
    event: "request",
    path: CHAT,
    status: 200,
    action: "folded",
    tokensBefore,
    tokensAfter,
  });
  const metrics = (await fetchResponse(proxy, "/metrics")).text;
  expect(metrics).toContain('foldback_requests_total{format="openai-chat",action="folded",status="200"} 1');
  expect(metrics).toContain(`foldback_cost_with_total{unit="tokens"} ${proxy.totals.costs.tokens.withFoldback}`);
  expect(metrics).toContain(`foldback_tokens_after_total ${tokensAfter}`);
  expect((await fetchResponse(proxy, "/health")).json()).toEqual({ status: "ok" });
});

it("rejects the store `memory` instead of creating that directory", async () => {
  const upstream = await startMockProvider();
  await expect(startTestProxy(upstream.url, { store: "memory" })).rejects.toThrow('write "./memory"');
  expect(existsSync("memory")).toBe(false);
});

it("only reports in shadow mode, and writes nothing to the default store", async () => {
  const home = createTempDirectory();
  vi.stubEnv("FOLDBACK_HOME", home);
  onTestFinished(() => vi.unstubAllEnvs());
  const upstream = await startMockProvider();
  const proxy = await startTestProxy(upstream.url, {
    budget: 6_000,
    shadow: true,
    summarize: undefined,
    store: undefined,
  });
  const { headers } = await fetchResponse(proxy, CHAT, { body: buildChatBody(60) });
  await proxy.close();
  expect(upstream.requests.map(({ raw }) => raw)).toEqual([JSON.stringify(buildChatBody(60))]);
  expect(headers).toMatchObject({ "x-foldback-action": "folded", "x-foldback-shadow": "true" });
  expect(readdirSync(home)).toEqual([]);
});

it("requests a summary from the upstream with the client's key, and applies it at a fold", async () => {
  const notes = "Goal: tidy the project. Next step: read the remaining parts.";
  const upstream = await startMockProvider({ reply: ({ isSummary }) => ({ text: isSummary ? notes : "Done." }) });
  const proxy = await startTestProxy(upstream.url, { budget: 12_000, summarize: undefined });
  let steps = 0;
  await waitUntil(async () => {
    await fetchResponse(proxy, CHAT, { body: buildChatBody(steps++), headers: { authorization: "Bearer made-up" } });
    expect(upstream.requests.findLast(({ isSummary }) => !isSummary).raw).toContain(notes);
  });
  expect(upstream.requests.find(({ isSummary }) => isSummary).headers.authorization).toBe("Bearer made-up");
  expect(proxy.totals.summaryTokens).toBeGreaterThan(0);
});

it("serves several upstreams by name", async () => {
  const [first, second] = [await startMockProvider(), await startMockProvider()];
  const proxy = await startTestProxy({ a: first.url, ab: `${second.url}/v1` });
  const statuses = [];
  for (const name of ["ab", "c"])
    statuses.push((await fetchResponse(proxy, `/${name}${CHAT}`, { body: buildChatBody(0) })).status);
  expect([statuses, first.requests.length, second.requests.length]).toEqual([[200, 404], 0, 1]);
});

describe("a large body", () => {
  const body = JSON.stringify(buildChatBody(200, { lines: 1_000 }));

  it("is compacted in a worker, which shares the store and the log", async () => {
    const upstream = await startMockProvider();
    const proxy = await startTestProxy(upstream.url, { budget: 100_000 });
    const plain = await fetchResponse(proxy, CHAT, { body });
    const compressed = await fetchResponse(proxy, CHAT, {
      body: gzipSync(body),
      headers: { "content-encoding": "gzip" },
    });
    expect([plain, compressed].map(({ headers }) => headers["x-foldback-action"])).toEqual(["folded", "reused"]);
    expect(upstream.rejections).toEqual([]);
    expect(Object.keys(upstream.requests[0].headers).filter((name) => name.includes("foldback"))).toEqual([]);
    await proxy.close();
    expect(proxy.totals).toMatchObject({ requests: 2, folds: 1, failures: 0 });
  });

  it("is compacted when the default store cannot be opened", async () => {
    const args = [
      "serve",
      "--port",
      "0",
      "--upstream",
      (await startMockProvider()).url,
      "--budget",
      "100k",
      "--no-summary",
    ];
    const { output } = spawnCli(args, { env: { FOLDBACK_HOME: "/dev/null/home" } });
    const url = await waitUntil(() => output.stdout.match(/http:\S+/)[0]);
    expect((await fetchResponse({ url }, CHAT, { body })).headers["x-foldback-action"]).toBe("folded");
  });

  it("is rejected when its decompressed size exceeds the limit", async () => {
    const proxy = await startTestProxy((await startMockProvider()).url, { maxBodyBytes: body.length - 1 });
    expect(
      (await fetchResponse(proxy, CHAT, { body: gzipSync(body), headers: { "content-encoding": "gzip" } })).status,
    ).toBe(413);
  });
});
