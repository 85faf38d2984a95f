import { describe, expect, test } from "vitest";
import { readAsFile, readMessageLines, serializeJsonLines } from "./input-files.ts";

const readLog = (...records) => readAsFile(serializeJsonLines(records), { to: "anthropic" });
const readLines = (...records) => readMessageLines(serializeJsonLines(records));
const buildText = (text) => ({ type: "text", text });
const CALL = { type: "tool_use", id: "t1", name: "Execute", input: { command: "make" } };
const RESULT = { type: "tool_result", tool_use_id: "t1", content: "built" };
const CALL_LINE = 'assistant: Execute({"command":"make"})';

describe("Claude Code", () => {
  const buildRecord = (type, content, fields = {}) => ({ type, message: { role: type, content }, ...fields });
  const buildOperation = (operation, fields = {}) => ({ type: "queue-operation", operation, ...fields });
  const buildAttachment = (attachment, fields = {}) => ({ type: "attachment", attachment, ...fields });
  const queuedCommand = buildAttachment({ type: "queued_command", prompt: "Use clang." });

  test.each([
    ["removed", [buildOperation("remove")], 1],
    ["removed and attached", [buildOperation("remove", { content: "Use clang." }), queuedCommand], 1],
    ["dequeued", [buildOperation("dequeue"), buildRecord("user", "Use clang.")], 1],
    ["returned to the editor", [buildOperation("popAll")], 0],
    ["withdrawn", [buildOperation("remove", { reason: "pulled_back" })], 0],
  ])("queued input that is %s appears as often as the model received it", async (_name, records, count) => {
    const lines = await readLines(
      buildRecord("user", "Build."),
      buildRecord("assistant", [CALL]),
      buildOperation("enqueue", { content: "Use clang." }),
      ...records,
      buildRecord("user", [RESULT]),
      buildRecord("assistant", "Done."),
    );
    expect(lines).toEqual([
      "user: Build.",
      CALL_LINE,
      "tool: built",
      ...Array(count).fill("user: Use clang."),
      "assistant: Done.",
    ]);
  });

  test("keeps skills and rules, and names an attachment that it cannot read", async () => {
    const { request, warnings } = await readLog(
      buildRecord("user", "Release it."),
      buildRecord("user", "Step 1: tag the commit.", { isMeta: true }),
      buildAttachment({ type: "nested_memory", path: "db/CLAUDE.md", content: { content: "No raw SQL." } }),
      buildAttachment({ type: "date" }, { rendered: [{ content: "It is Monday." }] }),
      buildAttachment({ type: "hologram" }),
      buildRecord("assistant", "Done."),
    );
    expect(JSON.stringify(request)).toMatch(/tag the commit.*db\/CLAUDE.md.*No raw SQL.*Monday/);
    expect(JSON.stringify(request)).not.toContain("droppable");
    expect(warnings).toEqual(["Omitted from the log: hologram (1)."]);
  });
});

test("Codex: project rules are not droppable", async () => {
  const text = "# AGENTS.md instructions for /repo\n\nUse tabs.";
  const payload = { type: "message", role: "user", content: [{ type: "input_text", text }] };
  expect((await readLog({ type: "response_item", payload })).request.messages).toEqual([
    { role: "user", content: text },
  ]);
});

test("Factory Droid: reads calls and context, without notices or the agent's summary", async () => {
  const buildRecord = (role, content, visibility = undefined) => ({
    type: "message",
    message: { role, content, visibility },
  });
  expect(
    await readLines(
      { type: "session_start", id: "s", title: "Build" },
      buildRecord("user", "Logged in.", "user_only"),
      buildRecord("user", [buildText("Use tabs.")], "llm_only"),
      buildRecord("assistant", [CALL]),
      { type: "todo_state", todos: {} },
      buildRecord("user", [RESULT]),
      { type: "compaction_state", summaryText: "It was built." },
    ),
  ).toEqual(["user: Use tabs.", CALL_LINE, "tool: built"]);
});

test("Cursor: a call without an id or a result gets a placeholder that is not an error", async () => {
  const { request, source, warnings } = await readLog(
    { role: "user", message: { content: [buildText("Build.")] } },
    ...Array(2).fill({ role: "assistant", message: { content: [{ ...CALL, id: undefined }] } }),
    { type: "turn_ended", status: "success" },
  );
  expect(source).toBe("Cursor log");
  expect(request.messages.map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant", "user"]);
  expect(JSON.stringify(request)).not.toContain('"is_error":true');
  expect(warnings).toEqual([expect.stringContaining("does not log tool results")]);
});

test.each([
  [/content block of type "tool_use"/, [{ type: "message", message: { role: "assistant", content: [CALL] } }]],
  [
    /record of type "tool_call"/,
    [
      { type: "user", message: { content: "Go." } },
      { type: "tool_call", name: "ls" },
    ],
  ],
  [/record of type "user"/, [{ type: "user", parentUuid: null, message: { role: "user", parts: [{ text: "Go." }] } }]],
  [
    /fields "role", "text"/,
    [
      { role: "user", content: "Go." },
      { role: "assistant", text: "Done." },
    ],
  ],
  [
    /record of type "event"/,
    [
      { type: "event", name: "a" },
      { type: "event", name: "b" },
    ],
  ],
  [/export of claude.ai/, [[{ uuid: "u", name: "Chat", chat_messages: [] }]]],
  [/ui_messages.json/, [[{ ts: 1, type: "say", say: "text" }]]],
  [/ChatGPT log, but has a record with the fields "title"/, [[{ mapping: {}, current_node: "n" }, { title: "Chat" }]]],
  [/SWE-agent log, but has a record/, [{ environment: "main", trajectory: [] }]],
  [/SWE-agent log, but in a message, role/, [{ trajectory: [], history: [{ role: "critic", content: "No." }] }]],
  [
    /OpenHands log.*"ACPToolCallEvent"/,
    [{ kind: "ACPToolCallEvent", source: "agent", timestamp: "", tool_call_id: "a" }],
  ],
])("a log of an unknown shape is rejected: %s", async (message, records) => {
  await expect(readLog(...records)).rejects.toThrow(message);
});
