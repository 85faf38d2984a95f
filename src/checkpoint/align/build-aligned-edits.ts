import type { History } from "../../history/history.ts";
import type { CheckpointEdits, Fold, MessageEdit } from "../checkpoint.ts";
import type { StoredFold, UnfoldedMessage } from "../stored-checkpoint.ts";

/** A checkpoint's unfolded messages by their index in the aligned history. */
type UnfoldedByIndex = ReadonlyMap<number, UnfoldedMessage>;

interface FoldLayout {
  readonly unfoldedByIndex: UnfoldedByIndex;
  /** The index after the last folded message. */
  readonly foldedEndIndex: number;
  /** The system messages that the client has added inside the folded range. They are sent after the digest. */
  readonly addedSystemIndexes: readonly number[];
}

function buildAlignedFold(history: History, { clientPrefix: _, ...fold }: StoredFold, layout: FoldLayout): Fold {
  const { messages } = history;
  const retained = [...layout.unfoldedByIndex]
    .flatMap(([index, { digestOffset }]) => (digestOffset === undefined ? [] : { index, digestOffset }))
    .sort((a, b) => a.digestOffset - b.digestOffset);
  const indexesBeforeDigest: number[] = [];
  while (messages[indexesBeforeDigest.length]?.isSystemPrompt) indexesBeforeDigest.push(indexesBeforeDigest.length);
  let tailStartIndex = Math.max(indexesBeforeDigest.length, layout.foldedEndIndex);
  const indexesAfterDigest: number[] = [];
  for (const { index, digestOffset } of retained) {
    (digestOffset < 0 ? indexesBeforeDigest : indexesAfterDigest).push(index);
    tailStartIndex = Math.max(tailStartIndex, index + 1);
  }
  // Messages that the client has added between two retained ones after the folded range are still sent.
  for (let index = layout.foldedEndIndex; index < tailStartIndex; index++) {
    if (!layout.unfoldedByIndex.has(index) && !messages[index]?.isSystemPrompt) indexesAfterDigest.push(index);
  }
  // Providers accept a mid-conversation system message only between a user turn and its response.
  while (layout.addedSystemIndexes.length > 0 && messages[tailStartIndex]?.message.role === "user") {
    indexesAfterDigest.push(tailStartIndex++);
  }
  indexesAfterDigest.push(...layout.addedSystemIndexes);
  return { ...fold, summary: fold.summary, tailStartIndex, indexesBeforeDigest, indexesAfterDigest };
}

/** Converts a checkpoint's fold and edits from message numbers to indexes in `history`. */
export function buildAlignedEdits(history: History, fold: StoredFold | undefined, layout: FoldLayout): CheckpointEdits {
  const messageEdits: Record<number, MessageEdit> = {};
  for (const [index, { edit }] of layout.unfoldedByIndex) {
    if (!edit || edit.hash !== history.messages[index]?.hash) continue;
    const { reasoningSourceNumber, ...messageEdit } = edit;
    const reasoningSource =
      reasoningSourceNumber === undefined
        ? undefined
        : history.messages.find(
            ({ number, message }) => number === reasoningSourceNumber && message.role === "assistant",
          );
    messageEdits[index] = { ...messageEdit, reasoningSourceIndex: reasoningSource?.index };
  }
  // A client that replaces its history with each result sends the insertion itself.
  const insertions = [...layout.unfoldedByIndex].flatMap(([beforeIndex, { insertion, hash }]) =>
    insertion && hash === history.messages[beforeIndex]?.hash && !history.messages[beforeIndex - 1]?.isInsertion
      ? { ...insertion, beforeIndex }
      : [],
  );
  return { fold: fold && buildAlignedFold(history, fold, layout), messageEdits, insertions };
}
