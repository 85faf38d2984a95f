import type { MediaPart, Part } from "../../messages/message.ts";
import {
  asJsonObject,
  asString,
  type JsonObject,
  requireObject,
  requireString,
  stringifyField,
  withField,
} from "../../util/json.ts";
import type { BlockSchema } from "../shared/block-schema.ts";
import {
  type BlockCodec,
  joinTexts,
  parseContent,
  parseOpaqueBlock,
  parseReasoning,
  parseResult,
  parseText,
  withAttachmentName,
} from "../shared/content.ts";
import { editContent } from "../shared/edit-content.ts";
import { parseMedia } from "../shared/media.ts";

const MEDIA_KINDS = ["image", "document", "video", "audio"] as const;
const TEXT_DOCUMENT_FORMATS = new Set<unknown>(["txt", "md", "csv", "html"]);

/** The blocks that are also valid inside a result or the system prompt. */
export const contentCodec: BlockCodec = {
  buildTextBlock: (text) => ({ text }),
  parseBlock(block): Part[] {
    if (block.text !== undefined) return parseText("text", block.text);
    if (block.json !== undefined) return parseText("json", stringifyField("json", block.json));
    if (block.cachePoint) return [];
    const citation = block.searchResult ?? block.citationsContent;
    if (citation) return parseText("content", joinTexts(asJsonObject(citation).content));
    const guardedText = asJsonObject(asJsonObject(block.guardContent).text).text;
    if (guardedText) return parseText("guardContent.text.text", guardedText);
    const container = asJsonObject(block.guardContent ?? block);
    const kind = MEDIA_KINDS.find((field) => container[field]);
    if (!kind) return parseOpaqueBlock(block);
    const file = requireObject(kind, container[kind]);
    return withAttachmentName(parseFile(kind, file), file.name);
  },
};

export const bedrockSchema: BlockSchema = {
  field: "content",
  resultRole: "user",
  allowsTextAfterResults: true,
  buildTextBlock: contentCodec.buildTextBlock,
  parseBlock(block): readonly Part[] {
    if (block.toolUse) return parseCall(requireObject("toolUse", block.toolUse));
    if (block.toolResult) return parseToolResult(requireObject("toolResult", block.toolResult));
    if (!block.reasoningContent) return contentCodec.parseBlock(block);
    const { reasoningText, redactedContent } = asJsonObject(block.reasoningContent);
    return parseReasoning(asJsonObject(reasoningText).text, redactedContent);
  },
  editResult(block, edit): JsonObject {
    const result = asJsonObject(block.toolResult);
    const content = editContent(result.content ?? [], edit, contentCodec);
    return withField(block, "toolResult", withField(result, "content", content));
  },
  // Only some models accept `status`, so only the text reports the error.
  buildErrorResult: ({ id }, text) => ({ toolResult: { toolUseId: id, content: [{ text }] } }),
};

function parseCall({ toolUseId, name, input, type }: JsonObject): Part[] {
  return [
    {
      type: "call",
      id: requireString("toolUse.toolUseId", toolUseId),
      name: requireString("toolUse.name", name),
      arguments: stringifyField("toolUse.input", input),
      ...(type === "server_tool_use" && { byProvider: true }),
    },
  ];
}

function parseToolResult({ toolUseId, content, status, type }: JsonObject): Part[] {
  return parseResult(
    {
      callId: requireString("toolResult.toolUseId", toolUseId),
      ...(status === "error" && { isError: true }),
      // Only server tool results have a `type`.
      ...(typeof type === "string" && { sealed: true }),
    },
    parseContent("toolResult.content", content, contentCodec),
  );
}

function parseFile(kind: MediaPart["kind"], { format, source }: JsonObject): Part[] {
  const { bytes, s3Location, text, content } = asJsonObject(source);
  if (text ?? content) return parseText("document.source.text", text ?? joinTexts(content));
  const topLevelType = kind === "document" ? "application" : kind;
  const mimeType = TEXT_DOCUMENT_FORMATS.has(format) ? "text/plain" : asString(format) && `${topLevelType}/${format}`;
  return [parseMedia({ kind, mimeType, source: bytes ?? asJsonObject(s3Location).uri })];
}
