import type { JsonObject } from "../../util/json.ts";
import { isImage, isPdf, type MessageWriter, prependText, writeContent } from "../message-writer.ts";
import type { PortableContent } from "../portable-message.ts";

export const openaiResponsesWriter: MessageWriter = {
  writeSystem: (content) => ({ type: "message", role: "developer", content }),
  writeUser: (content) => ({ type: "message", role: "user", content: writeContent(content, writeBlock) }),
  writeAssistant: (text, calls) => [
    ...(text ? [{ type: "message", role: "assistant", content: text }] : []),
    ...calls.map((call) => ({ type: "function_call", call_id: call.id, name: call.name, arguments: call.arguments })),
  ],
  writeResults: (results) =>
    results.map(({ call, text, media }) => ({
      type: "function_call_output",
      call_id: call.id,
      output: media.length > 0 ? prependText(text, media).map(writeBlock) : text,
    })),
  writeBody: ({ model, replyTokens, messages, tools }) => ({
    model,
    max_output_tokens: replyTokens,
    input: messages,
    tools,
  }),
  acceptsMedia: (media) => isImage(media) || isPdf(media),
};

function writeBlock(part: PortableContent): JsonObject {
  if (part.type === "text") return { type: "input_text", text: part.text };
  if (part.kind === "image") return { type: "input_image", image_url: part.url, detail: "auto" };
  return part.base64
    ? { type: "input_file", filename: "document.pdf", file_data: part.url }
    : { type: "input_file", file_url: part.url };
}
