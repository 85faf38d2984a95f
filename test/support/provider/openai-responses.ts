import { buildOpenAiError } from "./openai-chat.ts";
import { hashTexts } from "./prompt.ts";
import { formatNamedEvent, splitIntoFragments } from "./streams.ts";
import { assertValid, isJson, isUnique } from "./validation.ts";

// Item ids contain the response number, followed by `r` if the response starts with reasoning: rs_7r_0, fc_7r_1.
const findReasoningGroup = (item) => /^[a-z]+_(\d+r)_\d+$/.exec(item?.id ?? "")?.[1];
const getInputItems = ({ input }) => (typeof input === "string" ? [{ role: "user", content: input }] : (input ?? []));
const isReasoningEnabled = (body, model) => !!body.reasoning || /^(gpt-5|o\d)/.test(model);
const CLIENT_TOOL_CALL_PATTERN = /^(function|custom_tool|computer|shell|local_shell|apply_patch)_call$/;

// Clients may send the item after a reasoning item without its id, as the AI SDK does.
const isModelOutput = (item) => !!item && (item.role ?? "assistant") === "assistant" && !item.type?.endsWith("_output");

/** OpenAI pairs by `call_id` at any distance. DeepSeek requires one output for each call, before any other message. */
function checkPairs(items, { isSuffix, isDeepSeek }) {
  const pendingIds = new Set();
  const callIds = new Set();
  const assertAnswered = () =>
    assertValid(pendingIds.size === 0, `No tool output found for function call ${[...pendingIds][0]}.`);
  for (const { type = "message", role, call_id, arguments: text, async: isAsync } of items) {
    if (isDeepSeek && role && role !== "assistant") assertAnswered();
    if (CLIENT_TOOL_CALL_PATTERN.test(type)) {
      if (!isDeepSeek) callIds.add(call_id);
      if (!isAsync) pendingIds.add(call_id);
    }
    if (type === "function_call") assertValid(isJson(text), "invalid function arguments json string");
    const needsNoCall = type === "function_call_output" && call_id == null && !isDeepSeek;
    if (type.endsWith("_call_output") && !needsNoCall) {
      assertValid(
        pendingIds.delete(call_id) || callIds.has(call_id) || isSuffix,
        `No tool call found for function call output with call_id ${call_id}.`,
      );
    }
  }
  assertAnswered();
}

function checkReasoning(items, { store }) {
  const groups = new Set();
  for (const [index, item] of items.entries()) {
    const { id, type = "message", encrypted_content } = item;
    const requiresStoredItem = type === "item_reference" || (type === "reasoning" && !encrypted_content);
    assertValid(
      store !== false || !requiresStoredItem,
      `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`,
      { status: 404 },
    );
    const group = findReasoningGroup(item);
    if (type !== "reasoning") {
      assertValid(
        !group || groups.has(group) || type === "item_reference",
        `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: 'rs_${group}_0'.`,
      );
      continue;
    }
    groups.add(group);
    assertValid(id && Array.isArray(item.summary), `Missing required parameter: 'input[${index}].summary'.`);
    const next = items[index + 1];
    assertValid(
      group && next?.id ? findReasoningGroup(next) === group : isModelOutput(next),
      `Item '${id}' of type 'reasoning' was provided without its required following item.`,
    );
    assertValid(
      !encrypted_content || encrypted_content === hashTexts(id),
      `The encrypted content for item ${id} could not be verified.`,
      { kind: "signature", code: "invalid_encrypted_content" },
    );
  }
}

function validateRequest(body, model) {
  const items = getInputItems(body);
  assertValid(items.length > 0, "Invalid 'input': empty array.");
  assertValid(items.length <= 16_384, "Invalid 'input': array too long.");
  assertValid(
    body.stream || !body.stream_options,
    "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
  );
  assertValid(isUnique(items.flatMap(({ id }) => id ?? [])), "Duplicate item found with id.");
  checkPairs(items, {
    isSuffix: !!(body.previous_response_id ?? body.conversation),
    isDeepSeek: /deepseek/.test(model),
  });
  checkReasoning(items, body);
}

