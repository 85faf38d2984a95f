import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createCompactor, validate } from "../../src/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { buildAssistantMessage, buildUserMessage, generateText } from "../support/chat.ts";
import { findValidationError } from "../support/provider/enforce-rules.ts";

const BUDGET = 8000;
const CLAUDE_BODY = { model: "claude-sonnet-4-6", max_tokens: 500, tools: [{ type: "wait_20261101", name: "wait" }] };
const OPENAI_BODY = { model: "gpt-5" };

const buildTurns = (tag, count) =>
  Array.from({ length: count }, (_, index) => [
    buildAssistantMessage(generateText(`${tag}${index}`, 700)),
    buildUserMessage(`Next part ${tag}${index}`),
  ]).flat();
const buildCall = (call_id, fields) => ({ type: "function_call", call_id, name: "lint", arguments: "{}", ...fields });
const buildOutput = (call_id, output = `output of ${call_id}`) => ({ type: "function_call_output", call_id, output });
const buildToolUse = (id) => buildAssistantMessage([{ type: "tool_use", id, name: "serve", input: {} }]);
const buildResultBlock = (tool_use_id, content, status) => ({ type: "tool_result", tool_use_id, content, status });
const opening = buildUserMessage("Prepare the release.");
const developerNote = { role: "developer", content: "The sandbox is read-only." };

/** Sends `messages` turn by turn, checks each request, and returns the last one as JSON. */
async function sendTurns(format, body, messages, { replacesHistory = false } = {}) {
  const compactor = createCompactor({ budget: BUDGET, onEvent() {} });
  const isResponse = (native) => formats[format].parseMessage(native).role === "assistant";
  let history = [];
  let request: unknown;
  for (const [index, message] of messages.entries()) {
    history.push(message);
    const next = messages[index + 1];
    if (isResponse(message) || (next && !isResponse(next))) continue;
    const result = await compactor.prepare(
      { ...body, [format === "anthropic" ? "messages" : "input"]: history },
      { format },
    );
    ({ request } = result);
    expect(findValidationError(format, request)).toBeUndefined();
    expect(validate(request, { format })).toEqual([]);
    expect(result.report.tokensAfter).toBeLessThanOrEqual(BUDGET);
    history = [...(replacesHistory ? formats[format].getRequestFields(request).messages : history)];
  }
  return JSON.stringify(request);
}

describe("Responses outputs", () => {
  const distantOutput = [opening, buildCall("a"), developerNote, buildOutput("a")];

  test.each([
    ["follows a developer message", distantOutput],
    ["follows a user message", [opening, buildCall("a"), buildUserMessage("Be quick."), buildOutput("a")]],
    ["is still missing for an async call", [opening, buildCall("a", { async: true }), ...buildTurns("x", 1)]],
    ["is repeated", [opening, buildCall("a"), buildOutput("a"), ...buildTurns("x", 1), buildOutput("a", "more")]],
    ["has no call id", [opening, { type: "function_call_output", name: "timer", output: "Ten minutes passed." }]],
  ])("a request is unchanged if an output %s", async (_, input) => {
    const body = { ...OPENAI_BODY, input };
    expect((await createCompactor().prepare(body)).request).toBe(body);
    expect(validate(body)).toEqual([]);
    expect(findValidationError("openai-responses", body)).toBeUndefined();
  });

  test("a host that requires adjacent outputs gets the output directly after its call", async () => {
    const body = { model: "deepseek-v4", input: distantOutput };
    expect(validate(body)).toMatchObject([{ code: "orphan-result", index: 3 }]);
    const { request } = await createCompactor().prepare(body);
    expect(request.input).toEqual([opening, buildCall("a"), buildOutput("a"), developerNote]);
  });

  test.each([
    ["alias", "https://api.deepseek.com/v1", true],
    ["gpt-oss-120b", "https://team.openai.azure.com/openai/v1", false],
    ["gpt-5", "https://gateway.example.com", false],
    ["qwen3", "http://localhost:8000/v1", true],
  ])("%s at %s requires adjacent outputs: %s", (model, baseUrl, expected) => {
    expect(formats["openai-responses"].getConstraints([], model, baseUrl).requiresAdjacentResults).toBe(expected);
  });

  test("an output that arrives after its call was folded is sent with the call", async () => {
    const input = [opening, buildCall("a"), buildOutput("a"), ...buildTurns("x", 20), buildOutput("a", "late news")];
    expect(await sendTurns("openai-responses", OPENAI_BODY, input)).toContain("late news");
  });

  test("every request is valid for any order of late and repeated outputs", async () => {
    const action = fc.constantFrom("async", "noted", "interrupted", "late", "turn", "turn");
    const property = fc.asyncProperty(
      fc.array(action, { minLength: 25, maxLength: 40 }),
      fc.boolean(),
      async (actions, isStrict) => {
        const ids = [];
        const items = actions.flatMap((name, index) => {
          const id = `c${index}`;
          if (name === "turn") return buildTurns(id, 2);
          if (name === "late") return ids.length > 0 ? buildOutput(ids[index % ids.length]) : [];
          ids.push(id);
          if (name === "noted") return [buildCall(id), developerNote, buildOutput(id)];
          return [buildCall(id, name === "async" && !isStrict && { async: true }), buildUserMessage(`Go on ${id}`)];
        });
        await sendTurns("openai-responses", { model: isStrict ? "deepseek-v4" : "gpt-5" }, [opening, ...items]);
      },
    );
    await fc.assert(property, { seed: 14, numRuns: Number(process.env.RUNS ?? 8) });
  });
});

