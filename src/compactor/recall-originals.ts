import { findDigestSegmentId, findMessageEdit } from "../checkpoint/project-history.ts";
import type { History } from "../history/history.ts";
import type { CheckpointDraft } from "../planner/checkpoint-draft.ts";
import type { FormatName } from "../providers/format.ts";
import type { ConversationRepository } from "../repository/conversation-repository.ts";
import type { RecallQuery } from "../retrieval/recall-query.ts";
import { runRecall } from "../retrieval/run-recall.ts";
import { isJsonObject, tryParseJson } from "../util/json.ts";
import { recallFromHistory } from "./recall-from-history.ts";

const MAX_PAGE_TOKENS = 8000;
const PAGES_PER_CEILING = 5;

interface RecallRequest {
  readonly draft: CheckpointDraft;
  readonly ceiling: number;
  /** A string is a tool call's JSON arguments, a message's id, or else search terms. */
  readonly query: RecallQuery | string;
  /** Its messages are read if the request refers to no segment. */
  readonly fallback?: { readonly history: History; readonly format: FormatName } | undefined;
}

function normalizeQuery(query: RecallQuery | string): RecallQuery {
  const parsed = typeof query === "string" ? tryParseJson(query) : query;
  if (isJsonObject(parsed)) return parsed;
  const text = String(query ?? "");
  return /^(?:\w{14}:)?m\d+$/.test(text) ? { id: text } : { query: text };
}

/** Answers `query` from the segments behind the request's own digest and clip markers, and from no others. */
export async function recallOriginals(
  repository: Pick<ConversationRepository, "loadClipSegmentIds" | "segmentReader">,
  { draft: { projection, calibration }, ceiling, query, fallback }: RecallRequest,
): Promise<string> {
  const segmentIds = [
    findDigestSegmentId(projection.history, projection.fold),
    ...projection.includedMessages.map((parsed) => findMessageEdit(projection, parsed)?.segmentId),
    ...(await repository.loadClipSegmentIds(projection.history)),
  ].filter((segmentId) => segmentId !== undefined);
  const pageTokens = Math.min(MAX_PAGE_TOKENS, Math.floor(ceiling / PAGES_PER_CEILING / calibration.scale));
  if (fallback && segmentIds.length === 0)
    return recallFromHistory(fallback.history, { format: fallback.format, query: normalizeQuery(query), pageTokens });
  return runRecall({ reader: repository.segmentReader, segmentIds, pageTokens }, normalizeQuery(query));
}
