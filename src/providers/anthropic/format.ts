import type { Message } from "../../messages/message.ts";
import { hasPart } from "../../messages/message.ts";
import { asCount, asJsonObject, asObjects, asString, type JsonObject } from "../../util/json.ts";
import { runChecks } from "../checks/run-checks.ts";
import type { Format, ProviderConstraints, RequestFields } from "../format.ts";
import { createBlockEditors, parseBlockMessage } from "../shared/block-schema.ts";
import { getConstraintsAssumingClaude, getHostname, getResponseAfterResults } from "../shared/constraints.ts";
import { getBilledText } from "../shared/content.ts";
import { getMessageArray, getRequestBody, withMessageArray } from "../shared/request-body.ts";
import { parseToolList } from "../shared/tools.ts";
import { withUsage } from "../shared/usage.ts";
import { anthropicSchema, contentCodec } from "./blocks.ts";
import { anthropicChecks } from "./checks.ts";
import { parseUsage } from "./usage.ts";

export const anthropicFormat: Format<JsonObject> = {
  name: "anthropic",
  splitsResponses: true,
  getRequestFields(request): RequestFields<JsonObject> {
    const body = getRequestBody(request, "messages");
    return {
      messages: getMessageArray(body, "messages"),
      model: asString(body.model),
      replyTokens: asCount(body.max_tokens),
      system: body.system,
      tools: body.tools,
      isServerHeld: asJsonObject(body.thread).type === "continue",
    };
  },
  withMessages: (request, messages) => withMessageArray(request, "messages", messages),
  getConstraints: (request, model, baseUrl): ProviderConstraints => ({
    ...getConstraintsAssumingClaude(
      model,
      `${asString(asJsonObject(request).anthropic_version)} ${getHostname(baseUrl)}`,
    ),
    ...getResponseAfterResults(model, (content) => ({ role: "assistant", content })),
    isContinuation: Boolean(asJsonObject(request).fallback_credit_token),
  }),
  parseMessage,
  parseSystem: (system) => getBilledText("system", system, contentCodec),
  parseTools: parseToolList,
  buildUserMessage: (text) => ({ role: "user", content: text }),
  ...createBlockEditors(anthropicSchema),
  validateRequest: (request, model) => runChecks({ format: anthropicFormat, request, model, checks: anthropicChecks }),
  parseUsage,
  defineTool: ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),
};

function parseMessage(native: JsonObject): Message {
  const parsed = parseBlockMessage(native, anthropicSchema);
  const message = hasPart(parsed.parts, "opaque")
    ? { ...parsed, ...getMessageFlags(asObjects(native.content)) }
    : parsed;
  const expires = message.role === "system" && native.clear_at === "next_user_message" && !message.pinned;
  return withUsage(expires ? { ...message, expiresAtNextInput: true } : message, parseUsage(native));
}

function getMessageFlags(blocks: readonly JsonObject[]): Partial<Message> {
  // A failed compaction leaves a block without content, which replaces no history.
  const hasCompaction = blocks.some(
    (block) => block.type === "compaction" && (block.content ?? block.encrypted_content) != null,
  );
  const changesTools = blocks.some(({ type }) => type === "tool_addition" || type === "tool_removal");
  return { ...(hasCompaction && { providerCompaction: true }), ...(changesTools && { pinned: true }) };
}
