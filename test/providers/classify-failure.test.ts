import { describe, expect, test } from "vitest";
import { classifyFailure } from "../../src/index.ts";

const buildOpenAiError = (message, code = null) => ({
  error: { message, type: "invalid_request_error", param: "messages", code },
});
const buildAnthropicError = (message, type = "invalid_request_error") => ({ type: "error", error: { type, message } });
const buildGoogleError = (message, status = "INVALID_ARGUMENT") => ({ error: { code: 400, message, status } });
const buildTokenFailure = (limit, sent, window) => ({ kind: "tokens", limit, sent, window });
const MAX_LENGTH_PREFIX = "This model's maximum context length is";

// biome-ignore format: one error per line
const OVERFLOWS = [
  ["OpenAI", buildOpenAiError(`${MAX_LENGTH_PREFIX} 128000 tokens. However, your messages resulted in 130123 tokens.`, "context_length_exceeded"), buildTokenFailure(128_000, 130_123)],
  ["OpenAI's input limit", buildOpenAiError("Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 280,500 tokens."), buildTokenFailure(272_000, 280_500)],
  ["OpenAI with tools", buildOpenAiError(`${MAX_LENGTH_PREFIX} 8192 tokens. However, you requested 9000 tokens (7500 in the messages, 500 in the functions, and 1000 in the completion).`), buildTokenFailure(7192, 8000, 8192)],
  ["Responses", buildOpenAiError("Your input exceeds the context window of this model."), buildTokenFailure()],
  ["a code alone", buildOpenAiError("Trop long.", "context_length_exceeded"), buildTokenFailure()],
  ["Anthropic", buildAnthropicError("prompt is too long: 210000 tokens > 200000 maximum"), buildTokenFailure(200_000, 210_000)],
  ["older Anthropic", buildAnthropicError("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length"), buildTokenFailure(168_000, 190_000, 200_000)],
  ["Gemini", buildGoogleError("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."), buildTokenFailure(1_048_576, 1_200_000)],
  ["Gemini without the count", buildGoogleError("The input token count exceeds the maximum number of tokens allowed 1048576."), buildTokenFailure(1_048_576)],
  ["Bedrock", { message: "Input is too long for requested model." }, buildTokenFailure()],
  ["Claude on Bedrock", { message: "The model returned the following errors: prompt is too long: 201000 tokens > 200000 maximum" }, buildTokenFailure(200_000, 201_000)],
  ["OpenRouter", buildOpenAiError("This endpoint's maximum context length is 131072 tokens. However, you requested about 150000 tokens (130000 of text input, 4000 of tool input, 16000 in the output)."), buildTokenFailure(115_072, 134_000, 131_072)],
  ["Groq", buildOpenAiError("Please reduce the length of the messages or completion."), buildTokenFailure()],
  ["Cerebras", { message: "Please reduce the length of the messages or completion. Current length is 70000 while limit is 65536" }, buildTokenFailure(65_536, 70_000)],
  ["xAI", { code: "invalid-argument", error: "This model's maximum prompt length is 131072 but the request contains 140000 tokens." }, buildTokenFailure(131_072, 140_000)],
  ["xAI without numbers", { code: "Client specified an invalid argument", error: "Input token limit exceeded" }, buildTokenFailure()],
  ["Mistral", { object: "error", message: "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length", code: 3051 }, buildTokenFailure(32_768, 40_000)],
  ["llama.cpp", { error: { type: "exceed_context_size_error", message: "the request exceeds the available context size, try increasing it", n_prompt_tokens: 5000, n_ctx: 4096 } }, buildTokenFailure(4096, 5000)],
  ["llama.cpp's message text", buildOpenAiError("request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it"), buildTokenFailure(4096, 5000)],
  ["vLLM", buildOpenAiError(`${MAX_LENGTH_PREFIX} 4096 tokens. However, you requested 5000 tokens (4500 in the messages, 500 in the completion).`), buildTokenFailure(3596, 4500, 4096)],
  ["vLLM's lower bound", buildOpenAiError(`${MAX_LENGTH_PREFIX} 4096 tokens. However, you requested 500 output tokens and your prompt contains at least 3597 input tokens, for a total of at least 4097 tokens.`), buildTokenFailure(3596, undefined, 4096)],
  ["vLLM's max_tokens error", buildOpenAiError(`'max_tokens' or 'max_completion_tokens' is too large: 1000. ${MAX_LENGTH_PREFIX} 4096 tokens and your request has 3500 input tokens (1000 > 4096 - 3500).`), buildTokenFailure(3096, 3500, 4096)],
  ["LM Studio", { error: "Trying to keep the first 6000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens" }, buildTokenFailure(4096, 6000)],
  ["LM Studio's n_keep", { error: "Cannot truncate prompt with n_keep (6000) >= n_ctx (4096)" }, buildTokenFailure(4096, 6000)],
  ["LM Studio without numbers", { error: "The number of tokens to keep from the initial prompt is greater than the context length" }, buildTokenFailure()],
  ["LM Studio's short message", { error: "Context size has been exceeded." }, buildTokenFailure()],
  ["Together", buildOpenAiError("The input (9000 tokens) is longer than the model's context length (8192 tokens)."), buildTokenFailure(8192, 9000)],
  ["Copilot", buildOpenAiError("prompt token count of 130000 exceeds the limit of 128000"), buildTokenFailure(128_000, 130_000)],
  ["MiniMax", buildOpenAiError("invalid params, context window exceeds limit (2013)"), buildTokenFailure()],
  ["Kimi", buildOpenAiError("Your request exceeded model token limit: 262144 (requested: 270000)"), buildTokenFailure(262_144, 270_000)],
  ["TGI", buildOpenAiError("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens and 20 `max_new_tokens`"), buildTokenFailure(4076, 5000, 4096)],
  ["TGI's input limit", buildOpenAiError("`inputs` must have less than 2048 tokens. Given: 2233"), buildTokenFailure(2048, 2233)],
  ["Cohere", buildOpenAiError("total number of tokens in the prompt cannot exceed 4081 - received 4292."), buildTokenFailure(4081, 4292)],
  ["Workers AI", buildOpenAiError("The estimated tokens (9000) exceeded this model context window limit (8192)."), buildTokenFailure()],
  ["Volcengine", buildOpenAiError("Total tokens of image and text exceed max message tokens."), buildTokenFailure()],
  ["DashScope", buildOpenAiError("Range of input length should be [1, 129024]"), buildTokenFailure(129_024)],
  ["newer vLLM", buildOpenAiError("You passed 9500 input tokens and requested 192 output tokens. However, the model's context length is only 8192 tokens."), buildTokenFailure(8000, 9500, 8192)],
  ["newer vLLM's lower bound", buildOpenAiError("You passed 8001 input tokens and requested 192 output tokens. However, the model's context length is only 8192 tokens."), buildTokenFailure(8000, undefined, 8192)],
  ["Vertex AI", buildGoogleError("the input token count is 70000 but model only supports up to 65536"), buildTokenFailure(65_536, 70_000)],
  ["an OpenRouter host", buildOpenAiError("Input length 9000 exceeds the maximum allowed input length of 8192 tokens."), buildTokenFailure(8192, 9000)],
  ["DS4", buildOpenAiError("Prompt has 5,000 tokens, but the configured context size is 4,096 tokens"), buildTokenFailure(4096, 5000)],
  ["z.ai's second message", buildOpenAiError("prompt exceeds max length"), buildTokenFailure()],
  ["a mention of a quota", buildAnthropicError("prompt is too long: 9000 tokens > 8192 maximum. No quota was used."), buildTokenFailure(8192, 9000)],
  ["z.ai", buildOpenAiError("Prompt too long"), buildTokenFailure()],
];

