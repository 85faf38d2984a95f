// A replaced history aligns with no checkpoint, so its retained messages are compared with those of its digest's fold.
import type { Redaction } from "../checkpoint/align/redaction.ts";
import { addsRedactionMarker, countRedactionMarkers, getAllText } from "../checkpoint/align/redaction-markers.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { removeExcerptsTags } from "../messages/excerpts-tag.ts";
import type { Message } from "../messages/message.ts";
import { formats } from "../providers/registry.ts";
import type { Store } from "../stores/store.ts";
import { type CheckpointRecord, listMessages } from "./checkpoint-record.ts";
import { loadLargeMessages } from "./large-messages.ts";
import type { SegmentHeader } from "./segment.ts";

export interface MarkedText {
  /** The number of the retained message. It may have been merged with the digest in `parsed`. */
  readonly number: number;
  readonly text: string;
  readonly parsed: ParsedMessage;
}

const markedTextsByMessage = new WeakMap<ParsedMessage, MarkedText[]>();
const getOwnText = (message: Message): string => removeExcerptsTags(getAllText(message));

function findMarkedTexts(parsed: ParsedMessage): MarkedText[] {
  const { digestTag, index, number, message } = parsed;
  const texts = digestTag
    ? [
        { number: index, text: digestTag.textBefore, parsed },
        { number, text: digestTag.textAfter, parsed },
      ]
    : [{ number, text: getOwnText(message), parsed }];
  return texts.filter(({ text }) => countRedactionMarkers(text) > 0);
}

/** The texts with a redaction marker among the messages that the fold of the history's digest has retained. */
export function listMarkedRetainedTexts({ messages, digestMessage }: History): MarkedText[] {
  const endIndex = (digestMessage?.index ?? -1) + 1 + (digestMessage?.digestTag?.retainedNumbers?.length ?? 0);
  return messages
    .slice(0, endIndex)
    .filter(({ isSystemPrompt }) => !isSystemPrompt)
    .flatMap((parsed) => markedTextsByMessage.getOrInsertComputed(parsed, findMarkedTexts));
}

/** The retained messages of `record` to which `markedTexts` add a marker. Rejects if the store does. */
export async function findRetainedRedactions(
  store: Store,
  { format }: SegmentHeader,
  { record, markedTexts }: { readonly record: CheckpointRecord; readonly markedTexts: readonly MarkedText[] },
): Promise<Redaction[]> {
  const storedHashes = new Set(listMessages(record).map(({ hash }) => hash));
  const editedTexts = markedTexts.filter(({ parsed }) => !storedHashes.has(parsed.hash));
  if (editedTexts.length === 0) return [];
  const editsByNumber = new Map(editedTexts.map((edited) => [edited.number, edited]));
  const loaded = (await loadLargeMessages((keys) => store.get(keys), record)) ?? record;
  return listMessages(loaded).flatMap(({ number, hash, anchorHash, native }) => {
    const edited = native === undefined ? undefined : editsByNumber.get(number);
    return edited && addsRedactionMarker(getOwnText(formats[format].parseMessage(native)), edited.text)
      ? { number, hash, anchorHash, replacement: edited.parsed, isRetained: true }
      : [];
  });
}
