import {
  checkCacheMarkers,
  checkCallIds,
  checkThinking,
  checkTurnStartsWithThinking,
  formatClaudeOverflow,
  PREFILL_ERROR,
  rejectsPrefill,
} from "./claude-rules.ts";
import { formatNamedEvent, splitIntoFragments } from "./streams.ts";
import { assertValid, isBlank, isObject } from "./validation.ts";

const toBlocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const filterByType = (content, type) => content.filter((block) => block.type === type);
const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";
const isThinkingEnabled = ({ thinking }) => !!thinking && thinking.type !== "disabled";

/** The API merges adjacent messages that have the same role. */
function mergeAdjacentMessages(messages) {
  const turns = [];
  for (const [index, { role, content }] of messages.entries()) {
    if (turns.at(-1)?.role === role) turns.at(-1).content.push(...toBlocks(content));
    else turns.push({ role, index, content: [...toBlocks(content)] });
  }
  return turns;
}

function checkContent({ role, index, content }) {
  assertValid(["user", "assistant", "system"].includes(role), `messages.${index}.role: Unexpected role "${role}".`);
  // A system message may contain only settings.
  assertValid(
    role === "system" || !content.every(isThinking),
    `messages.${index}: all messages must have non-empty content`,
  );
  for (const block of content) {
    assertValid(block.type !== "text" || !isBlank(block.text), "text content blocks must contain non-whitespace text");
    assertValid(!isThinking(block) || !block.cache_control, "cache_control cannot be set for thinking blocks");
    assertValid(
      block.type !== "tool_use" || isObject(block.input),
      "tool_use.input: Input should be a valid dictionary",
    );
    assertValid(!block.is_error || block.content?.length > 0, "content cannot be empty if `is_error` is true");
  }
}

function checkPairs(turns) {
  const runningIds = new Set();
  let calls = [];
  for (const { role, index, content } of [...turns, { role: "assistant", index: turns.length, content: [] }]) {
    const results = filterByType(content, "tool_result");
    const pendingIds = new Set(calls);
    assertValid(
      filterByType(content.slice(0, results.length), "tool_result").length === results.length,
      `messages.${index}: \`tool_result\` blocks must come first in their message`,
    );
    for (const { tool_use_id: id, status } of results) {
      assertValid(
        role === "user" && (pendingIds.delete(id) || runningIds.delete(id)),
        `messages.${index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}.`,
      );
      if (status === "running") runningIds.add(id);
    }
    assertValid(
      pendingIds.size === 0,
      `messages.${index - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...pendingIds]}.`,
    );
    calls = filterByType(content, "tool_use").map(({ id }) => id);
  }
}

function checkServerTools(turns) {
  const pendingIds = new Set();
  for (const { role, content } of turns) {
    const isOnlyResults = filterByType(content, "tool_result").length === content.length;
    assertValid(
      role !== "user" || isOnlyResults || pendingIds.size === 0,
      `tool use with id ${[...pendingIds]} was found without a corresponding result block`,
    );
    for (const { type, id, tool_use_id } of content) {
      if (type.endsWith("_tool_use")) pendingIds.add(id);
      assertValid(
        !type.endsWith("_tool_result") || pendingIds.delete(tool_use_id),
        `Each \`${type}\` block must have a corresponding \`server_tool_use\` block before it`,
      );
    }
  }
}

function checkCitations(parts) {
  const sources = [];
  for (const part of parts) {
    sources.push(part, ...(Array.isArray(part.content) ? part.content : []));
    for (const citation of part.type === "text" ? (part.citations ?? []) : []) {
      const { url, document_index, search_result_index } = citation;
      const source = url
        ? filterByType(sources, "web_search_result").find((result) => result.url === url)
        : filterByType(sources, document_index === undefined ? "search_result" : "document")[
            document_index ?? search_result_index
          ];
      assertValid(source, "Could not find search result for citation index");
    }
  }
}

function checkWaitTool(parts, { tools = [] }) {
  assertValid(
    !parts.some(({ status }) => status === "running") || tools.some(({ type }) => type?.startsWith("wait_")),
    "A `tool_result` with status `running` requires the wait tool.",
  );
}

