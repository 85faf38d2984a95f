import { expect, it } from "vitest";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  fetchResponse,
  findFreePort,
  startMockServer,
  startTestProxy,
} from "./support.ts";

it.each([CHAT, "/v1/messages", "/v1/responses/"])("uses the base URL of an upstream that ends in %s", async (path) => {
  const upstream = await startMockServer({ [CHAT]: buildCompletion() });
  const proxy = await startTestProxy(upstream.url + path);
  for (const clientPath of [CHAT, "/chat/completions"])
    expect((await fetchResponse(proxy, clientPath, { body: buildChatBody(1) })).status).toBe(200);
});

it("uses the base URL of a named upstream that ends in an endpoint's path", async () => {
  const upstream = await startMockServer({ [CHAT]: buildCompletion() });
  const proxy = await startTestProxy({ local: upstream.url + CHAT });
  expect((await fetchResponse(proxy, `/local${CHAT}`, { body: buildChatBody(1) })).status).toBe(200);
});

it.each(["127.0.0.1", "localhost"])(
  "rejects its own port on %s as the upstream, and releases the port",
  async (host) => {
    const port = await findFreePort();
    await expect(startTestProxy(`http://${host}:${port}/v1`, { port })).rejects.toThrow("The upstream is this proxy");
    const upstream = await startMockServer({});
    expect((await startTestProxy(upstream.url, { port })).url).toBe(`http://127.0.0.1:${port}`);
  },
);
