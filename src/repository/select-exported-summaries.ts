import type { Summary } from "../messages/summary.ts";
import type { CheckpointRecord } from "./checkpoint-record.ts";
import { hashEditedText } from "./keys.ts";
import type { Segment } from "./segment.ts";
import type { WithheldMessages } from "./withheld-messages.ts";

/** A summary, and the record that contains it. */
export interface StoredSummary {
  readonly summary: Summary;
  /** For a fold's summary. */
  readonly segmentId?: string;
  /** For a finished summary job. */
  readonly key?: string;
}

export type SegmentOutline = Pick<Segment, "parentId"> & {
  readonly originals: readonly { readonly number: number; readonly hash: string }[];
};

export type CheckpointOutline = Pick<CheckpointRecord, "manualFoldId"> & { readonly summary: Summary };

/** A summary that covers a redacted message passes only if its fold contains the replacement. */
export function createRedactionFilter(
  segmentsById: ReadonlyMap<string, SegmentOutline>,
  { hashes, numbers }: WithheldMessages,
): (stored: StoredSummary) => boolean {
  const numbersBySegmentId = new Map<string, ReadonlySet<number>>();
  /** The withheld numbers for which the segment and its ancestors have no replacement. */
  const findUnreplacedNumbers = (segmentId = ""): ReadonlySet<number> =>
    numbersBySegmentId.getOrInsertComputed(segmentId, () => {
      const segment = segmentsById.get(segmentId);
      if (!segment) return numbers;
      const replacements = segment.originals.filter(({ hash }) => !hashes.has(hash));
      return findUnreplacedNumbers(segment.parentId).difference(new Set(replacements.map(({ number }) => number)));
    });
  return ({ summary, segmentId }) =>
    numbers.size === 0 ||
    findUnreplacedNumbers(segmentId)
      .values()
      .every((number) => number > summary.through);
}

/** Rejects the summaries that only undone checkpoints have, and those that a model wrote from an undone edit. */
export function createUndoFilter(
  checkpoints: readonly CheckpointOutline[],
  undoneIds: ReadonlySet<string>,
): (stored: StoredSummary) => boolean {
  const { undone = [], current = [] } = Object.groupBy(checkpoints, ({ manualFoldId = "" }) =>
    undoneIds.has(manualFoldId) ? "undone" : "current",
  );
  function findUndoneTexts(field: "text" | "editedText"): Set<string> {
    const collectTexts = (group: readonly CheckpointOutline[]): Set<string> =>
      new Set(group.flatMap(({ summary }) => summary[field] ?? []));
    return collectTexts(undone).difference(collectTexts(current));
  }
  const texts = findUndoneTexts("text");
  const editHashes = [...findUndoneTexts("editedText")].map(hashEditedText);
  return ({ summary, key = "" }) => !texts.has(summary.text) && !editHashes.some((hash) => key.includes(hash));
}
