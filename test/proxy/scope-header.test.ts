import { expect, it } from "vitest";
import { listScope, OptionsError } from "../../src/index.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest } from "../stores/fixtures.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  createTempDirectory,
  fetchResponse,
  startMockServer,
  startTestProxy,
} from "./support.ts";

it("scopeHeader names the tenant, is required once, and is not forwarded", async () => {
  const upstream = await startMockServer({ [CHAT]: buildCompletion() });
  const path = createTempDirectory();
  const proxy = await startTestProxy(upstream.url, { store: path, budget: 4000, scopeHeader: "X-Tenant" });
  const sendAs = (tenant) =>
    fetchResponse(proxy, CHAT, {
      body: Buffer.from(JSON.stringify(buildChatBody(30))),
      headers: { authorization: "Bearer made-up", ...(tenant !== undefined && { "x-tenant": tenant }) },
    });
  for (const tenant of [undefined, "", ["red", "blue"]]) expect((await sendAs(tenant)).status).toBe(400);
  for (const tenant of ["red", "müller"]) {
    const { headers } = await sendAs(Buffer.from(tenant).toString("latin1"));
    const store = closeAfterTest(createDiskStore({ path }));
    expect(await listScope(store, tenant)).toMatchObject([{ id: headers["x-foldback-conversation"] }]);
  }
  expect(upstream.receivedRequests.map(({ headers }) => headers["x-tenant"])).toEqual([undefined, undefined]);
});

it.each(["", "two words", "Authorization"])("rejects the scopeHeader %j", async (scopeHeader) => {
  await expect(startTestProxy("http://127.0.0.1:1", { scopeHeader })).rejects.toThrow(OptionsError);
});
