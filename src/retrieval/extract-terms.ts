import { normalizeText } from "./passage-index.ts";

export interface Term {
  /** The spelling in the query. */
  readonly text: string;
  readonly normalizedText: string;
  readonly weight: number;
  /** The suffix was removed from `normalizedText`, so any suffix matches. */
  readonly isStem?: boolean;
  /** For a subword: its normalized word. A subword is searched for only if that word has no match. */
  readonly parentWord?: string;
}

const MAX_QUERY_LENGTH = 1000;
const MAX_TERMS = 24;
/** The combined weight of a word's subwords, relative to the word. */
const SUBWORDS_WEIGHT = 0.6;

const EDGE_PUNCTUATION = /^[^\p{L}\p{M}\p{N}_]+|[^\p{L}\p{M}\p{N}_]+$/gu;
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]+/gu;
const SUBWORD = /\p{Lu}?[\p{Ll}\p{Lo}\p{M}]{2,}|\p{Lu}{3,}(?!\p{Ll})|\p{N}{2,}/gu;
const ENGLISH_SUFFIX = /(?<=^[a-z]{4,})(?:ing|ed|es|s)$/;

/** These are rare in tool output, so their rarity would give them a high weight. */
const STOP_WORD =
  /^(?:an?|the|is|are|was|were|do|does|did|of|to|in|on|for|and|or|it|we|i|what|which|why|how|where|when)$/i;

function extractBigrams(text: string): string[] {
  const characters = [...text];
  return characters.slice(1).map((character, index) => characters[index] + character);
}

function extractSubwords(word: string): string[] {
  const bigrams = (word.match(UNSPACED_SCRIPT) ?? []).flatMap(extractBigrams);
  const remainder = word.replace(UNSPACED_SCRIPT, " ");
  const subwords = [...remainder.split(/[/\\:(),=\s]+/), ...(remainder.match(SUBWORD) ?? [])];
  return [...new Set([...bigrams, ...subwords.filter(({ length }) => length > 2)])].filter((text) => text !== word);
}

/** The query as a phrase, its words, and their subwords, in that order. */
export function extractTerms(query: string): Term[] {
  const phrase = query.slice(0, MAX_QUERY_LENGTH).replace(/^(["'`])(.+)\1$/s, "$2");
  const words = phrase
    .split(/\s+/)
    .map((word) => word.replace(EDGE_PUNCTUATION, ""))
    .filter((word) => word !== "" && !STOP_WORD.test(word))
    .sort((a, b) => b.length - a.length);
  const terms: Term[] = [
    ...(words.includes(phrase) ? [] : [{ text: phrase, normalizedText: normalizeText(phrase), weight: 1 }]),
    ...words.map((text) => {
      const stem = text.replace(ENGLISH_SUFFIX, "");
      return { text, normalizedText: normalizeText(stem), weight: 1, isStem: stem !== text };
    }),
    ...words.flatMap((word) => {
      const subwords = extractSubwords(word);
      const shared = { weight: SUBWORDS_WEIGHT / subwords.length, parentWord: normalizeText(word) };
      return subwords.map((text) => ({ text, normalizedText: normalizeText(text), ...shared }));
    }),
  ];
  const termsByText = new Map<string, Term>();
  for (const term of terms) termsByText.getOrInsert(term.normalizedText, term);
  return termsByText.values().take(MAX_TERMS).toArray();
}
