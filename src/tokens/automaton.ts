// The estimator's model. Each character maps to a symbol, whose weight depends on the current state: the previous
// symbol, and whether it was repeated. scripts/estimator/fit.mjs fits the weights.

/** Printable ASCII maps to the symbols from 0. All digits have the same cost, so they share the symbol of "0". */
const toAsciiSymbol = (character: string): number => character.charCodeAt(0) - 32;
const SPACE = toAsciiSymbol(" ");
const DIGIT = toAsciiSymbol("0");
// These three are states only. o200k splits numbers into groups of 3 digits, and joins the last space to the next word.
const SECOND_DIGIT = toAsciiSymbol("1");
const THIRD_DIGIT = toAsciiSymbol("2");
const INDENT = toAsciiSymbol("3");
// These reuse the symbols of the remaining digits.
const TAB = toAsciiSymbol("4");
const NEWLINE = toAsciiSymbol("5");
const CARRIAGE_RETURN = toAsciiSymbol("6");
const CONTROL = toAsciiSymbol("7");
const TWO_TOKENS = toAsciiSymbol("8");
const THREE_TOKENS = toAsciiSymbol("9");

/** The first code unit of each range whose common code units share a symbol. */
const SCRIPT_RANGE_STARTS = [
  0x80, // Latin-1 punctuation
  0xc0, // accented Latin
  0x370, // Greek
  0x400, // Cyrillic
  0x530, // Armenian
  0x590, // Hebrew
  0x600, // Arabic
  0x900, // Devanagari
  0x980, // other Indic scripts
  0xe00, // Thai
  0xe80, // Lao, Myanmar
  0x10a0, // Georgian
  0x1100, // Khmer
  0x1e00, // Vietnamese
  0x2000, // punctuation, arrows, mathematics
  0x2500, // box drawing
  0x2502, // shapes, dingbats, CJK punctuation
  0x3040, // kana
  0x3100, // Han
  0xac00, // Hangul
  0xd800, // high surrogates of rare characters
  0xd83c, // high surrogates of emoji
  0xd83f,
  0xdc00, // low surrogates
  0xe000, // full-width forms
];
const FIRST_SCRIPT_SYMBOL = toAsciiSymbol("~") + 1;

export const SYMBOL_COUNT = FIRST_SCRIPT_SYMBOL + SCRIPT_RANGE_STARTS.length;
/** A state is the previous symbol, plus `SYMBOL_COUNT` if that symbol was repeated. */
export const STATE_COUNT = 2 * SYMBOL_COUNT;
export const START_STATE = NEWLINE;
/**
 * One weight for each pair of symbols, then one for a run of each symbol.
 * @public for the fitting script
 */
export const WEIGHT_COUNT = SYMBOL_COUNT * SYMBOL_COUNT + SYMBOL_COUNT;

export interface Vocabulary {
  /** The non-ASCII UTF-16 code units that are single tokens or surrogates, in ascending order. */
  readonly commonUnits: readonly number[];
  /** For each block of 64 code units, "2" or "3": the token count of its other characters. */
  readonly rareBlockCosts: string;
}

/** Maps each UTF-16 code unit to its symbol. */
export function buildSymbolTable({ commonUnits, rareBlockCosts }: Vocabulary): Uint8Array {
  const symbols = new Uint8Array(0x10000);
  for (let blockIndex = 0; blockIndex < rareBlockCosts.length; blockIndex++) {
    symbols.fill(
      rareBlockCosts[blockIndex] === "2" ? TWO_TOKENS : THREE_TOKENS,
      64 * blockIndex,
      64 * (blockIndex + 1),
    );
  }
  let scriptIndex = 0;
  for (const codeUnit of commonUnits) {
    while (codeUnit >= (SCRIPT_RANGE_STARTS[scriptIndex + 1] ?? Infinity)) scriptIndex++;
    symbols[codeUnit] = FIRST_SCRIPT_SYMBOL + scriptIndex;
  }
  symbols.fill(CONTROL, 0, 128).fill(DIGIT, 48, 58);
  for (let codeUnit = 32; codeUnit < 127; codeUnit++)
    if (codeUnit < 48 || codeUnit > 57) symbols[codeUnit] = codeUnit - 32;
  symbols.set([TAB, NEWLINE, CONTROL, CONTROL, CARRIAGE_RETURN], 9);
  return symbols;
}

export function getNextState(state: number, symbol: number): number {
  if (symbol === DIGIT) return state === DIGIT ? SECOND_DIGIT : state === SECOND_DIGIT ? THIRD_DIGIT : DIGIT;
  if (symbol === SPACE) return state === SPACE || state === INDENT ? INDENT : SPACE;
  return state % SYMBOL_COUNT === symbol ? SYMBOL_COUNT + symbol : symbol;
}

export function getWeightIndex(state: number, symbol: number): number {
  return state === SYMBOL_COUNT + symbol
    ? SYMBOL_COUNT * SYMBOL_COUNT + symbol
    : (state % SYMBOL_COUNT) * SYMBOL_COUNT + symbol;
}

/** No token spans two words, so the word count is a lower bound on the estimate. */
export function startsWord(state: number, symbol: number): boolean {
  const followsSpace = state === SPACE || state === INDENT;
  return followsSpace && (symbol === DIGIT || (symbol > SPACE && symbol < DIGIT) || symbol > THREE_TOKENS);
}

/** The weight of one token. Weights are stored as one-byte square roots, so their resolution is highest near zero. */
export const WEIGHT_PER_TOKEN = 128 * 128;
