import { describe, expect, it } from "vitest";
import { createToolCallParser } from "../../src/providers/http/create-tool-call-parser.ts";
import { computeScope } from "../../src/proxy/compute-scope.ts";
import { takeAnswer } from "../../src/proxy/recall-exchange.ts";
import { buildProxyUrl } from "../../src/proxy/signed-route.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  createTempDirectory,
  fetchResponse,
  startMockProvider,
  startMockServer,
  startTestProxy,
} from "./support.ts";

async function startRunProxy(upstream, routeSecret) {
  const agentRun = { recallDirectory: createTempDirectory(), localUser: "ann", routeSecret };
  return { ...(await startTestProxy(upstream, { budget: 4_000, agentRun })), ...agentRun };
}

describe("recall by words alone", () => {
  const query = { query: "value3x5" };
  const startRecallingProvider = () =>
    startMockProvider({ reply: () => ({ calls: [{ name: "read" }, { name: "mcp_foldback_recall", input: query }] }) });

  it("answers the call in a response of each protocol, streamed or not, once", async () => {
    const proxy = await startRunProxy((await startRecallingProvider()).url);
    for (const [format, path, fields] of [
      ...[true, false].flatMap((stream) => [
        ["openai-chat", CHAT, { stream }],
        ["openai-responses", "/v1/responses", { stream }],
        ["anthropic", "/v1/messages", { stream }],
      ]),
      ["gemini", "/v1beta/models/local:streamGenerateContent?alt=sse"],
      ["gemini", "/v1beta/models/local:streamGenerateContent"],
      ["bedrock", "/model/local/converse-stream"],
    ]) {
      const body = { ...convertChatRequest(buildChatBody(30, { max_tokens: 100 }), format), ...fields };
      const { status, text } = await fetchResponse(proxy, path, { body });
      expect(status, text).toBe(200);
      expect(await takeAnswer(proxy.recallDirectory, { ...query, id: null, page: "1" }), path).toContain("order 98");
      expect(await takeAnswer(proxy.recallDirectory, query)).toBeUndefined();
    }
  });

  it("searches only the branch that called, and gives no answer while two branches have the same call", async () => {
    const proxy = await startRunProxy((await startRecallingProvider()).url);
    const original = buildChatBody(30);
    const branch = JSON.parse(JSON.stringify(original).replace("order 98", "invoice 5"));
    branch.messages[4].content = "I take another path.";
    const postBody = (body) => fetchResponse(proxy, CHAT, { body });
    const takeNextAnswer = () => takeAnswer(proxy.recallDirectory, query);

    await postBody(original).then(takeNextAnswer);
    const answer = await postBody(branch).then(takeNextAnswer);
    expect([answer.includes("invoice 5"), answer.includes("order 98")]).toEqual([true, false]);
    await Promise.all([original, branch].map(postBody));
    expect([await takeNextAnswer(), await takeNextAnswer()]).toEqual([undefined, undefined]);
    expect(await postBody(original).then(takeNextAnswer)).toContain("order 98");
  });

  it("gives no other branch's answer to a request that could not be compacted", async () => {
    const call = { function: { name: "foldback_recall", arguments: JSON.stringify(query) } };
    const upstream = await startMockServer({ [CHAT]: { choices: [{ message: { tool_calls: [call] } }] } });
    const proxy = await startRunProxy(upstream.url);
    const postBody = (body) => fetchResponse(proxy, CHAT, { body });
    await postBody(buildChatBody(30));
    expect(await takeAnswer(proxy.recallDirectory, query)).toContain("order 98");
    await postBody(buildChatBody(30));
    await postBody({ model: "local", messages: [42] });
    expect(await takeAnswer(proxy.recallDirectory, query)).toBeUndefined();
  });

  it("ignores a call that is only quoted in text or in another tool's arguments", () => {
    const parseCalls = createToolCallParser("foldback_recall");
    const call = { name: "foldback_recall", arguments: query };
    expect(parseCalls(JSON.stringify({ text: JSON.stringify(call), tool: { name: "write", input: call } }))).toEqual(
      [],
    );
    expect(parseCalls(JSON.stringify({ message: { tool_calls: [{ function: call }] } }))).toEqual([query]);
  });
});

describe("computeScope", () => {
  const buildJwt = (claims) => `eyJ0.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;
  const computeTokenScope = (token, localUser, headers) =>
    computeScope(
      new URL("http://127.0.0.1"),
      (name) => ({ authorization: `Bearer ${token}`, ...headers })[name],
      localUser,
    );

  it.each([
    ["sk-ant-oat01-old", "sk-ant-oat01-new", {}],
    ["old", "new", { "anthropic-beta": "other,oauth-2025-04-20" }],
    ["old", "new", { "chatgpt-account-id": "one" }],
    [buildJwt({ sub: "ann", exp: 1 }), buildJwt({ sub: "ann", exp: 2 }), {}],
  ])("is stable across the refresh of %s, for one local user only", (oldToken, newToken, headers) => {
    expect(computeTokenScope(oldToken, "ann", headers)).toBe(computeTokenScope(newToken, "ann", headers));
    expect(computeTokenScope(oldToken, "ann", headers)).not.toBe(computeTokenScope(oldToken, "bob", headers));
    expect(computeTokenScope(oldToken, undefined, headers)).not.toBe(computeTokenScope(newToken, undefined, headers));
  });

  it.each([
    ["sk-one", "sk-two"],
    [buildJwt({ sub: "ann" }), buildJwt({ sub: "bob" })],
    [buildJwt({ tenant: 1 }), buildJwt({ tenant: 2 })],
  ])("separates %s from another key or account", (first, second) => {
    expect(computeTokenScope(first, "ann")).not.toBe(computeTokenScope(second, "ann"));
  });

  it("keeps a login's checkpoint in the proxy", async () => {
    const proxy = await startRunProxy((await startMockProvider()).url);
    const postWithToken = (token) =>
      fetchResponse(proxy, CHAT, {
        body: buildChatBody(30),
        headers: { authorization: `Bearer sk-ant-oat01-${token}` },
      });
    const [first, second] = [(await postWithToken("old")).headers, (await postWithToken("new")).headers];
    expect(second["x-foldback-conversation"]).toBe(first["x-foldback-conversation"]);
    expect(second["x-foldback-action"]).not.toBe("folded");
  });
});

it("routes a signed base URL and a ChatGPT login, and rejects another run's signature", async () => {
  const routes = Object.fromEntries(["api", "login", "gateway"].map((name) => [`/${name}${CHAT}`, buildCompletion()]));
  const { url, receivedRequests } = await startMockServer(routes);
  const proxy = await startRunProxy({ codex: `${url}/api`, "codex:chatgpt": `${url}/login` }, "secret");
  const buildPrefix = (secret) => new URL(buildProxyUrl({ proxyUrl: proxy.url, secret }, `${url}/gateway`)).pathname;
  const postTo = (prefix, headers) => fetchResponse(proxy, prefix + CHAT, { body: buildChatBody(1), headers });

  await postTo("/codex");
  await postTo("/codex", { "chatgpt-account-id": "one" });
  await postTo(buildPrefix("secret"));
  expect((await postTo(buildPrefix("other"))).status).toBe(404);
  expect(receivedRequests.map((request) => request.url)).toEqual(Object.keys(routes));
});