describe.each([false, true])("across folds, with replacesHistory %s", (replacesHistory) => {
  const sendToOpenAi = (items) => sendTurns("openai-responses", OPENAI_BODY, items, { replacesHistory });
  const sendToClaude = (messages) => sendTurns("anthropic", CLAUDE_BODY, messages, { replacesHistory });

  test("an async call is retained until its output arrives", async () => {
    const items = [opening, buildCall("a", { async: true }), ...buildTurns("x", 25), buildOutput("a")];
    expect(await sendToOpenAi(items)).toContain("output of a");
  });

  test("a sub-agent's encrypted task is retained, and a descendant's report is folded", async () => {
    const buildAgentMessage = (author, encrypted_content) => ({
      type: "agent_message",
      author,
      recipient: "/root/docs",
      content: [{ type: "encrypted_content", encrypted_content }],
    });
    const [task, report] = [buildAgentMessage("/root", "TASK"), buildAgentMessage("/root/docs/links", "REPORT")];
    const sent = await sendToOpenAi([opening, ...buildTurns("x", 2), task, report, ...buildTurns("y", 25)]);
    expect(sent).toContain(JSON.stringify(task));
    expect(sent).not.toContain(JSON.stringify(report));
  });

  test("a running call is retained until its final result, and then folded", async () => {
    const messages = [
      ...[opening, buildToolUse("job"), buildUserMessage([buildResultBlock("job", "started", "running")])],
      ...[
        ...buildTurns("x", 25),
        buildAssistantMessage("Waiting."),
        buildUserMessage([buildResultBlock("job", "exit 0")]),
      ],
    ];
    expect(await sendToClaude(messages)).toContain("exit 0");
    expect(await sendToClaude([...messages, ...buildTurns("y", 25)])).not.toContain('"tool_use"');
  });

  test("overlapping running calls do not retain each other", async () => {
    const steps = Array.from({ length: 40 }, (_, index) => [
      buildToolUse(`j${index}`),
      buildUserMessage([
        buildResultBlock(`j${index}`, "started", "running"),
        ...(index > 0 ? [buildResultBlock(`j${index - 1}`, generateText(`j${index}`, 600))] : []),
      ]),
    ]);
    expect(await sendToClaude([opening, ...steps.flat()])).not.toContain('"id":"j1"');
  });

  test("only the newest reference to a loaded tool is retained", async () => {
    const buildSearch = (id) => [
      buildToolUse(id),
      buildUserMessage([buildResultBlock(id, [{ type: "tool_reference", tool_name: "publish" }])]),
    ];
    const sent = await sendToClaude([opening, ...buildSearch("s1"), ...buildSearch("s2"), ...buildTurns("x", 25)]);
    expect(sent.match(/"tool_reference"/g)).toHaveLength(1);
    expect(sent).toContain('"id":"s2"');
  });

  test.each([
    [
      { type: "document", source: { type: "text", data: "Terms" } },
      { type: "char_location", document_index: 0 },
    ],
    [
      { type: "search_result", title: "Terms", content: [] },
      { type: "search_result_location", search_result_index: 0 },
    ],
  ])("a citation is sent only with its source: %j", async (source, citation) => {
    const start = [
      opening,
      ...buildTurns("x", 1),
      buildToolUse("s"),
      buildUserMessage([buildResultBlock("s", [source])]),
    ];
    const end = [buildAssistantMessage([{ type: "text", text: "It says so.", citations: [citation] }]), opening];
    expect(await sendToClaude([...start, ...end])).toContain(citation.type);
    const sent = await sendToClaude([...start, ...buildTurns("y", 25), ...end]);
    expect(sent).toContain("It says so.");
    expect(sent).not.toContain(citation.type);
  });
});

test.each([
  [
    "ai-sdk",
    {
      role: "tool",
      content: [
        {
          type: "tool-result",
          toolCallId: "a",
          output: {
            type: "content",
            value: [
              { type: "custom", providerOptions: { anthropic: { type: "tool-reference", toolName: "publish" } } },
            ],
          },
        },
      ],
    },
  ],
  ["langchain", { type: "tool", tool_call_id: "a", content: [{ type: "tool_reference", tool_name: "publish" }] }],
  [
    "anthropic",
    buildAssistantMessage([
      {
        type: "tool_search_tool_result",
        tool_use_id: "a",
        content: { tool_references: [{ type: "tool_reference", tool_name: "publish" }] },
      },
    ]),
  ],
])("%s declares a loaded tool", (name, native) => {
  expect(formats[name].parseMessage(native).loadedTools).toEqual(["publish"]);
});

test("a Bedrock citation becomes text", () => {
  const citationsContent = { content: [{ text: "So." }], citations: [{ location: { documentChar: {} } }] };
  const native = buildAssistantMessage([{ citationsContent }]);
  expect(formats.bedrock.parseMessage(native).citedKeys).toEqual(["document"]);
  expect(formats.bedrock.dropCitations(native)).toEqual(buildAssistantMessage([{ text: "So." }]));
});

test("an expired system message costs nothing and is not retained by a fold", async () => {
  const reminder = { role: "system", content: generateText("reminder", 500), clear_at: "next_user_message" };
  const countTokens = async (messages) =>
    (await createCompactor().prepare({ ...CLAUDE_BODY, messages }, { format: "anthropic" })).report.tokensAfter;
  const turn = buildTurns("x", 1);
  expect(await countTokens([opening, reminder])).toBeGreaterThan(400);
  expect(await countTokens([opening, reminder, ...turn])).toBe(await countTokens([opening, ...turn]));
  expect(await sendTurns("anthropic", CLAUDE_BODY, [opening, reminder, ...buildTurns("x", 25)])).not.toContain(
    "clear_at",
  );
});
