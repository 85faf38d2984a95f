import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { anthropicSummarizer } from "../../src/providers/anthropic/summarizer.ts";
import { createConfiguredSummarizer } from "../../src/providers/http/create-configured-summarizer.ts";
import { openAiSummarizer } from "../../src/providers/openai-chat/summarizer.ts";
import { getRetryAfterMs } from "../../src/providers/summarizer-error.ts";
import { startProvider } from "../support/provider/index.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

const buildRequest = (model) => ({
  system: "Sum up.",
  prompt: "Text.",
  model,
  maxTokens: 500,
  signal: AbortSignal.timeout(9000),
});
const buildCompletion = (message, finish_reason = "stop") => Response.json({ choices: [{ message, finish_reason }] });

/** Stubs the global `fetch`, and returns the list of sent requests. */
function stubFetch(buildResponse = () => buildCompletion({ content: "Notes." })) {
  const sent = [];
  vi.stubGlobal("fetch", async (url, { headers, body }) => {
    sent.push({ url, headers: Object.fromEntries(headers), body: JSON.parse(body) });
    return buildResponse(sent.at(-1).body);
  });
  return sent;
}

test.each([
  [openAiSummarizer, "gpt-5"],
  [openAiSummarizer, "qwen3"],
  [anthropicSummarizer, "claude-haiku-4-5"],
])("%o is accepted by a strict provider of %s, and parses each finish reason", async (summarizer, model) => {
  const replies = [{ text: "Notes." }, { text: "Half", finish: "length" }, { calls: [{ name: "read" }] }];
  const provider = await startProvider({ reply: () => replies.shift() });
  onTestFinished(provider.close);
  const summarize = summarizer({ baseUrl: `${provider.url}/v1/`, apiKey: "made-up" });
  const usage = { inputTokens: expect.any(Number) };
  expect(await summarize(buildRequest(model))).toMatchObject({ text: "Notes.", finish: "stop", usage });
  expect((await summarize(buildRequest(model))).finish).toBe("length");
  expect((await summarize(buildRequest(model))).finish).toBe("tool-call");
  provider.throttle();
  await expect(summarize(buildRequest(model))).rejects.toMatchObject({ status: 429 });
});

test("learns the server's name for the output limit", async () => {
  const errorText =
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'.";
  const sent = stubFetch((body) =>
    body.max_tokens ? new Response(errorText, { status: 400 }) : buildCompletion({ content: "Notes." }),
  );
  const summarize = openAiSummarizer({ baseUrl: "http://gateway.test/v1?version=1" });
  await summarize(buildRequest("my-deployment"));
  await summarize(buildRequest("my-deployment"));
  expect(sent.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, 500, 500]);
  expect(sent[0].url).toBe("http://gateway.test/v1/chat/completions?version=1");
});

test("raises the output limit when reasoning exhausts it", async () => {
  stubFetch(({ max_tokens }) =>
    max_tokens > 500 ? buildCompletion({ content: "Notes." }) : buildCompletion({ reasoning_content: "Hm" }, "length"),
  );
  expect((await openAiSummarizer({ baseUrl: "http://local.test/v1" })(buildRequest("qwen3"))).text).toBe("Notes.");
});

test("errors name a host that is unreachable or returns HTML", async () => {
  const provider = await startProvider({ reply: () => ({ status: 200, chunks: ["<html>Sign in</html>"] }) });
  const summarize = openAiSummarizer({ baseUrl: provider.url });
  const { host } = new URL(provider.url);
  await expect(summarize(buildRequest("qwen3"))).rejects.toThrow(`${host} returned status 200: <html>Sign in`);
  await provider.close();
  await expect(summarize(buildRequest("qwen3"))).rejects.toThrow(`${host} could not be reached`);
});

