import type { Message, Usage } from "../../messages/message.ts";
import { asCount, asJsonObject, asObjects, asString, type JsonObject } from "../../util/json.ts";
import { runChecks } from "../checks/run-checks.ts";
import type { Format, ProviderConstraints, RequestFields } from "../format.ts";
import { createBlockEditors, parseBlockMessage } from "../shared/block-schema.ts";
import { getConstraintsAssumingClaude, getResponseAfterResults } from "../shared/constraints.ts";
import { getBilledText } from "../shared/content.ts";
import { getMessageArray, getRequestBody, withMessageArray } from "../shared/request-body.ts";
import { parseToolList } from "../shared/tools.ts";
import { buildUsage, sumCounts } from "../shared/usage.ts";
import { bedrockSchema, contentCodec } from "./blocks.ts";
import { bedrockChecks } from "./checks.ts";

/** Amazon Bedrock's Converse API. */
export const bedrockFormat: Format<JsonObject> = {
  name: "bedrock",
  splitsResponses: false,
  getRequestFields(request): RequestFields<JsonObject> {
    const body = getRequestBody(request, "messages");
    return {
      // A managed prompt supplies its own messages.
      messages: body.promptVariables && !body.messages ? [] : getMessageArray(body, "messages"),
      model: asString(body.modelId),
      replyTokens: asCount(asJsonObject(body.inferenceConfig).maxTokens),
      system: body.system,
      tools: asJsonObject(body.toolConfig).tools,
      isServerHeld: body.promptVariables !== undefined,
    };
  },
  withMessages: (request, messages) => withMessageArray(request, "messages", messages),
  getConstraints: (_, model): ProviderConstraints => ({
    ...getConstraintsAssumingClaude(model, "bedrock"),
    requiresAlternatingRoles: true,
    ...getResponseAfterResults(model, (text) => ({ role: "assistant", content: [{ text }] })),
  }),
  parseMessage,
  parseSystem: (system) => getBilledText("system", system, contentCodec),
  parseTools: (tools) => parseToolList(asObjects(tools).map(({ toolSpec, systemTool }) => toolSpec ?? systemTool)),
  buildUserMessage: (text) => ({ role: "user", content: [{ text }] }),
  ...createBlockEditors(bedrockSchema),
  validateRequest: (request, model) => runChecks({ format: bedrockFormat, request, model, checks: bedrockChecks }),
  parseUsage,
  defineTool: ({ name, description, parameters }) => ({
    toolSpec: { name, description, inputSchema: { json: parameters } },
  }),
};

function parseMessage(native: JsonObject): Message {
  const message = parseBlockMessage(native, bedrockSchema);
  const changesTools = asObjects(native.content).some((block) => block.toolAddition ?? block.toolRemoval);
  return changesTools ? { ...message, pinned: true } : message;
}

function parseUsage(payload: unknown, previousUsage?: Usage): Usage | undefined {
  const body = asJsonObject(payload);
  const usage = asJsonObject(body.usage ?? asJsonObject(body.metadata).usage);
  return (
    buildUsage({
      inputTokens: sumCounts(usage.inputTokens, usage.cacheReadInputTokens, usage.cacheWriteInputTokens),
      outputTokens: usage.outputTokens,
      totalTokens: usage.totalTokens,
      cachedTokens: usage.cacheReadInputTokens,
    }) ?? previousUsage
  );
}
