import {
  findDigestSegmentId,
  findMessageEdit,
  getProjectedSize,
  type Projection,
} from "../../checkpoint/project-history.ts";
import { getPartText } from "../../messages/message.ts";
import type { SegmentReader } from "../../repository/segment-reader.ts";
import { analyzeText } from "../bm25/analyze-text.ts";
import { type BranchIndex, EMPTY_INDEX } from "../bm25/branch-index.ts";
import type { Passage } from "../bm25/chunk-index.ts";
import { loadBranchIndex } from "../bm25/load-branch-index.ts";
import { scorePassages } from "../bm25/score-passages.ts";
import type { SemanticSearch } from "../create-semantic-search.ts";
import { mergeRankings } from "../merge-rankings.ts";
import type { RetrievalQuery } from "./build-retrieval-query.ts";
import {
  buildCandidate,
  type Candidate,
  type SelectedExcerpts,
  selectExcerpts,
  selectRelevantPositions,
} from "./select-excerpts.ts";

const MAX_CANDIDATES = 160;
/** The check for text that the request already contains reads at most this many of its newest characters. */
const MAX_VISIBLE_CHARS = 300_000;
/** A smaller history is indexed at its first question, in a few milliseconds. */
const MIN_PREWARMED_MESSAGES = 200;

interface RetrievalTask {
  readonly query: RetrievalQuery;
  readonly projection: Projection;
  readonly tokenBudget: number;
  readonly countTokens: (text: string) => number;
}

/** Searches the originals behind a request's digest. A store that fails gives no results. */
export interface Retriever {
  /** Undefined when nothing relevant fits. */
  retrieveExcerpts(reader: SegmentReader, task: RetrievalTask): Promise<SelectedExcerpts | undefined>;
  /** Indexes and embeds a new fold ahead of the next question. Undefined when there is nothing to do. */
  indexFold(reader: SegmentReader, projection: Projection): Promise<void> | undefined;
}

/** Earlier excerpts lose their indentation here, so that they compare equal to their passages. */
function getVisibleText({ projection, query }: RetrievalTask): string {
  const { includedMessages, fold, insertions = [] } = projection;
  const messageTexts = includedMessages
    .filter((parsed) => parsed.index !== query.messageIndex && getProjectedSize(projection, parsed).tokens > 0)
    .flatMap((parsed) => {
      const texts = parsed.message.parts.map(getPartText);
      for (const edit of findMessageEdit(projection, parsed)?.edits ?? [])
        if (edit.kind === "replacePart") texts[edit.partIndex] = edit.text;
      return texts;
    });
  const quotedTexts = insertions.map(({ text }) => text.replaceAll("\n ", "\n"));
  return [fold?.digest, ...quotedTexts, messageTexts.join("\n").slice(-MAX_VISIBLE_CHARS)].join("\n");
}

async function loadIndex(reader: SegmentReader, { history, fold }: Projection): Promise<BranchIndex> {
  const segmentId = findDigestSegmentId(history, fold);
  return segmentId === undefined ? EMPTY_INDEX : loadBranchIndex(reader, segmentId).catch(() => EMPTY_INDEX);
}

export function createRetriever(semanticSearch: SemanticSearch | undefined): Retriever {
  /** A request searches the same index again after it has removed earlier excerpts, or with a smaller budget. */
  const rankingsByQuery = new WeakMap<RetrievalQuery, { index: BranchIndex; candidates: Candidate[] }>();

  async function rankCandidates(index: BranchIndex, { query, countTokens }: RetrievalTask): Promise<Candidate[]> {
    const scores = await scorePassages(index, query.termWeights, MAX_CANDIDATES);
    const similarPositions =
      query.kind === "question" ? await semanticSearch?.rankPassages(index.chunks, query.text) : [];
    const positions = mergeRankings([
      selectRelevantPositions(scores, query),
      similarPositions?.slice(0, MAX_CANDIDATES) ?? [],
    ]);
    return positions.map((position) =>
      buildCandidate({ position, passage: index.passages[position] as Passage }, countTokens),
    );
  }

  return {
    async retrieveExcerpts(reader, task): Promise<SelectedExcerpts | undefined> {
      const visibleText = getVisibleText(task);
      const missingIdentifiers = task.query.identifiers.filter((identifier) => !visibleText.includes(identifier));
      if (task.query.kind === "reference" && missingIdentifiers.length === 0) return undefined;
      const index = await loadIndex(reader, task.projection);
      const identifiers = missingIdentifiers.filter((identifier) =>
        analyzeText(identifier).every((term) => index.blocks.some(({ postings }) => postings.termIds.has(term))),
      );
      const query = { ...task.query, identifiers };
      if (query.kind === "reference" && identifiers.length === 0) return undefined;
      const cached = rankingsByQuery.get(task.query);
      const candidates = cached?.index === index ? cached.candidates : await rankCandidates(index, task);
      rankingsByQuery.set(task.query, { index, candidates });
      if (candidates.length === 0) return undefined;
      return selectExcerpts(candidates, { ...task, query, visibleText });
    },

    indexFold(reader, projection): Promise<void> | undefined {
      const messageCount = projection.history.messages.at(-1)?.number ?? 0;
      if (!semanticSearch && messageCount < MIN_PREWARMED_MESSAGES) return undefined;
      // The delay keeps the work out of the request that made the fold.
      return new Promise((resolve) => setTimeout(resolve))
        .then(() => loadIndex(reader, projection))
        .then(({ chunks }) => semanticSearch?.embedChunks(chunks));
    },
  };
}
