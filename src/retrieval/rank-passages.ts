import { createEventLoopYielder } from "../util/yield-to-event-loop.ts";
import { computeTermWeights, type WeightedTerm } from "./compute-term-weights.ts";
import type { Term } from "./extract-terms.ts";
import type { IndexedPassage, PassageIndex } from "./passage-index.ts";

const MAX_RESULTS = 60;
const SUBSTRING_MATCH_FACTOR = 0.6;
const CASE_MISMATCH_FACTOR = 0.9;
/** At equal scores, a message's later passages rank below the first passages of other messages. */
const REPEATED_MESSAGE_FACTOR = 0.97;
const MAX_OCCURRENCES_CHECKED = 8;
/** Each round scores the passages whose upper bound is at least this fraction of the highest remaining bound. */
const THRESHOLD_FRACTION = 0.75;

const PASSAGES_PER_TIME_CHECK = 256;

const WORD_CHARACTER = /\w/;

interface ScoredPassage {
  readonly passage: IndexedPassage;
  readonly position: number;
  readonly score: number;
}

function isWholeWord(text: string, offset: number, term: Term): boolean {
  // In a call's JSON arguments, the letter of an escape such as \n directly precedes a line's first word.
  const startsWord = !WORD_CHARACTER.test(text.charAt(offset - 1)) || text.charAt(offset - 2) === "\\";
  return startsWord && (term.isStem || !WORD_CHARACTER.test(text.charAt(offset + term.normalizedText.length)));
}

/** From 0 for no match to 1 for a whole word with the query's exact spelling. */
export function computeMatchQuality(passage: Pick<IndexedPassage, "text" | "normalizedText">, term: Term): number {
  const { text, normalizedText } = passage;
  let offset = normalizedText.indexOf(term.normalizedText);
  if (offset < 0) return 0;
  for (let checkedCount = 0; offset >= 0 && checkedCount < MAX_OCCURRENCES_CHECKED; checkedCount++) {
    if (isWholeWord(normalizedText, offset, term)) return text.includes(term.text) ? 1 : CASE_MISMATCH_FACTOR;
    offset = normalizedText.indexOf(term.normalizedText, offset + 1);
  }
  return SUBSTRING_MATCH_FACTOR;
}

/** `termMask` has a bit for each of `weightedTerms` that the passage may contain. */
function scorePassage(passage: IndexedPassage, weightedTerms: readonly WeightedTerm[], termMask: number): number {
  return weightedTerms.reduce(
    (sum, { term, maxScore }, bit) =>
      termMask & (1 << bit) ? sum + maxScore * computeMatchQuality(passage, term) : sum,
    0,
  );
}

function selectTopPassages(scoredPassages: readonly ScoredPassage[]): ScoredPassage[] {
  const matches = scoredPassages.filter(({ score }) => score > 0).sort((a, b) => a.position - b.position);
  const penalizedMatches = matches.map((match, index) => {
    const previous = matches[index - 1];
    const isRepeat = previous?.passage.messageNumber === match.passage.messageNumber && previous.score >= match.score;
    return isRepeat ? { ...match, score: match.score * REPEATED_MESSAGE_FACTOR } : match;
  });
  // Deduplicate by text, because agents read the same file many times.
  const matchesByText = new Map<string, ScoredPassage>();
  for (const match of penalizedMatches.sort((a, b) => b.score - a.score)) {
    if (matchesByText.size === MAX_RESULTS) break;
    matchesByText.getOrInsert(match.passage.text, match);
  }
  return [...matchesByText.values()];
}

/**
 * Ranks passages by the rarity of the terms that they contain; at equal scores the newer is first. Common words occur
 * in most passages, so a passage is scored only while its upper bound could still put it in the top `MAX_RESULTS`.
 * `messageNumber` restricts the result to one message.
 */
export async function rankPassages(
  indexes: readonly PassageIndex[],
  terms: readonly Term[],
  messageNumber?: number,
): Promise<IndexedPassage[]> {
  const yieldIfDue = createEventLoopYielder();
  const passages = ([] as IndexedPassage[]).concat(...indexes.map((index) => index.passages));
  const weightedTerms = computeTermWeights(passages, indexes, terms);
  const upperBounds = new Float64Array(passages.length);
  const termMasks = new Int32Array(passages.length);
  for (const [bit, { maxScore, positions }] of weightedTerms.entries()) {
    for (const position of positions) {
      upperBounds[position] = (upperBounds[position] ?? 0) + maxScore;
      termMasks[position] = (termMasks[position] ?? 0) | (1 << bit);
    }
  }

  const scoredPassages: ScoredPassage[] = [];
  for (let threshold = Infinity; ;) {
    let maxRemainingBound = 0;
    for (let position = 0; position < upperBounds.length; position++) {
      const upperBound = upperBounds[position] ?? 0;
      if (upperBound < threshold) maxRemainingBound = Math.max(maxRemainingBound, upperBound);
      else {
        upperBounds[position] = 0;
        const passage = passages[position] as IndexedPassage;
        if (messageNumber !== undefined && passage.messageNumber !== messageNumber) continue;
        const score = scorePassage(passage, weightedTerms, termMasks[position] ?? 0);
        if (scoredPassages.push({ passage, position, score }) % PASSAGES_PER_TIME_CHECK === 0) await yieldIfDue();
      }
    }
    await yieldIfDue();
    const topPassages = selectTopPassages(scoredPassages);
    if (maxRemainingBound <= (topPassages[MAX_RESULTS - 1]?.score ?? 0))
      return topPassages.map(({ passage }) => passage);
    threshold = maxRemainingBound * THRESHOLD_FRACTION;
  }
}
