import * as fc from "fast-check";
import { expect, test } from "vitest";
import { OptionsError } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { computeCredentialScope } from "../../src/model-call/http/credential-scope.ts";
import { matchRoute } from "../../src/providers/http/match-route.ts";
import { parseWithLiterals, stringifyExactJson } from "../../src/util/json-body.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { buildChatBody, PATHS, RULE, startFetchFixture } from "./setup.ts";

const findRoute = (url, { method = "POST", headers = {} } = {}) =>
  matchRoute(method, new URL(url), (name) => headers[name]);

test.each([
  ["https://api.openai.com/v1/chat/completions", { format: "openai-chat", baseUrl: "https://api.openai.com/v1" }],
  ["https://a.test/openai/deployments/d/chat/completions?api-version=1", { format: "openai-chat" }],
  ["https://a.test/v1/responses", { format: "openai-responses" }],
  ["https://a.test/v1/messages?beta=true", { format: "anthropic", countsOnly: false }],
  ["https://a.test/v1/messages/count_tokens", { format: "anthropic", countsOnly: true }],
  [
    "https://a.test/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse",
    { format: "gemini", model: "gemini-3-pro" },
  ],
  ["https://a.test/model/arn%3Aaws%3Ax%2Fy/converse-stream", { format: "bedrock", model: "arn:aws:x/y" }],
])("routes %s", (url, expected) => {
  expect(findRoute(url)).toMatchObject(expected);
});

test.each([
  ["/v1/embeddings", {}],
  ["/v1/responses/compact", {}],
  ["/v1/messages/batches", {}],
  ["/v1/threads/thread_1/messages", {}],
  ["/v1/chat/completions", { method: "GET" }],
  ["/model/m/converse", { headers: { authorization: "AWS4-HMAC-SHA256 Credential=x" } }],
])("passes %s through, with %j", (path, request) => {
  expect(findRoute(`https://a.test${path}`, request)).toBeUndefined();
});