function listPromptBlocks(body) {
  const buildBlock = (role, content) => ({ role, content, hasCacheMarker: !!content.cache_control });
  const promptBlocks = [
    ...(body.tools ?? []).map((tool) => buildBlock("tool-definition", tool)),
    ...toBlocks(body.system).map((text) => buildBlock("system", text)),
    // A change to these settings invalidates the cached messages.
    { role: "settings", content: { choice: body.tool_choice, thinking: body.thinking } },
    ...mergeAdjacentMessages(body.messages).flatMap(({ role, index, content }) =>
      content.map((part, partIndex) => ({
        ...buildBlock(role, part.type === "tool_result" ? { ...part, content: toBlocks(part.content) } : part),
        path: `messages.${index}.content.${partIndex}`,
        isResult: part.type === "tool_result",
        isInResultMessage: content[0].type === "tool_result",
        thinking: part.type === "thinking" && { text: part.thinking, signature: part.signature },
      })),
    ),
  ];
  if (body.cache_control) promptBlocks.at(-1).hasCacheMarker = true;
  return promptBlocks;
}

function validateRequest(body, model, { isTokenCountRequest }) {
  assertValid(body.messages?.length > 0, "messages: at least one message is required");
  assertValid(isTokenCountRequest || body.max_tokens > 0, "max_tokens: Field required");
  assertValid(
    !(body.max_tokens <= body.thinking?.budget_tokens),
    "`max_tokens` must be greater than `thinking.budget_tokens`.",
  );
  const turns = mergeAdjacentMessages(body.messages);
  const parts = turns.flatMap(({ content }) => content);
  const signedCompactionIndex = parts.findLastIndex(({ type, signature }) => type === "compaction" && signature);
  assertValid(signedCompactionIndex <= 0, "The compaction block must be the first block.", {
    code: "compaction_block_misplaced",
  });
  assertValid(
    turns[0].role === "user" || parts[0]?.type === "compaction",
    'messages: first message must use the "user" role',
  );
  assertValid(!rejectsPrefill(model) || turns.at(-1).role !== "assistant", PREFILL_ERROR);
  turns.forEach(checkContent);
  if (body.thread?.type !== "continue") checkPairs(turns);
  checkServerTools(turns);
  checkCitations(parts);
  checkWaitTool(parts, body);
  checkCallIds(filterByType(parts, "tool_use").map(({ id }) => id));
  checkCacheMarkers(body);
  const prompt = listPromptBlocks(body);
  checkTurnStartsWithThinking(prompt, { model, thinking: body.thinking });
  return checkThinking(prompt, model);
}

const STOP_REASONS = { length: "max_tokens", window: "model_context_window_exceeded" };

function buildResponse({ id, body, model, text, reasoning, calls, extra = [], finish, usage, signThinking }) {
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(isThinkingEnabled(body)
        ? [{ type: "thinking", thinking: reasoning, signature: signThinking(reasoning) }]
        : []),
      ...extra,
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((call) => ({ type: "tool_use", ...call })),
    ],
    stop_reason: STOP_REASONS[finish] ?? (calls.length > 0 ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: {
      input_tokens: usage.input - usage.cached - usage.written,
      cache_creation_input_tokens: usage.written,
      cache_read_input_tokens: usage.cached,
      output_tokens: usage.output,
    },
  };
}

function buildBlockEvents(block, index) {
  const wrapDeltas = (empty, deltas) => [
    { type: "content_block_start", index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const buildDeltas = (type, field, text) => splitIntoFragments(text).map((part) => ({ type, [field]: part }));
  if (block.type === "text") return wrapDeltas({ text: "" }, buildDeltas("text_delta", "text", block.text));
  if (block.input)
    return wrapDeltas({ input: {} }, buildDeltas("input_json_delta", "partial_json", JSON.stringify(block.input)));
  if (block.type !== "thinking") return wrapDeltas({}, []);
  return wrapDeltas({ thinking: "", signature: "" }, [
    ...buildDeltas("thinking_delta", "thinking", block.thinking),
    { type: "signature_delta", signature: block.signature },
  ]);
}

function buildStream(generation) {
  const { content, stop_reason, usage, ...metadata } = buildResponse(generation);
  return [
    {
      type: "message_start",
      message: { ...metadata, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    },
    { type: "ping" },
    ...content.flatMap(buildBlockEvents),
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: { output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ].map(formatNamedEvent);
}

const ERROR_TYPES = { 413: "request_too_large", 429: "rate_limit_error" };

export const anthropic = {
  validateRequest,
  listPromptBlocks,
  requiresCacheMarkers: true,
  buildResponse,
  buildStream,
  error: ({ message, status }) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message },
  }),
  formatOverflowMessage: formatClaudeOverflow,
  rateLimitMessage: "This request would exceed the rate limit for your organization of 30,000 input tokens per minute.",
};
