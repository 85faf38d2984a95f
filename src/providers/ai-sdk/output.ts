import type { Part } from "../../messages/message.ts";
import {
  asJsonObject,
  asString,
  getFieldText,
  isJsonObject,
  type JsonObject,
  omitFields,
  stringifyField,
  withField,
} from "../../util/json.ts";
import {
  type BlockCodec,
  CACHE_MARKERS,
  parseContent,
  parseOpaqueBlock,
  parseText,
  withAttachmentName,
} from "../shared/content.ts";
import { type ContentEdit, editContent } from "../shared/edit-content.ts";
import { parseMedia } from "../shared/media.ts";

const FILE_TYPE = /^(media|(image|file|reasoning-file)(-(data|url|id|file-id|reference|file-reference))?)$/;

/** The parts that are also valid inside a tool's output. */
export const contentCodec: BlockCodec = {
  buildTextBlock: (text) => ({ type: "text", text }),
  parseBlock(part): Part[] {
    if (part.type === "text") return parseText("text", part.text);
    if (part.type === "custom") return parseOpaqueBlock({ ...part, options: getContentOptions(part) });
    return FILE_TYPE.test(asString(part.type) ?? "")
      ? withAttachmentName(parseFile(part), part.filename)
      : parseOpaqueBlock(part);
  },
};

/** The content of a custom part is entirely in its `providerOptions`. */
function getContentOptions({ providerOptions }: JsonObject): JsonObject[] {
  return Object.values(asJsonObject(providerOptions))
    .map((options) => omitFields(asJsonObject(options), ["cacheControl", "cachePoint", ...CACHE_MARKERS]))
    .filter((options) => Object.keys(options).length > 0);
}

function parseFile(part: JsonObject): Part[] {
  const fileData = part.image ?? part.data ?? part.url;
  // Since version 7, the data has a `type` tag.
  const tagged =
    isJsonObject(fileData) && fileData.type !== "Buffer" && typeof fileData.type === "string" ? fileData : undefined;
  if (tagged?.type === "text") return parseText("data.text", tagged.text);
  const id = part.fileId ?? part.providerReference ?? tagged?.reference;
  return [
    parseMedia({
      kind: asString(part.type)?.startsWith("image") ? "image" : undefined,
      mimeType: part.mediaType,
      source: tagged ? (tagged.data ?? tagged.url) : fileData,
      fileId: id && getFieldText("fileId", id),
      detail: asJsonObject(asJsonObject(part.providerOptions).openai).imageDetail,
    }),
  ];
}

export function isErrorOutput({ type }: JsonObject): boolean {
  return type === "error-text" || type === "error-json" || type === "execution-denied";
}

export function parseOutput(output: JsonObject): Part[] {
  switch (output.type) {
    case "content":
      return parseContent("output.value", output.value, contentCodec);
    case "execution-denied":
      return parseText("output.reason", output.reason ?? "Execution was denied.");
    case "text":
    case "error-text":
      return parseText("output.value", getFieldText("output.value", output.value));
    default:
      return parseText("output.value", stringifyField("output.value", output.value));
  }
}

export function editOutput(output: JsonObject, edit: ContentEdit): JsonObject {
  if (output.type === "content") return withField(output, "value", editContent(output.value ?? [], edit, contentCodec));
  if (edit.kind === "dropMedia") return output;
  if (output.type === "execution-denied") return { ...output, reason: edit.text };
  return { ...output, type: isErrorOutput(output) ? "error-text" : "text", value: edit.text };
}
