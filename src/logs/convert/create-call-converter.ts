import type { CallPart } from "../../messages/message.ts";
import type { PortableCall } from "../../providers/portable-message.ts";
import { findModelFamily } from "../../providers/shared/model-family.ts";
import { hashStrings } from "../../util/hash-strings.ts";
import { isJsonObject } from "../../util/json.ts";
import { type JsonParser, tryParseJson } from "../json-text.ts";

const PORTABLE_ID = /^[\w-]{1,40}$/;
const MISTRAL_ID = /^[a-zA-Z0-9]{9}$/;
/** Matches a JSON escape sequence, and captures it when it is a lone surrogate. */
const JSON_ESCAPE = /\\(?:ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(ud[89a-f][\da-f]{2})|.)/gi;

/** The converter gives each call a unique id that the provider of `model` accepts, and an object as its arguments. */
export function createCallConverter(model: string | undefined, parse: JsonParser): (part: CallPart) => PortableCall {
  const idPattern = findModelFamily(model) === "mistral" ? MISTRAL_ID : PORTABLE_ID;
  const usedIds = new Set<string>();
  return (part) => {
    let { id } = part;
    while (!idPattern.test(id) || usedIds.has(id)) id = hashStrings([id, String(usedIds.size)]).slice(0, 9);
    usedIds.add(id);
    const name = part.name || "unknown";
    const text = part.arguments.trim() ? part.arguments.toWellFormed() : "{}";
    const json = /\\ud/i.test(text)
      ? text.replace(JSON_ESCAPE, (match, loneSurrogate) => (loneSurrogate ? "\\ufffd" : match))
      : text;
    const input = tryParseJson(json, parse);
    if (isJsonObject(input)) return { id, name, input, arguments: json };
    // Free text, such as a patch.
    return { id, name, input: { input: text }, arguments: JSON.stringify({ input: text }) };
  };
}
