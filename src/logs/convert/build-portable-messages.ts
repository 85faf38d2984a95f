import {
  type CallPart,
  getParts,
  type MediaPart,
  type Part,
  type ResultPart,
  type Role,
} from "../../messages/message.ts";
import type { MessageWriter } from "../../providers/message-writer.ts";
import type {
  PortableCall,
  PortableContent,
  PortableFlags,
  PortableMedia,
  PortableMessage,
  PortableResult,
} from "../../providers/portable-message.ts";
import type { TranscriptMessage } from "../transcript.ts";

interface ConversionOptions extends Pick<MessageWriter, "acceptsMedia"> {
  convertCall(part: CallPart): PortableCall;
  /** Called for each part that the target format cannot represent. `kind` is a singular noun. */
  onOmitted(kind: string): void;
}

export type TimedMessage = PortableMessage & Pick<TranscriptMessage, "timestampMs">;

interface PartGroup extends PortableFlags, Pick<TranscriptMessage, "timestampMs"> {
  readonly role: Role;
  readonly parts: Part[];
}

/** For source formats in which the server determines the type of a linked file. */
const DEFAULT_MIME_TYPES = { image: "image/jpeg", document: "application/pdf", audio: "audio/wav", video: "video/mp4" };

/** Converts lazily, so that the intermediate objects of a large log are never all in memory. */
export function buildPortableMessages(
  messages: Iterable<TranscriptMessage>,
  { acceptsMedia, convertCall, onOmitted }: ConversionOptions,
): IteratorObject<TimedMessage> {
  const pendingCallsById = new Map<string, PortableCall[]>();

  function convertMedia(part: MediaPart, role: "user" | "tool"): PortableContent {
    const media = buildPortableMedia(part);
    if (media && acceptsMedia(media, role)) return media;
    onOmitted("media file");
    return { type: "text", text: `[${part.kind} left out]` };
  }

  function registerCall(part: CallPart): PortableCall {
    const call = convertCall(part);
    pendingCallsById.getOrInsert(part.id, []).push(call);
    return call;
  }

  function convertResult({ callId: id, text, media = [], isError = false }: ResultPart): PortableResult {
    const content = media.map((part) => convertMedia(part, "tool"));
    const joinedText = joinTextParts([{ type: "text", text }, ...content]);
    // An orphan result remains an orphan, so that the compactor reports it.
    const call = pendingCallsById.get(id)?.shift() ?? convertCall({ type: "call", id, name: "", arguments: "" });
    const acceptedMedia = content.filter((part) => part.type === "media");
    return { call, text: joinedText || (isError ? "(failed)" : ""), media: acceptedMedia, isError };
  }

  return groupParts(messages, onOmitted).map((group): TimedMessage => {
    const { role, parts, ...flags } = group;
    switch (role) {
      case "system":
        return { role, text: joinTextParts(parts), ...flags };
      case "assistant":
        pendingCallsById.clear();
        return { role, text: joinTextParts(parts), calls: getParts(group, "call").map(registerCall), ...flags };
      case "tool":
        return { role, results: getParts(group, "result").map(convertResult), ...flags };
      default: {
        const convertPart = (part: Part): PortableContent =>
          part.type === "media" ? convertMedia(part, "user") : { type: "text", text: joinTextParts([part]) };
        return { role, content: parts.map(convertPart), ...flags };
      }
    }
  });
}

/** Returns undefined for a file that only its own provider can access. */
function buildPortableMedia(part: MediaPart): PortableMedia | undefined {
  const { kind, data, reference, mimeType = DEFAULT_MIME_TYPES[kind] } = part;
  const media = { type: "media", kind, mimeType } as const;
  if (!data) return reference && /^https?:/.test(reference) ? { ...media, url: reference } : undefined;
  const base64 = typeof data === "string" ? data.replace(/^data:[^,]*,/, "") : data.toBase64();
  return base64 ? { ...media, base64, url: `data:${mimeType};base64,${base64}` } : undefined;
}

function joinTextParts(parts: readonly (Part | PortableContent)[]): string {
  const texts = parts.flatMap((part) => (part.type === "text" && part.text ? part.text : []));
  return texts.join("\n\n").toWellFormed();
}

/** Yields one group for each response, one for all of its results, and one for each other non-empty message. */
function* groupParts(messages: Iterable<TranscriptMessage>, onOmitted: (kind: string) => void): Generator<PartGroup> {
  let lastGroup: PartGroup | undefined;
  for (const message of messages) {
    let group: PartGroup | undefined;
    for (const part of message.parts) {
      if (part.type === "text" && !/\S/.test(part.text)) continue;
      const role = findPortableRole(part, message.role);
      if (!role) {
        onOmitted(part.type === "reasoning" ? "reasoning block" : "provider-specific block");
        continue;
      }
      if (group?.role !== role) {
        const extendsPrevious = (role === "assistant" || role === "tool") && lastGroup?.role === role;
        const previous = extendsPrevious ? lastGroup : undefined;
        if (lastGroup && !previous) yield lastGroup;
        group = {
          role,
          parts: previous?.parts ?? [],
          timestampMs: previous?.timestampMs ?? message.timestampMs,
          pinned: message.pinned || previous?.pinned,
          droppable: message.droppable && (previous?.droppable ?? !previous),
        };
        lastGroup = group;
      }
      group.parts.push(part);
    }
  }
  if (lastGroup) yield lastGroup;
}

/** Returns the role of the message that `part` is written to, or undefined for a provider-specific part. */
function findPortableRole(part: Part, role: Role): Role | undefined {
  const contentRole = role === "tool" ? "user" : role;
  switch (part.type) {
    case "text":
      return contentRole;
    case "media":
      return contentRole === "user" ? contentRole : undefined;
    case "call":
      return role === "assistant" && !part.byProvider ? role : undefined;
    case "result":
      return role === "tool" && !part.running ? role : undefined;
    default:
      return undefined;
  }
}
