import { describe, expect, test } from "vitest";
import { classifyFailure, createCompactor, validate } from "../../src/index.ts";
import { getParts } from "../../src/messages/message.ts";
import { formats } from "../../src/providers/registry.ts";
import { hashStrings } from "../../src/util/hash-strings.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildChatRequest,
  buildHistory,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
  generateText,
} from "../support/chat.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { findValidationError, protocols } from "../support/provider/enforce-rules.ts";
import { hashTexts } from "../support/provider/prompt.ts";

const buildTextBlock = (content) => ({ type: "text", text: content });
const buildLongText = (tag) => generateText(tag, 300);
const flatMapRange = (count, buildItems) => Array.from({ length: count }, (_, index) => buildItems(index)).flat();

/** Folds `request` with every `retentionWindow`, and returns the messages of each folded request. */
async function collectFolds(name, request) {
  const { length } = formats[name].getRequestFields(request).messages;
  const folds = [];
  for (let retentionWindow = 0; retentionWindow < length; retentionWindow++) {
    const sent = await createCompactor({ retentionWindow }).compact(request, { format: name, max: true });
    expect(sent.report.repairs).toEqual([]);
    expect(validate(sent.request, { format: name })).toEqual([]);
    if (sent.report.action === "folded") folds.push(formats[name].getRequestFields(sent.request).messages);
  }
  expect(new Set(folds.map((messages) => messages.length)).size).toBeGreaterThan(1);
  return folds;
}

describe("messages that a provider links are retained or folded together", () => {
  const buildServerCall = (id) => ({ type: "server_tool_use", id, name: "oracle", input: {} });
  const buildServerResult = (id) => ({
    type: "oracle_tool_result",
    tool_use_id: id,
    content: { answer: buildLongText(id) },
  });
  const buildClientStep = (id, caller) => [
    buildAssistantMessage([{ type: "tool_use", id, name: "run", input: {}, caller }]),
    buildUserMessage([{ type: "tool_result", tool_use_id: id, content: buildLongText(id) }]),
  ];
  const buildSdkPart = (type, id, overrides) => ({ type, toolCallId: id, toolName: "run", input: {}, ...overrides });
  const buildSdkResult = (id) =>
    buildSdkPart("tool-result", id, { output: { type: "text", value: buildLongText(id) } });
  const buildItemStep = (id, caller) => [
    { type: "function_call", call_id: id, name: "run", arguments: "{}", caller },
    { type: "function_call_output", call_id: id, output: buildLongText(id) },
  ];

  const UNITS = [
    [
      "anthropic",
      "a server tool of an unknown type",
      (id) => [buildAssistantMessage([buildServerCall(id), buildServerResult(id), buildTextBlock("Found")])],
    ],
    [
      "anthropic",
      "a program and the calls that it makes",
      (id) => [
        buildAssistantMessage([buildServerCall(id)]),
        ...flatMapRange(3, (n) => buildClientStep(`${id}_${n}`, { type: "code_execution_20260120", tool_id: id })),
        buildAssistantMessage([buildServerResult(id)]),
      ],
    ],
    [
      "anthropic",
      "a call that is still running",
      (id) => [
        buildClientStep(id)[0],
        buildUserMessage([{ type: "tool_result", tool_use_id: id, status: "running" }]),
        buildAssistantMessage("Waiting"),
        buildClientStep(id)[1],
      ],
    ],
    ["langchain", "a server tool", (id) => [{ type: "ai", content: [buildServerCall(id), buildServerResult(id)] }]],
    [
      "ai-sdk",
      "a provider's tool",
      (id) => [buildAssistantMessage([buildSdkPart("tool-call", id, { providerExecuted: true }), buildSdkResult(id)])],
    ],
    [
      "ai-sdk",
      "a call and its approval",
      (id) => [
        buildAssistantMessage([
          buildSdkPart("tool-call", id),
          { type: "tool-approval-request", approvalId: `p${id}`, toolCallId: id },
        ]),
        { role: "tool", content: [{ type: "tool-approval-response", approvalId: `p${id}`, approved: true }] },
        { role: "tool", content: [buildSdkResult(id)] },
      ],
    ],
    [
      "bedrock",
      "a server tool",
      (toolUseId) => [
        buildAssistantMessage([
          { toolUse: { toolUseId, name: "ground", input: {}, type: "server_tool_use" } },
          { toolResult: { toolUseId, content: [{ text: buildLongText(toolUseId) }], type: "ground_result" } },
        ]),
      ],
    ],
    [
      "gemini",
      "a server tool",
      (id) => [{ role: "model", parts: [{ toolCall: { id } }, { toolResponse: { id } }, { text: buildLongText(id) }] }],
    ],
    [
      "openai-responses",
      "a program and the calls that it makes",
      (id) => [
        { type: "program", call_id: id, code: "run()" },
        ...flatMapRange(3, (n) => buildItemStep(`${id}_${n}`, { type: "program", caller_id: id })),
        { type: "program_output", call_id: id, result: "Done" },
      ],
    ],
    [
      "openai-responses",
      "reasoning and the items after it",
      (id) => [
        { type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: "x" },
        { type: "web_search_call", id: `ws_${id}`, action: {} },
        ...buildItemStep(id),
      ],
    ],
  ];

  test.each(UNITS)("%s: %s", async (name, _, buildUnit) => {
    const format = formats[name];
    const units = flatMapRange(4, (n) => [buildUnit(`id${n}`)]);
    const messages = [
      format.buildUserMessage("Start"),
      ...units.flatMap((unit) => [...unit, format.buildUserMessage("More")]),
    ];
    for (const sent of await collectFolds(name, messages)) {
      for (const unit of units)
        expect([0, unit.length]).toContain(unit.filter((native) => sent.includes(native)).length);
    }
  });
});

