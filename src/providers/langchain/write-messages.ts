import type { JsonObject } from "../../util/json.ts";
import { type MessageWriter, omitIfEmpty, prependText, writeContent } from "../message-writer.ts";
import type { PortableContent } from "../portable-message.ts";

/** Writes plain objects, which LangChain accepts wherever it accepts messages. */
export const langchainWriter: MessageWriter = {
  writeSystem: (content) => ({ type: "system", content }),
  writeUser: (content) => ({ type: "human", content: writeContent(content, writeBlock) }),
  writeAssistant: (text, calls) => [
    {
      type: "ai",
      content: text,
      tool_calls: omitIfEmpty(calls.map(({ id, name, input }) => ({ type: "tool_call", id, name, args: input }))),
    },
  ],
  writeResults: (results) =>
    results.map(({ call, text, media, isError }) => ({
      type: "tool",
      tool_call_id: call.id,
      name: call.name,
      content: media.length > 0 ? prependText(text, media).map(writeBlock) : text,
      status: isError ? "error" : "success",
    })),
  writeBody: ({ model, messages, tools }) => ({ model, messages, tools }),
  acceptsMedia: () => true,
};

function writeBlock(part: PortableContent): JsonObject {
  if (part.type === "text") return { type: "text", text: part.text };
  const source = part.base64 ? { data: part.base64 } : { url: part.url };
  return { type: part.kind === "document" ? "file" : part.kind, mimeType: part.mimeType, ...source };
}
