import { hashStrings } from "../../util/hash-strings.ts";
import type { JsonObject } from "../../util/json.ts";
import { getErrorMedia, isImage, isPdf, type MessageWriter, prependText } from "../message-writer.ts";
import type { PortableContent } from "../portable-message.ts";

export const bedrockWriter: MessageWriter = {
  requiresTools: true,
  writeUser: (content) => ({ role: "user", content: writeContentBlocks(content) }),
  writeAssistant: (text, calls) => [
    {
      role: "assistant",
      content: [
        ...prependText(text).map(writeBlock),
        ...calls.map(({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input } })),
      ],
    },
  ],
  writeResults: (results) => [
    {
      role: "user",
      content: [
        ...results.map(({ call, text, media, isError }) => ({
          toolResult: {
            toolUseId: call.id,
            content: [{ text }, ...(isError ? [] : media).map(writeBlock)],
            ...(isError && { status: "error" }),
          },
        })),
        ...writeContentBlocks(getErrorMedia(results)),
      ],
    },
  ],
  writeBody: ({ model, replyTokens, system, messages, tools }) => ({
    modelId: model,
    system: system && [{ text: system }],
    messages,
    toolConfig: tools && { tools },
    inferenceConfig: replyTokens && { maxTokens: replyTokens },
  }),
  acceptsMedia: (media) => media.base64 !== undefined && (isImage(media) || isPdf(media)),
};

/** A message with a document also requires a text block. */
function writeContentBlocks(content: readonly PortableContent[]): JsonObject[] {
  const lacksText =
    content.every(({ type }) => type !== "text") && content.some((part) => part.type === "media" && isPdf(part));
  return [...content.map(writeBlock), ...(lacksText ? [{ text: "(attached)" }] : [])];
}

function writeBlock(part: PortableContent): JsonObject {
  if (part.type === "text") return { text: part.text };
  const file = { format: part.mimeType.split("/")[1], source: { bytes: part.base64 } };
  return part.kind === "image" ? { image: file } : { document: { name: hashStrings([part.url]), ...file } };
}