/** Prepends reasoning to a response, which in the Responses API is an array of items. */
const REASONING_INSERTERS = {
  "openai-chat": (native, thinking) => ({
    ...native,
    thinking_blocks: [{ type: "thinking", thinking, signature: "s" }],
  }),
  anthropic: (native, thinking) => ({
    ...native,
    content: [{ type: "thinking", thinking, signature: "s" }, ...native.content],
  }),
  ollama: (native, thinking) => ({ ...native, thinking }),
  bedrock: (native, text) => ({
    ...native,
    content: [{ reasoningContent: { reasoningText: { text, signature: "s" } } }, ...native.content],
  }),
  "ai-sdk": (native, text) => ({
    ...native,
    content: [{ type: "reasoning", text, providerOptions: { anthropic: { signature: "s" } } }, ...native.content],
  }),
  langchain: (native, thinking) => ({ ...native, content: [{ type: "thinking", thinking, signature: "s" }] }),
  gemini: (native, text) => ({ ...native, parts: [{ text, thought: true }, ...native.parts] }),
  "openai-responses": (native, text) => [
    { type: "reasoning", id: `rs_${text}`, summary: [{ type: "summary_text", text }] },
    native,
  ],
};

const getReasoningTexts = (format, natives) =>
  natives.flatMap((native) => getParts(format.parseMessage(native), "reasoning")).map(({ text }) => text);

test.each(Object.keys(formats))("%s: reasoning is never retained without its call", async (name) => {
  const format = formats[name];
  const request = convertChatRequest(buildChatRequest(buildHistory("utrautrautrau", 300), "claude-opus-5-5"), name);
  const messages = format
    .getRequestFields(request)
    .messages.flatMap((native, index) =>
      getParts(format.parseMessage(native), "call").length > 0
        ? REASONING_INSERTERS[name](native, `t${index}`)
        : native,
    );
  for (const sent of await collectFolds(name, format.withMessages(request, messages))) {
    const parts = sent.flatMap((native) => format.parseMessage(native).parts);
    for (const [index, { type }] of parts.entries())
      if (type === "reasoning") expect(parts[index + 1].type).toBe("call");
  }
});

