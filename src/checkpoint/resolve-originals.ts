import type { History } from "../history/history.ts";
import { getMessageFlags } from "../history/message-flags.ts";
import type { ParsedMessage, ParseOptions } from "../history/parsed-message.ts";
import { hashMessage } from "../messages/hash-message.ts";
import { getMediaParts } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import { extractPinnedMedia } from "./extract-pinned-media.ts";

/** Everything that one digest replaced. */
export interface FoldedHistory {
  readonly conversationId: string;
  readonly messages: readonly OriginalMessage[];
  readonly summary: Summary | undefined;
  /** The body of an older digest whose originals are lost. */
  readonly previousDigestText: string | undefined;
}

/** An original with its native form, or with the index of that form in the client's history. */
export type OriginalMessage = NumberedMessage & ({ readonly index: number } | { readonly native: unknown });

/** The stored originals of messages that the client no longer has: it replaced, dropped or shortened them. */
export interface StoredOriginals {
  /** Undefined when the history has no digest, or the store has lost part of it. */
  readonly foldedHistory: FoldedHistory | undefined;
  /** The originals of clipped messages, by message index. */
  readonly unclippedMessages: ReadonlyMap<number, OriginalMessage>;
}

export const NO_ORIGINALS: StoredOriginals = { foldedHistory: undefined, unclippedMessages: new Map() };

type FormatOptions = Pick<ParseOptions, "format" | "tokenCounter"> & Partial<Pick<ParseOptions, "isPinned">>;

/** The body of a digest whose originals are lost. The next digest carries it forward. */
export function findPreviousDigestText(history: History, { foldedHistory }: StoredOriginals): string | undefined {
  return foldedHistory ? foldedHistory.previousDigestText : history.digestMessage?.digestTag?.body;
}

/** Extracts the user messages that were merged with the digest in `digestMessage`. */
function splitDigestMessage(
  history: History,
  digestMessage: ParsedMessage,
  { format, tokenCounter, isPinned }: FormatOptions,
): OriginalMessage[] {
  const { index, prefixHash, digestTag } = digestMessage;
  // The flag does not identify which of two merged messages had it.
  const hasPinnedFlag = getMessageFlags(history.nativeMessages[index]).pinned === true;
  const originals = [
    { text: digestTag?.textBefore, number: index, wasRetained: true },
    // Without a retained message, this text is the start of the tail.
    { text: digestTag?.textAfter, number: digestMessage.number, wasRetained: digestTag?.retainedNumbers !== undefined },
  ].flatMap(({ text, number, wasRetained }): OriginalMessage[] => {
    if (!text) return [];
    const native = format.buildUserMessage(text, history.nativeMessages[index]);
    const message = format.parseMessage(native);
    const tokenCount = tokenCounter.countTokens(text);
    const wasPinned = (hasPinnedFlag && wasRetained) || isPinned?.(message, native);
    return [{ number, message, native, hash: hashMessage(message), prefixHash, tokenCount, wasPinned }];
  });
  const retainedMediaCount = extractPinnedMedia(history, format) ? digestMessage.pinnedMedia?.parts.length : 0;
  const foldsMedia = getMediaParts(digestMessage.message).length !== retainedMediaCount;
  return foldsMedia ? [{ ...digestMessage, number: index, droppable: true }, ...originals] : originals;
}

/** Maps `messages` to their originals: clipped ones to their stored form, and a digest to the text merged with it. */
export function resolveOriginals(
  messages: readonly ParsedMessage[],
  { history, originals }: { readonly history: History; readonly originals: StoredOriginals },
  options: FormatOptions,
): readonly OriginalMessage[] {
  const { unclippedMessages } = originals;
  const { digestMessage } = history;
  const resolved: readonly OriginalMessage[] =
    unclippedMessages.size > 0 ? messages.map((parsed) => unclippedMessages.get(parsed.index) ?? parsed) : messages;
  if (!digestMessage || !messages.includes(digestMessage)) return resolved;
  const splitMessages = splitDigestMessage(history, digestMessage, options);
  return resolved.toSpliced(messages.indexOf(digestMessage), 1, ...splitMessages);
}
