import type { Term } from "./extract-terms.ts";
import { findCandidatePositions, type IndexedPassage, type PassageIndex } from "./passage-index.ts";

/** After this many matches, a term's frequency is extrapolated from the fraction of its candidates that matched. */
const MAX_VERIFIED_MATCHES = 100;

export interface WeightedTerm {
  readonly term: Term;
  /** The score of an exact match. */
  readonly maxScore: number;
  /** The positions of all matching passages. It may include false positives. */
  readonly positions: readonly number[];
}

/** The terms that have a match, weighted by inverse frequency. `passages` concatenates those of `indexes`. */
export function computeTermWeights(
  passages: readonly IndexedPassage[],
  indexes: readonly PassageIndex[],
  terms: readonly Term[],
): WeightedTerm[] {
  const matchedTerms = new Set<string | undefined>();
  return terms.flatMap((term) => {
    if (matchedTerms.has(term.parentWord)) return [];
    const candidates = findCandidatePositions(indexes, term.normalizedText);
    const matches: number[] = [];
    let checkedCount = 0;
    for (const position of candidates) {
      if (matches.length === MAX_VERIFIED_MATCHES) break;
      if (passages[position]?.normalizedText.includes(term.normalizedText)) matches.push(position);
      checkedCount++;
    }
    if (matches.length === 0) return [];
    matchedTerms.add(term.normalizedText);
    const frequency = (matches.length * candidates.length) / checkedCount;
    const maxScore = term.weight * Math.log(1 + passages.length / (frequency + 0.5));
    return { term, maxScore, positions: matches.concat(candidates.slice(checkedCount)) };
  });
}
