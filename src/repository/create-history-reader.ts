import { computeId } from "../checkpoint/checkpoint.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import type { FormatName } from "../providers/format.ts";
import { buildOriginal } from "./build-segments.ts";
import { buildOriginalsKey } from "./keys.ts";
import type { OriginalsChunk } from "./segment.ts";
import type { SegmentReader } from "./segment-reader.ts";

const MESSAGES_PER_CHUNK = 64;

/**
 * Presents `history` as one segment, without its system prompt and a trailing response, which is the recall call. The
 * id and the keys of full chunks do not change as the history grows, so their search indexes stay cached.
 */
export function createHistoryReader(
  history: History,
  format: FormatName,
): { readonly reader: SegmentReader; readonly segmentIds: string[] } {
  const endIndex = history.messages.findLastIndex(({ message }) => message.role !== "assistant") + 1;
  const messages = history.messages.slice(0, endIndex).filter(({ isSystemPrompt }) => !isSystemPrompt);
  const id = computeId("history", format, messages[0]?.prefixHash ?? "");
  const groups = Map.groupBy(messages, (_, position) => Math.floor(position / MESSAGES_PER_CHUNK));
  const messagesByChunk = new Map<OriginalsChunk, ParsedMessage[]>();
  for (const members of groups.values()) {
    const { number: lastNumber, prefixHash } = members.at(-1) as ParsedMessage;
    const key = buildOriginalsKey(id, prefixHash);
    messagesByChunk.set({ key, format, firstNumber: members[0]?.number ?? 0, lastNumber }, members);
  }
  const header = { id, format, chunks: [...messagesByChunk.keys()], conversationId: "", scopeHash: "", storedAt: 0 };
  const reader: SegmentReader = {
    loadAncestors: async (segmentIds) => (segmentIds.includes(id) ? [header] : []),
    loadHeaders: async (segmentIds) => segmentIds.map((segmentId) => (segmentId === id ? header : undefined)),
    loadOriginalsChunk: async (chunk) =>
      (messagesByChunk.get(chunk) ?? []).map((parsed) => buildOriginal(history, parsed)),
    listSegmentIds: async () => [id],
  };
  return { reader, segmentIds: [id] };
}
