import type { Message } from "./message.ts";

const CLIP_MARKER = /\[foldback: [a-z ]{1,40}; the original has id (\w{14})[.\]]/;

export const GAP_TEXT = "[foldback: messages are left out here]";

/** Replaces content that was removed from a message. `description` is lower-case words, such as "output clipped". */
export function renderClipMarker(description: string, segmentId: string, recallToolName: string | undefined): string {
  const hint = recallToolName ? `. Call ${recallToolName} to read it` : "";
  return `[foldback: ${description}; the original has id ${segmentId}${hint}]`;
}

/** The segment ids in a message's clip markers. Only the store can confirm that one is not an imitation. */
export function findMarkerIds({ role, parts }: Message): string[] {
  if (role === "system") return [];
  return parts.flatMap((part) => {
    const text =
      part.type === "call" ? part.arguments : part.type === "text" || part.type === "result" ? part.text : "";
    // `includes` scans a long text several times faster than the pattern.
    return (text.includes("[foldback: ") && CLIP_MARKER.exec(text)?.[1]) || [];
  });
}

/** Whether the message is a user message that Foldback inserted in place of removed content. */
export function isPlaceholder({ role, parts }: Message): boolean {
  const text = role === "user" && parts.length === 1 && parts[0]?.type === "text" ? parts[0].text : "";
  return text === GAP_TEXT || (/^\[foldback: [^\]]*\]$/.test(text) && CLIP_MARKER.test(text));
}
