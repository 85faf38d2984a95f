import { describe, expect, test } from "vitest";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { buildToolOutput, startFetchFixture } from "../fetch/setup.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  fetchResponse,
  spawnCli,
  startMockProvider,
  startMockServer,
  startTestProxy,
} from "./support.ts";

const TRANSPORTS = {
  async fetch(window, options) {
    const { provider, postRequest } = await startFetchFixture({ window }, options);
    return { provider, sendBody: async (body) => (await postRequest(body)).status };
  },
  async proxy(window, options) {
    const provider = await startMockProvider({ window });
    const proxy = await startTestProxy(provider.url, options);
    return { provider, sendBody: async (body) => (await fetchResponse(proxy, CHAT, { body })).status };
  },
};

describe.each(Object.entries(TRANSPORTS))("%s", (_, startTransport) => {
  test("tools that exceed the budget do not prevent a fold, or clip the newest result", async () => {
    const { provider, sendBody } = await startTransport(20_000, { budget: 4000, window: 20_000 });
    const body = buildChatBody(80);
    body.tools[0].function.description = buildToolOutput(0, 400);
    expect(await sendBody(body)).toBe(200);
    expect(provider.requests).toHaveLength(1);
    expect(provider.requests[0].body.messages.length).toBeLessThan(8);
    expect(provider.requests[0].body.messages.at(-1)).toEqual(body.messages.at(-1));
  });

  test("overflow recovery still works when the budget cannot be met", async () => {
    const { sendBody } = await startTransport(9000, { budget: 4000, keepRecentTokens: 12_000 });
    const body = buildChatBody(80);
    body.tools[0].function.description = buildToolOutput(0, 400);
    expect(await sendBody(body)).toBe(200);
  });

  test("a finished call that exceeds the window is clipped, and its result is not", async () => {
    const { provider, sendBody } = await startTransport(8192, { window: 8192 });
    const body = buildChatBody(31);
    body.messages.at(-2).tool_calls[0].function.arguments = JSON.stringify({
      path: "a.txt",
      text: buildToolOutput(1, 700),
    });
    expect(await sendBody(body)).toBe(200);
    const [call, result] = provider.requests[0].body.messages.slice(-2);
    expect(JSON.parse(call.tool_calls[0].function.arguments)).toEqual({
      path: "a.txt",
      text: expect.stringContaining("[foldback: arguments clipped"),
    });
    expect(result).toEqual(body.messages.at(-1));
  });

  test("a paste that exceeds the window does not block the next request", async () => {
    const { provider, sendBody } = await startTransport(8192, { window: 8192 });
    const body = buildChatBody(3);
    body.messages.push({ role: "user", content: buildToolOutput(2, 1000) });
    expect(await sendBody(body)).toBe(400);
    body.messages.push({ role: "user", content: "Ignore that, and list the files." });
    expect(await sendBody(body)).toBe(200);
    expect(provider.requests.at(-1).body.messages.at(-1)).toEqual(body.messages.at(-1));
  });
});

test("a large request is not sent again when the upstream resets after its headers", async () => {
  const server = await startMockServer({
    [CHAT](response) {
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
      setTimeout(() => response.socket.resetAndDestroy(), 10);
    },
  });
  const proxy = await startTestProxy(server.url);
  const body = { ...buildChatBody(1), stream: true, padding: "x".repeat(12_200_000) };
  await fetchResponse(proxy, CHAT, { body }).catch(() => undefined);
  expect(server.receivedRequests).toHaveLength(1);
  await createFetch()(server.url + CHAT, { method: "POST", body: JSON.stringify(body) })
    .then((response) => response.text())
    .catch(() => undefined);
  expect(server.receivedRequests).toHaveLength(2);
});

test.each([
  [
    "llama.cpp's router",
    {
      "/props": (_, { url }) => ({
        default_generation_settings: { n_ctx: url.includes("model=local-model") ? 6000 : 0 },
      }),
    },
  ],
  ["LiteLLM", { "/v1/model/info": { data: [{ model_name: "local-model", model_info: { max_input_tokens: 6000 } }] } }],
])("the window is read from %s", async (_, routes) => {
  const server = await startMockServer({ ...routes, [CHAT]: buildCompletion() });
  const proxy = await startTestProxy(server.url);
  expect((await fetchResponse(proxy, CHAT, { body: buildChatBody(30) })).headers["x-foldback-action"]).toBe("folded");
  expect(proxy.totals.guessedWindows).toBe(0);
});

test("a guessed window is logged once for each model", async () => {
  const proxy = await startTestProxy((await startMockServer({ [CHAT]: buildCompletion() })).url);
  for (const model of ["a", "a", "b"]) await fetchResponse(proxy, CHAT, { body: buildChatBody(1, { model }) });
  expect(proxy.events.filter(({ code }) => code === "window-guessed")).toHaveLength(2);
});

test("the last line of run says that the window was a guess", async () => {
  const { url } = await startMockServer({ [CHAT]: buildCompletion() });
  const init = JSON.stringify({ method: "POST", body: JSON.stringify(buildChatBody(1)) });
  const script = `await (await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", ${init})).text()`;
  const child = spawnCli(["run", "--upstream", url, "--", process.execPath, "--input-type=module", "-e", script]);
  await child.exited;
  expect(child.output.stderr).toContain("The window was a guess (128,000 tokens)");
});
