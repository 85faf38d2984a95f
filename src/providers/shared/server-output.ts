import type { Part } from "../../messages/message.ts";
import { asJsonObject, stringifyField } from "../../util/json.ts";
import { parseMedia } from "./media.ts";

/** The approximate ratio of the token count of base64 ciphertext to that of its plaintext. */
const CIPHERTEXT_TOKEN_RATIO = 4;

/** Parses a server tool's output of any shape as JSON text, with files and ciphertext extracted into separate parts. */
export function parseServerOutput(path: string, output: unknown): Part[] {
  if (typeof output === "string") return [{ type: "text", text: output }];
  const extractedParts: Part[] = [];
  const text = stringifyField(path, output, (key, value) => {
    const { type, data, media_type, mediaType } = asJsonObject(value);
    if (type === "base64") extractedParts.push(parseMedia({ source: data, mimeType: media_type ?? mediaType }));
    else if (typeof value === "string" && key.startsWith("encrypted")) {
      extractedParts.push({
        type: "opaque",
        json: JSON.stringify(value.slice(0, value.length / CIPHERTEXT_TOKEN_RATIO)),
      });
    } else return value;
    return undefined;
  });
  return [{ type: "text", text }, ...extractedParts];
}
