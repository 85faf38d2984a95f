import type { JsonObject } from "../../util/json.ts";
import { getErrorMedia, isImage, isPdf, type MessageWriter, prependText, writeContent } from "../message-writer.ts";
import type { PortableContent } from "../portable-message.ts";

/** The API requires `max_tokens`, and every model accepts this value. */
const DEFAULT_MAX_TOKENS = 4096;

export const anthropicWriter: MessageWriter = {
  writeUser: (content) => ({ role: "user", content: writeContent(content, writeBlock) }),
  writeAssistant: (text, calls) => [
    {
      role: "assistant",
      content: prependText(text)
        .map(writeBlock)
        .concat(calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input }))),
    },
  ],
  writeResults: (results) => [
    {
      role: "user",
      content: results
        .map(
          ({ call, text, media, isError }): JsonObject => ({
            type: "tool_result",
            tool_use_id: call.id,
            content: media.length > 0 && !isError ? prependText(text, media).map(writeBlock) : text,
            ...(isError && { is_error: true }),
          }),
        )
        .concat(getErrorMedia(results).map(writeBlock)),
    },
  ],
  writeBody: ({ model, replyTokens = DEFAULT_MAX_TOKENS, system, messages, tools }) => ({
    model,
    max_tokens: replyTokens,
    system,
    messages,
    tools,
  }),
  acceptsMedia: (media) => isImage(media) || isPdf(media),
};

function writeBlock(part: PortableContent): JsonObject {
  if (part.type === "text") return { type: "text", text: part.text };
  const source = part.base64
    ? { type: "base64", media_type: part.mimeType, data: part.base64 }
    : { type: "url", url: part.url };
  return { type: part.kind, source };
}
