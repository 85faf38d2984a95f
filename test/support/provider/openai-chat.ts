import {
  checkCacheMarkers,
  checkCallIds,
  formatClaudeOverflow,
  isClaude,
  PREFILL_ERROR,
  rejectsPrefill,
} from "./claude-rules.ts";
import { formatDataEvent, splitIntoFragments } from "./streams.ts";
import { assertValid, isBlank, isJson } from "./validation.ts";

const isMistral = (model) => /[a-z]stral|mixtral/i.test(model);
const isDeepSeek = (model) => /deepseek/i.test(model);
const isSystem = ({ role }) => role === "system" || role === "developer";
const getContentParts = ({ content }) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

function checkPairs(messages) {
  const missingResultError = `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.`;
  let pendingIds = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      const callIndex = pendingIds.indexOf(message.tool_call_id);
      assertValid(
        callIndex >= 0,
        "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
      );
      pendingIds.splice(callIndex, 1);
      assertValid(
        message.content != null && getContentParts(message).every(({ type }) => type === "text"),
        `Invalid 'messages[${index}].content': a tool message must contain only text.`,
      );
      continue;
    }
    assertValid(pendingIds.length === 0, missingResultError);
    assertValid(isSystem(message) || ["user", "assistant"].includes(message.role), `Invalid role '${message.role}'.`);
    assertValid(message.tool_calls?.length !== 0, `Invalid 'messages[${index}].tool_calls': empty array.`);
    assertValid(
      message.content != null || message.tool_calls,
      `Invalid 'messages[${index}].content': expected a string.`,
    );
    for (const call of message.tool_calls ?? []) {
      assertValid(!call.function || isJson(call.function.arguments), "invalid function arguments json string");
    }
    pendingIds = (message.tool_calls ?? []).map(({ id }) => id);
  }
  assertValid(pendingIds.length === 0, missingResultError);
}

/** Chat templates skip calls and results when they count turns. */
function checkAlternation(messages) {
  const turns = messages.filter((message) => !isSystem(message) && message.role !== "tool" && !message.tool_calls);
  assertValid(
    turns.every(({ role }, index) => role === (index % 2 ? "assistant" : "user")),
    "Conversation roles must alternate user/assistant/user/assistant/...",
  );
}

