import { hasPart } from "../../messages/message.ts";
import {
  asCount,
  asJsonObject,
  asObjects,
  asString,
  isJsonObject,
  type JsonObject,
  mapObjects,
} from "../../util/json.ts";
import { backendChecks } from "../checks/backends.ts";
import { runChecks } from "../checks/run-checks.ts";
import type { Format, ProviderConstraints, RequestFields } from "../format.ts";
import { openaiChatFormat } from "../openai-chat/format.ts";
import { getResponseAfterResults, inferConstraints } from "../shared/constraints.ts";
import { getBilledText } from "../shared/content.ts";
import { createBatchEditor, type EditPass, type ResultEdit } from "../shared/create-batch-editor.ts";
import { removeCitations } from "../shared/dependencies.ts";
import { editContent, isEffectivelyEmpty, joinContent, prependReasoning } from "../shared/edit-content.ts";
import { getMessageArray, getRequestBody, withMessageArray } from "../shared/request-body.ts";
import { getJsonSchema, parseToolList } from "../shared/tools.ts";
import { langchainCodec } from "./blocks.ts";
import { createMessage, unpackMessage, updateMessage } from "./message-representation.ts";
import { parseMessage, parseUsage } from "./parse-message.ts";
import { dropReasoning, hasClaudeThinking } from "./reasoning.ts";

/** Accepts a message array, a graph state, or the request that agent middleware receives. */
export const langchainFormat: Format = {
  name: "langchain",
  splitsResponses: false,
  internalFields: ["lc_kwargs", "lc_namespace"],
  getRequestFields(request): RequestFields {
    const body = getRequestBody(request, "messages");
    const model = asJsonObject(body.model);
    return {
      messages: getMessageArray(body, "messages"),
      model: asString(body.model) ?? asString(model.model ?? model.modelName),
      replyTokens: asCount(model.maxTokens ?? model.maxOutputTokens),
      system: body.systemMessage ?? body.systemPrompt ?? body.system,
      tools: body.tools,
      isServerHeld: false,
    };
  },
  withMessages: (request, messages) => withMessageArray(request, "messages", messages),
  getConstraints(request, model, baseUrl): ProviderConstraints {
    const { messages } = langchainFormat.getRequestFields(request);
    return {
      ...inferConstraints({ model, baseUrl, messages, hasClaudeThinking }),
      ...getResponseAfterResults(model, (content) => createMessage("ai", { content, tool_calls: [] }, messages[0])),
    };
  },
  parseMessage,
  parseSystem: (system) =>
    system ? getBilledText("system", isJsonObject(system) ? getContent(system) : system, langchainCodec) : "",
  parseTools: (tools) => parseToolList(asObjects(tools).map(buildToolDefinition)),
  buildUserMessage: (content, template) => createMessage("human", { content }, template),
  mergeMessages(first, second): unknown {
    if (parseMessage(first).role !== "user") return undefined;
    return updateMessage(second, { content: joinContent(getContent(first), getContent(second), langchainCodec) });
  },
  applyEdits: createBatchEditor(applyPass),
  dropCitations: (native) => updateMessage(native, { content: removeCitations(getContent(native)) }),
  carryReasoning: (from, to) =>
    updateMessage(to, { content: prependReasoning(getContent(from), getContent(to), langchainCodec) }),
  appendErrorResults: (last, calls, content) => [
    last,
    ...calls.map(({ id, name }) => createMessage("tool", { content, tool_call_id: id, name, status: "error" }, last)),
  ],
  validateRequest: (request, model) => runChecks({ format: langchainFormat, request, model, checks: backendChecks }),
  parseUsage,
  // Every chat model's `bindTools` accepts OpenAI's tool definitions.
  defineTool: openaiChatFormat.defineTool,
};

const getContent = (native: unknown): unknown => unpackMessage(native).fields.content;

function buildToolDefinition(tool: JsonObject): JsonObject {
  return tool.schema
    ? {
        name: tool.name,
        description: tool.description,
        parameters: getJsonSchema(tool.schema),
        defer_loading: asJsonObject(tool.extras).defer_loading,
      }
    : tool;
}

function applyPass(native: unknown, pass: EditPass): unknown {
  const { fields } = unpackMessage(native);
  const edited =
    pass.kind === "editResults"
      ? editResults(native, pass.editsByResult)
      : updateMessage(
          native,
          pass.kind === "dropReasoning"
            ? dropReasoning(fields)
            : { content: editContent(fields.content, pass, langchainCodec) },
        );
  return edited && edited !== native && isEffectivelyEmpty(parseMessage(edited).parts) ? undefined : edited;
}

/** A tool message is one result. A result in any other message is the provider's, and can only be dropped. */
function editResults(native: unknown, editsByResult: ReadonlyMap<number, ResultEdit>): unknown {
  if (parseMessage(native).role === "tool") {
    const edit = editsByResult.get(0);
    if (edit?.kind === "dropResult") return undefined;
    return edit ? updateMessage(native, { content: editContent(getContent(native), edit, langchainCodec) }) : native;
  }
  let resultIndex = 0;
  const isDropped = (block: JsonObject): boolean =>
    hasPart(langchainCodec.parseBlock(block), "result") && editsByResult.get(resultIndex++)?.kind === "dropResult";
  return updateMessage(native, {
    content: mapObjects(getContent(native), (block) => (isDropped(block) ? undefined : block)),
  });
}
