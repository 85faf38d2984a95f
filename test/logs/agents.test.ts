import { describe, expect, test } from "vitest";
import { PIXEL_PNG_BASE64, readAsFile, readMessageLines, serializeJsonLines } from "./input-files.ts";
import { claude, codex, EXPECTED_LINES, gemini, opencode, pi, sampleLogs } from "./sample-logs.ts";

const readLogLines = (...records) => readMessageLines(serializeJsonLines(records));
const INTERRUPTED = "tool: The call was interrupted and has no result.";

test.each([
  ["Claude Code", "anthropic"],
  ["Codex", "openai-responses"],
  ["pi", "openai-chat"],
  ["opencode", "anthropic"],
  ["Gemini CLI", "gemini"],
  ["Forge", "openai-responses"],
])("detects a %s log and converts it to its model's format, %s", async (agent, format) => {
  expect(await readAsFile(serializeJsonLines(sampleLogs[agent]))).toMatchObject({
    source: `${agent} log`,
    format,
    warnings: [],
  });
  expect(await readLogLines(...sampleLogs[agent])).toEqual(EXPECTED_LINES);
});

describe("Claude Code", () => {
  const { buildUser, buildBlock, buildText, buildCall, buildResult } = claude;
  const firstRecords = [buildUser("1", null, "Go."), buildBlock("2", "1", "m1", buildText("One."))];

  test("follows the active branch and omits subagents and synthetic errors", async () => {
    const apiError = buildBlock("8", "7", "m4", buildText("API Error"));
    apiError.message.model = "<synthetic>";
    expect(
      await readLogLines(
        ...firstRecords,
        buildUser("3", "2", "Dead."),
        buildBlock("4", "3", "m2", buildCall("dead", "x")),
        buildUser("5", "4", buildResult("dead", "X")),
        buildUser("6", "2", "Live."),
        buildBlock("7", "6", "m3", buildText("Two.")),
        apiError,
        buildUser("9", null, "A subagent's task.", { isSidechain: true }),
      ),
    ).toEqual(["user: Go.", "assistant: One.", "user: Live.", "assistant: Two."]);
  });

  test("reads a subagent's own file", async () => {
    const records = firstRecords.map((record) => ({ ...record, isSidechain: true }));
    expect(await readLogLines(...records)).toEqual(["user: Go.", "assistant: One."]);
  });

  test("merges parallel calls that fork the tree, with a result logged before its call", async () => {
    expect(
      await readLogLines(
        buildUser("1", null, "Go."),
        buildBlock("2", "1", "m1", buildCall("a", "a")),
        buildUser("5", "3", buildResult("b", "B")),
        buildBlock("3", "2", "m1", buildCall("b", "b")),
        buildUser("4", "2", buildResult("a", "A")),
        buildBlock("6", "4", "m2", buildText("Done.")),
      ),
    ).toEqual([
      "user: Go.",
      'assistant: read({"path":"a"}) read({"path":"b"})',
      "tool: A",
      "tool: B",
      "assistant: Done.",
    ]);
  });

  test("pairs calls in order when all ids are redacted", async () => {
    const lines = await readLogLines(
      buildUser("1", null, "Go."),
      buildBlock("2", "1", "m1", buildCall("REDACTED", "a")),
      buildBlock("3", "2", "m1", buildCall("REDACTED", "b")),
      buildUser("4", "3", buildResult("REDACTED", "A")),
      buildUser("5", "4", buildResult("REDACTED", "B")),
    );
    expect(lines.slice(2)).toEqual(["tool: A", "tool: B"]);
  });

  test.each([["2"], ["lost"], [null], ["5"]])(
    "recovers the history before a compaction whose logicalParentUuid is %s",
    async (link) => {
      expect(
        await readLogLines(
          ...firstRecords,
          { type: "system", subtype: "compact_boundary", uuid: "3", parentUuid: null, logicalParentUuid: link },
          buildUser("4", "3", "Summary.", { isCompactSummary: true }),
          buildUser("5", "4", "More."),
        ),
      ).toEqual(["user: Go.", "assistant: One.", "user: More."]);
    },
  );

  test("keeps a summary whose originals are in another file", async () => {
    expect(await readLogLines(buildUser("1", null, "Summary.", { isCompactSummary: true }))).toEqual([
      "user: Summary.",
    ]);
  });

  test("keeps queued input, adds an error result to an interrupted call and drops empty messages", async () => {
    expect(
      await readLogLines(
        buildUser("1", null, "Go."),
        buildBlock("2", "1", "m1", buildCall("a", "a")),
        { type: "attachment", uuid: "3", parentUuid: "2", attachment: { type: "queued_command", prompt: "Stop." } },
        buildBlock("4", "3", "m2", buildText(" ")),
        buildUser("5", "4", []),
      ),
    ).toEqual(["user: Go.", 'assistant: read({"path":"a"})', INTERRUPTED, "user: Stop."]);
  });

  test("keeps an image in a result, and the error flag", async () => {
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL_PNG_BASE64 } };
    const content = [{ type: "tool_result", tool_use_id: "a", content: [buildText("A"), image], is_error: true }];
    const { request } = await readAsFile(
      serializeJsonLines([
        buildUser("1", null, "Go."),
        buildBlock("2", "1", "m1", buildCall("a", "a")),
        buildUser("3", "2", content),
      ]),
    );
    // The provider rejects an image inside an error result, so the image follows it.
    expect(request.messages[2].content).toEqual([{ ...content[0], content: "A" }, image]);
  });

  test("rejects a log that contains only metadata", async () => {
    await expect(readLogLines({ type: "summary", leafUuid: "1" })).rejects.toThrow(
      "The Claude Code log contains no messages.",
    );
  });
});