test.each(OVERFLOWS)("token overflow: %s", (_, body, failure) => {
  expect(classifyFailure(400, body)).toEqual(failure);
});

describe("an overflow is detected in any wrapper", () => {
  const body = buildAnthropicError("prompt is too long: 210000 tokens > 200000 maximum");
  const serialized = JSON.stringify(body);
  test.each([
    ["as JSON text", 400, serialized],
    ["as plain text", 400, body.error.message],
    ["in a list", 400, [body]],
    ["as JSON inside a message", 400, buildGoogleError(serialized)],
    ["behind a gateway", 400, { error: { message: "Provider returned error", metadata: { raw: serialized } } }],
    ["after a prefix, with escapes", 400, buildOpenAiError(`BadRequestError - ${serialized.replace(">", "\\u003e")}`)],
    ["as an SDK's error", undefined, Object.assign(new Error("400"), { error: body })],
    ["as the AI SDK's error", undefined, Object.assign(new Error("Bad Request"), { responseBody: serialized })],
    ["as a server error", 500, body],
    ["as a 413", 413, body],
    ["in a stream", 200, body],
    ["in a failed response", 200, { type: "response.failed", response: { error: body.error } }],
    ["in a flat error event", 200, { type: "error", code: null, message: body.error.message }],
    ["in a Bedrock frame", 200, { message: body.error.message }],
  ])("%s", (_, status, wrapped) => {
    expect(classifyFailure(status, wrapped)).toEqual(buildTokenFailure(200_000, 210_000));
  });
});

test.each([
  { type: "message", stop_reason: "model_context_window_exceeded" },
  { type: "message_delta", delta: { stop_reason: "model_context_window_exceeded" } },
  { stopReason: "model_context_window_exceeded" },
  { messageStop: { stopReason: "model_context_window_exceeded" } },
  { choices: [{ finish_reason: "length" }], usage: { completion_tokens: 0 } },
])("a success that stopped at the window: %j", (body) => {
  expect(classifyFailure(200, body)).toEqual(buildTokenFailure());
  expect(classifyFailure(200, JSON.stringify(body))).toEqual(buildTokenFailure());
});

