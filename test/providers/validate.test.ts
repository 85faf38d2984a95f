import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { validate } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildChatRequest,
  buildHistory,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
} from "../support/chat.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { PNG } from "./samples.ts";

const buildText = (content, overrides = {}) => ({ type: "text", text: content, ...overrides });
const buildUse = (id, type = "tool_use") => ({ type, id, name: "run", input: {} });
const buildResult = (id, overrides = {}) => ({ type: "tool_result", tool_use_id: id, content: "ok", ...overrides });
const thinking = { type: "thinking", thinking: "Hm", signature: "s" };
const buildMarkedText = (ttl) => buildText("Hi", { cache_control: { type: "ephemeral", ttl } });
const buildImage = (data = PNG) => ({ type: "image", source: { type: "base64", media_type: "image/png", data } });
const imageLink = { type: "image_url", image_url: { url: "https://example.com/a.png" } };
const greeting = buildUserMessage("Hi");

const toChat = (model, ...messages) => ["openai-chat", buildChatRequest(messages, model)];
const toAnthropic = (...messages) => ["anthropic", { model: "claude-haiku-4-5", messages }];
const toResponses = (...input) => ["openai-responses", { model: "gpt-5", input }];
const toGemini = (...contents) => ["gemini", { model: "gemini-3.6-pro", contents }];
const toBedrock = (...messages) => ["bedrock", { modelId: "meta.llama4", toolConfig: {}, messages }];
const withFields = ([format, request], fields) => [format, { ...request, ...fields }];

const geminiUser = { role: "user", parts: [{ text: "Hi" }] };
const buildModelTurn = (...parts) => ({ role: "model", parts });
const signedCall = { functionCall: { name: "run" }, thoughtSignature: "s" };
const buildFunctionResponse = (...overrides) => ({
  role: "user",
  parts: [{ functionResponse: { name: "run", response: {} } }, ...overrides],
});
const reasoning = { type: "reasoning", id: "rs_1", summary: [] };
const assistantItem = { type: "message", id: "msg_1", role: "assistant", content: "Yes" };
const bedrockUser = buildUserMessage([{ text: "Hi" }]);
const toolUse = buildAssistantMessage([{ toolUse: { toolUseId: "a", name: "run", input: {} } }]);
const toolResult = { toolResult: { toolUseId: "a", content: [{ text: "ok" }] } };
const document = { document: { name: "a", format: "pdf", source: { bytes: "AA" } } };