describe.each(["openai-chat", "anthropic", "bedrock", "ai-sdk", "langchain"])("%s", (name) => {
  const format = formats[name];
  const hashPrefix = (natives) =>
    hashStrings(
      natives
        .flatMap((native) => format.parseMessage(native).parts.filter(({ type }) => type !== "reasoning"))
        .map((part) => JSON.stringify(part)),
    );

  test.each(["full", "replace"])(
    "thinking that is bound to its prefix is dropped at a fold and never restored (%s history)",
    async (historyMode) => {
      const compactor = createCompactor({ budget: 3000 });
      const request = convertChatRequest(buildChatRequest([buildUserMessage("Tidy up")], "claude-opus-5-5"), name);
      let { messages } = format.getRequestFields(request);
      let sinceFold = [];
      let folds = 0;
      for (let step = 0; step < 25; step++) {
        const sent = await compactor.prepare(format.withMessages(request, messages), { format: name });
        const sentMessages = format.getRequestFields(sent.request).messages;
        if (sent.report.action === "folded") [sinceFold, folds] = [[], folds + 1];
        expect(getReasoningTexts(format, sentMessages)).toEqual(sinceFold);
        // Each thinking text is the hash of the request that produced it.
        for (const [index, native] of sentMessages.entries()) {
          for (const reasoningText of getReasoningTexts(format, [native]))
            expect(reasoningText).toBe(hashPrefix(sentMessages.slice(0, index)));
        }
        const exchange = buildChatRequest([
          buildUserMessage("Go"),
          buildCallMessage(buildToolCall(`c${step}`)),
          buildToolResult(`c${step}`, buildLongText("out")),
        ]);
        const [, response, results] = format.getRequestFields(convertChatRequest(exchange, name)).messages;
        sinceFold.push(hashPrefix(sentMessages));
        messages = [
          ...(historyMode === "full" ? messages : sentMessages),
          REASONING_INSERTERS[name](response, hashPrefix(sentMessages)),
          results,
        ];
      }
      expect(folds).toBeGreaterThan(1);
    },
  );
});

test.each([
  [
    "openai-responses",
    "gpt-5",
    (native, index) => {
      const id = `rs_${index}r_0`;
      const reasoning = {
        type: "reasoning",
        id,
        summary: [],
        encrypted_content: index === 1 ? "rotated" : hashTexts(id),
      };
      return [reasoning, { ...native, id: `fc_${index}r_1` }];
    },
  ],
  ["gemini", "gemini-3-pro", (native) => ({ ...native, parts: [{ ...native.parts[0], thoughtSignature: "foreign" }] })],
  ["bedrock", "anthropic.claude-opus-5-5", (native) => REASONING_INSERTERS.bedrock(native, "Hm")],
])(
  "%s recovers from rejected reasoning with a request that the provider accepts",
  async (name, model, addSignature) => {
    const format = formats[name];
    const plain = convertChatRequest(buildChatRequest(buildHistory("utrtrtr"), model), name);
    const messages = format
      .getRequestFields(plain)
      .messages.flatMap((native, index) => (index % 2 ? addSignature(native, index) : native));
    const sent = await createCompactor().prepare(format.withMessages(plain, messages));
    const failure = classifyFailure(
      400,
      protocols[name].error({ message: findValidationError(name, sent.request), status: 400 }),
    );
    expect(failure).toEqual({ kind: "signature" });
    const { request } = await sent.recover(failure);
    expect(findValidationError(name, request)).toBeUndefined();
    expect(format.getRequestFields(request).messages).toHaveLength(7);
  },
);

test.each([
  ["anthropic", buildAssistantMessage([{ type: "compaction", content: "So far", signature: "s" }])],
  ["openai-responses", { type: "compaction", encrypted_content: "x" }],
])("%s: the provider's own compaction stays first", async (name, compaction) => {
  const { messages } = formats[name].getRequestFields(
    convertChatRequest(buildChatRequest(buildHistory("utrtrautrtr", 300)), name),
  );
  for (const [first] of await collectFolds(name, [compaction, ...messages])) expect(first).toBe(compaction);
});
