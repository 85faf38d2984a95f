/** Words that share this prefix count as related. It stands in for a stemmer in any language that inflects by suffix. */
const STEM_LENGTH = 4;
const MAX_WORD_LENGTH = 64;

const WORD = /[\p{L}\p{M}\p{N}_]+/gu;
const UNSPACED_RUN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]+/gu;
const HIRAGANA_ONLY = /^\p{sc=Hiragana}+$/u;
const NON_ASCII = /[^\0-\x7f]/;
const COMPOUND = /_|\p{Ll}\p{Lu}/u;
const SUBWORD = /\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+(?!\p{Ll})|\p{N}+/gu;

/** Function words. Most matter because they are common in questions and rare in statements, which inflates their weight. */
const STOP_WORDS = new Set(
  [
    "a an the is are was were be been am do does did has have had of to in on at for and or but if so it its we us our i my me",
    "you your he she his her they their them what which why how where when who whom whose would could should will can with",
    "by from about as that this these those there any some kind type many much s t m d ll re ve please again not no yes",
    "der die das den dem des ein eine einen einem einer und oder ist sind war waren hat habe haben hatte ich mein meine",
    "meinen meinem meiner mir mich du wir er sie es was wer wie wo wann warum welche welcher welches von zu mit im am auf für nicht",
    "и в во на с со по к у о об от для не а но ли же я мы ты вы он она они мой моя мое мои моей моего меня мне это был была",
    "было были что кто как где когда почему зачем какой какая какое какие какого сколько",
    "le la les un une de du et est que qui quel quelle quand où comment pourquoi je mon ma mes",
    "el los las una y qué quién cuál cuándo dónde cómo por para mi yo",
    "什么 怎么 为什 哪里 哪个 多少 时候 我们 我的 你的 是什 的是 请问 一下 的 了 是 我 你 吗 呢 在 什 么 哪 何 私",
  ].flatMap((words) => words.split(" ")),
);

/** Scripts without spaces are indexed by character pairs, and by single characters, which are often whole words. */
function appendUnspacedTerms(run: string, terms: string[]): void {
  const characters = [...run];
  for (const [index, character] of characters.entries()) {
    for (const term of [character, character + (characters[index + 1] ?? "\0")]) {
      if (!term.endsWith("\0") && !STOP_WORDS.has(term) && !HIRAGANA_ONLY.test(term)) terms.push(term);
    }
  }
}

function appendWordTerms(word: string, terms: string[]): void {
  const lowerCase = word.toLowerCase();
  if (STOP_WORDS.has(lowerCase) || lowerCase.length > MAX_WORD_LENGTH) return;
  terms.push(lowerCase);
  // A number or an id has no inflection.
  if (lowerCase.length >= STEM_LENGTH && !/\d/.test(lowerCase)) terms.push(`${lowerCase.slice(0, STEM_LENGTH)}*`);
}

/** The words of `text` in scripts with spaces, and the terms of its other scripts. */
export function splitText(text: string): { readonly words: readonly string[]; readonly unspacedTerms: string[] } {
  const unspacedTerms: string[] = [];
  const spacedText = NON_ASCII.test(text)
    ? text.normalize("NFKC").replace(UNSPACED_RUN, (run) => {
        appendUnspacedTerms(run, unspacedTerms);
        return " ";
      })
    : text;
  return { words: spacedText.match(WORD) ?? [], unspacedTerms };
}

/** The index terms of `word`: itself, its stem, and the words inside an identifier. */
export function analyzeWord(word: string): string[] {
  const terms: string[] = [];
  if (!COMPOUND.test(word)) appendWordTerms(word, terms);
  else if (word.length <= MAX_WORD_LENGTH) {
    terms.push(word.toLowerCase());
    for (const subword of word.match(SUBWORD) ?? []) appendWordTerms(subword, terms);
  }
  return terms;
}

/** The index terms of `text`, with repetitions. */
export function analyzeText(text: string): string[] {
  const { words, unspacedTerms } = splitText(text);
  return unspacedTerms.concat(words.flatMap(analyzeWord));
}