function buildResponse({ id, body, model, text, reasoning, calls, finish, usage }) {
  const hasReasoning = isReasoningEnabled(body, model);
  const buildItemId = (prefix, partIndex) => `${prefix}_${id}${hasReasoning ? "r" : ""}_${partIndex}`;
  const reasoningItem = {
    type: "reasoning",
    id: buildItemId("rs", 0),
    summary: [{ type: "summary_text", text: reasoning }],
    encrypted_content: hashTexts(buildItemId("rs", 0)),
  };
  const content = [{ type: "output_text", text, annotations: [] }];
  return {
    id: `resp_${id}`,
    object: "response",
    created_at: 1,
    model,
    status: finish === "stop" ? "completed" : "incomplete",
    incomplete_details: finish === "stop" ? null : { reason: "max_output_tokens" },
    error: null,
    output: [
      ...(hasReasoning ? [reasoningItem] : []),
      ...(text
        ? [{ type: "message", id: buildItemId("msg", 1), role: "assistant", status: "completed", content }]
        : []),
      ...calls.map(({ id, name, namespace, input }, index) => ({
        type: "function_call",
        id: buildItemId("fc", index + 2),
        call_id: id,
        name,
        namespace,
        arguments: JSON.stringify(input),
        status: "completed",
      })),
    ],
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.input + usage.output,
    },
  };
}

function buildItemEvents(item, output_index) {
  const itemReference = { item_id: item.id, output_index };
  const buildAddedEvent = (empty) => ({
    type: "response.output_item.added",
    output_index,
    item: { ...item, ...empty },
  });
  const done = { type: "response.output_item.done", output_index, item };
  if (item.type === "reasoning") return [buildAddedEvent({ summary: [] }), done];
  if (item.type === "function_call") {
    const type = "response.function_call_arguments.delta";
    return [
      buildAddedEvent({ arguments: "" }),
      ...splitIntoFragments(item.arguments).map((delta) => ({ type, ...itemReference, delta })),
      done,
    ];
  }
  const [part] = item.content;
  return [
    buildAddedEvent({ content: [] }),
    { type: "response.content_part.added", ...itemReference, content_index: 0, part: { ...part, text: "" } },
    ...splitIntoFragments(part.text).map((delta) => ({
      type: "response.output_text.delta",
      ...itemReference,
      content_index: 0,
      delta,
    })),
    done,
  ];
}

function formatResponseEvents(response, events) {
  const pending = { ...response, status: "in_progress", output: [], usage: null, error: null };
  return [
    { type: "response.created", response: pending },
    { type: "response.in_progress", response: pending },
    ...events,
  ].map((event, sequence_number) => formatNamedEvent({ ...event, sequence_number }));
}

export const openAiResponses = {
  validateRequest,
  listPromptBlocks: (body) => [
    ...(body.tools ?? []).map((content) => ({ role: "tool-definition", content })),
    ...(body.instructions ? [{ role: "system", content: body.instructions }] : []),
    ...getInputItems(body).map((content) => ({ role: content.role ?? content.type, content })),
  ],
  buildResponse,
  buildStream(generation) {
    const fullResponse = buildResponse(generation);
    return formatResponseEvents(fullResponse, [
      ...fullResponse.output.flatMap(buildItemEvents),
      { type: `response.${fullResponse.status}`, response: fullResponse },
    ]);
  },
  error: (rejection) => buildOpenAiError(rejection, "input"),
  /** A streamed request receives its overflow error as an event, after status 200. */
  buildOverflowEvents(rejection) {
    const { error } = buildOpenAiError(rejection, "input");
    const failed = { id: "resp_0", object: "response", created_at: 1, model: "", status: "failed", output: [], error };
    return formatResponseEvents(failed, [
      { type: "error", error },
      { type: "response.failed", response: failed },
    ]);
  },
  formatOverflowMessage: () =>
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
  rateLimitMessage:
    "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000. Try again in 2s.",
};
