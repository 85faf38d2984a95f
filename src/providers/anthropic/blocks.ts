import type { Part } from "../../messages/message.ts";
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
  parseCaller,
  parseContent,
  parseOpaqueBlock,
  parseReasoning,
  parseResult,
  parseText,
  withAttachmentName,
} from "../shared/content.ts";
import { editContent } from "../shared/edit-content.ts";
import { parseMedia } from "../shared/media.ts";
import { parseServerOutput } from "../shared/server-output.ts";

/** The blocks that are also valid inside a result. */
export const contentCodec: BlockCodec = {
  buildTextBlock: (text) => ({ type: "text", text }),
  parseBlock(block): Part[] {
    switch (block.type) {
      case "text":
        return parseText("text", block.text);
      case "image":
      case "document":
        return withAttachmentName(parseSourceBlock(block, block.type), block.title);
      case "search_result":
        return parseTextFields([block.title, block.source, joinTexts(block.content)]);
      default:
        return parseOpaqueBlock(block);
    }
  },
};

export const anthropicSchema: BlockSchema = {
  field: "content",
  resultRole: "user",
  allowsTextAfterResults: true,
  buildTextBlock: contentCodec.buildTextBlock,
  parseBlock,
  editResult: (block, edit) => withField(block, "content", editContent(block.content, edit, contentCodec)),
  buildErrorResult: ({ id }, text) => ({ type: "tool_result", tool_use_id: id, content: text, is_error: true }),
};

function parseBlock(block: JsonObject): readonly Part[] {
  const type = requireString("type", block.type);
  switch (type) {
    case "text":
      return parseText("text", block.text);
    case "tool_use":
      return [...parseCaller(asJsonObject(block.caller).tool_id), parseCall(block)];
    case "tool_result":
      return parseResult(
        {
          callId: requireString("tool_use_id", block.tool_use_id),
          ...((block.is_error === true || block.status === "failed") && { isError: true }),
          ...(block.status === "running" && { running: true }),
        },
        parseContent("content", block.content, contentCodec),
      );
    case "thinking":
      return parseReasoning(block.thinking);
    case "redacted_thinking":
      return parseReasoning("", block.data);
  }
  // Matches by suffix, so that server tools added later are recognized.
  if (type.endsWith("_tool_use") && "id" in block) return [{ ...parseCall(block), byProvider: true }];
  if (type.endsWith("_tool_result") && "tool_use_id" in block) return parseServerResult(block);
  return contentCodec.parseBlock(block);
}

function parseCall({ id, name, input }: JsonObject): Extract<Part, { type: "call" }> {
  return {
    type: "call",
    id: requireString("id", id),
    name: requireString("name", name),
    arguments: stringifyField("input", input),
  };
}

function parseServerResult(block: JsonObject): Part[] {
  const isError = block.is_error === true || asString(asJsonObject(block.content).type)?.endsWith("_error");
  return parseResult(
    { callId: requireString("tool_use_id", block.tool_use_id), sealed: true, ...(isError && { isError }) },
    parseServerOutput("content", block.content),
  );
}

function parseSourceBlock(block: JsonObject, kind: "image" | "document"): Part[] {
  const { type, data, content, url, file_id, media_type } = requireObject("source", block.source);
  if (type === "text") return parseTextFields([block.title, block.context, data]);
  if (type === "content") return parseTextFields([block.title, block.context, asString(content) ?? joinTexts(content)]);
  return [parseMedia({ kind, mimeType: media_type, source: data ?? url, fileId: file_id })];
}

function parseTextFields(values: readonly unknown[]): Part[] {
  return parseText("text", values.filter(asString).join("\n"));
}
