import {
  asJsonObject,
  asObjects,
  asString,
  isJsonObject,
  type JsonObject,
  mapObjects,
  omitFields,
  updateAtPath,
} from "../../util/json.ts";
import { dropReasoning as dropChatReasoning } from "../openai-chat/reasoning.ts";
import { PLACEHOLDER_SIGNATURE } from "../shared/constraints.ts";
import type { BlockCodec } from "../shared/content.ts";
import { removeReasoning } from "../shared/edit-content.ts";
import { langchainCodec, unwrapBlock } from "./blocks.ts";

const OPENAI_ITEM_IDS = "__openai_function_call_ids__";
const GEMINI_SIGNATURES = "__gemini_function_call_thought_signatures__";

/** Returns the changed fields. Each provider package stores signed reasoning and its call links in different fields. */
export function dropReasoning(fields: JsonObject): JsonObject {
  const codec: BlockCodec = { ...langchainCodec, parseBlock: (block) => langchainCodec.parseBlock(unwrapBlock(block)) };
  const changes: Record<string, unknown> = { content: removeReasoning(fields.content, codec) };
  const additionalKwargs = fields.additional_kwargs;
  if (isJsonObject(additionalKwargs)) changes.additional_kwargs = removeSignatures(additionalKwargs);
  if (fields.tool_calls)
    changes.tool_calls = mapObjects(fields.tool_calls, (call) =>
      updateAtPath(call, ["thoughtSignature"], PLACEHOLDER_SIGNATURE),
    );
  // The raw items of a Responses API response, which LangChain sends instead of the message.
  if (asObjects(asJsonObject(fields.response_metadata).output).some(({ type }) => type === "reasoning")) {
    changes.response_metadata = omitFields(asJsonObject(fields.response_metadata), ["output"]);
    if (asString(fields.id)?.startsWith("msg_")) changes.id = undefined;
  }
  return changes;
}

function removeSignatures(additionalKwargs: JsonObject): JsonObject {
  const rest = omitFields(
    dropChatReasoning(additionalKwargs),
    isJsonObject(additionalKwargs.reasoning) ? ["reasoning", OPENAI_ITEM_IDS] : [],
  );
  return Object.keys(asJsonObject(rest[GEMINI_SIGNATURES])).reduce(
    (current, callId) => updateAtPath(current, [GEMINI_SIGNATURES, callId], PLACEHOLDER_SIGNATURE),
    rest,
  );
}

export function hasClaudeThinking(native: unknown): boolean {
  const message = asJsonObject(native);
  return asObjects(asJsonObject(message.kwargs ?? message.data ?? message).content).some(
    (block) => block.signature ?? asJsonObject(block.reasoningText).signature,
  );
}