describe("Codex", () => {
  const { meta, buildItem, buildMessage } = codex;

  test("wraps a patch, and keeps the instructions", async () => {
    expect(
      await readLogLines(
        { ...meta, payload: { base_instructions: { text: "Be brief." } } },
        buildMessage("user", "Go."),
        buildItem({ type: "web_search_call", status: "completed", action: { type: "search" } }),
        buildItem({ type: "custom_tool_call", call_id: "a", name: "apply_patch", input: "*** Begin Patch\n" }),
        buildItem({ type: "custom_tool_call_output", call_id: "a", output: "Done" }),
      ),
    ).toEqual([
      "system: Be brief.",
      "user: Go.",
      'assistant: apply_patch({"input":"*** Begin Patch\\n"})',
      "tool: Done",
    ]);
  });

  test("removes rolled-back turns and ignores a compaction", async () => {
    expect(
      await readLogLines(
        meta,
        buildMessage("user", "Go."),
        buildMessage("assistant", "One."),
        {
          type: "compacted",
          payload: { message: "Summary.", replacement_history: [buildMessage("user", "Go.").payload] },
        },
        buildMessage("user", "Dead."),
        buildMessage("user", "<turn_aborted>Interrupted.</turn_aborted>"),
        { type: "event_msg", payload: { type: "thread_rolled_back", num_turns: 1 } },
        buildMessage("user", "Live."),
      ),
    ).toEqual(["user: Go.", "assistant: One.", "user: Live."]);
  });

  test("starts a fork from its compacted history", async () => {
    const compacted = {
      type: "compacted",
      payload: { replacement_history: [buildMessage("user", "Earlier.").payload] },
    };
    expect(await readLogLines(meta, compacted, buildMessage("assistant", "One."))).toEqual([
      "user: Earlier.",
      "assistant: One.",
    ]);
  });

  test("reads the legacy format", async () => {
    const header = { id: "s", timestamp: "2025-06-01T00:00:00Z", instructions: null };
    expect(await readLogLines(header, { record_type: "state" }, buildMessage("user", "Go.").payload)).toEqual([
      "user: Go.",
    ]);
  });
});

