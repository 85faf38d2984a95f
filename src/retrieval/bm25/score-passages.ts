import { createEventLoopYielder } from "../../util/yield-to-event-loop.ts";
import type { BranchIndex } from "./branch-index.ts";
import type { Passage } from "./chunk-index.ts";
import { findPositionRange, type OffsetPostings, type PositionRange } from "./create-postings-builder.ts";

const BM25_K1 = 1.2;
const BM25_B = 0.5;
/** A term's share for the passages at each distance from it. A conversation stays on a topic for several turns. */
const NEIGHBOR_WEIGHTS = [0.3, 0.14, 0.09, 0.07, 0.05, 0.04];
/** The unread elements at each end of `termScores`, which replace bounds checks. */
const PADDING = NEIGHBOR_WEIGHTS.length;
/** The share for the passage after a question, which usually answers it without repeating its words. */
const ANSWER_WEIGHT = 0.6;
/** Caps the sum of one term's own and neighboring occurrences, so that covering more terms wins. */
const SATURATION = 1.5;
/** A term in more than this fraction of passages, such as a speaker's name, says nothing about its neighbors. */
const COMMON_TERM_FRACTION = 0.15;
/** The bonus of the newest passage over the oldest, which favors the current version of a changed fact. */
const RECENCY_BONUS = 0.08;
/** Bounds the time of a query. In a very long history its most frequent terms, which weigh least, are left out. */
const MAX_SCORED_OCCURRENCES = 60_000;
/** Leaves the exponent and four bits of the fraction, so the scores in a bucket differ by at most 6%. */
const BUCKET_SHIFT = 19;

interface ScoredPosition {
  /** The position among all passages, oldest first. */
  readonly position: number;
  readonly score: number;
}

export interface PassageScores {
  readonly passages: readonly Passage[];
  /** The best passages, best first. */
  readonly ranked: readonly ScoredPosition[];
  /** The best score as a fraction of the query's total weight, where a term that never occurs weighs most. */
  readonly coverage: number;
  /** For each query term that occurs, the number of passages that contain it. */
  readonly passageCounts: ReadonlyMap<string, number>;
}

/** The occurrences of a term in one block. */
type TermRange = PositionRange & OffsetPostings;

function findTermRanges(blocks: readonly OffsetPostings[], term: string): TermRange[] {
  const ranges: TermRange[] = [];
  for (const { postings, offset } of blocks) {
    const range = findPositionRange(postings, term);
    if (range) ranges.push({ start: range.start, end: range.end, postings, offset });
  }
  return ranges;
}

/** The passages that contain one term, oldest first, and its frequency in each. */
interface TermFrequencies {
  readonly positions: Uint32Array;
  readonly counts: Uint32Array;
}

const countOccurrences = (ranges: readonly TermRange[]): number =>
  ranges.reduce((sum, { start, end }) => sum + end - start, 0);

/** The result is a view of `buffers`, which have an element for each occurrence. */
function collectFrequencies(ranges: readonly TermRange[], { positions, counts }: TermFrequencies): TermFrequencies {
  let length = 0;
  let lastPosition = -1;
  for (const { start, end, postings, offset } of ranges) {
    const occurrences = postings.positions;
    for (let index = start; index < end; index++) {
      const position = offset + (occurrences[index] as number);
      if (position === lastPosition) (counts[length - 1] as number)++;
      else {
        positions[length] = lastPosition = position;
        counts[length++] = 1;
      }
    }
  }
  return { positions: positions.subarray(0, length), counts: counts.subarray(0, length) };
}

/** The ranges of the rarest of `terms`, up to `MAX_SCORED_OCCURRENCES` in total, and at least one that occurs. */
function selectScoredTerms({ blocks }: BranchIndex, terms: Iterable<string>): Map<string, TermRange[]> {
  const counts = Array.from(terms, (term) => {
    const ranges = findTermRanges(blocks, term);
    return { term, ranges, count: countOccurrences(ranges) };
  });
  let totalCount = 0;
  const selected = counts
    .sort((a, b) => a.count - b.count)
    .filter(({ count }) => {
      totalCount += count;
      return totalCount === count || totalCount <= MAX_SCORED_OCCURRENCES;
    });
  return new Map(selected.map(({ term, ranges }) => [term, ranges]));
}

/** The positions of at least the `count` highest positive scores, newest first, with few others. It sorts nothing. */
function findTopPositions(scores: Float32Array, count: number): number[] {
  // The bits of a positive float increase with its value, so their upper part is a logarithmic bucket.
  const bits = new Uint32Array(scores.buffer);
  const histogram = new Uint32Array(2 ** (31 - BUCKET_SHIFT));
  for (let position = 0; position < bits.length; position++)
    (histogram[(bits[position] as number) >>> BUCKET_SHIFT] as number)++;
  let minBucket = histogram.length;
  for (let total = 0; total < count && minBucket > 1;) total += histogram[--minBucket] as number;
  const positions: number[] = [];
  for (let position = bits.length - 1; position >= 0; position--)
    if ((bits[position] as number) >>> BUCKET_SHIFT >= minBucket) positions.push(position);
  return positions;
}

