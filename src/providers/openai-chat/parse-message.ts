import type { Message, Part, Role, Usage } from "../../messages/message.ts";
import {
  asJsonObject,
  asString,
  getFieldText,
  type JsonObject,
  parseEachObject,
  requireArray,
  requireChoice,
  requireObject,
  requireString,
} from "../../util/json.ts";
import { parseContent, parseResult, parseText, withAuthorName } from "../shared/content.ts";
import { withDependencies } from "../shared/dependencies.ts";
import { buildUsage, sumCounts, withUsage } from "../shared/usage.ts";
import { chatCodec } from "./blocks.ts";
import { parseReasoningFields } from "./reasoning.ts";

export const CHAT_ROLES = new Map<unknown, Role>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
]);

export function parseMessage(native: JsonObject): Message {
  const role = requireChoice("role", requireObject("The message", native).role, CHAT_ROLES);
  const content = parseContent("content", native.content, chatCodec);
  if (role === "tool") {
    const callId = requireString("tool_call_id", native.tool_call_id ?? native.name ?? native.tool_name);
    const parts = parseResult({ callId, ...(native.tool_call_id == null && { name: callId }) }, content);
    return withDependencies({ role, parts }, native.content);
  }
  if (role !== "assistant") return withAuthorName({ role, parts: content }, native.name);
  const parts = [
    ...parseReasoningFields(native),
    ...content,
    ...parseText("refusal", native.refusal ?? ""),
    ...parseEachObject("tool_calls", requireArray("tool_calls", native.tool_calls ?? []), parseChatCall),
    ...(native.function_call ? parseChatCall({ function: native.function_call }) : []),
  ];
  return withUsage({ role, parts }, parseUsage(native));
}

export function parseChatCall(call: JsonObject): Part[] {
  const field = call.custom ? "custom" : "function";
  const tool = requireObject(field, call[field]);
  const name = requireString(`${field}.name`, tool.name);
  const callArguments = getFieldText(`${field}.arguments`, tool.arguments ?? tool.input);
  return [{ type: "call", id: asString(call.id) ?? name, name, arguments: callArguments }];
}

export function parseUsage(payload: unknown, previousUsage?: Usage): Usage | undefined {
  const body = asJsonObject(payload);
  const reported = body.usage ?? asJsonObject(body.x_groq).usage;
  if (!reported) return body.timings ? (parseTimings(asJsonObject(body.timings)) ?? previousUsage) : previousUsage;
  const usage = asJsonObject(reported);
  return (
    buildUsage({
      inputTokens: usage.prompt_tokens ?? sumCounts(usage.prompt_cache_hit_tokens, usage.prompt_cache_miss_tokens),
      outputTokens: usage.completion_tokens,
      totalTokens: usage.total_tokens,
      cachedTokens:
        asJsonObject(usage.prompt_tokens_details).cached_tokens ??
        usage.prompt_cache_hit_tokens ??
        asJsonObject(body.timings).cache_n,
      cost: usage.cost,
    }) ?? previousUsage
  );
}

/** llama.cpp ends a stream with these counts, even if the request did not ask for usage. */
function parseTimings({ cache_n, prompt_n, predicted_n }: JsonObject): Usage | undefined {
  return buildUsage({ inputTokens: sumCounts(cache_n, prompt_n), outputTokens: predicted_n, cachedTokens: cache_n });
}
