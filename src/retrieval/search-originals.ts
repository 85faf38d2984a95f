import type { SegmentHeader } from "../repository/segment.ts";
import type { SegmentReader } from "../repository/segment-reader.ts";
import { estimateTokens } from "../tokens/estimate-tokens.ts";
import { createEventLoopYielder, runInSlices } from "../util/yield-to-event-loop.ts";
import { analyzeText } from "./bm25/analyze-text.ts";
import { appendChunks, EMPTY_INDEX } from "./bm25/branch-index.ts";
import { loadChunkIndexes } from "./bm25/chunk-index.ts";
import { scorePassages } from "./bm25/score-passages.ts";
import { extractTerms, type Term } from "./extract-terms.ts";
import { mergeRankings } from "./merge-rankings.ts";
import { computeSafeLength, PASSAGE_LABEL_TOKENS, type PageRequest, paginateSpans } from "./pagination.ts";
import { type IndexedPassage, loadIndexes, normalizeText, type PassageIndex } from "./passage-index.ts";
import { computeMatchQuality, rankPassages } from "./rank-passages.ts";
import {
  buildEmptyResult,
  formatPassageId,
  NO_MATCH_REASON,
  type Passage,
  type RecallResult,
  selectPage,
} from "./recall-result.ts";
import { type Span, splitIntoSpans } from "./spans.ts";

const MAX_SENTENCE_LENGTH = 1000;
const MAX_STEM_MATCHES = 20;
const MAX_PASSAGES_PER_PAGE = 6;
/** On a small page, passages are shortened to their best-matching excerpt so that this many fit. */
const MIN_PASSAGES_PER_PAGE = 3;
const MIN_EXCERPT_LENGTH = 160;

function selectExcerpt(passage: Span, terms: readonly Term[], tokenBudget: number): Span {
  const excerptBudget = tokenBudget / MIN_PASSAGES_PER_PAGE - PASSAGE_LABEL_TOKENS;
  const tokenCount = estimateTokens(passage.text);
  if (tokenCount <= excerptBudget) return passage;
  const targetLength = Math.max(Math.floor((passage.text.length * excerptBudget) / tokenCount), MIN_EXCERPT_LENGTH);
  const maxLength = Math.min(targetLength, computeSafeLength(tokenBudget));
  const overlapLength = Math.floor(maxLength * 0.4);
  return splitIntoSpans(passage.text, { maxLength, overlapLength, firstLine: passage.firstLine })
    .map((span) => ({ span, score: scoreExcerpt(span, terms) }))
    .reduce((best, next) => (next.score > best.score ? next : best)).span;
}

function scoreExcerpt({ text }: Span, terms: readonly Term[]): number {
  const excerpt = { text, normalizedText: normalizeText(text) };
  return terms.reduce(
    (sum, term) => sum + term.weight * term.normalizedText.length * computeMatchQuality(excerpt, term),
    0,
  );
}

/** The results of the index that automatic retrieval uses, as the passages of `indexes` that contain them. */
async function rankByStems(
  reader: SegmentReader,
  headers: readonly SegmentHeader[],
  { indexes, searchText }: { indexes: readonly PassageIndex[]; searchText: string },
): Promise<IndexedPassage[]> {
  const termWeights = new Map(analyzeText(searchText.slice(0, MAX_SENTENCE_LENGTH)).map((term) => [term, 1]));
  const index = await runInSlices(appendChunks(EMPTY_INDEX, await loadChunkIndexes(reader, headers)));
  const { ranked } = await scorePassages(index, termWeights, MAX_STEM_MATCHES);
  const matching = ranked
    .flatMap(({ position }) => index.passages[position] ?? [])
    .filter(({ text }) => analyzeText(text).some((term) => termWeights.has(term)));
  const numbers = new Set(matching.map(({ messageNumber }) => messageNumber));
  const candidates = indexes.flatMap(({ passages }) =>
    passages.filter(({ messageNumber }) => numbers.has(messageNumber)),
  );
  const found = matching.flatMap(
    ({ messageNumber, text }) =>
      candidates.find(
        (candidate) => candidate.messageNumber === messageNumber && candidate.text.includes(text.trim().slice(0, 80)),
      ) ?? [],
  );
  return [...new Set(found)];
}

/** Searches the originals of `headers`, or only the message `messageNumber`. */
export async function searchOriginals(
  reader: SegmentReader,
  headers: readonly SegmentHeader[],
  { searchText, messageNumber, page, tokenBudget }: PageRequest & { searchText: string; messageNumber?: number },
): Promise<RecallResult> {
  const yieldIfDue = createEventLoopYielder();
  const terms = extractTerms(searchText);
  const indexes = await loadIndexes(reader, headers);
  const exactMatches = await rankPassages(indexes, terms, messageNumber);
  // A name or a quoted phrase is matched literally. A sentence is also ranked by its words' stems.
  const isSentence = messageNumber === undefined && /^[^"'`]\S*(?:\s+\S+){3}/.test(searchText);
  await yieldIfDue();
  const stemMatches = isSentence ? await rankByStems(reader, headers, { indexes, searchText }) : [];
  // The literal ranking counts twice.
  const matches = mergeRankings([exactMatches, exactMatches, stemMatches]);
  if (matches.length === 0) return buildEmptyResult(NO_MATCH_REASON);
  const excerpts = matches.map((match): Passage => {
    const { text, firstLine, lastLine } = selectExcerpt(match, terms, tokenBudget);
    return { id: formatPassageId(match.segmentId, match.messageNumber), role: match.role, firstLine, lastLine, text };
  });
  const limits = { tokenBudget, labelTokens: PASSAGE_LABEL_TOKENS, maxSpansPerPage: MAX_PASSAGES_PER_PAGE };
  const pages = paginateSpans(excerpts, limits);
  return selectPage(pages, page, (passages, pagination) => ({ kind: "matches", passages, ...pagination }));
}
