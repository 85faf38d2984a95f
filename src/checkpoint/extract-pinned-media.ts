import type { History } from "../history/history.ts";
import { addFlagFields, hideFlagFields } from "../history/message-flags.ts";
import { isDeepEqual } from "../history/message-snapshot.ts";
import { getMediaParts } from "../messages/message.ts";
import type { Format } from "../providers/format.ts";
import { isJsonObject } from "../util/json.ts";
import { replacePart } from "./replace-part.ts";

/** A native user message with only the pinned media of the history's digest message. Undefined if it has none. */
export function extractPinnedMedia({ digestMessage, nativeMessages }: History, format: Format): unknown {
  const native = digestMessage && nativeMessages[digestMessage.index];
  const pinnedParts = digestMessage?.pinnedMedia?.parts;
  if (!pinnedParts || !isJsonObject(native)) return undefined;
  // Each block is parsed alone, so that this applies to any format.
  const isPinnedBlock = (field: string, block: unknown): boolean =>
    getMediaParts(format.parseMessage({ ...native, [field]: [block] })).some((part) =>
      pinnedParts.some(({ data, reference }) => reference === part.reference && isDeepEqual(data, part.data)),
    );
  const fields = Object.entries(native).flatMap(([field, value]) =>
    Array.isArray(value) ? [[field, value.filter((block) => isPinnedBlock(field, block))]] : [],
  );
  const flags = { pinned: false, droppable: false };
  const filtered = hideFlagFields(addFlagFields(native, { ...Object.fromEntries(fields), ...flags }));
  // A format may have its text in a field beside the media.
  const extracted = replacePart(filtered, { kind: "replacePart", partIndex: 0, text: "" }, format);
  const parts = format.parseMessage(extracted).parts.filter((part) => part.type !== "text" || part.text);
  return parts.length === pinnedParts.length ? extracted : undefined;
}
