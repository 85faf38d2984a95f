import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, test } from "vitest";
import { isRecallTool } from "../../src/messages/recall-tool-name.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { buildNumberedLines, buildToolResult, readAllPages, saveSegment } from "../retrieval/fixtures.ts";
import { closeAfterTest, createTempDirectory } from "../stores/fixtures.ts";

const SERVER_ARGS = ["dist/cli/main.js", "mcp"];

/** The server starts on an empty default store, which this process then writes to, as the proxy would. */
async function connectClient(options = {}) {
  const home = createTempDirectory();
  const client = closeAfterTest(new Client({ name: "test", version: "1.0.0" }, options));
  const env = { HOME: home, FOLDBACK_HOME: home };
  await client.connect(new StdioClientTransport({ command: process.execPath, args: SERVER_ARGS, env }));
  const store = closeAfterTest(createDiskStore({ path: join(home, "store") }));
  const callTool = (args) => client.callTool({ name: "foldback_recall", arguments: args });
  return { client, store, callTool, recallText: async (args) => (await callTool(args)).content[0].text };
}

test.each(["legacy", "auto"])("offers one read-only tool that requires an id (%s negotiation)", async (mode) => {
  const { tools } = await (await connectClient({ versionNegotiation: { mode } })).client.listTools();
  expect(tools).toMatchObject([{ annotations: { readOnlyHint: true }, inputSchema: { required: ["id"] } }]);
  expect(tools[0].description).toContain("never searches across conversations");
  expect(isRecallTool(`mcp__foldback__${tools[0].name}`)).toBe(true);
});

test("reads and searches only the segments that the id refers to", async () => {
  const { store, recallText } = await connectClient();
  const log = buildNumberedLines(2000);
  const parentId = await saveSegment(store, [buildToolResult("the port is 8443"), buildToolResult("other")]);
  const digest = await saveSegment(store, [buildToolResult("later")], { firstNumber: 3, parentId });
  const marker = await saveSegment(store, [buildToolResult(log)], { firstNumber: 9 });
  await saveSegment(store, [buildToolResult("their port is 1234")], { conversationId: "two" });

  expect(await recallText({ id: `${digest}:m1` })).toContain("\nthe port is 8443");
  expect(await readAllPages((page) => recallText({ id: marker, page }))).toBe(log);
  expect(await recallText({ id: marker, lines: "7-7" })).toMatch(/]\nline 7 of the build log\n$/);
  const found = await recallText({ id: digest, query: "port" });
  expect(found).toContain(`[${parentId}:m1, tool, line 1]\nthe port is 8443`);
  expect(found).not.toContain("1234");

  await store.delete("one");
  expect(await recallText({ id: digest, query: "port" })).toContain("Nothing is stored");
});

test("a call without a segment id returns an error that lists the id forms", async () => {
  const { store, callTool } = await connectClient();
  await saveSegment(store, [buildToolResult("secret")]);
  for (const args of [{ query: "secret" }, { id: "m1" }, { id: "", query: "secret" }]) {
    expect(await callTool(args)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("foldback-record") }],
    });
  }
});

test("parses arguments as leniently as the library's tool", async () => {
  const { store, recallText } = await connectClient();
  const id = await saveSegment(store, [buildToolResult("one\ntwo")]);
  expect(await recallText({ id, query: null, page: "1", lines: 2 })).toMatch(/]\ntwo$/);
});

test("an invalid argument or an unknown id is a tool error, and a search without a match is not", async () => {
  const { client, store, callTool } = await connectClient();
  const id = await saveSegment(store, [buildToolResult("half \ud83d of a pair")]);
  for (const args of [{ id, page: -1 }, { id, page: 9 }, { id, lines: "x" }, { id: "a".repeat(14) }, { id: {} }]) {
    expect((await callTool(args)).isError).toBe(true);
  }
  expect((await callTool({ id, query: "zebra" })).isError).toBe(false);
  expect((await callTool({ id })).content[0].text).toContain("half \ufffd of");
  expect(client.getServerCapabilities().tools.listChanged).toBe(false);
});

test("exits when stdin ends", () => {
  const env = { FOLDBACK_HOME: createTempDirectory() };
  const child = spawnSync(process.execPath, SERVER_ARGS, { env, input: "", encoding: "utf8", timeout: 30_000 });
  expect(child).toMatchObject({ status: 0, stdout: "", stderr: "" });
});
