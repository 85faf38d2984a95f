import { applyMessageEdit } from "../checkpoint/apply-message-edit.ts";
import type { Checkpoint, Fold } from "../checkpoint/checkpoint.ts";
import { getFoldedMessages, type Projection } from "../checkpoint/project-history.ts";
import {
  findPreviousDigestText,
  type OriginalMessage,
  resolveOriginals,
  type StoredOriginals,
} from "../checkpoint/resolve-originals.ts";
import { cloneMessage } from "../history/clone-message.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage, ParseOptions } from "../history/parsed-message.ts";
import { hashMessage } from "../messages/hash-message.ts";
import type { Format } from "../providers/format.ts";
import { listNumberLiterals } from "../util/json-body.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import type { Original, Segment } from "./segment.ts";

export interface PendingSegment {
  readonly content: Omit<Segment, "conversationId" | "scopeHash" | "format">;
  readonly bytes: number;
}

export function buildOriginal(history: History, source: OriginalMessage): Original {
  const { number, hash, prefixHash, tokenCount, droppable, wasPinned } = source;
  const native = "native" in source ? source.native : cloneMessage(history.nativeMessages[source.index]);
  const numberLiterals = "native" in source ? [] : listNumberLiterals(history.nativeMessages[source.index]);
  return {
    number,
    hash,
    prefixHash,
    tokenCount,
    native,
    droppable,
    ...(wasPinned && { wasPinned }),
    ...(numberLiterals.length > 0 && { numberLiterals }),
  };
}

/** One segment for each clip that `archivedCheckpoint` does not already contain. */
export function* buildClipSegments(
  { history, includedMessages, messageEdits }: Projection,
  archivedCheckpoint: Checkpoint | undefined,
  format: Format,
): Interruptible<PendingSegment[]> {
  const segments: PendingSegment[] = [];
  for (const parsed of includedMessages) {
    const messageEdit = messageEdits[parsed.index];
    if (!messageEdit?.segmentId || messageEdit === archivedCheckpoint?.messageEdits[parsed.index]) continue;
    const replacement = applyMessageEdit(history, parsed.index, messageEdit, format);
    const replacementHash = replacement ? hashMessage(format.parseMessage(replacement)) : undefined;
    yield;
    const content = { id: messageEdit.segmentId, originals: [buildOriginal(history, parsed)], replacementHash };
    segments.push({ content, bytes: parsed.size.bytes });
  }
  return segments;
}

interface FoldSegmentInput {
  readonly history: History;
  readonly fold: Fold;
  readonly originals: StoredOriginals;
  /** The previous fold, if the store has its segments, and the messages folded since. */
  readonly increment: { readonly parentId: string; readonly messages: readonly ParsedMessage[] } | undefined;
}

/** Without `increment`, the segment contains every folded message of the history. */
export function* buildFoldSegment(
  { history, fold, originals, increment }: FoldSegmentInput,
  options: Pick<ParseOptions, "format" | "tokenCounter">,
): Interruptible<PendingSegment> {
  const messages = increment?.messages ?? getFoldedMessages(history, fold);
  const inheritedId = originals.foldedHistory && history.digestMessage?.digestTag?.segmentId;
  // A segment without a parent must also contain the messages that the client has dropped.
  const droppedMessages = increment || inheritedId ? [] : (originals.foldedHistory?.messages ?? []);
  const storedOriginals: Original[] = [];
  for (const source of [...droppedMessages, ...resolveOriginals(messages, { history, originals }, options)]) {
    storedOriginals.push(buildOriginal(history, source));
    yield;
  }
  const content = {
    id: fold.segmentId,
    parentId: increment?.parentId ?? inheritedId,
    originals: storedOriginals,
    summary: fold.summary,
    previousDigestText: findPreviousDigestText(history, originals),
  };
  return { content, bytes: messages.reduce((sum, { size }) => sum + size.bytes, 0) };
}
