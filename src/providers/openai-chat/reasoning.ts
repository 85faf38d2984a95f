import type { Part } from "../../messages/message.ts";
import {
  asArray,
  asJsonObject,
  asObjects,
  asString,
  type JsonObject,
  mapObjects,
  omitFields,
  pickFields,
  updateAtPath,
  withField,
} from "../../util/json.ts";
import { PLACEHOLDER_SIGNATURE } from "../shared/constraints.ts";
import { parseReasoning } from "../shared/content.ts";
import { prependReasoning, removeReasoning } from "../shared/edit-content.ts";
import { chatCodec } from "./blocks.ts";

// Chat Completions has no reasoning field, so each server and gateway defines its own.
const SIGNED_FIELDS = ["thinking_blocks", "reasoning_details", "reasoning_opaque"];
const PLAIN_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"];
const REASONING_FIELDS = [...SIGNED_FIELDS, ...PLAIN_FIELDS];
const GEMINI_SIGNATURE_PATH = ["extra_content", "google", "thought_signature"];

/** The plain fields duplicate the text of the signed fields, so only one group is parsed. */
export function parseReasoningFields(native: JsonObject): Part[] {
  const blocks = asArray(native.thinking_blocks).length > 0 ? native.thinking_blocks : native.reasoning_details;
  if (asArray(blocks).length > 0) {
    return asObjects(blocks).flatMap((block) =>
      parseReasoning(block.thinking ?? block.text ?? block.summary, block.data),
    );
  }
  const text = asString(native.reasoning_content) || asString(native.reasoning) || asString(native.reasoning_text);
  return text || native.reasoning_opaque ? parseReasoning(text, native.reasoning_opaque) : [];
}

/** Keeps unsigned reasoning: no edit invalidates it, and DeepSeek rejects a call without it. */
export function dropReasoning(native: JsonObject): JsonObject {
  const isSigned = SIGNED_FIELDS.some((field) => asString(native[field]) || asArray(native[field]).length > 0);
  const calls = mapObjects(native.tool_calls, (call) =>
    updateAtPath(call, GEMINI_SIGNATURE_PATH, PLACEHOLDER_SIGNATURE),
  );
  const unsigned = updateAtPath(
    isSigned ? omitFields(native, REASONING_FIELDS) : native,
    GEMINI_SIGNATURE_PATH,
    undefined,
  );
  const content = removeReasoning(native.content, chatCodec);
  const isEmptied = content !== native.content && asArray(content).length === 0;
  return withField(withField(unsigned, "tool_calls", calls), "content", isEmptied ? null : content);
}

export function carryReasoning(from: JsonObject, to: JsonObject): JsonObject {
  if (parseReasoningFields(to).length > 0) return to;
  // Other providers' signed or encrypted reasoning is valid only in its own step, so only the plain text moves.
  const fields = hasClaudeThinking(from) ? REASONING_FIELDS : PLAIN_FIELDS;
  if (parseReasoningFields(from).length > 0) return { ...to, ...pickFields(from, fields) };
  return withField(to, "content", prependReasoning(from.content, to.content, chatCodec));
}

function isClaudeDetail(detail: unknown): boolean {
  const { format, signature } = asJsonObject(detail);
  return asString(format)?.startsWith("anthropic") ?? Boolean(signature);
}

export function hasClaudeThinking(native: unknown): boolean {
  const { thinking_blocks, reasoning_details } = asJsonObject(native);
  return asArray(thinking_blocks).length > 0 || asArray(reasoning_details).some(isClaudeDetail);
}
