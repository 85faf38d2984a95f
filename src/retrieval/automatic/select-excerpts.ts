import type { Passage } from "../bm25/chunk-index.ts";
import type { PassageScores } from "../bm25/score-passages.ts";
import type { RetrievalQuery } from "./build-retrieval-query.ts";
import { createInclusionTest } from "./create-inclusion-test.ts";
import { type Excerpt, renderExcerpts } from "./render-excerpts.ts";

const LABEL_TOKENS = 7;
const FRAME_TOKENS = 60;
/** A question is answerable from the history only if some passage covers this much of it, with a distinctive term. */
const MIN_COVERAGE = 0.1;
const MAX_TERM_FREQUENCY = 0.2;
/** A passage is worth its tokens only if it has this fraction of the best score. */
const MIN_RELATIVE_SCORE = 0.2;

export interface SelectedExcerpts {
  readonly text: string;
  readonly tokenCount: number;
  /** The quoted messages, ascending. */
  readonly numbers: readonly number[];
}

export interface Candidate extends Excerpt {
  /** The passage without surrounding whitespace. */
  readonly text: string;
  /** Includes an estimate for its label. */
  readonly tokenCount: number;
}

/** By `countTokens`, which may be a slow tokenizer. Related questions have many candidates in common. */
const tokenCountCaches = new WeakMap<object, WeakMap<Passage, number>>();

export function buildCandidate({ position, passage }: Excerpt, countTokens: (text: string) => number): Candidate {
  const text = passage.text.trim();
  const tokenCount = tokenCountCaches
    .getOrInsertComputed(countTokens, () => new WeakMap())
    .getOrInsertComputed(passage, () => countTokens(text));
  return { position, passage, text, tokenCount: tokenCount + LABEL_TOKENS };
}

interface SelectionOptions {
  /** Its `identifiers` are only those that the request does not contain. */
  readonly query: RetrievalQuery;
  /** The text that the request already contains. */
  readonly visibleText: string;
  readonly tokenBudget: number;
  readonly countTokens: (text: string) => number;
}

/** The positions of the passages that are worth quoting, best first. */
export function selectRelevantPositions(
  { ranked, coverage, passageCounts, passages }: PassageScores,
  { keyTerms }: RetrievalQuery,
): number[] {
  const maxCount = Math.max(3, MAX_TERM_FREQUENCY * passages.length);
  const isDistinctive = keyTerms.some((term) => (passageCounts.get(term) ?? Infinity) <= maxCount);
  if (coverage < MIN_COVERAGE || !isDistinctive) return [];
  const minScore = MIN_RELATIVE_SCORE * (ranked[0]?.score ?? 0);
  return ranked.filter(({ score }) => score >= minScore).map(({ position }) => position);
}

/** The best passages that fit `tokenBudget` and that the request does not contain. Undefined when there are none. */
export function selectExcerpts(
  candidates: readonly Candidate[],
  options: SelectionOptions,
): SelectedExcerpts | undefined {
  const { query, visibleText, tokenBudget, countTokens } = options;
  const seenTexts = new Set<string>();
  const isVisible = createInclusionTest(visibleText);
  const excerpts: Candidate[] = [];
  let remainingTokens = tokenBudget - FRAME_TOKENS;
  for (const candidate of candidates) {
    const { text, tokenCount } = candidate;
    if (remainingTokens < 2 * LABEL_TOKENS) break;
    if (query.kind === "reference" && !query.identifiers.some((identifier) => text.includes(identifier))) continue;
    if (tokenCount > remainingTokens || seenTexts.has(text) || isVisible(text)) continue;
    seenTexts.add(text);
    excerpts.push(candidate);
    remainingTokens -= tokenCount;
  }
  while (excerpts.length > 0) {
    const text = renderExcerpts(excerpts);
    const tokenCount = countTokens(text);
    const numbers = [...new Set(excerpts.map(({ passage }) => passage.messageNumber))].sort((a, b) => a - b);
    if (tokenCount <= tokenBudget) return { text, tokenCount, numbers };
    for (let excess = tokenCount - tokenBudget; excess > 0;) excess -= excerpts.pop()?.tokenCount ?? excess;
  }
  return undefined;
}
