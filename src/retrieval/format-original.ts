import type { MediaPart, Part, Role } from "../messages/message.ts";
import type { FormatName } from "../providers/format.ts";
import { formats } from "../providers/registry.ts";
import type { Original } from "../repository/segment.ts";
import { markExactNumbers, restoreExactNumbers } from "../util/exact-numbers.ts";

export interface RecalledMessage {
  readonly role: Role;
  /** The unchanged text of each part. Parts that would be ambiguous are preceded by a label. */
  readonly text: string;
}

function formatMedia({ kind, mimeType, reference }: MediaPart): string {
  return `[${[kind, mimeType, reference].filter(Boolean).join(" ")}]`;
}

function formatPart(part: Part, isOnlyPart: boolean): string {
  const addLabel = (label: string, text: string): string => (isOnlyPart ? text : `[${label}]\n${text}`);
  switch (part.type) {
    case "text":
      return addLabel("text", part.text);
    case "result":
      return addLabel(`result of ${part.callId}`, [part.text, ...(part.media ?? []).map(formatMedia)].join("\n"));
    case "reasoning":
      return `[reasoning]\n${part.text}`;
    case "call":
      return `[call ${part.name}]\n${part.arguments}`;
    case "media":
      return formatMedia(part);
    case "opaque":
      return addLabel("block", part.json);
  }
}

export function formatOriginal({ native, numberLiterals }: Original, format: FormatName): RecalledMessage {
  const { role, parts } = formats[format].parseMessage(markExactNumbers(native, numberLiterals));
  return { role, text: restoreExactNumbers(parts.map((part) => formatPart(part, parts.length === 1)).join("\n")) };
}
