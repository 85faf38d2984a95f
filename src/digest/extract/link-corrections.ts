import type { DigestEntry } from "./digest-entry.ts";
import type { IndexedText } from "./index-lines.ts";
import { memoizeWeakly } from "./memoize-weakly.ts";

/** These bound the comparisons of one fold. */
const MAX_CORRECTIONS = 20;
const MAX_CLAIM_DISTANCE = 60;
const MIN_SHARED_WORDS = 2;

/** The first sentence that retracts a claim, and the next one, which usually states what is true. */
export function findCorrectionIndexes({ lines }: IndexedText): number[] {
  const index = lines.findIndex(({ kind }) => kind === "correction");
  return index < 0 ? [] : [index, index + 1].filter((lineIndex) => lineIndex < lines.length);
}

/** In scripts without spaces, each pair of characters counts as a word. */
const WORD = /(?=([\p{sc=Han}\p{sc=Katakana}\p{sc=Hangul}]{2})).|(?:(?![\u2e80-\ud7af])[\p{L}\p{M}\d_]){5,100}/gu;

function findWords(text: string): Set<string> {
  return new Set(Array.from(text.toLowerCase().matchAll(WORD), ([word, pair]) => pair ?? word));
}

const getWords = memoizeWeakly(({ lines }: IndexedText) => findWords(lines.map(({ text }) => text).join(" ")));

/** Refers to each correction from the earlier assistant message that shares the most words with it. */
export function linkCorrections(newestFirst: readonly DigestEntry[]): void {
  const entries = newestFirst.filter(({ type }) => type === "assistant");
  for (const correction of entries.filter(({ retention }) => retention === "correction").slice(0, MAX_CORRECTIONS)) {
    const { content } = correction.excerpts[0] ?? {};
    if (!content) continue;
    const words = findWords(
      findCorrectionIndexes(content)
        .map((index) => content.lines[index]?.text)
        .join(" "),
    );
    const startIndex = entries.indexOf(correction) + 1;
    let claim: DigestEntry | undefined;
    let bestScore = 0;
    for (const entry of entries.slice(startIndex, startIndex + MAX_CLAIM_DISTANCE)) {
      const entryWords = entry.excerpts[0] ? getWords(entry.excerpts[0].content) : new Set();
      const sharedCount = words.intersection(entryWords).size;
      // A long message shares words by chance.
      const score = sharedCount / Math.log(10 + entryWords.size);
      if (sharedCount >= MIN_SHARED_WORDS && score > bestScore) [claim, bestScore] = [entry, score];
    }
    if (!claim || claim.companion) continue;
    claim.companion = correction;
    claim.label += ` (see also the correction in m${correction.number})`;
  }
}
