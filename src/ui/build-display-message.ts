import { findMarkerIds } from "../messages/clip-marker.ts";
import type { Message, Part } from "../messages/message.ts";
import { parseExactJson } from "../util/exact-numbers.ts";
import { isContainer } from "../util/json.ts";
import type { DisplayMessage } from "./view-data.ts";

function formatEntries(container: unknown, prefix: string): string[] {
  return Object.entries(Object(container)).flatMap(([name, value]) =>
    isContainer(value) && Object.keys(value).length > 0
      ? formatEntries(value, `${prefix}${name}.`)
      : `${prefix}${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
}

/** Lists a call's arguments by path. Strings lose their JSON escapes, so that code can be read and searched. */
function formatArguments(json: string): string {
  try {
    return json.startsWith("{") ? formatEntries(parseExactJson(json, ""), "").join("\n") : json;
  } catch {
    return json;
  }
}

function buildDisplayParts(part: Part): DisplayMessage["parts"] {
  switch (part.type) {
    case "text":
      return [{ text: part.text }];
    case "reasoning":
      return [{ label: part.encrypted ? "encrypted reasoning" : "reasoning", text: part.text }];
    case "call":
      return [{ label: part.name, text: formatArguments(part.arguments) }];
    case "result":
      return [
        { label: part.isError ? "error" : "result", text: part.text },
        ...(part.media ?? []).flatMap(buildDisplayParts),
      ];
    case "media":
      return [{ label: part.kind, text: part.name ?? part.mimeType ?? "" }];
    case "opaque":
      return [{ label: "block", text: part.json }];
  }
}

export function buildDisplayMessage(message: Message, tokenCount: number): DisplayMessage {
  return {
    role: message.role,
    parts: message.parts.flatMap(buildDisplayParts),
    tokenCount,
    ...(findMarkerIds(message).length > 0 && { hasClipMarker: true }),
  };
}
