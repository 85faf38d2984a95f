import type { Part } from "../../messages/message.ts";
import { asJsonObject, isJsonObject, type JsonObject } from "../../util/json.ts";
import { type BlockCodec, parseOpaqueBlock, parseText } from "../shared/content.ts";
import { parseMedia } from "../shared/media.ts";

/** Parses the content blocks of both the API and the Agents SDK. */
export const inputCodec: BlockCodec = {
  buildTextBlock: (text) => ({ type: "input_text", text }),
  parseBlock(block): Part[] {
    switch (block.type) {
      case "input_text":
      case "output_text":
      case "text":
        return parseText("text", block.text);
      case "refusal":
        return parseText("refusal", block.refusal);
      case "input_image":
      case "image":
      case "computer_screenshot":
        return [parseFile(block, block.image_url ?? block.image ?? block.data, "image")];
      case "input_file":
      case "file":
        return [parseFile(block, block.file_data ?? block.file_url ?? block.file)];
      case "input_audio":
      case "audio":
        return [parseFile(block, block.input_audio ?? block.audio ?? block.audio_url, "audio")];
      default:
        return parseOpaqueBlock(block);
    }
  },
};

export const outputCodec: BlockCodec = { ...inputCodec, buildTextBlock: (text) => ({ type: "output_text", text }) };

function parseFile(block: JsonObject, file: unknown, kind?: "image" | "audio"): Part {
  const { data, url, id, fileId, mediaType, filename } = asJsonObject(file);
  const source = isJsonObject(file) ? (data ?? url) : file;
  return parseMedia({
    kind,
    mimeType: mediaType,
    source,
    fileId: block.file_id ?? id ?? fileId,
    detail: block.detail,
    name: block.filename ?? filename ?? asJsonObject(block.providerData).filename,
  });
}
