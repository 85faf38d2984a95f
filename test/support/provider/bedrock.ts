import {
  checkCallIds,
  checkThinking,
  checkTurnStartsWithThinking,
  isClaude,
  PREFILL_ERROR,
  rejectsPrefill,
} from "./claude-rules.ts";
import { encodeAwsFrame, splitIntoFragments } from "./streams.ts";
import { assertValid, isBlank, listDescendants } from "./validation.ts";

const collectBlockField = (message, field) => message?.content.flatMap((block) => block[field] ?? []) ?? [];
const getThinkingConfig = (body) => body.additionalModelRequestFields?.thinking;

function checkContent(message, index, model) {
  const { role, content } = message;
  assertValid(
    role === (index % 2 ? "assistant" : "user"),
    index
      ? "A conversation must alternate between user and assistant roles."
      : "A conversation must start with a user message.",
  );
  assertValid(
    content?.some(({ cachePoint, reasoningContent }) => !cachePoint && !reasoningContent),
    `The content field in the Message object at messages.${index} is empty.`,
  );
  for (const [partIndex, { text, image, document, toolResult }] of content.entries()) {
    const path = `messages.${index}.content.${partIndex}`;
    assertValid(text === undefined || !isBlank(text), `The text field in the ContentBlock object at ${path} is blank.`);
    assertValid(role === "user" || !(image || document), `${path}: only a user message may contain media.`);
    assertValid(!document || collectBlockField(message, "text").length > 0, `${path}: a document needs a text block.`);
    assertValid(
      toolResult?.status !== "error" || toolResult.content.length > 0,
      `The content field at ${path}.toolResult cannot be empty when status value is error.`,
    );
  }
  assertValid(
    !/llama|mistral/.test(model) ||
      collectBlockField(message, "toolResult").length === 0 ||
      collectBlockField(message, "text").length === 0,
    "Conversation blocks and tool result blocks cannot be provided in the same turn.",
  );
}

function checkPairs(messages) {
  for (const [index, message] of [...messages, undefined].entries()) {
    const calls = collectBlockField(messages[index - 1], "toolUse").map(({ toolUseId }) => toolUseId);
    const results = collectBlockField(message, "toolResult").map(({ toolUseId }) => toolUseId);
    const missing = calls.filter((id) => !results.includes(id));
    assertValid(
      !missing.length,
      `Expected toolResult blocks at messages.${index}.content for the following Ids: ${missing}`,
    );
    assertValid(
      results.length <= calls.length,
      `The number of toolResult blocks at messages.${index}.content exceeds the number of toolUse blocks of previous turn.`,
    );
  }
}

function listPromptBlocks(body) {
  const promptBlocks = [
    ...(body.toolConfig?.tools ?? []).map((content) => ({ role: "tool-definition", content })),
    ...(body.system ?? []).map((content) => ({ role: "system", content })),
    { role: "settings", content: { choice: body.toolConfig?.toolChoice, thinking: getThinkingConfig(body) } },
    ...body.messages.flatMap((message, index) =>
      message.content.map((content, partIndex) => ({
        role: message.role,
        content,
        path: `The model returned the following errors: messages.${index}.content.${partIndex}`,
        isResult: !!content.toolResult,
        isInResultMessage: collectBlockField(message, "toolResult").length > 0,
        thinking: content.reasoningContent?.reasoningText,
      })),
    ),
  ];
  return promptBlocks.flatMap((block, index) =>
    block.content.cachePoint ? [] : { ...block, hasCacheMarker: !!promptBlocks[index + 1]?.content.cachePoint },
  );
}

function validateRequest(body, model) {
  const { messages } = body;
  assertValid(messages?.length > 0, "A conversation must start with a user message.");
  for (const [index, message] of messages.entries()) checkContent(message, index, model);
  checkPairs(messages);
  const ids = messages.flatMap((message) => collectBlockField(message, "toolUse")).map(({ toolUseId }) => toolUseId);
  assertValid(
    body.toolConfig || ids.length === 0,
    "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
  );
  const markerCount = listDescendants(body).filter((node) => node?.cachePoint).length;
  assertValid(markerCount <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${markerCount}.`);
  const prompt = listPromptBlocks(body);
  if (isClaude(model)) {
    checkCallIds(ids);
    assertValid(!rejectsPrefill(model) || messages.at(-1).role === "user", PREFILL_ERROR);
    assertValid(
      !(body.inferenceConfig?.maxTokens <= getThinkingConfig(body)?.budget_tokens),
      "`max_tokens` must be greater than `thinking.budget_tokens`.",
    );
    checkTurnStartsWithThinking(prompt, { model, thinking: getThinkingConfig(body) });
  }
  return checkThinking(prompt, model);
}

const STOP_REASONS = { length: "max_tokens", window: "model_context_window_exceeded" };

function buildResponse({ body, text, reasoning, calls, finish, usage, signThinking }) {
  const content = [
    ...(getThinkingConfig(body)
      ? [{ reasoningContent: { reasoningText: { text: reasoning, signature: signThinking(reasoning) } } }]
      : []),
    ...(text ? [{ text }] : []),
    ...calls.map(({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input } })),
  ];
  return {
    output: { message: { role: "assistant", content } },
    stopReason: STOP_REASONS[finish] ?? (calls.length > 0 ? "tool_use" : "end_turn"),
    usage: {
      inputTokens: usage.input - usage.cached - usage.written,
      cacheReadInputTokens: usage.cached,
      cacheWriteInputTokens: usage.written,
      outputTokens: usage.output,
      totalTokens: usage.input + usage.output,
    },
    metrics: { latencyMs: 1 },
  };
}

function encodeBlockFrames({ text, toolUse, reasoningContent }, contentBlockIndex) {
  const encodeDelta = (delta) => encodeAwsFrame("contentBlockDelta", { contentBlockIndex, delta });
  const stop = encodeAwsFrame("contentBlockStop", { contentBlockIndex });
  if (text) return [...splitIntoFragments(text).map((text) => encodeDelta({ text })), stop];
  if (reasoningContent) {
    const { text, signature } = reasoningContent.reasoningText;
    return [encodeDelta({ reasoningContent: { text } }), encodeDelta({ reasoningContent: { signature } }), stop];
  }
  const { input, ...start } = toolUse;
  return [
    encodeAwsFrame("contentBlockStart", { contentBlockIndex, start: { toolUse: start } }),
    ...splitIntoFragments(JSON.stringify(input)).map((input) => encodeDelta({ toolUse: { input } })),
    stop,
  ];
}

function buildStream(generation) {
  const { output, stopReason, usage, metrics } = buildResponse(generation);
  return [
    encodeAwsFrame("messageStart", { role: "assistant" }),
    ...output.message.content.flatMap(encodeBlockFrames),
    encodeAwsFrame("messageStop", { stopReason }),
    encodeAwsFrame("metadata", { usage, metrics }),
  ];
}

export const bedrock = {
  validateRequest,
  listPromptBlocks,
  requiresCacheMarkers: true,
  buildResponse,
  buildStream,
  getStreamContentType: () => "application/vnd.amazon.eventstream",
  error: ({ message }) => ({ message }),
  buildErrorHeaders: ({ status }) => ({
    "x-amzn-errortype": status === 429 ? "ThrottlingException" : "ValidationException",
  }),
  formatOverflowMessage: () => "Input is too long for requested model.",
  rateLimitMessage: "Too many tokens per day, please wait before trying again.",
};