describe("pi", () => {
  const { header, buildEntry, buildMessage } = pi;

  test("follows the active branch across a compaction", async () => {
    expect(
      await readLogLines(
        header,
        buildMessage("1", null, "user", "Go."),
        buildMessage("2", "1", "assistant", "One."),
        buildMessage("3", "2", "user", "Dead."),
        { type: "branch_summary", id: "4", parentId: "2", summary: "That failed." },
        { type: "compaction", id: "5", parentId: "4", summary: "Summary.", firstKeptEntryId: "4" },
        buildEntry("6", "5", { role: "bashExecution", command: "ls", output: "a" }),
        buildEntry("7", "6", { role: "bashExecution", command: "env", output: "private", excludeFromContext: true }),
        buildEntry("8", "7", {
          role: "user",
          content: [{ type: "image", data: PIXEL_PNG_BASE64, mimeType: "image/png" }],
        }),
      ),
    ).toEqual(["user: Go.", "assistant: One.", "user: That failed.", "user: Ran `ls`\na", "user: <image_url>"]);
  });

  test("reads the first version, which has no ids", async () => {
    expect(await readLogLines(...sampleLogs.pi.map(({ id, parentId, ...record }) => record))).toEqual(EXPECTED_LINES);
  });
});

test("opencode: drops its own compaction and reverted messages, and adds results to failed and unfinished calls", async () => {
  const { buildMessage, buildTool } = opencode;
  const parts = [buildTool("a", { status: "error", error: "No such file." }), buildTool("b", { status: "running" })];
  const messages = [
    buildMessage("1", "user", "Go."),
    { info: { id: "2", role: "assistant" }, parts },
    { info: { id: "3", role: "user" }, parts: [{ type: "compaction" }] },
    buildMessage("4", "assistant", "Summary.", { summary: true }),
    buildMessage("5", "user", "Undone."),
    buildMessage("6", "assistant", "Also undone."),
  ];
  expect(await readLogLines({ info: { id: "ses_1", revert: { messageID: "5" } }, messages })).toEqual([
    "user: Go.",
    'assistant: read({"path":"a"}) read({"path":"a"})',
    "tool: No such file.",
    INTERRUPTED,
  ]);
});

test("opencode: keeps synthetic parts in the user's message", async () => {
  const message = opencode.buildMessage("1", "user", "See @a.");
  message.parts.push({ type: "text", text: "A", synthetic: true });
  expect((await readAsFile(JSON.stringify([message]), { to: "anthropic" })).request.messages).toEqual([
    { role: "user", content: ["See @a.", "A"].map((text) => ({ type: "text", text })) },
  ]);
});

describe("Gemini CLI", () => {
  test("applies message updates and rewinds in JSON Lines, and ignores compaction", async () => {
    const response = { id: "2", type: "gemini", model: "gemini-2.5-pro", content: "Looking." };
    const completedCall = gemini.buildCall("a", "A");
    expect(
      await readLogLines(
        gemini.header,
        { $set: { messages: [{ id: "1", type: "user", content: "Read a. é" }] } },
        response,
        { ...response, toolCalls: [completedCall] },
        { id: "3", type: "user", content: completedCall.result },
        { id: "4", type: "user", content: "Dead." },
        { id: "5", type: "gemini", content: "Also dead." },
        { $rewindTo: "4" },
        { $set: { messages: [{ id: "6", type: "user", content: "<state_snapshot>" }] } },
        { $patch: { removeIds: ["1", "2"] } },
        { id: "7", type: "gemini", content: "Done." },
      ),
    ).toEqual(EXPECTED_LINES);
  });

  test("reads a saved chat", async () => {
    const { request } = await readAsFile(serializeJsonLines(sampleLogs["Gemini CLI"]));
    expect(await readLogLines({ history: request.contents })).toEqual(EXPECTED_LINES);
  });
});

test("Forge: reads a wrapped dump with its tools, and marks attachments as droppable", async () => {
  const context = {
    messages: [{ message: { text: { role: "User", content: "<file_content>", droppable: true } } }],
    tools: [{ name: "read", description: "Reads.", input_schema: { type: "object" } }],
  };
  const { request } = await readAsFile(JSON.stringify({ conversation: { context } }));
  expect(request).toEqual({
    messages: [{ role: "user", content: "<file_content>", droppable: true }],
    tools: [{ type: "function", function: { name: "read", description: "Reads.", parameters: { type: "object" } } }],
  });
});
