import { spawnSync } from "node:child_process";
import { AIMessage, coerceMessageLikeToMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { describe, expect, test } from "vitest";
import { createCompactor } from "../../src/compactor/create-compactor.ts";
import { recallOriginal } from "../../src/compactor/recall-original.ts";
import { findMarkerIds } from "../../src/messages/clip-marker.ts";
import { parseDigestTag } from "../../src/messages/digest-tag.ts";
import { RECALL_TOOL } from "../../src/retrieval/recall-tool.ts";
import { createDiskStore } from "../../src/stores/disk.ts";
import { closeAfterTest, createTempDirectory } from "../stores/fixtures.ts";
import { buildNumberedLines, readAllPages } from "./fixtures.ts";
import { buildStep, buildSteps, buildToolOutput, getResultId, INITIAL_MESSAGES } from "./history.ts";

const MCP_TOOL_NAME = "mcp__foldback__foldback_recall";
const tools = [{ type: "function", function: { ...RECALL_TOOL, name: MCP_TOOL_NAME } }];
const findMarkerId = (text) => findMarkerIds({ role: "user", parts: [{ type: "text", text }] })[0];
const readMessage = (result, id) => readAllPages((page) => result.recall({ id, page }));

function openCompactor(path = createTempDirectory()) {
  const store = closeAfterTest(createDiskStore({ path }));
  return { store, compactor: createCompactor({ budget: 8000, store }) };
}

describe.each(["keeps its history", "replaces its history"])("a caller that %s", (historyMode) => {
  function createConversation() {
    let messages = INITIAL_MESSAGES;
    return async (compactor, added) => {
      const result = await compactor.prepare({ tools, messages: [...messages, ...added] });
      messages = historyMode === "keeps its history" ? [...messages, ...added] : result.request.messages;
      return result;
    };
  }

  test("recalls a clipped result without clipping it again, before and after a fold and a restart", async () => {
    const path = createTempDirectory();
    const log = buildNumberedLines(5000);
    const [first, appendAndPrepare] = [openCompactor(path), createConversation()];
    const clipped = await appendAndPrepare(first.compactor, buildStep(0, log));
    const id = findMarkerId(clipped.request.messages.at(-1).content);
    expect(await readMessage(clipped, id)).toBe(log);

    const page = await clipped.recall({ id, page: 2 });
    const recalled = await appendAndPrepare(first.compactor, buildStep(1, page, MCP_TOOL_NAME));
    expect(recalled.request.messages.at(-1).content).toBe(page);
    expect((await appendAndPrepare(first.compactor, buildSteps(2, 40))).report.action).toBe("folded");
    await first.store.close();

    const restarted = await appendAndPrepare(openCompactor(path).compactor, buildSteps(40, 41));
    expect(await readMessage(restarted, id)).toBe(log);
    expect(await readMessage(restarted, getResultId(0))).toBe(log);
    expect(await restarted.recall({ query: "line 4321 of" })).toContain("line 4321 of the build log");
  });

  test("recalls every fold's messages when each request uses a new compactor", async () => {
    const [path, appendAndPrepare] = [createTempDirectory(), createConversation()];
    for (let from = 0; from < 90; from += 10) {
      const { store, compactor } = openCompactor(path);
      const result = await appendAndPrepare(compactor, buildSteps(from, from + 10));
      const sent = new Set(result.request.messages.map(({ content }) => content));
      for (let n = 0; n < from + 10; n++) {
        if (!sent.has(buildToolOutput(n))) expect(await readMessage(result, getResultId(n))).toBe(buildToolOutput(n));
      }
      await store.close();
    }
    expect(await openCompactor(path).store.list()).toMatchObject([
      { onlyCopy: historyMode === "replaces its history" },
    ]);
  });
});

test("conversations with the same opening cannot recall each other's messages, even when an id is pasted", async () => {
  const { compactor } = openCompactor();
  const theirs = await compactor.prepare([
    ...INITIAL_MESSAGES,
    ...buildStep(0, "their_secret"),
    ...buildSteps(1, 40),
    ...buildStep(40, `their_secret\n${buildNumberedLines(5000)}`),
  ]);
  const marker = theirs.request.at(-1).content.split("\n")[0];
  const { segmentId: id } = parseDigestTag(theirs.report.digest);
  const ours = await compactor.prepare([...INITIAL_MESSAGES, ...buildSteps(0, 40), ...buildStep(40, marker)]);
  for (const query of [{ query: "their_secret" }, { id: `${id}:m3` }, { id: findMarkerId(marker) }]) {
    expect(await theirs.recall(query)).toContain("their_secret");
    expect(await ours.recall(query)).not.toContain("their_secret");
  }
  const otherTenant = await compactor.prepare(theirs.request, { scope: "other" });
  expect(await otherTenant.recall({ id: `${id}:m3` })).not.toContain("their_secret");
});

test("an AI SDK message keeps its bytes and URLs on disk", async () => {
  const { store, compactor } = openCompactor();
  const content = [
    { type: "text", text: "half of an emoji: \ud83d" },
    { type: "image", image: new Uint8Array([137, 80, 78, 71]) },
    { type: "file", data: new URL("https://example.com/a.pdf"), mediaType: "application/pdf" },
  ];
  const turns = Array.from({ length: 60 }, (_, n) => ({
    role: n % 2 ? "user" : "assistant",
    content: buildToolOutput(n),
  }));
  const messages = [INITIAL_MESSAGES[1], turns[0], { role: "user", content }, ...turns];
  const { report } = await compactor.prepare(messages, { format: "ai-sdk" });
  expect(await recallOriginal(store, `${parseDigestTag(report.digest).segmentId}:m2`)).toStrictEqual(messages[2]);
});

test("a LangChain message is recalled from disk in a form that LangChain parses", async () => {
  const { store, compactor } = openCompactor();
  const artifact = { bytes: new Uint8Array([1, 2, 3]), source: new URL("https://example.com/") };
  const messages = [new HumanMessage("Run them all.")];
  for (let n = 0; n < 40; n++) {
    messages.push(
      new AIMessage({ content: "", tool_calls: [{ id: `c${n}`, name: "bash", args: { n } }] }),
      new ToolMessage({ content: buildToolOutput(n), tool_call_id: `c${n}`, artifact }),
    );
  }
  const result = await compactor.prepare(messages);
  expect(await readMessage(result, "m2")).toBe(buildToolOutput(0));
  const { segmentId: id } = parseDigestTag(result.report.digest);
  const [call, toolResult] = await Promise.all([1, 2].map((n) => recallOriginal(store, `${id}:m${n}`)));
  expect(coerceMessageLikeToMessage(call).tool_calls).toMatchObject(messages[1].tool_calls);
  expect(coerceMessageLikeToMessage(toolResult)).toMatchObject({
    content: buildToolOutput(0),
    tool_call_id: "c0",
    artifact,
  });
});

test("foldback recall works right after foldback compact", () => {
  const env = { FOLDBACK_HOME: createTempDirectory() };
  const runCli = (args, input = "") =>
    spawnSync(process.execPath, ["dist/cli/main.js", ...args], { env, input, encoding: "utf8" });
  expect(
    runCli(
      ["compact", "-", "--budget", "8000"],
      JSON.stringify({ messages: [...INITIAL_MESSAGES, ...buildSteps(0, 40)] }),
    ).status,
  ).toBe(0);
  expect(runCli(["recall", getResultId(3)]).stdout).toBe(buildToolOutput(3));
  expect(runCli(["recall", "artefact_5_17"]).stdout).toContain("artefact_5_17");
});
