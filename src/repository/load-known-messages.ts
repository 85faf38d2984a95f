import { buildKnownMessage, type KnownMessage, withContent } from "../checkpoint/align/match-messages.ts";
import type { OriginalMessage } from "../checkpoint/resolve-originals.ts";
import type { UnfoldedMessage } from "../checkpoint/stored-checkpoint.ts";
import type { History } from "../history/history.ts";
import type { FormatName } from "../providers/format.ts";
import { formats } from "../providers/registry.ts";
import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import type { CheckpointRecord } from "./checkpoint-record.ts";
import type { Storage } from "./conversation-state.ts";
import { parseOriginal } from "./create-originals-loader.ts";
import { loadLargeMessages } from "./large-messages.ts";
import { createSegmentReader } from "./segment-reader.ts";
import { loadSegment } from "./segments.ts";

interface Reader {
  readonly storage: Storage;
  readonly history: History;
  readonly scopeHash: string;
}

async function buildKnownMessages({ history }: Reader, originals: Iterable<OriginalMessage>): Promise<KnownMessage[]> {
  const yieldIfDue = createEventLoopYielder();
  const known: KnownMessage[] = [];
  for (const original of originals) {
    known.push(buildKnownMessage(original, history.attributionOptions));
    await yieldIfDue();
  }
  return known;
}

/** Every message of a checkpoint in order, with its content if that is folded, clipped or retained. */
export async function loadCheckpointMessages(
  reader: Reader,
  record: CheckpointRecord,
  format: FormatName,
): Promise<KnownMessage[]> {
  const { storage, scopeHash } = reader;
  const { fold, coveredMessages, trailingMessages } =
    (await loadLargeMessages((keys) => storage.store.get(keys), record)) ?? record;
  async function addContent(unfolded: UnfoldedMessage): Promise<KnownMessage> {
    const { edit } = unfolded;
    const clip = edit?.segmentId ? await loadSegment(storage.store, edit.segmentId, scopeHash) : undefined;
    return withContent({ ...unfolded, unfolded }, unfolded.native ?? clip?.originals[0]?.native, formats[format]);
  }
  // A history that contains this fold's digest has none of its folded messages.
  const isReplaced = fold?.segmentId === reader.history.digestMessage?.digestTag?.segmentId;
  const foldedHistory = await storage.originalsLoader.loadFoldedHistory(
    isReplaced ? undefined : fold?.segmentId,
    scopeHash,
  );
  return [
    ...(await buildKnownMessages(reader, foldedHistory?.messages ?? [])),
    ...(await Promise.all([...coveredMessages, ...trailingMessages].map(addContent))),
  ].sort((a, b) => a.number - b.number);
}

/** The newest stored version of each message in order, for a conversation that has only `c1` checkpoints. */
export async function loadConversationMessages(reader: Reader, conversationId: string): Promise<KnownMessage[]> {
  const { storage, scopeHash } = reader;
  const knownByNumber = new Map<number, KnownMessage>();
  for (const segmentId of await createSegmentReader(storage.store, scopeHash).listSegmentIds(conversationId)) {
    const segment = await loadSegment(storage.store, segmentId, scopeHash);
    if (!segment) continue;
    const originals = segment.originals.values().map((original) => parseOriginal(original, segment));
    for (const known of await buildKnownMessages(reader, originals)) knownByNumber.getOrInsert(known.number, known);
  }
  return [...knownByNumber.values()].sort((a, b) => a.number - b.number);
}
