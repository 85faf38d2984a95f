import type { JsonObject } from "../../util/json.ts";
import { type MessageWriter, prependText, writeContent } from "../message-writer.ts";
import type { PortableContent, PortableResult } from "../portable-message.ts";

export const aiSdkWriter: MessageWriter = {
  writeSystem: (content) => ({ role: "system", content }),
  writeUser: (content) => ({ role: "user", content: writeContent(content, writePart) }),
  writeAssistant: (text, calls) => [
    {
      role: "assistant",
      content: [
        ...prependText(text).map(writePart),
        ...calls.map(({ id, name, input }) => ({ type: "tool-call", toolCallId: id, toolName: name, input })),
      ],
    },
  ],
  writeResults: (results) => [
    {
      role: "tool",
      content: results.map((result) => ({
        type: "tool-result",
        toolCallId: result.call.id,
        toolName: result.call.name,
        output: writeOutput(result),
      })),
    },
  ],
  writeBody: ({ model, replyTokens, messages, tools }) => ({ model, maxOutputTokens: replyTokens, messages, tools }),
  acceptsMedia: (media, role) => role === "user" || media.base64 !== undefined,
};

function writePart(content: PortableContent): JsonObject {
  if (content.type === "text") return { type: "text", text: content.text };
  return { type: "file", data: content.base64 ?? content.url, mediaType: content.mimeType };
}

function writeOutput({ text, media, isError }: PortableResult): JsonObject {
  if (media.length === 0) return { type: isError ? "error-text" : "text", value: text };
  const files = media.map(({ kind, base64, mimeType }) => ({
    type: kind === "image" ? "image-data" : "file-data",
    data: base64,
    mediaType: mimeType,
  }));
  return { type: "content", value: [...prependText(text), ...files] };
}