test.each([
  [{ content: "Half" }, "error", "error"],
  [{ content: "Half" }, "content_filter", "refusal"],
  [{ content: "No.", refusal: "No." }, "stop", "refusal"],
  [{ content: "Notes.", refusal: null }, "eos", "stop"],
])("parses %o with finish reason %s as %s", async (message, reason, expected) => {
  stubFetch(() => buildCompletion(message, reason));
  expect((await openAiSummarizer({ apiKey: "made-up" })(buildRequest("small"))).finish).toBe(expected);
});

test("an error in a 200 response retains its code and message", async () => {
  stubFetch(() => Response.json({ error: { code: 429, message: "Upstream is busy" } }));
  const response = openAiSummarizer({ apiKey: "made-up" })(buildRequest("small"));
  await expect(response).rejects.toMatchObject({ status: 429, message: expect.stringContaining("Upstream is busy") });
});

test.each([
  [{ "retry-after-ms": "2500", "retry-after": "3" }, {}],
  [{ "retry-after": "2.5" }, {}],
  [{}, { message: "Quota. ".repeat(200), details: [{ retryDelay: "2.5s" }] }],
])("getRetryAfterMs reads the delay from the headers %o or the body", async (headers, error) => {
  stubFetch(() => Response.json({ error }, { status: 429, headers }));
  expect(await openAiSummarizer({ apiKey: "made-up" })(buildRequest("small")).catch(getRetryAfterMs)).toBe(2500);
});

test("keeps the key out of errors", async () => {
  stubFetch(() => new Response("Bad key made-up", { status: 401 }));
  await expect(openAiSummarizer({ apiKey: "made-up" })(buildRequest("gpt-5"))).rejects.toThrow("401: Bad key [key]");
});

test.each([
  [{ summaryApi: "openai" }, "https://api.openai.com/v1/chat/completions", "Bearer for-openai"],
  [{ summaryUrl: "https://api.anthropic.com" }, "https://api.anthropic.com/v1/messages", "for-anthropic"],
  [{ summaryUrl: "http://local.test:11434" }, "http://local.test:11434/v1/chat/completions", undefined],
  [{ summaryUrl: "https://api.openai.com.test/v1" }, "https://api.openai.com.test/v1/chat/completions", undefined],
  [{ summaryUrl: "http://local.test", summaryApi: "anthropic" }, "http://local.test/v1/messages", undefined],
  [
    { summaryUrl: "http://local.test/x", summaryKeyVariable: "MY_KEY" },
    "http://local.test/x/chat/completions",
    "Bearer mine",
  ],
])("%o resolves its endpoint, and sends a provider's key only to that provider", async (options, url, key) => {
  vi.stubEnv("OPENAI_API_KEY", "for-openai").stubEnv("ANTHROPIC_API_KEY", "for-anthropic").stubEnv("MY_KEY", "mine");
  const sent = stubFetch();
  await createConfiguredSummarizer(options)(buildRequest("small"));
  expect([sent[0].url, sent[0].headers.authorization ?? sent[0].headers["x-api-key"]]).toEqual([url, key]);
});

test("a built-in summarizer reads the provider's default key, only for that provider's host", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "for-anthropic");
  const sent = stubFetch();
  for (const endpoint of [{}, { baseUrl: "http://local.test" }, { fetch }]) {
    await anthropicSummarizer(endpoint)(buildRequest("small"));
  }
  expect(sent.map(({ headers }) => headers["x-api-key"])).toEqual(["for-anthropic", undefined, undefined]);
});

test("errors name a missing key and an invalid URL", () => {
  expect(() => createConfiguredSummarizer({ summaryUrl: "http://me:made-up@local.test" })).toThrow("no password");
  const summarize = createConfiguredSummarizer({ summaryUrl: "http://local.test", summaryKeyVariable: "NO_SUCH_KEY" });
  expect(() => summarize(buildRequest("small"))).toThrow("NO_SUCH_KEY is not set");
  expect(() => createConfiguredSummarizer({ summaryUrl: "localhost:8080" })).toThrow("summaryUrl must be");
});
