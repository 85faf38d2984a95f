import { getMessageText, type Message, type Part, type Role, type Usage } from "../../messages/message.ts";
import {
  asArray,
  asJsonObject,
  asObjects,
  asString,
  getFieldText,
  type JsonObject,
  parseEachObject,
  requireArray,
  requireChoice,
  requireString,
} from "../../util/json.ts";
import { CHAT_ROLES, parseChatCall } from "../openai-chat/parse-message.ts";
import { parseReasoningFields } from "../openai-chat/reasoning.ts";
import { parseContent, parseResult, withAuthorName } from "../shared/content.ts";
import { withDependencies } from "../shared/dependencies.ts";
import { buildUsage, withUsage } from "../shared/usage.ts";
import { langchainCodec, unwrapBlock } from "./blocks.ts";
import { unpackMessage } from "./message-representation.ts";

const ROLES = new Map<unknown, Role>([["human", "user"], ["ai", "assistant"], ...CHAT_ROLES]);

export function parseMessage(native: unknown): Message {
  const message = parseFields(native);
  const blocks = asObjects(unpackMessage(native).fields.content).map(unwrapBlock);
  const hasCompaction =
    message.role === "assistant" && blocks.some(({ type, content }) => type === "compaction" && content !== null);
  const changesTools = blocks.some(({ type }) => type === "tool_addition" || type === "tool_removal");
  const flags = { ...(hasCompaction && { providerCompaction: true }), ...(changesTools && { pinned: true }) };
  return withDependencies({ ...message, ...flags }, blocks);
}

function parseFields(native: unknown): Message {
  const { type, fields } = unpackMessage(native);
  const role = requireChoice("type", type, ROLES);
  const content = parseContent("content", fields.content, langchainCodec);
  if (role === "tool") {
    const callId = requireString("tool_call_id", fields.tool_call_id ?? fields.name);
    const isError = fields.status === "error";
    const isReviewed = asJsonObject(fields.additional_kwargs).lc_source === "hitl_interrupt_decision";
    const review = isReviewed && { isDenied: isError, reply: getMessageText({ role, parts: content }) };
    const flags = { ...(isError && { isError }), ...(review && { review }) };
    return { role, parts: parseResult({ callId, ...flags }, content) };
  }
  if (role !== "assistant") return withAuthorName({ role, parts: content }, fields.name);
  const parts = [...parseReasoningFields(asJsonObject(fields.additional_kwargs)), ...content, ...parseCalls(fields)];
  return withUsage({ role, parts }, parseUsage(native));
}

function parseCalls(fields: JsonObject): Part[] {
  const calls = parseEachObject("tool_calls", requireArray("tool_calls", fields.tool_calls ?? []), parseCall);
  // A call with unparsable arguments may have an error result, or may never be sent.
  const invalidCalls = asObjects(fields.invalid_tool_calls)
    .filter(({ id, name }) => asString(id) && asString(name))
    .flatMap((call) => parseCall(call).map((part) => ({ ...part, byProvider: true })));
  if (calls.length + invalidCalls.length > 0) return [...calls, ...invalidCalls];
  const additionalKwargs = asJsonObject(fields.additional_kwargs);
  if (additionalKwargs.function_call) return parseChatCall({ function: additionalKwargs.function_call });
  if (additionalKwargs.tool_calls)
    return parseEachObject("additional_kwargs.tool_calls", asArray(additionalKwargs.tool_calls), parseCall);
  const blocks = asObjects(fields.content).filter(({ type }) => type === "tool_use" || type === "tool_call");
  return parseEachObject("content", blocks, parseCall);
}

function parseCall(call: JsonObject): Part[] {
  if (call.function) return parseChatCall(call);
  const name = requireString("name", call.name);
  return [
    { type: "call", id: asString(call.id) ?? name, name, arguments: getFieldText("args", call.args ?? call.input) },
  ];
}

/** Parses a response in any message representation. `input_tokens` already includes the cached tokens. */
export function parseUsage(payload: unknown, previousUsage?: Usage): Usage | undefined {
  const message = asJsonObject(payload);
  const usage = asJsonObject(asJsonObject(message.kwargs ?? message.data ?? message).usage_metadata);
  return (
    buildUsage({
      inputTokens: usage.input_tokens,
      outputTokens: usage.output_tokens,
      totalTokens: usage.total_tokens,
      cachedTokens: asJsonObject(usage.input_token_details).cache_read,
    }) ?? previousUsage
  );
}
