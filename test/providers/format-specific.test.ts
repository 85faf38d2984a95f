import { AIMessage, coerceMessageLikeToMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { tool as langchainTool } from "@langchain/core/tools";
import { protocol } from "@openai/agents";
import { modelMessageSchema, tool } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { validate } from "../../src/index.ts";
import { getMediaParts, getMessageText, getParts } from "../../src/messages/message.ts";
import { formats } from "../../src/providers/registry.ts";
import { buildAssistantMessage, buildCallMessage, buildToolCall, buildUserMessage } from "../support/chat.ts";
import { getSampleRequest, PNG } from "./samples.ts";

const { anthropic, gemini, langchain, "openai-chat": chat, "openai-responses": responses, "ai-sdk": aiSdk } = formats;
const buildTextBlock = (content) => ({ type: "text", text: content });
const clip = { kind: "replaceResult", result: 0, text: "short" };
const dropReasoning = { kind: "dropReasoning" };
const dropMedia = { kind: "dropMedia", note: "[gone]" };
const getFirstResult = (format, native) => getParts(format.parseMessage(native), "result")[0];
const base64 = Buffer.from("Grüße").toString("base64");

test.each(["openai-chat", "openai-responses", "anthropic", "ai-sdk", "langchain"])(
  "%s parses a string as one text block, ignoring its cache marker",
  (name) => {
    const block = {
      ...buildTextBlock("Hi"),
      cache_control: {},
      prompt_cache_breakpoint: {},
      providerOptions: { anthropic: {} },
    };
    expect(formats[name].parseMessage(buildUserMessage([block]))).toEqual(
      formats[name].parseMessage(buildUserMessage("Hi")),
    );
    expect(formats[name].parseMessage(buildUserMessage([{ ...block, type: "novel" }]))).toEqual(
      formats[name].parseMessage(buildUserMessage([{ ...buildTextBlock("Hi"), type: "novel" }])),
    );
    const merged = formats[name].mergeMessages(buildUserMessage("One"), buildUserMessage("Two"));
    expect(merged).toEqual(buildUserMessage("One\n\nTwo"));
  },
);

test.each([
  ["anthropic", buildUserMessage([{ type: "document", source: { type: "text", data: "Grüße" } }])],
  [
    "anthropic",
    buildUserMessage([{ type: "document", source: { type: "content", content: [buildTextBlock("Grüße")] } }]),
  ],
  ["openai-chat", buildUserMessage([{ type: "file", file: { file_data: `data:text/plain;base64,${base64}` } }])],
  ["openai-responses", buildUserMessage([{ type: "input_file", file_data: `data:text/csv;base64,${base64}` }])],
  ["gemini", { parts: [{ inlineData: { mimeType: "text/plain", data: base64 } }] }],
  ["bedrock", buildUserMessage([{ document: { format: "md", source: { bytes: Buffer.from("Grüße") } } }])],
  ["bedrock", buildUserMessage([{ document: { source: { text: "Grüße" } } }])],
  ["ai-sdk", buildUserMessage([{ type: "file", mediaType: "text/plain", data: base64 }])],
  ["langchain", buildUserMessage([{ type: "text-plain", text: "Grüße" }])],
])("%s parses a plain-text document as text", (name, native) => {
  expect(formats[name].parseMessage(native).parts).toEqual([buildTextBlock("Grüße")]);
});

test.each([
  ["openai-responses", { input: [], previous_response_id: "r" }],
  ["openai-responses", { conversation: { id: "c" } }],
  ["anthropic", { messages: [], thread: { type: "continue" } }],
  ["gemini", { contents: [], config: { cachedContent: "c" } }],
  ["bedrock", { modelId: "arn", promptVariables: {} }],
  ["ai-sdk", { prompt: [], providerOptions: { openai: { previousResponseId: "r" } } }],
])("the server stores the history of %s %j", (name, request) => {
  expect(formats[name].getRequestFields(request).isServerHeld).toBe(true);
});

describe("openai-chat", () => {
  test("keeps DeepSeek's unsigned reasoning", () => {
    const native = { ...buildCallMessage(buildToolCall("a")), reasoning_content: "Hm" };
    expect(chat.applyEdits(native, [dropReasoning])).toBe(native);
  });

  test("replaces a Gemini call's signature with the placeholder", () => {
    const buildSignedCall = (thought_signature) =>
      buildCallMessage({ ...buildToolCall("a"), extra_content: { google: { thought_signature } } });
    expect(chat.applyEdits(buildSignedCall("old"), [dropReasoning])).toEqual(
      buildSignedCall("skip_thought_signature_validator"),
    );
  });

  test("moves only the readable part of another provider's encrypted reasoning", () => {
    const from = {
      ...buildAssistantMessage("A"),
      reasoning: "Hm",
      reasoning_details: [{ data: "x", format: "openai-responses-v1" }],
    };
    expect(chat.carryReasoning(from, buildAssistantMessage("B"))).toEqual({
      ...buildAssistantMessage("B"),
      reasoning: "Hm",
    });
  });

  test("pairs custom tools and the older function calls", () => {
    const custom = buildCallMessage({ id: "a", type: "custom", custom: { name: "patch", input: "not JSON" } });
    const legacy = { role: "assistant", content: null, function_call: { name: "run", arguments: "{}" } };
    const steps = [custom, legacy].flatMap((last) =>
      chat.appendErrorResults(last, getParts(chat.parseMessage(last), "call"), "No"),
    );
    expect(steps.map(({ role }) => role)).toEqual(["assistant", "tool", "assistant", "function"]);
    expect(validate([buildUserMessage("Hi"), ...steps])).toEqual([]);
  });
});

describe("anthropic", () => {
  test("keeps unknown blocks inside a clipped result, and the marker of its text", () => {
    const [unknownBlock, cache_control] = [{ type: "tool_reference", tool_name: "run" }, { type: "ephemeral" }];
    const buildResultMessage = (...content) => buildUserMessage([{ type: "tool_result", tool_use_id: "a", content }]);
    const edited = anthropic.applyEdits(
      buildResultMessage(buildTextBlock("one"), unknownBlock, { ...buildTextBlock("two"), cache_control }),
      [clip],
    );
    expect(edited).toEqual(buildResultMessage({ ...buildTextBlock("short"), cache_control }, unknownBlock));
  });

  test("never edits a server tool's result, and does not count its file as text", () => {
    const source = { type: "base64", media_type: "application/pdf", data: PNG };
    const native = buildAssistantMessage([
      { type: "web_fetch_tool_result", tool_use_id: "a", content: { url: "u", content: { source } } },
    ]);
    expect(getFirstResult(anthropic, native)).toMatchObject({ sealed: true, media: [{ kind: "document", data: PNG }] });
    expect(getFirstResult(anthropic, native).text).not.toContain(PNG);
    for (const edit of [clip, dropMedia]) expect(anthropic.applyEdits(native, [edit])).toBe(native);
  });

  test("removes a response that contains only thinking", () => {
    expect(
      anthropic.applyEdits(buildAssistantMessage([{ type: "redacted_thinking", data: "x" }]), [dropReasoning]),
    ).toBeUndefined();
  });

  test("inserts error results before the user's text", () => {
    const last = buildUserMessage([{ type: "tool_result", tool_use_id: "a" }, buildTextBlock("Stop")]);
    const [{ content }] = anthropic.appendErrorResults(last, [{ id: "b" }], "No");
    expect(content.map((block) => block.tool_use_id ?? block.text)).toEqual(["a", "b", "Stop"]);
  });

  test("counts no deferred tool, and no cache marker", () => {
    const tools = [
      { name: "run", cache_control: {} },
      { name: "rare", defer_loading: true },
    ];
    expect(anthropic.parseTools(tools)).toEqual({ names: ["run", "rare"], text: '[{"name":"run"}]' });
  });

  test("does not edit a system message that contains only settings", () => {
    const native = { role: "system", content: [], output_config: { effort: "low" } };
    for (const edit of [dropMedia, dropReasoning]) expect(anthropic.applyEdits(native, [edit])).toBe(native);
  });

  test("flags tool changes, and a compaction that did not fail", () => {
    expect(anthropic.parseMessage({ role: "system", content: [{ type: "tool_addition" }] }).pinned).toBe(true);
    expect(
      anthropic.parseMessage(buildAssistantMessage([{ type: "compaction", content: "So far" }])).providerCompaction,
    ).toBe(true);
    expect(
      anthropic.parseMessage(buildAssistantMessage([{ type: "compaction", content: null }])).providerCompaction,
    ).toBeUndefined();
  });
});

describe("openai-responses", () => {
  const appendErrorOutput = (item) =>
    responses.appendErrorResults(item, getParts(responses.parseMessage(item), "call"), "No");

  test.each(["function", "custom_tool", "local_shell", "shell", "apply_patch", "computer"])(
    "builds an output of the matching type for a %s call",
    (kind) => {
      const step = appendErrorOutput({ type: `${kind}_call`, call_id: "a", arguments: "{}" });
      expect(step[1].type).toBe(`${kind}_call_output`);
      expect(validate({ input: [buildUserMessage("Hi"), ...step] })).toEqual([]);
      expect(getFirstResult(responses, responses.applyEdits(step[1], [clip])).text).toBe(
        kind === "computer" ? "" : "short",
      );
    },
  );

  test.each(["function", "shell", "apply_patch", "computer"])(
    "builds and edits a schema-valid output for an Agents SDK %s call",
    (kind) => {
      const [, output] = appendErrorOutput({ type: `${kind}_call`, callId: "a", name: "run", arguments: "{}" });
      for (const item of [
        output,
        responses.applyEdits(output, [clip]),
        responses.applyEdits(output, [dropMedia]),
        responses.buildUserMessage("Hi"),
      ]) {
        expect(protocol.ModelItem.parse(item)).toEqual(item);
      }
    },
  );

  test("replaces a dropped screenshot with a placeholder screenshot", () => {
    const output = { type: "computer_screenshot", image_url: `data:image/png;base64,${"A".repeat(9000)}` };
    const edited = responses.applyEdits({ type: "computer_call_output", call_id: "a", output }, [dropMedia]);
    expect(edited.output.type).toBe("computer_screenshot");
    expect(getMediaParts(responses.parseMessage(edited))[0].data.length).toBeLessThan(200);
  });

  test("parses a generated image as media", () => {
    const item = { type: "image_generation_call", id: "ig_1", result: PNG };
    expect(getFirstResult(responses, item)).toMatchObject({ text: "", media: [{ kind: "image" }] });
    expect(responses.applyEdits(item, [dropMedia])).toEqual({ ...item, result: null });
  });

  test("dropReasoning removes items whose id is mandatory, but never a compaction", () => {
    const compaction = { type: "compaction", id: "cmp_1", encrypted_content: "x" };
    expect(responses.applyEdits({ type: "web_search_call", id: "ws_1", action: {} }, [dropReasoning])).toBeUndefined();
    expect(responses.applyEdits(compaction, [dropReasoning])).toBe(compaction);
    expect(responses.parseMessage(compaction).providerCompaction).toBe(true);
  });

  test("pins the items that declare tools", () => {
    for (const type of ["additional_tools", "mcp_list_tools", "tool_search_output", "configuration_update"]) {
      expect(responses.parseMessage({ type, tools: [] }).pinned).toBe(true);
    }
  });

  test("pairs an output with a call that is only an item reference", () => {
    const output = { type: "apply_patch_call_output", call_id: "a", status: "completed" };
    const approval = { type: "mcp_approval_response", approval_request_id: "mcpr_1", approve: true };
    const buildReference = (id) => ({ type: "item_reference", id });
    expect(
      validate({
        input: [buildUserMessage("Hi"), buildReference("apc_1"), output, buildReference("mcpr_1"), approval],
      }),
    ).toEqual([]);
  });
});

describe("gemini", () => {
  test("a call in a content without a role is rejected, because the role defaults to user", () => {
    expect(() => formats.gemini.parseMessage({ parts: [{ functionCall: { name: "run", args: {} } }] })).toThrow(
      'its role is "user"',
    );
  });

  test.each([
    [{}, {}],
    [{ id: "a" }, {}],
    [{}, { id: "a" }],
  ])("pairs a call %j with a response %j", (call, response) => {
    const contents = [
      { parts: [{ text: "Hi" }] },
      { role: "model", parts: [{ functionCall: { name: "run", ...call } }] },
      { role: "function", parts: [{ functionResponse: { name: "run", response: {}, ...response } }] },
    ];
    expect(validate({ contents })).toEqual([]);
  });

  test.each(["Hi", ["Hi"], { text: "Hi" }, [{ text: "Hi" }], { parts: [{ text: "Hi" }] }])(
    "accepts the contents %j",
    (contents) => {
      expect(gemini.getRequestFields({ contents }).messages.map(gemini.parseMessage)).toEqual([
        { role: "user", parts: [buildTextBlock("Hi")] },
      ]);
    },
  );

  test("a clipped response stays an object and keeps its error field", () => {
    const buildResultMessage = (response) => ({
      role: "user",
      parts: [{ functionResponse: { name: "run", response } }],
    });
    expect(gemini.applyEdits(buildResultMessage({ rows: [1], total: 1 }), [clip])).toEqual(
      buildResultMessage({ output: "short" }),
    );
    expect(gemini.applyEdits(buildResultMessage({ error: { code: 5 } }), [clip])).toEqual(
      buildResultMessage({ error: "short" }),
    );
  });
});

describe("ai-sdk", () => {
  const toolCall = { type: "tool-call", toolCallId: "a", toolName: "run", input: {} };
  const buildResultMessage = (output) => ({
    role: "tool",
    content: [{ type: "tool-result", toolCallId: "a", toolName: "run", output }],
  });

  test("a call that awaits or has its approval is valid", () => {
    const approvalRequest = buildAssistantMessage([
      toolCall,
      { type: "tool-approval-request", approvalId: "p", toolCallId: "a" },
    ]);
    const approval = { role: "tool", content: [{ type: "tool-approval-response", approvalId: "p", approved: true }] };
    const messages = [
      buildUserMessage("Hi"),
      approvalRequest,
      approval,
      buildResultMessage({ type: "text", value: "ok" }),
    ];
    for (const end of [2, 3, 4]) expect(validate(messages.slice(0, end))).toEqual([]);
  });

  test.each([
    [{ type: "json", value: { rows: [] } }, undefined],
    [{ type: "error-json", value: { code: 5 } }, true],
    [{ type: "execution-denied" }, true, { isDenied: true, reply: "short" }],
    [{ type: "content", value: [buildTextBlock("long")] }, undefined],
  ])("a clipped %j passes the SDK's schema", (output, isError, review = undefined) => {
    const edited = aiSdk.applyEdits(buildResultMessage(output), [clip]);
    expect(modelMessageSchema.parse(edited)).toEqual(edited);
    expect(getFirstResult(aiSdk, edited)).toEqual({ type: "result", callId: "a", text: "short", isError, review });
  });

  test("unlinks calls from the reasoning that is dropped", () => {
    const providerOptions = { openai: { itemId: "fc_1" }, google: { thoughtSignature: "old" } };
    expect(
      aiSdk.applyEdits(buildAssistantMessage([{ ...toolCall, providerOptions }]), [dropReasoning]).content[0]
        .providerOptions,
    ).toEqual({
      openai: {},
      google: { thoughtSignature: "skip_thought_signature_validator" },
    });
  });

  test("distinguishes compactions by their provider options", () => {
    const parseCompaction = (encryptedContent) =>
      aiSdk.parseMessage(
        buildAssistantMessage([
          { type: "custom", kind: "openai.compaction", providerOptions: { openai: { encryptedContent } } },
        ]),
      );
    expect(parseCompaction("one").providerCompaction).toBe(true);
    expect(parseCompaction("one")).not.toEqual(parseCompaction("two"));
  });
});

test("the frameworks' tools are counted by their JSON Schema", () => {
  const schema = z.object({ path: z.string().describe("Where to look") });
  const lists = [
    aiSdk.parseTools({ read: tool({ inputSchema: schema }) }),
    langchain.parseTools([langchainTool(() => "", { name: "read", schema })]),
  ];
  for (const { names, text: toolsText } of lists) {
    expect(names).toEqual(["read"]);
    expect(toolsText).toContain('"path":{"type":"string","description":"Where to look"}');
  }
});

describe("langchain", () => {
  const { messages } = getSampleRequest("langchain");

  test("an edited instance keeps its class and id, and is serialized as edited", () => {
    class Traced extends ToolMessage {}
    const edited = langchain.applyEdits(new Traced({ id: "1", tool_call_id: "a", content: "long" }), [clip]);
    expect(Object.getPrototypeOf(edited)).toBe(Traced.prototype);
    expect(edited.toJSON().kwargs).toMatchObject({ id: "1", content: "short" });
  });

  test.each([
    ["an instance", messages[2]],
    ["serialized JSON", messages[2].toJSON()],
    ["a typed dict", { type: "ai", content: "" }],
    ["a dict with a role", buildAssistantMessage("")],
    ["a pair", ["ai", ""]],
  ])("new messages created from %s are accepted by LangChain", (_, template) => {
    const created = [
      langchain.buildUserMessage("Hi", template),
      langchain.appendErrorResults(template, [{ id: "a", name: "run" }], "No")[1],
    ];
    for (const candidates of [created, JSON.parse(JSON.stringify(created))]) {
      const [human, result] = candidates.map(coerceMessageLikeToMessage);
      expect(human).toBeInstanceOf(HumanMessage);
      expect(human.text).toBe("Hi");
      expect(result).toBeInstanceOf(ToolMessage);
      expect(result).toMatchObject({ tool_call_id: "a", status: "error" });
    }
  });

  test("a new instance needs no coercion, even if Foldback created the template", () => {
    const created = langchain.buildUserMessage("Two", langchain.buildUserMessage("One", messages[2]));
    expect(created).toBeInstanceOf(HumanMessage);
    expect(getMessageText(langchain.parseMessage(created))).toBe("Two");
  });

  test("parses a call once, though standard content repeats it", () => {
    const native = new AIMessage({
      contentBlocks: [{ type: "reasoning", reasoning: "Hm" }],
      tool_calls: [{ id: "a", name: "run", args: {} }],
    });
    expect(langchain.parseMessage(native).parts.map(({ type }) => type)).toEqual(["reasoning", "call"]);
    const stored = JSON.parse(JSON.stringify(langchain.applyEdits(native, [dropReasoning])));
    expect(langchain.parseMessage(coerceMessageLikeToMessage(stored)).parts.map(({ type }) => type)).toEqual(["call"]);
  });
});
