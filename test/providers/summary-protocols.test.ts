import { describe, expect, test } from "vitest";
import { pickInheritedFields } from "../../src/providers/http/pick-inherited-fields.ts";
import { protocols } from "../../src/providers/http/protocols.ts";
import { readSummaryResponse } from "../../src/providers/http/read-summary-response.ts";
import { postJson } from "../../src/providers/http/summary-endpoint.ts";
import { getRetryAfterMs, isThrottled } from "../../src/providers/summarizer-error.ts";

const getProtocol = (name) => protocols.find(({ format }) => format === name);

/** Reads `events` as the event stream of a summary response. */
async function readSummary(name, events, head = {}) {
  const protocol = getProtocol(name);
  const body = new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")).body;
  const fetch = () => readSummaryResponse({ status: 200, contentType: "text/event-stream", body, ...head }, protocol);
  const options = { url: new URL("http://127.0.0.1/"), headers: {}, body: {}, signal: new AbortController().signal };
  return protocol.parseSummaryResponse(await postJson({ fetch }, options));
}

const buildChatEvent = (delta, finish_reason?) => ({ choices: [{ delta, finish_reason }] });
const buildIncompleteEvent = (reason) => ({ response: { status: "incomplete", incomplete_details: { reason } } });
const REFUSAL_ITEM = { type: "message", content: [{ type: "refusal", refusal: "Declined." }] };

describe("a streamed summary", () => {
  test.each([
    ["openai-chat", "refusal", [buildChatEvent({ refusal: "Declined." }), buildChatEvent({}, "stop")]],
    ["openai-chat", "stop", [buildChatEvent({ content: "Notes.", refusal: null, function_call: null }, "stop")]],
    ["openai-chat", "tool-call", [buildChatEvent({ function_call: { name: "grep" } }, "function_call")]],
    ["openai-responses", "refusal", [{ response: { status: "completed", output: [REFUSAL_ITEM] } }]],
    ["openai-responses", "refusal", [buildIncompleteEvent("content_filter")]],
    ["openai-responses", "length", [buildIncompleteEvent("steered")]],
    ["openai-responses", "length", [{ response: { status: "in_progress" } }]],
    ["gemini", "refusal", [{ promptFeedback: { blockReason: "OTHER" } }]],
    ["gemini", "refusal", [{ candidates: [{ finishReason: "RECITATION" }] }]],
    ["gemini", "length", [{ candidates: [{ finishReason: "CONTINUATION" }] }]],
    ["bedrock", "refusal", [{ stopReason: "guardrail_intervened" }]],
    ["bedrock", "length", [{ delta: { text: "Half" } }]],
  ])("in %s finishes with %s after %j", async (name, finish, events) => {
    expect(await readSummary(name, events)).toMatchObject({ finish });
  });

  test("joins text that arrives in blocks and in strings", async () => {
    const blocks = [
      { type: "thinking", thinking: [{ type: "text", text: "Plan." }] },
      { type: "text", text: "First " },
    ];
    const events = [buildChatEvent({ content: blocks }), buildChatEvent({ content: "step." }, "stop")];
    expect(await readSummary("openai-chat", events)).toMatchObject({ text: "First step.", finish: "stop" });
  });

  test("reports a Bedrock exception", async () => {
    const events = [{ delta: { text: "Half" } }, { message: "The model timed out." }];
    await expect(readSummary("bedrock", events)).rejects.toThrow("The model timed out.");
  });

  test("reports the status of a gateway's error event", async () => {
    await expect(readSummary("openai-chat", [{ error: { code: 429 } }])).rejects.toSatisfy(isThrottled);
  });
});

test.each([
  ["proxy", { headers: { "retry-after-ms": "1250" } }],
  ["fetch wrapper", { response: { headers: new Headers({ "retry-after-ms": "1250" }) } }],
])("retry-after-ms from the %s takes precedence over retry-after", async (_, head) => {
  const error = await readSummary("openai-chat", [], { status: 429, retryAfter: "2", ...head }).catch((cause) => cause);
  expect(getRetryAfterMs(error)).toBe(1250);
});

test.each([
  ["anthropic", "fallback_credit_token", "token"],
  ["gemini", "continuationToken", "dG9rZW4="],
  ["openai-responses", "background_options", { completion_window: "8h" }],
  ["openai-chat", "prediction", { type: "content", content: "draft" }],
])("a summary request in %s omits %s", (name, field, value) => {
  expect(getProtocol(name).buildSummaryRequest({ [field]: value }, 100)[field]).toBeUndefined();
  expect(pickInheritedFields({ [field]: value, user: "ada" })).toEqual({ user: "ada" });
});

test("a plain summary request inherits the cache options without prewarm", () => {
  expect(pickInheritedFields({ prompt_cache_options: { mode: "explicit", prewarm: true } })).toEqual({
    prompt_cache_options: { mode: "explicit" },
  });
});

test.each([
  ["anthropic", { compaction: { type: "summarize" } }],
  ["gemini", { generationConfig: { responseFormat: [{ text: { mimeType: "APPLICATION_JSON" } }] } }],
  ["openai-responses", { prompt_cache_options: { prewarm: true } }],
  ["openai-chat", { function_call: { name: "grep" } }],
  ["openai-chat", { audio: { format: "wav" } }],
])("%s has no in-context summary with %j", (name, body) => {
  expect(getProtocol(name).buildSummaryRequest(body, 100)).toBeUndefined();
});
