// A client that replaces its history with each result sends Foldback's own text back, so stored messages contain it.
// It is not the client's, and it may quote a message that is withheld.
import { replacePart } from "../checkpoint/replace-part.ts";
import { isPlaceholder } from "../messages/clip-marker.ts";
import { parseDigestTag } from "../messages/digest-tag.ts";
import { removeExcerptsTags } from "../messages/excerpts-tag.ts";
import { formats } from "../providers/registry.ts";
import type { Segment } from "./segment.ts";

interface StoredMessage {
  readonly native?: unknown;
  readonly droppable?: boolean | undefined;
}

/** `stored` without excerpts, placeholders and digests. Empty if it has no other content. */
export function removeInsertedText<Stored extends StoredMessage>(
  stored: Stored,
  { format: formatName, isReplaced }: Pick<Segment, "format" | "isReplaced">,
): Stored[] {
  const format = formats[formatName];
  const message = format.parseMessage(stored.native);
  if (isPlaceholder(message)) return [];
  if (!isReplaced || message.role === "assistant") return [stored];
  let { native } = stored;
  let keptCount = message.parts.length;
  // In reverse, because the removal of a part changes the later indexes.
  for (const [partIndex, part] of [...message.parts.entries()].reverse()) {
    if (part.type !== "text") continue;
    // A digest is stored only as a droppable message, for the media that was merged with it. Any other is a quotation.
    const digestTag = stored.droppable ? parseDigestTag(part.text) : undefined;
    const text = removeExcerptsTags(digestTag?.textBefore ?? part.text);
    if (text === part.text) continue;
    if (text === "" && --keptCount === 0) return [];
    native = replacePart(native, { kind: "replacePart", partIndex, text }, format);
  }
  return [native === stored.native ? stored : { ...stored, native }];
}