test("the scope depends on the credential, not on the header or parameter that carries it", async () => {
  const computeScope = (headers, query = "") =>
    computeCredentialScope(new URL(`https://a.test/${query}`), (name) => headers[name]);
  const bearer = await computeScope({ authorization: "Bearer abc" });
  expect(bearer).toBe("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  expect([await computeScope({ "x-api-key": "abc" }), await computeScope({}, "?key=abc")]).toEqual([bearer, bearer]);
  expect(await computeScope({ authorization: "Bearer abd" })).not.toBe(bearer);
});

test("an unchanged request is sent with its original bytes, for every body type", async () => {
  const { provider, fetch, postRequest, reports } = await startFetchFixture();
  const raw =
    '{ "model":"m",\n "seed": 12345678901234567891, "top_p":1.0, "messages":[{"role":"user","content":"\\u00e9 é"}] }';
  const url = provider.url + PATHS["openai-chat"];
  await postRequest(raw);
  await fetch(new Request(url, { method: "POST", body: raw }));
  await fetch(new URL(url), { method: "post", body: new TextEncoder().encode(raw) });
  await fetch(url, { method: "POST", body: new Blob([raw]).stream(), duplex: "half" });
  expect(provider.requests.map((request) => request.raw)).toEqual([raw, raw, raw, raw]);
  expect(reports).toHaveLength(4);
});

test("a changed request keeps the client's headers, and loses its stale length", async () => {
  const { provider, fetch } = await startFetchFixture({}, { budget: 8000 });
  const body = JSON.stringify(buildChatBody(60));
  const headers = { "content-length": String(body.length), "x-team": "blue" };
  await fetch(new Request(provider.url + PATHS["openai-chat"], { method: "POST", headers, body }));
  expect(provider.requests).toMatchObject([{ headers: { "x-team": "blue" } }]);
  expect(provider.requests[0].tokens).toBeLessThan(8000);
});

test("large integers survive in a changed request, and in its digest", async () => {
  const { provider, postRequest, reports } = await startFetchFixture({}, { budget: 16_000 });
  const raw = JSON.stringify(convertChatRequest(buildChatBody(60), "anthropic"))
    .replace('{"path":"f1"}', '{"id":1234567890123456787}')
    .replace('{"path":"f59"}', '{"ids":[1234567890123456788,-1234567890123456789]}');
  await postRequest(raw, { format: "anthropic" });
  expect(reports[0].action).toBe("folded");
  expect(provider.requests[0].raw).toContain('{"ids":[1234567890123456788,-1234567890123456789]}');
  expect(reports[0].digest).toContain("1234567890123456787");
});

test("any JSON with large integers round-trips", async () => {
  const big = fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }).map(String);
  const decoy = big.map((digits) => JSON.stringify(`"a":${digits},[${digits}]`));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      big,
      decoy,
      fc.constant("1e999"),
      fc.json({ maxDepth: 1 }),
      tie("list"),
      tie("object"),
    ),
    list: fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items}]`),
    object: fc
      .array(tie("value"), { maxLength: 4 })
      .map((items) => `{${items.map((item, key) => `"k${key}":${item}`)}}`),
  }));
  const expectRoundTrip = (text) => {
    expect(stringifyExactJson(parseWithLiterals(`[${text}]`))).toBe(`[${text}]`);
  };
  await fc.assert(fc.property(value, expectRoundTrip), { seed: 1, numRuns: 500 });
});

test("a token count request is compacted, and starts no summary", async () => {
  const { provider, fetch, postForJson } = await startFetchFixture({}, { budget: 8000, summarize: undefined });
  const count = await postForJson(convertChatRequest(buildChatBody(60), "anthropic"), {
    path: "/v1/messages/count_tokens",
  });
  await fetch.idle();
  expect(count.input_tokens).toBeLessThan(8000);
  expect(provider.requests).toHaveLength(1);
});

test("a server-held history passes through", async () => {
  const { provider, postRequest } = await startFetchFixture({}, { budget: 8000 });
  const raw = JSON.stringify({
    ...convertChatRequest(buildChatBody(60), "openai-responses"),
    previous_response_id: "resp_1",
  });
  await postRequest(raw, { format: "openai-responses" });
  expect(provider.requests[0].raw).toBe(raw);
});

test("shadow mode reports, and sends nothing but the original", async () => {
  const { provider, fetch, postRequest, reports } = await startFetchFixture(
    {},
    { budget: 8000, shadow: true, summarize: undefined },
  );
  const raw = JSON.stringify(buildChatBody(60));
  await (await postRequest(raw)).text();
  await fetch.idle();
  expect(provider.requests.map((request) => request.raw)).toEqual([raw]);
  expect(reports[0].tokensAfter).toBeLessThan(8000);
});

test.each([
  ["is not JSON", "{ nope", "SyntaxError"],
  ["has no message array", '{"messages":7}', "InputError"],
  [
    "cannot fit",
    JSON.stringify({ model: "m", messages: [{ role: "user", content: RULE.repeat(2000) }] }),
    "CannotFitError",
  ],
])("a body that %s is sent unchanged, and the failure is reported", async (_, raw, name) => {
  const { provider, postRequest, errors } = await startFetchFixture({ window: 4000 }, { window: 4000 });
  expect((await postRequest(raw)).status).toBeGreaterThanOrEqual(400);
  expect(provider.requests.map((request) => request.raw)).toEqual([raw]);
  expect(errors).toMatchObject([{ name }]);
});

test("two credentials share no checkpoint", async () => {
  const { postForJson, reports } = await startFetchFixture({}, { budget: 8000 });
  for (const key of ["a", "a", "b"]) await postForJson(buildChatBody(60), { headers: { "x-api-key": key } });
  expect(reports.map(({ action }) => action)).toEqual(["folded", "reused", "folded"]);
});

test("a large number that round-trips through a double stays a number", () => {
  const value = { maximum: 2 ** 63, size: 1e21 };
  expect(parseWithLiterals(JSON.stringify(value))).toEqual(value);
});

test.each([[8000], [globalThis.fetch], [{ fetch: "yes" }], [{ scope: 7 }], [{ onReport: true }]])(
  "createFetch(%o) throws an OptionsError",
  (options) => expect(() => createFetch(options)).toThrow(OptionsError),
);

test.each([
  [{ authorization: "AWS4-HMAC-SHA256 Credential=x" }, "SigV4"],
  [{ "content-encoding": "gzip" }, "content-encoding"],
])("a model request with %j is sent unchanged, and reported once", async (headers, expectedText) => {
  const [bodies, messages] = [[], []];
  const fetch = createFetch({
    fetch: async (_, { body }) => Response.json(bodies.push(body)),
    onError: ({ message }) => messages.push(message),
  });
  const postBody = (path) => fetch(`https://a.test${path}`, { method: "POST", headers, body: "bytes" });
  await postBody("/v1/embeddings");
  expect(messages).toEqual([]);
  await postBody("/model/m/converse");
  await postBody("/model/m/converse");
  expect([bodies, messages]).toEqual([["bytes", "bytes", "bytes"], [expect.stringContaining(expectedText)]]);
});
