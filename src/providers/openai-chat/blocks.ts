import type { Part } from "../../messages/message.ts";
import { asJsonObject, asString, isJsonObject } from "../../util/json.ts";
import { anthropicSchema } from "../anthropic/blocks.ts";
import { type BlockCodec, joinTexts, parseOpaqueBlock, parseReasoning, parseText } from "../shared/content.ts";
import { parseMedia } from "../shared/media.ts";

export const chatCodec: BlockCodec = {
  buildTextBlock: anthropicSchema.buildTextBlock,
  parseBlock(block): readonly Part[] {
    switch (block.type) {
      case "text":
        return parseText("text", block.text);
      case "refusal":
        return parseText("refusal", block.refusal);
      case "image_url":
      case "video_url": {
        const link = block[block.type];
        const { url, detail } = isJsonObject(link) ? link : { url: link, detail: undefined };
        return [parseMedia({ kind: block.type === "image_url" ? "image" : "video", source: url, detail })];
      }
      case "input_audio": {
        const { data, format } = asJsonObject(block.input_audio);
        return [parseMedia({ kind: "audio", mimeType: `audio/${asString(format) ?? "wav"}`, source: data })];
      }
      case "file": {
        const { file_data, file_id, filename } = asJsonObject(block.file);
        return [parseMedia({ source: file_data, fileId: file_id, name: filename })];
      }
      // Mistral's reasoning, and Claude's blocks as gateways forward them.
      case "thinking":
        return parseReasoning(asString(block.thinking) ?? joinTexts(block.thinking));
      case "redacted_thinking":
      case "image":
      case "document":
        return block.source || block.data
          ? anthropicSchema.parseBlock({ source: {}, ...block })
          : parseOpaqueBlock(block);
      default:
        return parseOpaqueBlock(block);
    }
  },
};
