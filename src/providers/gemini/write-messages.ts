import { asJsonObject, type JsonObject } from "../../util/json.ts";
import { type MessageWriter, prependText } from "../message-writer.ts";
import type { PortableContent } from "../portable-message.ts";
import { PLACEHOLDER_SIGNATURE } from "../shared/constraints.ts";

export const geminiWriter: MessageWriter = {
  writeUser: (content) => ({ role: "user", parts: content.map(writePart) }),
  writeAssistant: (text, calls) => [
    {
      role: "model",
      parts: [
        ...prependText(text).map(writePart),
        ...calls.map(({ id, name, input }, index) => ({
          functionCall: { id, name, args: input },
          ...(index === 0 && { thoughtSignature: PLACEHOLDER_SIGNATURE }),
        })),
      ],
    },
  ],
  writeResults: (results) => [
    {
      role: "user",
      parts: results.map(({ call: { id, name }, text, media, isError }) => ({
        functionResponse: {
          id,
          name,
          response: isError ? { error: text } : { output: text },
          ...(media.length > 0 && { parts: media.map(writePart) }),
        },
      })),
    },
  ],
  writeBody: ({ model, replyTokens, system, messages, tools }) => ({
    model,
    systemInstruction: system && { parts: [{ text: system }] },
    contents: messages,
    tools: tools && [{ functionDeclarations: tools.flatMap((tool) => asJsonObject(tool).functionDeclarations) }],
    generationConfig: replyTokens && { maxOutputTokens: replyTokens },
  }),
  acceptsMedia: (media, role) => role === "user" || media.base64 !== undefined,
};

function writePart(content: PortableContent): JsonObject {
  if (content.type === "text") return { text: content.text };
  const { mimeType, base64, url } = content;
  return base64 ? { inlineData: { mimeType, data: base64 } } : { fileData: { mimeType, fileUri: url } };
}
