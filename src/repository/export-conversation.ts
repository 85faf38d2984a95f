import type { FormatName } from "../providers/format.ts";
import type { Store, StoredConversation } from "../stores/store.ts";
import { StoreError } from "../util/errors.ts";
import { decodeCheckpointRecord } from "./checkpoint-record.ts";
import { decodeSummaryRecord } from "./format-v1.ts";
import { CHECKPOINT_KEY_PREFIX, LARGE_MESSAGE_KEY_PREFIX, SUMMARY_KEY_PREFIX } from "./keys.ts";
import { decodeLargeMessage } from "./large-messages.ts";
import { loadRecords } from "./load-records.ts";
import { findUndoneIds } from "./manual-folds.ts";
import { removeInsertedText } from "./remove-inserted-text.ts";
import type { Original } from "./segment.ts";
import { createSegmentReader } from "./segment-reader.ts";
import { loadSegment } from "./segments.ts";
import {
  type CheckpointOutline,
  createRedactionFilter,
  createUndoFilter,
  type SegmentOutline,
  type StoredSummary,
} from "./select-exported-summaries.ts";
import { loadWithheldMessages } from "./withheld-messages.ts";

type StoredMessage = Pick<Original, "number" | "hash" | "numberLiterals" | "droppable"> & { readonly native?: unknown };

export interface ExportedMessage {
  /** 412 for `m412`. Branches of one conversation have different messages with the same number. */
  readonly number: number;
  /** As the client sent it, without the text that Foldback had inserted. */
  readonly message: unknown;
}

/** The text that the store has of one conversation. Messages that were never removed from a request are not stored. */
export interface ExportedConversation extends Pick<StoredConversation, "id" | "updatedAt" | "onlyCopy"> {
  /** Undefined before the first fold or clip. */
  readonly format: FormatName | undefined;
  /** The folded, clipped and retained messages of all branches, by ascending number. */
  readonly messages: readonly ExportedMessage[];
  readonly summaries: readonly string[];
  /** The messages that a client has redacted, in ascending order. */
  readonly redactedNumbers: readonly number[];
}

export interface ExportOptions {
  /** Also export the old text of redacted messages, the summaries that may quote it, undone summaries and Foldback's own text. */
  readonly includeWithheld?: boolean | undefined;
}

interface StoredContent {
  format: FormatName | undefined;
  lostSegmentId?: string;
  /** By number and hash. */
  readonly messages: Map<string, StoredMessage>;
  readonly summaries: StoredSummary[];
  readonly segmentsById: Map<string, SegmentOutline>;
  readonly checkpoints: CheckpointOutline[];
}

async function loadContent(
  store: Store,
  conversationId: string,
  { includeWithheld }: ExportOptions,
): Promise<StoredContent> {
  const content: StoredContent = {
    format: undefined,
    messages: new Map(),
    summaries: [],
    segmentsById: new Map(),
    checkpoints: [],
  };
  /** Whether any segment is from a replaced history. Checkpoints do not record that. */
  let hasReplacedSegment = false;
  function addMessages(messages: readonly StoredMessage[], isReplaced = hasReplacedSegment): void {
    const format = includeWithheld ? undefined : content.format;
    for (const stored of messages.filter(({ native }) => native !== undefined)) {
      for (const message of format ? removeInsertedText(stored, { format, isReplaced }) : [stored])
        content.messages.getOrInsert(`${message.number} ${message.hash}`, message);
    }
  }

  for (const segmentId of (await createSegmentReader(store).listSegmentIds(conversationId)).reverse()) {
    const segment = await loadSegment(store, segmentId);
    if (!segment) return { ...content, lostSegmentId: segmentId };
    const { format, parentId, originals, summary, previousDigestText, isReplaced = false } = segment;
    content.format ??= format;
    hasReplacedSegment ||= isReplaced;
    addMessages(originals, isReplaced);
    content.segmentsById.set(segmentId, {
      parentId,
      originals: originals.map(({ number, hash }) => ({ number, hash })),
    });
    if (summary) content.summaries.push({ summary, segmentId });
    // It precedes every stored message.
    if (previousDigestText !== undefined)
      content.summaries.push({ summary: { text: previousDigestText, through: -1 } });
  }
  const isIncluded = (key: string): boolean =>
    [CHECKPOINT_KEY_PREFIX, LARGE_MESSAGE_KEY_PREFIX, SUMMARY_KEY_PREFIX].some((prefix) => key.startsWith(prefix));
  for await (const { key, value } of loadRecords(store, conversationId, isIncluded)) {
    const summary = key.startsWith(SUMMARY_KEY_PREFIX) ? decodeSummaryRecord(value)?.summary : undefined;
    if (summary) content.summaries.push({ summary, key });
    const largeMessage = key.startsWith(LARGE_MESSAGE_KEY_PREFIX) ? decodeLargeMessage(value) : undefined;
    if (largeMessage) addMessages([largeMessage]);
    const checkpoint = decodeCheckpointRecord(value);
    if (!checkpoint) continue;
    const { coveredMessages, trailingMessages, fold, manualFoldId } = checkpoint;
    addMessages([...coveredMessages, ...trailingMessages]);
    if (fold?.summary) content.checkpoints.push({ summary: fold.summary, manualFoldId });
  }
  return content;
}

/** Undefined if the conversation is deleted meanwhile. `getMessage` converts each stored message. */
export async function exportConversation(
  store: Store,
  { id, updatedAt, onlyCopy }: StoredConversation,
  {
    includeWithheld,
    getMessage = ({ native }) => native,
  }: ExportOptions & { readonly getMessage?: (message: StoredMessage) => unknown },
): Promise<ExportedConversation | undefined> {
  const { format, lostSegmentId, messages, summaries, segmentsById, checkpoints } = await loadContent(store, id, {
    includeWithheld,
  });
  const withheld = await loadWithheldMessages(store, id);
  const undoneIds = await findUndoneIds(
    store,
    checkpoints.flatMap(({ manualFoldId }) => manualFoldId ?? []),
  );
  if ((await store.keys(id)).length === 0) return undefined;
  if (lostSegmentId) throw new StoreError(`The store has lost segment ${lostSegmentId} of conversation ${id}.`);
  const exportedSummaries = includeWithheld
    ? summaries
    : summaries.filter(createRedactionFilter(segmentsById, withheld)).filter(createUndoFilter(checkpoints, undoneIds));
  return {
    id,
    updatedAt,
    onlyCopy,
    format,
    messages: [...messages.values()]
      .filter(({ hash }) => includeWithheld || !withheld.hashes.has(hash))
      .map((message) => ({ number: message.number, message: getMessage(message) }))
      .sort((a, b) => a.number - b.number),
    summaries: [...new Set(exportedSummaries.map(({ summary }) => summary.text))],
    redactedNumbers: [...withheld.numbers].sort((a, b) => a - b),
  };
}