function checkMistral(messages, ids) {
  for (const [index, { role }] of messages.entries()) {
    const previousRole = messages[index - 1]?.role;
    const invalidRoles = previousRole === "tool" ? ["user", "system"] : previousRole === "assistant" ? ["system"] : [];
    assertValid(!invalidRoles.includes(role), `Unexpected role '${role}' after role '${previousRole}'`);
  }
  const last = messages.at(-1);
  assertValid(
    ["user", "tool"].includes(last.role) || last.prefix,
    `Expected last role User or Tool (or Assistant with prefix True) for serving but got ${last.role}`,
  );
  for (const id of ids) {
    assertValid(/^[a-zA-Z0-9]{9}$/.test(id), `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
  }
}

function checkClaude(body, ids, model) {
  checkCallIds(ids);
  checkCacheMarkers(body);
  assertValid(!rejectsPrefill(model) || body.messages.at(-1).role !== "assistant", PREFILL_ERROR);
  for (const message of body.messages.filter(({ role, tool_calls }) => role !== "tool" && !tool_calls)) {
    const isBlankText = ({ type, text }) => type === "text" && isBlank(text);
    assertValid(!getContentParts(message).some(isBlankText), "text content blocks must be non-empty");
  }
}

function validateRequest(body, model) {
  const { messages } = body;
  assertValid(messages?.length > 0, "Invalid 'messages': empty array.");
  assertValid(
    body.stream || !body.stream_options,
    "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
  );
  assertValid(body.tools || !body.tool_choice, "'tool_choice' is only allowed when 'tools' are specified.");
  assertValid(
    !/^(gpt-5|o\d)/.test(model) || body.max_tokens == null,
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  );
  checkPairs(messages);
  const ids = messages.flatMap(({ tool_calls = [] }) => (tool_calls ?? []).map(({ id }) => id));
  if (isMistral(model)) checkMistral(messages, ids);
  if (isMistral(model) || /gemma/i.test(model)) checkAlternation(messages);
  if (/gemma|qwen/i.test(model))
    assertValid(!messages.slice(1).some(isSystem), "System message must be at the beginning.");
  if (/qwen/i.test(model))
    assertValid(
      messages.some(({ role }) => role === "user"),
      "No user query found in messages.",
    );
  if (isClaude(model)) checkClaude(body, ids, model);
  if (isDeepSeek(model) && body.thinking?.type !== "disabled") {
    assertValid(
      messages.every(({ tool_calls, reasoning_content }) => !tool_calls || typeof reasoning_content === "string"),
      "The `reasoning_content` in the thinking mode must be passed back to the API.",
    );
  }
}

function buildResponse({ id, model, text, reasoning, calls, finish, usage }) {
  const message = {
    role: "assistant",
    content: text || null,
    ...(isDeepSeek(model) && { reasoning_content: reasoning }),
    ...(calls.length > 0 && {
      tool_calls: calls.map(({ id, name, input }) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(input) },
      })),
    }),
  };
  const finish_reason = finish !== "stop" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  return {
    id: `chatcmpl-${id}`,
    object: "chat.completion",
    created: 1,
    model,
    choices: [{ index: 0, message, finish_reason }],
    usage: {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.output,
      prompt_tokens_details: { cached_tokens: usage.cached },
    },
  };
}

function buildStream(generation) {
  const { choices, usage, ...metadata } = buildResponse(generation);
  const [{ message, finish_reason }] = choices;
  const formatChunk = (fields) => formatDataEvent({ ...metadata, object: "chat.completion.chunk", ...fields });
  const formatDelta = (delta, finish_reason = null) => formatChunk({ choices: [{ index: 0, delta, finish_reason }] });
  return [
    formatDelta({ role: "assistant", reasoning_content: message.reasoning_content }),
    ...splitIntoFragments(generation.text).map((content) => formatDelta({ content })),
    ...(message.tool_calls ?? []).flatMap((call, index) => [
      formatDelta({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
      ...splitIntoFragments(call.function.arguments).map((part) =>
        formatDelta({ tool_calls: [{ index, function: { arguments: part } }] }),
      ),
    ]),
    formatDelta({}, finish_reason),
    ...(generation.body.stream_options?.include_usage ? [formatChunk({ choices: [], usage })] : []),
    "data: [DONE]\n\n",
  ];
}

export const buildOpenAiError = ({ message, kind, code }, param = "messages") => ({
  error: {
    message,
    type: kind === "throttled" || kind === "quota" ? "tokens" : "invalid_request_error",
    param,
    code:
      code ??
      { tokens: "context_length_exceeded", rateLimitMessage: "rate_limit_exceeded", quota: "rate_limit_exceeded" }[
        kind
      ] ??
      null,
  },
});

export const openAiChat = {
  validateRequest,
  listPromptBlocks: ({ tools = [], messages }) => [
    ...tools.map((content) => ({ role: "tool-definition", content })),
    ...messages.map((message) => ({ role: message.role, content: { ...message, content: getContentParts(message) } })),
  ],
  buildResponse,
  buildStream,
  error: (rejection) => buildOpenAiError(rejection),
  formatOverflowMessage({ sent, limit, model }) {
    if (isClaude(model)) return formatClaudeOverflow({ sent, limit });
    if (isMistral(model)) {
      return `Prompt contains ${sent} tokens and 0 draft tokens, too large for model with ${limit} maximum context length`;
    }
    return `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${sent} tokens.`;
  },
  rateLimitMessage:
    "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000. Try again in 2s.",
};