test("model output that mentions an overflow is not a failure", () => {
  const content = "prompt is too long: 9 tokens > 5 maximum";
  for (const body of [
    content,
    { type: "message", content: [{ type: "text", text: content }], stop_reason: "end_turn" },
    { type: "message_start", message: { content } },
    { choices: [{ message: { content }, finish_reason: "length" }], usage: { completion_tokens: 9 } },
    { type: "response.code_interpreter_call_code.done", code: content },
    { response: content },
  ]) {
    expect(classifyFailure(200, body)).toBeUndefined();
  }
});

// biome-ignore format: one error per line
test.each([
  [429, { message: "Too many tokens, please wait before trying again." }],
  [400, { message: "Too many tokens per day, please wait before trying again." }],
  [undefined, { message: "Tokens per minute limit exceeded - too many tokens processed." }],
  [429, buildOpenAiError("Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.", "rate_limit_exceeded")],
  [413, buildOpenAiError("Rate limit reached on tokens per minute (TPM): Limit 6000, Requested 5000", "rate_limit_exceeded")],
  [429, buildAnthropicError("This request would exceed the rate limit for your organization of 20,000 input tokens per minute. Please reduce the length of the messages.", "rate_limit_error")],
  [200, buildAnthropicError("This request would exceed your 20,000 input tokens per minute. The prompt is too long.", "rate_limit_error")],
  [429, buildGoogleError("Quota exceeded for metric: generate_content_input_token_count, limit: 250000", "RESOURCE_EXHAUSTED")],
  [402, buildOpenAiError("This request requires more credits, or fewer max_tokens.")],
  [400, buildAnthropicError("max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens")],
  [400, buildOpenAiError(`${MAX_LENGTH_PREFIX} 4096 tokens. However, you requested 8100 tokens (100 in the messages, 8000 in the completion).`)],
  [422, buildOpenAiError("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 6 `inputs` tokens and 8000 `max_new_tokens`")],
  [400, buildOpenAiError("max_tokens 超过最大长度")],
  [403, { message: "The request signature we calculated does not match the signature you provided." }],
  [400, buildGoogleError("Function call is missing a thought_signature in functionCall parts.")],
  [422, { detail: [{ msg: "Field required", input: { content: "prompt is too long" } }] }],
  [403, buildOpenAiError("Input tokens exceed your daily quota.")],
  [500, "Internal Server Error"],
  [400, undefined],
])("returns undefined for %s %j", (status, body) => {
  expect(classifyFailure(status, body)).toBeUndefined();
});

test.each([
  [429, "Request too large for gpt-4o in organization org-1 on tokens per min (TPM): Limit 30000, Requested 45000."],
  [413, "Request too large for model `llama` on tokens per minute (TPM): Limit 30000, Requested 45000, please reduce"],
])("a request over the quota: %s", (status, message) => {
  expect(classifyFailure(status, buildOpenAiError(message, "rate_limit_exceeded"))).toEqual({
    kind: "quota",
    limit: 30_000,
    sent: 45_000,
  });
});

// biome-ignore format: one error per line
test.each([
  [413, buildAnthropicError("Request exceeds the maximum allowed number of bytes.", "request_too_large"), undefined],
  [413, "<html><title>413 Request Entity Too Large</title></html>", undefined],
  [413, "", undefined],
  [400, buildGoogleError("Request payload size exceeds the limit: 20971520 bytes."), 20_971_520],
  [400, buildOpenAiError("Invalid 'input[3].output': string too long.", "string_above_max_length"), undefined],
  [400, buildAnthropicError("At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels"), undefined],
  [400, { message: "too many images and documents: 21 + 0 > 20" }, undefined],
])("byte overflow: %s %j", (status, body, limit) => {
  expect(classifyFailure(status, body)).toEqual({ kind: "bytes", ...(limit && { limit }) });
});

test.each([
  buildAnthropicError("messages.1.content.0: Invalid `signature` in `thinking` block"),
  buildAnthropicError(
    "messages.3.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
  ),
  buildAnthropicError("`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified"),
  buildOpenAiError("It could not be read.", "invalid_encrypted_content"),
  buildOpenAiError("Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'."),
  buildGoogleError("Corrupted thought signature."),
  buildGoogleError("Invalid thought signature."),
])("rejected reasoning: %j", (body) => {
  expect(classifyFailure(400, body)).toEqual({ kind: "signature" });
});

test("a circular error is traversed to a fixed depth", () => {
  const error = { message: "Prompt too long" };
  Object.assign(error, { cause: error, error });
  expect(classifyFailure(400, error)).toEqual(buildTokenFailure());
});
