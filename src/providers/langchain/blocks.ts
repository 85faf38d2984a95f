import type { Part } from "../../messages/message.ts";
import { asJsonObject, type JsonObject } from "../../util/json.ts";
import { anthropicSchema } from "../anthropic/blocks.ts";
import { chatCodec } from "../openai-chat/blocks.ts";
import {
  type BlockCodec,
  joinTexts,
  parseOpaqueBlock,
  parseReasoning,
  parseText,
  withAttachmentName,
} from "../shared/content.ts";
import { parseMedia } from "../shared/media.ts";

/** These blocks duplicate a message's `tool_calls`, or are leftover stream chunks of them. */
const CALL_BLOCKS = new Set<unknown>(["tool_use", "tool_call", "tool_call_chunk", "functionCall", "input_json_delta"]);

/** Content contains LangChain's standard blocks or the provider's native blocks. */
export const langchainCodec: BlockCodec = {
  buildTextBlock: chatCodec.buildTextBlock,
  parseBlock(block): readonly Part[] {
    if (CALL_BLOCKS.has(block.type)) return [];
    switch (block.type) {
      case "reasoning":
        return parseReasoning(block.reasoning ?? joinTexts(block.summary), block.encrypted_content);
      case "reasoning_content":
        return parseReasoning(asJsonObject(block.reasoningText).text, block.redactedContent);
      case "image":
      case "audio":
      case "video":
      case "file":
      case "text-plain":
      case "media":
        return block.source || block.file
          ? chatCodec.parseBlock(block)
          : withAttachmentName(parseFile(block), findFileName(block));
      case "text":
        return block.thought ? parseReasoning(block.text) : parseText("text", block.text);
    }
    if (block.cachePoint) return [];
    // Claude's server tools, whose result may arrive in the next response.
    const isServerTool =
      typeof block.type === "string" && /_tool_(use|result)$/.test(block.type) && (block.tool_use_id ?? block.input);
    return isServerTool
      ? anthropicSchema.parseBlock(block)
      : block.type === undefined
        ? parseOpaqueBlock(block)
        : chatCodec.parseBlock(block);
  },
};

/** LangChain's standard content wraps each provider block for which it has no type. */
export function unwrapBlock(block: JsonObject): JsonObject {
  return block.type === "non_standard" ? asJsonObject(block.value) : block;
}

function findFileName(block: JsonObject): unknown {
  const { filename, name, title } = { ...asJsonObject(block.extras), ...asJsonObject(block.metadata), ...block };
  return filename ?? name ?? title;
}

function parseFile(block: JsonObject): Part[] {
  const { type } = block;
  if (typeof block.text === "string") return parseText("text", block.text);
  return [
    parseMedia({
      kind: type === "image" || type === "audio" || type === "video" ? type : undefined,
      mimeType: block.mimeType ?? block.mime_type,
      source: block.data ?? block.base64 ?? block.url,
      fileId: block.fileId ?? block.file_id ?? block.fileUri ?? block.id,
      detail: asJsonObject(block.metadata).detail,
    }),
  ];
}
