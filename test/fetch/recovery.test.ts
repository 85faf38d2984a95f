import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { sendWithRecovery } from "../../src/model-call/send-with-recovery.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { buildChatBody, buildEventStream, PATHS, RULE, startFetchFixture } from "./setup.ts";

const getRejectionKinds = ({ rejections }) => rejections.map(({ kind }) => kind);
const OVERFLOW = {
  error: { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." },
};

test("an input limit below the configured window costs one retry, and is stored", async () => {
  const { provider, postRequest } = await startFetchFixture({ window: 272_000, countTokens }, { window: 400_000 });
  expect((await postRequest(buildChatBody(700))).status).toBe(200);
  expect(provider.requests).toHaveLength(2);
  expect((await postRequest(buildChatBody(700, { tag: " of another conversation" }))).status).toBe(200);
  expect(getRejectionKinds(provider)).toEqual(["tokens"]);
});

test.each(Object.keys(PATHS))("%s recovers from overflow and keeps the first rule", async (format) => {
  const { provider, postRequest } = await startFetchFixture({ window: 10_000 });
  expect((await postRequest(convertChatRequest(buildChatBody(100), format), { format })).status).toBe(200);
  expect(provider.requests.at(-1).raw).toContain(RULE);
});

test("overflow inside a Responses stream is retried transparently", async () => {
  const { provider, postRequest } = await startFetchFixture({ window: 20_000 });
  const format = "openai-responses";
  const events = await (
    await postRequest({ ...convertChatRequest(buildChatBody(100), format), stream: true }, { format })
  ).text();
  expect(getRejectionKinds(provider)).toContain("tokens");
  expect(events.match(/^event: response\.(created|failed|completed)/gm)).toEqual([
    "event: response.created",
    "event: response.completed",
  ]);
});

test.each(["anthropic", "bedrock"])("a 200 response that exceeded the window is retried in %s", async (format) => {
  const reply = ({ tokens }) => (tokens > 30_000 ? { text: "Half a", finish: "window" } : { text: "Whole." });
  const { postRequest } = await startFetchFixture({ reply });
  expect(await (await postRequest(convertChatRequest(buildChatBody(100), format), { format })).text()).toContain(
    "Whole.",
  );
});

test("overflow after the first output is forwarded, and shrinks the next request", async () => {
  const { resolve: resumeStream, promise: resumed } = Promise.withResolvers();
  const parts = ['data: {"choices":[{"delta":{"content":"a"}}]}\n\n', `data: ${JSON.stringify(OVERFLOW)}\n\n`];
  async function* generateChunks() {
    yield parts[0];
    await resumed;
    yield parts[1];
  }
  const { provider, postRequest } = await startFetchFixture({ reply: () => buildEventStream(generateChunks()) });
  const response = await postRequest(buildChatBody(100));
  resumeStream();
  expect(await response.text()).toBe(parts.join(""));
  await postRequest(buildChatBody(100));
  expect(provider.requests[1].tokens).toBeLessThan(provider.requests[0].tokens);
});

test("model output that mentions overflow is not classified as a failure", async () => {
  const { provider, postForJson } = await startFetchFixture({
    reply: () => ({ text: "prompt is too long: 9 tokens > 8 maximum" }),
  });
  await postForJson(buildChatBody(100));
  expect(provider.requests).toHaveLength(1);
});

test("a request over the per-minute quota is shrunk", async () => {
  const { provider, postRequest } = await startFetchFixture({ quota: 15_000 });
  expect((await postRequest(buildChatBody(100))).status).toBe(200);
  expect(getRejectionKinds(provider)).toEqual(["quota"]);
});

test.each([{ maxBytes: 700_000 }, { maxImages: 7 }])(
  "old images are dropped when the provider has %j",
  async (limits) => {
    const { provider, postRequest } = await startFetchFixture(limits);
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "QUJD".repeat(25_000) } };
    const body = convertChatRequest(buildChatBody(12), "anthropic");
    for (const { content } of body.messages) if (content[0].type === "tool_result") content[0].content = [image];
    expect((await postRequest(body, { format: "anthropic" })).status).toBe(200);
    expect(getRejectionKinds(provider)).toContain("bytes");
    expect(JSON.stringify(provider.requests.at(-1).body.messages.at(-1))).toContain("QUJD");
  },
);

test("a rejected thinking signature is dropped once, and stays dropped", async () => {
  const { provider, postRequest } = await startFetchFixture();
  const body = { ...convertChatRequest(buildChatBody(3), "anthropic"), model: "claude-opus-5-5" };
  body.messages[1].content.unshift({ type: "thinking", thinking: "From another account.", signature: "foreign" });
  for (const _ of [1, 2]) expect((await postRequest(body, { format: "anthropic" })).status).toBe(200);
  expect(getRejectionKinds(provider)).toEqual(["signature"]);
});

test.each(Object.keys(PATHS))("throttling in %s reaches the caller, and the history is untouched", async (format) => {
  const { provider, postRequest } = await startFetchFixture();
  const raw = JSON.stringify(convertChatRequest(buildChatBody(20), format));
  provider.throttle();
  const response = await postRequest(raw, { format });
  expect([response.status, await response.text()]).toEqual([
    429,
    expect.stringContaining(provider.rejections[0].message),
  ]);
  await postRequest(raw, { format });
  expect(provider.requests.map((request) => request.raw)).toEqual([raw, raw]);
});

test("retries are bounded when the provider rejects every request, and its last error is returned", async () => {
  const errorResponse = JSON.stringify(OVERFLOW, null, 3);
  const { provider, postRequest } = await startFetchFixture({
    reply: () => ({ status: 400, chunks: [errorResponse] }),
  });
  const response = await postRequest(buildChatBody(200));
  expect([response.status, await response.text()]).toEqual([400, errorResponse]);
  expect(provider.requests.length).toBeGreaterThan(1);
  expect(provider.requests.length).toBeLessThanOrEqual(5);
});

const buildError = (fields) => Object.assign(new Error("prompt is too long: 40000 tokens > 20000 maximum"), fields);

test.each([
  buildError({ status: 400 }),
  buildError({ $metadata: { httpStatusCode: 400 } }),
  buildError({ message: "Bad Request", statusCode: 400, responseBody: JSON.stringify(OVERFLOW) }),
  buildError({ message: "In a stream", status: undefined, error: OVERFLOW.error }),
  new Error("Wrapped", { cause: buildError({ status: 400 }) }),
  buildError({ message: "Retried", lastError: buildError({ statusCode: 400 }) }),
])("sendWithRecovery recovers from a thrown error: $message", async (error) => {
  const first = await createCompactor().prepare(buildChatBody(100));
  const send = async (result) => (result === first ? Promise.reject(error) : "accepted");
  const { reply, result } = await sendWithRecovery({ result: first, send });
  expect([reply, result.report.action]).toEqual(["accepted", "folded"]);
});

test("sendWithRecovery rethrows any other error unchanged", async () => {
  const error = new TypeError("fetch failed");
  error.cause = error;
  const result = await createCompactor().prepare(buildChatBody(100));
  await expect(sendWithRecovery({ result, send: () => Promise.reject(error) })).rejects.toBe(error);
});

test("an abort during recovery rejects immediately", async () => {
  const controller = new AbortController();
  const result = { recover: () => new Promise(() => controller.abort()) };
  const send = () => Promise.reject(buildError({ status: 400 }));
  await expect(sendWithRecovery({ result, send, signal: controller.signal })).rejects.toMatchObject({
    name: "AbortError",
  });
});
