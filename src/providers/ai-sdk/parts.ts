import type { Part } from "../../messages/message.ts";
import {
  asJsonObject,
  asObjects,
  asString,
  getFieldText,
  type JsonObject,
  requireObject,
  requireString,
  updateAtPath,
  withField,
} from "../../util/json.ts";
import type { BlockSchema } from "../shared/block-schema.ts";
import { PLACEHOLDER_SIGNATURE } from "../shared/constraints.ts";
import { parseCaller, parseOpaqueBlock, parseReasoning, parseResult } from "../shared/content.ts";
import { parseServerOutput } from "../shared/server-output.ts";
import { contentCodec, editOutput, isErrorOutput, parseOutput } from "./output.ts";

export const getProviderOptions = (provider: string, part: JsonObject): JsonObject =>
  asJsonObject(asJsonObject(part.providerOptions)[provider]);

export const aiSdkSchema: BlockSchema = {
  field: "content",
  resultRole: "tool",
  allowsTextAfterResults: false,
  buildTextBlock: contentCodec.buildTextBlock,
  parseBlock(part): readonly Part[] {
    switch (part.type) {
      case "tool-call":
        return [...parseCaller(asJsonObject(getProviderOptions("anthropic", part).caller).toolId), parseCall(part)];
      case "tool-result":
        return parseToolResult(part, false);
      case "reasoning":
        return parseReasoning(
          part.text,
          getProviderOptions("openai", part).reasoningEncryptedContent ??
            getProviderOptions("anthropic", part).redactedData,
        );
      default:
        return isCompaction(part) && part.type === "text" ? parseOpaqueBlock(part) : contentCodec.parseBlock(part);
    }
  },
  editResult: (part, edit) => withField(part, "output", editOutput(asJsonObject(part.output), edit)),
  buildErrorResult: ({ id, name }, value) => ({
    type: "tool-result",
    toolCallId: id,
    toolName: name,
    output: { type: "error-text", value },
  }),
  removeSignatures,
};

/** A result in an assistant message belongs to a provider-executed tool. */
export const responseSchema: BlockSchema = {
  ...aiSdkSchema,
  parseBlock: (part) => (part.type === "tool-result" ? parseToolResult(part, true) : aiSdkSchema.parseBlock(part)),
};

function parseCall({ toolCallId, toolName, input, providerExecuted }: JsonObject): Part {
  return {
    type: "call",
    id: requireString("toolCallId", toolCallId),
    name: requireString("toolName", toolName),
    arguments: getFieldText("input", input),
    ...(providerExecuted === true && { byProvider: true }),
  };
}

function parseToolResult(part: JsonObject, sealed: boolean): Part[] {
  const output = requireObject("output", part.output);
  return parseResult(
    {
      callId: requireString("toolCallId", part.toolCallId),
      ...(isErrorOutput(output) && { isError: true }),
      ...(output.type === "execution-denied" && { review: { isDenied: true, reply: asString(output.reason) ?? "" } }),
      ...(sealed && { sealed }),
    },
    sealed && output.type === "json" ? parseServerOutput("output.value", output.value) : parseOutput(output),
  );
}

export function isCompaction(part: JsonObject): boolean {
  return getProviderOptions("anthropic", part).type === "compaction" || part.kind === "openai.compaction";
}

/** OpenAI links an item to its reasoning by id, and Google signs calls and text. */
function removeSignatures(part: JsonObject): JsonObject {
  if (isCompaction(part) || part.providerExecuted || part.type === "tool-result") return part;
  const signature = part.type === "tool-call" ? PLACEHOLDER_SIGNATURE : undefined;
  return Object.keys(asJsonObject(part.providerOptions)).reduce((current, provider) => {
    const unlinked = updateAtPath(current, ["providerOptions", provider, "itemId"], undefined);
    return updateAtPath(unlinked, ["providerOptions", provider, "thoughtSignature"], signature);
  }, part);
}

export function hasClaudeThinking(native: unknown): boolean {
  return asObjects(asJsonObject(native).content).some(
    (part) =>
      part.type === "reasoning" &&
      (getProviderOptions("anthropic", part).signature ?? getProviderOptions("bedrock", part).signature),
  );
}