// Each problem is formatted as its code, `?` for a warning, and `@` with its message index.
// biome-ignore format: one request per line
const CASES = [
  ["no-messages", toChat("gpt-5")],
  ["orphan-result@1", toChat("gpt-5", greeting, buildToolResult("a", "ok"))],
  ["unanswered-call@1", toChat("gpt-5", greeting, buildCallMessage(buildToolCall("a"), buildToolCall("b")), buildToolResult("a", "ok"), greeting)],
  ["unanswered-call@1", toChat("gpt-5", greeting, buildCallMessage(buildToolCall("a")))],
  ["", toChat("gpt-5", greeting, buildCallMessage(buildToolCall("a")), buildToolResult("a", "ok"), buildCallMessage(buildToolCall("a")), buildToolResult("a", "ok"))],
  ["duplicate-id@3", toChat("claude-opus-5", greeting, buildCallMessage(buildToolCall("a")), buildToolResult("a", "ok"), buildCallMessage(buildToolCall("a")), buildToolResult("a", "ok"))],
  ["lone-surrogate@0", toChat("gpt-5", buildUserMessage("😀".slice(0, 1)))],
  ["lone-surrogate@1", toChat("gpt-5", greeting, buildCallMessage(buildToolCall("a", "run", { text: "😀".slice(0, 1) })), buildToolResult("a", "ok"))],
  ["", toChat("gpt-5", greeting, buildCallMessage({ id: "a", function: { name: "run", arguments: '["\\ud83d\\ude00", "\\\\ud83d"]' } }), buildToolResult("a", "ok"))],
  ["bad-arguments@1", toChat("gpt-5", greeting, buildCallMessage({ id: "a", function: { name: "run", arguments: '{"cut' } }), buildToolResult("a", "ok"))],
  ["empty-calls@1", toChat("gpt-5", greeting, { ...buildAssistantMessage("Yes"), tool_calls: [] })],
  ["empty-message@1", toChat("gpt-5", greeting, buildAssistantMessage(null))],
  ["misplaced-media@2", toChat("gpt-5", greeting, buildCallMessage(buildToolCall("a")), buildToolResult("a", [imageLink]))],
  ["bad-call-id@1", toChat("mistral-large", greeting, buildCallMessage(buildToolCall("a")), buildToolResult("a", "ok"))],
  ["roles-not-alternating?@3 role-order@3", toChat("mistral-large", ...buildHistory("utru"))],
  ["text-beside-calls?@1", toChat("mistral-large", greeting, { ...buildCallMessage(buildToolCall("abcdefghi")), content: "Yes" }, buildToolResult("abcdefghi", "ok"))],
  ["ends-with-assistant@1", toChat("mistral-large", greeting, buildAssistantMessage("Yes"))],
  ["", toChat("mistral-large", greeting, { ...buildAssistantMessage("Yes"), prefix: true })],
  ["roles-not-alternating@1", toChat("gemma-3", greeting, greeting)],
  ["no-user-message misplaced-system@2", toChat("qwen3", ...buildHistory("sas"))],
  ["missing-reasoning@3", toChat("deepseek-chat", greeting, { ...buildCallMessage(buildToolCall("a")), reasoning_content: "" }, buildToolResult("a", "ok"), buildCallMessage(buildToolCall("b")), buildToolResult("b", "ok"))],

  ["", toAnthropic(greeting, greeting, buildAssistantMessage([thinking]), buildAssistantMessage([buildUse("a"), buildUse("b")]), buildUserMessage([buildResult("b")]), buildUserMessage([buildResult("a"), buildText("Go")]))],
  ["", toAnthropic(greeting, buildAssistantMessage([buildUse("a")]), buildUserMessage([buildResult("a", { status: "running" })]), buildAssistantMessage("Waiting"), buildUserMessage([buildResult("a")]))],
  ["orphan-result@2", toAnthropic(greeting, buildAssistantMessage([buildUse("a")]), buildUserMessage([buildResult("a"), buildResult("a")]))],
  ["results-not-first@2", toAnthropic(greeting, buildAssistantMessage([buildUse("a")]), buildUserMessage([buildText("Go"), buildResult("a")]))],
  ["bad-call-id@1", toAnthropic(greeting, buildAssistantMessage([buildUse("a:1")]), buildUserMessage([buildResult("a:1")]))],
  ["blank-text@0", toAnthropic(buildUserMessage([buildText("Hi"), buildText(" ")]))],
  ["empty-message@1", toAnthropic(greeting, buildAssistantMessage([thinking]), greeting)],
  ["empty-error-result@2", toAnthropic(greeting, buildAssistantMessage([buildUse("a")]), buildUserMessage([buildResult("a", { is_error: true, content: "" })]))],
  ["unanswered-call@1", toAnthropic(greeting, buildAssistantMessage([buildUse("a", "server_tool_use")]), greeting)],
  ["orphan-result@1", toAnthropic(greeting, buildAssistantMessage([buildResult("a", { type: "advisor_tool_result" })]), greeting)],
  ["missing-signature@1", toAnthropic(greeting, buildAssistantMessage([{ ...thinking, signature: "" }, buildText("Yes")]), greeting)],
  ["missing-reasoning?@1", withFields(toAnthropic(greeting, buildAssistantMessage([buildUse("a")]), buildUserMessage([buildResult("a")])), { thinking: { type: "enabled" } })],
  ["opens-with-assistant?@0", toAnthropic(buildAssistantMessage("Yes"), greeting)],
  ["", toAnthropic(greeting, buildAssistantMessage("Yes"))],
  ["ends-with-assistant@1", withFields(toAnthropic(greeting, buildAssistantMessage("Yes")), { model: "claude-opus-5" })],
  ["too-many-cache-markers", withFields(toAnthropic(buildUserMessage([1, 2, 3, 4].map(() => buildMarkedText()))), { cache_control: { type: "ephemeral" } })],
  ["cache-marker-order", toAnthropic(buildUserMessage([buildMarkedText("5m"), buildMarkedText("1h")]))],
  ["", toAnthropic(buildAssistantMessage([{ type: "compaction", content: "So far", signature: "s" }]), greeting)],
  ["misplaced-compaction@1", toAnthropic(greeting, buildAssistantMessage([{ type: "compaction", content: "So far", signature: "s" }]), greeting)],
  ["", toAnthropic(...buildHistory("usau"))],
  ["", toAnthropic(greeting, { role: "system", content: [], output_config: { effort: "low" } }, greeting)],
  ["misplaced-system@2", toAnthropic(...buildHistory("uasu"))],
  ["", withFields(toAnthropic(buildUserMessage([buildResult("a")])), { thread: { type: "continue" } })],
  ["too-many-images", toAnthropic(buildUserMessage(Array.from({ length: 101 }, () => buildImage())))],
  ["too-many-bytes", toAnthropic(buildUserMessage([buildImage("A".repeat(33e6))]))],

  ["dangling-reasoning@1", toResponses(greeting, reasoning, greeting)],
  ["bad-reasoning@1", toResponses(greeting, { ...reasoning, summary: undefined }, assistantItem)],
  ["unstored-item@1 unstored-item@2", withFields(toResponses(greeting, reasoning, { id: "msg_1" }), { store: false })],
  ["duplicate-id@2", toResponses(greeting, assistantItem, assistantItem)],
  ["misplaced-compaction@0", toResponses({ type: "compaction_trigger" }, greeting)],
  ["bad-result@2", toResponses(greeting, { type: "computer_call", call_id: "a" }, { type: "computer_call_output", call_id: "a", output: "gone" })],
  ["", withFields(toResponses({ type: "function_call_output", call_id: "a", output: "ok" }), { previous_response_id: "r" })],
  ["conflicting-history", withFields(toResponses(greeting), { previous_response_id: "r", conversation: "c" })],
  ["too-many-messages", toResponses(...Array(16_385).fill(greeting))],

  ["role-order@2", toGemini(geminiUser, buildModelTurn({ text: "So far" }), buildModelTurn(signedCall), buildFunctionResponse())],
  ["split-results@3", toGemini(geminiUser, buildModelTurn(signedCall, signedCall), buildFunctionResponse(), buildFunctionResponse())],
  ["missing-signature@1", toGemini(geminiUser, buildModelTurn({ functionCall: { name: "run" } }), buildFunctionResponse())],
  ["", toGemini(geminiUser, buildModelTurn({ functionCall: { name: "run" } }), buildFunctionResponse(), buildModelTurn({ text: "Done" }), geminiUser)],
  ["text-beside-results?@2", toGemini(geminiUser, buildModelTurn(signedCall), buildFunctionResponse({ text: "Go" }))],
  ["empty-message@0", toGemini({ role: "user", parts: [] })],
  ["ends-with-assistant@1", toGemini(geminiUser, buildModelTurn({ text: "Yes" }))],

  ["roles-not-alternating@1", toBedrock(bedrockUser, bedrockUser)],
  ["opens-with-assistant@0", toBedrock(buildAssistantMessage([{ text: "Yes" }]), bedrockUser)],
  ["missing-tools", withFields(toBedrock(bedrockUser, toolUse, buildUserMessage([toolResult])), { toolConfig: undefined })],
  ["text-beside-results?@2", toBedrock(bedrockUser, toolUse, buildUserMessage([toolResult, { text: "Go" }]))],
  ["misplaced-media@0", toBedrock(buildUserMessage([document]))],
  ["too-many-documents@0", toBedrock(buildUserMessage([{ text: "Hi" }, ...Array(6).fill(document)]))],
  ["too-many-cache-markers", toBedrock(buildUserMessage([{ text: "Hi" }, ...Array(5).fill({ cachePoint: { type: "default" } })]))],

  ["unanswered-call@1", ["ai-sdk", convertChatRequest(buildChatRequest(buildHistory("utu")), "ai-sdk")]],
  ["orphan-result@1", ["langchain", convertChatRequest(buildChatRequest(buildHistory("ur")), "langchain")]],
].map(([expected, [format, request]]) => ({ expected, format, request }));

const formatProblem = ({ code, severity, index }) =>
  `${code}${severity === "warning" ? "?" : ""}${index === undefined ? "" : `@${index}`}`;

test.each(CASES)("$format: $expected", ({ expected, format, request }) => {
  expect(validate(request, { format }).map(formatProblem).join(" ")).toBe(expected);
});

test("the model option applies to a request without a model", () => {
  expect(validate([greeting, greeting])).toEqual([]);
  expect(validate([greeting, greeting], { model: "gemma-3" })).toEqual([
    { code: "roles-not-alternating", severity: "error", message: expect.stringContaining("must alternate"), index: 1 },
  ]);
});

test("the manual lists exactly these codes", () => {
  const manual = readFileSync(new URL("../../docs/reference.md", import.meta.url), "utf8");
  const section = manual.split("### Problem codes")[1].split("\n#")[0];
  const listed = [...section.matchAll(/`([a-z]+(?:-[a-z]+)+)`/g)].map(([, code]) => code);
  expect(new Set(listed)).toEqual(new Set(CASES.flatMap(({ expected }) => expected.match(/[a-z-]+/g) ?? [])));
});