function selectTopPassages({ rankFactors }: BranchIndex, scores: Float32Array, maxCount: number): ScoredPosition[] {
  const rank = 4 * maxCount;
  const positions = findTopPositions(scores, rank);
  const minScore = new Float32Array(positions.map((position) => scores[position] as number)).sort().at(-rank) ?? 0;
  const candidates: ScoredPosition[] = [];
  // Newest first, so that ties keep the newest.
  for (const position of positions) {
    const baseScore = scores[position] as number;
    if (baseScore < minScore || (baseScore === minScore && candidates.length >= rank)) continue;
    candidates.push({
      position,
      score: baseScore * (rankFactors[position] as number) * (1 + (RECENCY_BONUS * position) / scores.length),
    });
  }
  return candidates.sort((a, b) => b.score - a.score).slice(0, maxCount);
}

/** Adds one term's scores to `scores`. `termScores` is a zeroed buffer with `PADDING`, and is left zeroed. */
function addTermScores(
  { termCounts, questionFlags, termCount }: BranchIndex,
  { positions, counts }: TermFrequencies,
  { weight, scores, termScores }: { weight: number; scores: Float32Array; termScores: Float32Array },
): void {
  const passageCount = termCounts.length;
  const baseNorm = BM25_K1 * (1 - BM25_B);
  const normPerTerm = (BM25_K1 * BM25_B * passageCount) / (termCount + 1);
  const maxScore = BM25_K1 + 1;
  const neighborCount = positions.length > COMMON_TERM_FRACTION * passageCount && positions.length > 3 ? 0 : PADDING;
  const nearestWeight = NEIGHBOR_WEIGHTS[0] as number;
  for (let index = 0; index < positions.length; index++) {
    const position = positions[index] as number;
    const count = counts[index] as number;
    const score = (count * maxScore) / (count + baseNorm + normPerTerm * (termCounts[position] as number));
    const center = position + PADDING;
    (termScores[center] as number) += score;
    if (neighborCount === 0) continue;
    (termScores[center - 1] as number) += score * nearestWeight;
    (termScores[center + 1] as number) += score * (questionFlags[position] === 1 ? ANSWER_WEIGHT : nearestWeight);
    for (let distance = 2; distance <= PADDING; distance++) {
      const share = score * (NEIGHBOR_WEIGHTS[distance - 1] as number);
      (termScores[center - distance] as number) += share;
      (termScores[center + distance] as number) += share;
    }
  }
  const maxSum = weight * (1 + SATURATION);
  let position = 0;
  for (let index = 0; index < positions.length; index++) {
    const center = positions[index] as number;
    const endPosition = Math.min(passageCount, center + neighborCount + 1);
    for (position = Math.max(position, center - neighborCount); position < endPosition; position++) {
      const score = termScores[position + PADDING] as number;
      (scores[position] as number) += (maxSum * score) / (score + SATURATION);
      termScores[position + PADDING] = 0;
    }
  }
}

/** BM25 over passages, in which each occurrence of a term also counts for nearby passages. */
export async function scorePassages(
  index: BranchIndex,
  termWeights: ReadonlyMap<string, number>,
  maxCount: number,
): Promise<PassageScores> {
  const yieldIfDue = createEventLoopYielder();
  const { passages } = index;
  const scores = new Float32Array(passages.length);
  const termScores = new Float32Array(passages.length + 2 * PADDING);
  const passageCounts = new Map<string, number>();
  let totalWeight = 0;

  const rangesByTerm = selectScoredTerms(index, termWeights.keys());
  const bufferLength = Math.max(0, ...rangesByTerm.values().map(countOccurrences));
  const buffers = { positions: new Uint32Array(bufferLength), counts: new Uint32Array(bufferLength) };
  for (const [term, queryWeight] of termWeights) {
    const ranges = rangesByTerm.get(term);
    if (!ranges) continue;
    await yieldIfDue();
    const frequencies = collectFrequencies(ranges, buffers);
    const matchCount = frequencies.positions.length;
    const weight = queryWeight * Math.log(1 + (passages.length - matchCount + 0.5) / (matchCount + 0.5));
    totalWeight += weight;
    if (matchCount > 0) passageCounts.set(term, matchCount);
    addTermScores(index, frequencies, { weight, scores, termScores });
  }
  await yieldIfDue();
  const ranked = selectTopPassages(index, scores, maxCount);
  return { passages, ranked, coverage: (ranked[0]?.score ?? 0) / Math.max(1, totalWeight), passageCounts };
}
