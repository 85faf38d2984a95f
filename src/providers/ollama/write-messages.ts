import type { JsonObject } from "../../util/json.ts";
import { isImage, type MessageWriter, omitIfEmpty } from "../message-writer.ts";
import { buildResultMessage } from "./format.ts";

export const ollamaWriter: MessageWriter = {
  writeSystem: (content) => ({ role: "system", content }),
  writeUser: (parts): JsonObject => ({
    role: "user",
    content: parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n"),
    images: omitIfEmpty(parts.flatMap((part) => (part.type === "media" && part.base64) || [])),
  }),
  writeAssistant: (content, calls) => [
    {
      role: "assistant",
      content,
      tool_calls: omitIfEmpty(calls.map(({ id, name, input }) => ({ id, function: { name, arguments: input } }))),
    },
  ],
  writeResults: (results) => results.map(({ call, text }) => buildResultMessage(call, text)),
  writeBody: ({ model, replyTokens, messages, tools }) => ({
    model,
    options: replyTokens && { num_predict: replyTokens },
    messages,
    tools,
  }),
  acceptsMedia: (media, role) => role === "user" && isImage(media) && media.base64 !== undefined,
};
