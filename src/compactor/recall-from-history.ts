// A restart empties the default store, but a full history still contains every original.
import { computeClipIdSuffix } from "../checkpoint/checkpoint.ts";
import type { History } from "../history/history.ts";
import { isRecallTool } from "../messages/recall-tool-name.ts";
import type { FormatName } from "../providers/format.ts";
import { createHistoryReader } from "../repository/create-history-reader.ts";
import { parseRecallId } from "../retrieval/parse-query.ts";
import type { RecallQuery } from "../retrieval/recall-query.ts";
import { runRecall } from "../retrieval/run-recall.ts";

const NUMBERING_NOTICE =
  "The store has no record of this conversation, so the number was counted in the current history. If older messages were dropped, this is another message: search by words.";

/** Whether a user or a tool other than recall mentions `segmentId`, which then belongs to another conversation. */
function isQuotedId({ messages }: History, segmentId: string): boolean {
  const parts = messages.flatMap(({ message }) =>
    message.parts.filter((part) => message.role !== "assistant" || part.type === "call"),
  );
  const recallCallIds = new Set(
    parts.flatMap((part) => (part.type === "call" && isRecallTool(part.name) ? part.id : [])),
  );
  return parts.some(
    (part) =>
      (part.type === "text" || (part.type === "result" && !recallCallIds.has(part.callId))) &&
      part.text.includes(segmentId),
  );
}

/** The segments of a lost store are unknown, so a lost id is replaced by its message's number. */
function resolveLostId(
  idText: string,
  history: History,
): { readonly number: number; readonly isVerified: boolean } | undefined {
  const { segmentId, messageNumber } = parseRecallId(idText) ?? {};
  if (segmentId && isQuotedId(history, segmentId)) return undefined;
  if (messageNumber !== undefined) return { number: messageNumber, isVerified: false };
  const clipped = history.messages.findLast((parsed) => segmentId?.endsWith(computeClipIdSuffix(parsed)));
  return clipped && { number: clipped.number, isVerified: true };
}

/** Answers `query` from the messages of `history`, as if one fold had stored all of them. */
export async function recallFromHistory(
  history: History,
  { format, query, pageTokens }: { format: FormatName; query: RecallQuery; pageTokens: number },
): Promise<string> {
  const context = { ...createHistoryReader(history, format), pageTokens };
  const resolved = resolveLostId(String(query.id ?? ""), history);
  if (!resolved) return runRecall(context, query);
  const text = await runRecall(context, { ...query, id: `m${resolved.number}` });
  return resolved.isVerified ? text : text.replace(/$/m, ` ${NUMBERING_NOTICE}`);
}
