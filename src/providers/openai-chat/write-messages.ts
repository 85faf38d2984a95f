import type { JsonObject } from "../../util/json.ts";
import { isImage, isPdf, type MessageWriter, omitIfEmpty, writeContent } from "../message-writer.ts";
import type { PortableContent } from "../portable-message.ts";

export const openaiChatWriter: MessageWriter = {
  writeSystem: (content) => ({ role: "system", content }),
  writeUser: (content) => ({ role: "user", content: writeContent(content, writeBlock) }),
  writeAssistant: (text, calls) => [
    {
      role: "assistant",
      content: text || null,
      tool_calls: omitIfEmpty(
        calls.map((call) => ({
          id: call.id,
          type: "function",
          function: { name: call.name, arguments: call.arguments },
        })),
      ),
    },
  ],
  writeResults: (results) => results.map(({ call, text }) => ({ role: "tool", tool_call_id: call.id, content: text })),
  writeBody: ({ model, replyTokens, messages, tools }) => ({
    model,
    max_completion_tokens: replyTokens,
    messages,
    tools,
  }),
  acceptsMedia: (media, role) => role === "user" && (isImage(media) || (isPdf(media) && media.base64 !== undefined)),
};

function writeBlock(part: PortableContent): JsonObject {
  if (part.type === "text") return { type: "text", text: part.text };
  return part.kind === "image"
    ? { type: "image_url", image_url: { url: part.url } }
    : { type: "file", file: { filename: "document.pdf", file_data: part.url } };
}
