import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readConversation, readConversations } from "../../src/logs/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { readAsFile, readMessageLines, scratchDirectory, serializeJsonLines, writeInputFile } from "./input-files.ts";
import { chat, chatGpt, claude, openHands, sampleLogs } from "./sample-logs.ts";

const readLines = (value) => readMessageLines(JSON.stringify(value));

describe("ChatGPT", () => {
  const { buildConversation, buildMessage } = chatGpt;
  const buildExchange = (title) =>
    buildConversation(title, [buildMessage("user", `About ${title}?`), buildMessage("assistant", "Yes.")]);
  const exportPath = writeInputFile(
    JSON.stringify([buildExchange("tea"), buildConversation("empty", []), buildExchange("rice")]),
  );

  test("every conversation with messages is read, with its title", async () => {
    expect((await readConversations(exportPath)).map(({ title }) => title)).toEqual(["tea", "rice"]);
  });

  test.each(["rice", "id-rice", "3"])("%s selects one conversation", async (select) => {
    expect((await readConversation(exportPath, { select })).request.messages[0].content).toBe("About rice?");
  });

  test("a list of messages matches only the number 1", async () => {
    const path = writeInputFile('[{"role":"user","content":"About oats?"}]', "oats.json");
    await expect(readConversation(path, { select: "rice" })).rejects.toThrow(/No conversation has.*"rice"/);
    expect((await readConversation(path, { select: "1" })).request).toHaveLength(1);
  });

  test("a missing or unmatched selection is an error", async () => {
    await expect(readConversation(exportPath)).rejects.toThrow(/2 conversations, such as "tea", "rice".*--select/);
    await expect(readConversation(exportPath, { select: "oats" })).rejects.toThrow(/No conversation has.*"oats"/);
  });

  test("the displayed branch is read, and without one the newest", async () => {
    const conversation = buildExchange("tea");
    conversation.mapping.retry = { parent: "n1", message: buildMessage("assistant", "No.", { create_time: 5 }) };
    expect(await readLines(conversation)).toEqual(["user: About tea?", "assistant: Yes."]);
    expect(await readLines({ ...conversation, current_node: null })).toEqual(["user: About tea?", "assistant: No."]);
  });

  test("custom instructions and tool output without a call are kept, and omissions are named", async () => {
    const image = { content_type: "image_asset_pointer", asset_pointer: "file-service://file-1" };
    const conversation = buildConversation("files", [
      buildMessage("user", { content_type: "user_editable_context", user_instructions: "Be brief." }),
      buildMessage("user", { content_type: "multimodal_text", parts: [image, "What is it?"] }),
      buildMessage("tool", "Page 1", { author: { role: "tool", name: "file.search" } }),
      buildMessage("tool", { content_type: "tether_quote", text: "Page 2" }),
      buildMessage("assistant", { content_type: "hologram" }),
      buildMessage("assistant", "A map."),
    ]);
    expect(await readLines(conversation)).toEqual([
      "system: Be brief.",
      "user: [image left out] What is it?",
      "assistant: file_search({})",
      "tool: Page 1\nPage 2",
      "assistant: A map.",
    ]);
    expect((await readAsFile(JSON.stringify(conversation))).warnings.join()).toMatch(/hologram \(1\).*1 media file/);
  });
});

describe("Cline and Roo Code", () => {
  test("a task stays a message list, without the agent's own compaction", async () => {
    const details = claude.buildText("<environment_details>\n<model>claude-sonnet-4-5</model>\n</environment_details>");
    const originals = [
      { role: "user", content: [claude.buildText("<task>Sort.</task>"), details], ts: 1.7e12 },
      { role: "assistant", content: [claude.buildText("Sorted.")], ts: 1.8e12, condenseParent: "c" },
    ];
    const additions = [
      { type: "reasoning", encrypted_content: "x" },
      { role: "user", content: "A summary.", isSummary: true, condenseId: "c" },
      { role: "user", content: "[2 hidden]", isTruncationMarker: true },
    ];
    writeInputFile(JSON.stringify([...originals, ...additions]), "task/api_conversation_history.json");
    expect(await readConversation(join(scratchDirectory, "task"))).toEqual({
      request: originals,
      format: "anthropic",
      source: "Cline task",
      model: "claude-sonnet-4-5",
      timestampsMs: [1.7e12, 1.8e12],
      warnings: [],
    });
  });

  test("a session keeps its system prompt, attached files and structured results", async () => {
    const messages = [
      { role: "user", content: [{ type: "file", path: "/a", content: "A" }] },
      { role: "assistant", content: [claude.buildCall("b", "b")] },
      { role: "user", content: claude.buildResult("b", [{ query: "b", result: "B" }]) },
    ];
    expect(await readLines({ ...sampleLogs["a Cline session"][0], messages, system_prompt: "Rules." })).toEqual([
      "system: Rules.",
      "user: /a\nA",
      'assistant: read({"path":"b"})',
      'tool: {"query":"b","result":"B"}',
    ]);
  });
});

