// Describes a fold by positions that do not depend on a request's format or model, and finds those positions in
// another history. Users' data contains these field names: add only optional fields.
import * as z from "zod/mini";
import { isEvidenceOfConversation } from "../checkpoint/align/match-messages.ts";
import { findAlignedIndex, getClientIndex } from "../history/derive-history.ts";
import { findResponseIndexes, type History } from "../history/history.ts";
import {
  findPortableIndex,
  findPortablePrefix,
  getPortablePrefix,
  listPartHashes,
  type PortablePrefix,
} from "../history/portable-prefix.ts";
import type { Summary } from "../messages/summary.ts";
import { summarySchema } from "./format-v1.ts";

/** Every automatic fold has a record, so a longer history is matched only if none of its messages is dropped. */
const MAX_STORED_PART_HASHES = 2000;
/** A client that drops its oldest messages keeps a similar number. A much shorter history may be another conversation. */
const MIN_PART_FRACTION_AFTER_DROP = 0.4;

export const portableFoldSchema = z.object({
  conversationId: z.string(),
  /** It applies to a history whose first `partCount` parts have this hash. */
  prefix: z.object({ partCount: z.int(), hash: z.string(), partHashes: z.optional(z.array(z.string())) }),
  /** The number of parts before the cut. */
  cutPartCount: z.int(),
  /** `through` is a number of parts here. */
  summary: z.optional(summarySchema),
});

export type PortableFold = z.infer<typeof portableFoldSchema>;
export type GetRecords = (keys: readonly string[]) => Promise<unknown[]>;

interface Histories {
  /** `clientHistory` after alignment. */
  readonly history: History;
  readonly clientHistory: History;
}

/** The prefixes of the history and of its earlier requests, newest first. */
export function listRequestPrefixes(history: History, maxCount = Infinity): PortablePrefix[] {
  const lengths = [history.messages.length, ...findResponseIndexes(history, { maxCount })];
  return lengths.map((length) => getPortablePrefix(history, length));
}

/** That of the request that produced the newest response. Regenerating that response keeps the fold. */
export function getAnchorPrefix(history: History): PortablePrefix {
  return getPortablePrefix(history, findResponseIndexes(history, { maxCount: 1 })[0] ?? history.messages.length);
}

export function buildPortableFold(
  { history, clientHistory }: Histories,
  fold: { readonly conversationId: string; readonly cutIndex: number; readonly summary: Summary | undefined },
  maxPartHashCount = MAX_STORED_PART_HASHES,
): PortableFold {
  const { conversationId, cutIndex, summary } = fold;
  const countParts = (endIndex: number): number =>
    getPortablePrefix(clientHistory, getClientIndex(history, endIndex)).partCount;
  const cutPartCount = countParts(cutIndex);
  const through = summary
    ? countParts(history.messages.findLastIndex(({ number }) => number <= summary.through) + 1)
    : 0;
  const partCount = Math.max(getAnchorPrefix(clientHistory).partCount, cutPartCount, through);
  const prefix = findPortablePrefix(clientHistory, partCount);
  return {
    conversationId,
    prefix: {
      partCount,
      hash: prefix.hash,
      ...(partCount <= maxPartHashCount && { partHashes: listPartHashes(prefix) }),
    },
    cutPartCount,
    summary: summary && { ...summary, usage: undefined, through },
  };
}

export function estimatePortableFoldBytes({ prefix, summary }: PortableFold): number {
  return 300 + 16 * (prefix.partHashes?.length ?? 0) + 2 * (summary?.text.length ?? 0);
}

/** How many of `storedHashes` the history lacks, directly after the opening that it may have retained. */
function countDroppedParts(history: History, storedHashes: readonly string[]): number | undefined {
  const ownHashes = listPartHashes(getPortablePrefix(history));
  const responses = history.messages.filter(({ message }) => message.role === "assistant");
  const openingCount = getPortablePrefix(history, responses[0]?.index ?? 0).partCount;
  for (let droppedCount = 1; droppedCount < storedHashes.length - openingCount; droppedCount++) {
    const sharedCount = storedHashes.length - droppedCount;
    const isMatch = (hash: string, index: number): boolean =>
      index >= sharedCount ||
      hash === storedHashes[index + droppedCount] ||
      (index < openingCount && hash === storedHashes[index]);
    if (sharedCount > ownHashes.length || !ownHashes.every(isMatch)) continue;
    const shared = responses.filter(({ index }) => getPortablePrefix(history, index + 1).partCount <= sharedCount);
    const groups = Map.groupBy(shared, ({ index, portablePrefix }) =>
      listPartHashes(portablePrefix, portablePrefix.partCount - getPortablePrefix(history, index).partCount).join(),
    );
    const distinct = [...groups.values()].filter(({ length }) => length === 1).flat();
    return isEvidenceOfConversation(distinct.map(({ message }) => message)) ? droppedCount : undefined;
  }
  return undefined;
}

/** Returns `fold` with its positions in `history`, which may lack its oldest messages. Undefined if it does not apply. */
export function matchPortableFold<Fold extends PortableFold>(
  history: History,
  fold: Fold,
  { allowsShortHistory = false } = {},
): Fold | undefined {
  const { prefix, cutPartCount, summary } = fold;
  if (findPortablePrefix(history, prefix.partCount).hash === prefix.hash) return fold;
  if (!allowsShortHistory && getPortablePrefix(history).partCount < MIN_PART_FRACTION_AFTER_DROP * prefix.partCount)
    return undefined;
  const droppedCount = prefix.partHashes && countDroppedParts(history, prefix.partHashes);
  if (!droppedCount) return undefined;
  // The summary needs a digest, so at least one response is folded.
  const responseIndex = history.messages.findIndex(({ message }) => message.role === "assistant");
  return {
    ...fold,
    cutPartCount: Math.max(cutPartCount - droppedCount, getPortablePrefix(history, responseIndex + 1).partCount),
    summary: summary && { ...summary, through: Math.max(0, summary.through - droppedCount) },
  };
}

/** Converts `through` to a message number. Under another system prompt, only the text that a user edited remains. */
export function resolvePortableSummary(
  { history, clientHistory }: Histories,
  { summary }: PortableFold,
): Summary | undefined {
  if (!summary) return undefined;
  const { editedText, systemPromptHash = history.systemPromptHash } = summary;
  if (systemPromptHash !== history.systemPromptHash && !history.ignoresSystemPrompt)
    return editedText === undefined ? undefined : { text: editedText, editedText, through: -1 };
  const endIndex = findAlignedIndex(history, findPortableIndex(clientHistory, summary.through));
  return { ...summary, through: history.messages[endIndex - 1]?.number ?? -1 };
}