describe("OpenHands", () => {
  const { buildAction, buildEvent, buildMessage, buildObservation } = openHands;

  test("a directory is one conversation, whose state selects the branch and the model", async () => {
    const events = [
      buildMessage("user", "Start.", { id: "a", extended_content: [claude.buildText("A skill.")] }),
      buildMessage("assistant", "Abandoned.", { id: "b" }),
      buildMessage("assistant", "Active.", { id: "c", parent_id: "a" }),
      buildEvent("Condensation", { id: "d", parent_id: "c", summary: "A summary." }),
      buildMessage("user", "Undone.", { id: "e", parent_id: "d" }),
    ];
    const paths = events.map((event, index) =>
      writeInputFile(JSON.stringify(event, null, 2), `run/events/event-${99_998 + index}-${event.id}.json`),
    );
    writeInputFile(JSON.stringify({ agent: { llm: { model: "qwen3" } }, leaf_event_id: "d" }), "run/base_state.json");
    const { request } = await readConversation(join(scratchDirectory, "run"));
    expect(request).toMatchObject({
      model: "qwen3",
      messages: [{ content: [{ text: "Start." }, { text: "A skill." }] }, { content: "Active." }],
    });
    await expect(readConversation(paths[0])).rejects.toThrow(/one event of an OpenHands conversation/);
  });

  test("parallel calls of a 0.x response are one message, and results have their exit codes", async () => {
    const message = { content: "Both.", tool_calls: [chat.buildCall("a", "a"), chat.buildCall("b", "b")] };
    const buildMetadata = (id) => ({
      tool_call_metadata: { tool_call_id: id, model_response: { choices: [{ message }] } },
    });
    expect(
      await readLines([
        buildAction(0, "agent", "system", { content: "Rules." }),
        buildAction(1, "user", "message", { content: "Go." }),
        buildObservation(undefined, "recall", "Added context", { repo_instructions: "Use tabs." }),
        buildAction(3, "agent", "run", {}, buildMetadata("a")),
        buildObservation(3, "run", "A", { metadata: { exit_code: 2 } }),
        buildAction(5, "agent", "run", {}, buildMetadata("b")),
        buildObservation(5, "error", "B"),
      ]),
    ).toEqual([
      "system: Rules.",
      "user: Go.",
      "user: Use tabs.",
      'assistant: Both. read({"path":"a"}) read({"path":"b"})',
      "tool: A\n[Command finished with exit code 2]",
      "tool: B",
    ]);
  });

  test("each line of an evaluation's output is a conversation", async () => {
    const [first, second, ...rest] = sampleLogs["OpenHands 0"];
    const records = [
      { instance_id: "failed", test_result: {}, history: null },
      { instance_id: "pairs", test_result: {}, history: [[first, second], rest] },
      { instance_id: "current", test_result: {}, history: sampleLogs["OpenHands 1"] },
    ];
    const conversations = await readConversations(writeInputFile(serializeJsonLines(records)));
    expect(conversations.map(({ title, request }) => [title, request.messages.length])).toEqual([
      ["pairs", 4],
      ["current", 4],
    ]);
  });
});

test("each attempt of SWE-agent is a conversation, with its model", async () => {
  const attempt = { ...sampleLogs["SWE-agent"][0], replay_config: '{"agent":{"model":{"name":"gpt-5"}}}' };
  const conversations = await readConversations(writeInputFile(JSON.stringify({ attempts: [attempt, attempt] })));
  expect(conversations.map(({ title, request }) => `${title} ${request.model}`)).toEqual(["1 gpt-5", "2 gpt-5"]);
});

test.each(Object.keys(formats))("timestamps follow the messages of a request in %s", async (to) => {
  const stamp = (minute) => ({ timestamp: new Date(1.7e12 + minute * 60_000).toISOString() });
  const records = [
    claude.buildUser("1", null, "Go.", stamp(0)),
    claude.buildBlock("2", "1", "m1", claude.buildText("Looking."), stamp(1)),
    claude.buildBlock("3", "2", "m1", claude.buildCall("a", "a"), stamp(2)),
    claude.buildUser("4", "3", claude.buildResult("a", "A"), stamp(9)),
  ];
  const { request, timestampsMs } = await readAsFile(serializeJsonLines(records), { to });
  const minutesByRole = { user: 0, assistant: 1, tool: 9 };
  const roles = formats[to].getRequestFields(request).messages.map((native) => formats[to].parseMessage(native).role);
  expect(timestampsMs).toEqual(roles.map((role) => 1.7e12 + minutesByRole[role] * 60_000));
});

test("the free-text input of a Cursor call is kept as text", async () => {
  const patch = '*** Begin Patch\n+const name = "tea";';
  const lines = [
    { role: "user", message: { content: [{ type: "text", text: "Name it." }] } },
    { role: "assistant", message: { content: [{ type: "tool_use", name: "ApplyPatch", input: patch }] } },
  ].map((record) => JSON.stringify(record));
  const { request } = await readConversation(writeInputFile(lines.join("\n"), "patch.jsonl"));
  expect(JSON.parse(request.messages[1].tool_calls[0].function.arguments)).toEqual({ input: patch });
});
