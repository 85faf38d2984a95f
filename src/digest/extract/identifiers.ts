import { getCharCode } from "../../util/get-char-code.ts";

const LOWER = 1;
const UPPER = 2;
const DIGIT = 4;
const UNDERSCORE = 8;
const JOINER = 16;
const DOT_CODE = 46;

const CHARACTER_CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const charClass = [/[a-z]/, /[A-Z]/, /\d/, /_/, /[.@-]/].findIndex((pattern) =>
    pattern.test(String.fromCharCode(code)),
  );
  return charClass < 0 ? 0 : 1 << charClass;
});

/** Distinguishes `main.go` from `error.code` when no directory precedes it. */
const FILE_EXTENSIONS = new Set(
  (
    "c cc cpp cs css csv dart ex go h hpp html ipynb java js json jsonl jsx kt lock lua md mdx mjs mod pdf php png proto " +
    "py rb rs scala scss sh sql sum svg swift tf toml ts tsx txt vue xlsx xml yaml yml zig"
  ).split(" "),
);
/** A date, a time, a range, a quantity with a unit or a short number. */
const PLAIN_NUMBER = /^(?:\d{5}|\d+(?:m?s|[kKMG]i?B|px)|\d{1,4}-[\d-]+(?:T\d+)?)$/;

const MIN_LENGTH = 5;
const MAX_LENGTH = 100;
const NO_KEYS: readonly number[] = [];

/** An identifier's key is a 28-bit hash, with the shape in the next two bits. */
const SYMBOL_SHAPE = 0;
const MEMBER_SHAPE = 1;
export const FILE_SHAPE = 2;
const ID_SHAPE = 3;
const SHAPE_SHIFT = 28;
export const getIdentifierShape = (key: number): number => key >> SHAPE_SHIFT;

const updateHash = (hash: number, code: number): number => Math.imul(hash ^ code, 0x01000193);
/** The result is nonzero, and small enough for engines to store unboxed. */
const finalizeHash = (hash: number): number => (hash ^ (hash >>> 15)) & ((1 << SHAPE_SHIFT) - 1) || 1;

const classifyCode = (code: number): number => (code < 128 ? (CHARACTER_CLASSES[code] as number) : 0);
const classifyCharacter = (text: string, index: number): number =>
  index < text.length ? classifyCode(getCharCode(text, index)) : 0;

/** Hashes `text`, ignoring whitespace. */
export function hashLine(text: string): number {
  let hash = 0x2c1b3c6d;
  for (let index = 0, { length } = text; index < length; index++) {
    const code = getCharCode(text, index);
    if (code > 32) hash = updateHash(hash, code);
  }
  return finalizeHash(hash);
}

/** Returns the shape, or undefined for a decimal number. */
function classifyDottedIdentifier(text: string, start: number, suffixStart: number, end: number): number | undefined {
  const suffixClass = classifyCharacter(text, suffixStart);
  if (suffixClass === DIGIT && classifyCharacter(text, start) === DIGIT) return undefined;
  const isFile = suffixClass === LOWER && end - suffixStart <= 5 && text[end] !== "(";
  return isFile && (text[start - 1] === "/" || FILE_EXTENSIONS.has(text.slice(suffixStart, end)))
    ? FILE_SHAPE
    : MEMBER_SHAPE;
}

/** Whether the identifier continues after the joiner at `index`, as in `a.b`, `a--b` or `main..HEAD`. */
function continuesAfterJoiner(text: string, index: number): boolean {
  let nextIndex = index + 1;
  while (nextIndex < index + 3 && classifyCharacter(text, nextIndex) === JOINER) nextIndex++;
  return (classifyCharacter(text, nextIndex) & ~JOINER) !== 0;
}

/** Receives each identifier's key and its range in the text. */
type IdentifierVisitor = (key: number, start: number, end: number) => void;

function isIdentifier(text: string, start: number, end: number): boolean {
  if (end - start < MIN_LENGTH || end - start > MAX_LENGTH) return false;
  return (
    classifyCharacter(text, start) !== DIGIT || !(text[start - 1] === "." || PLAIN_NUMBER.test(text.slice(start, end)))
  );
}

const buildKey = (hash: number, shape: number): number => finalizeHash(hash) | (shape << SHAPE_SHIFT);

/**
 * Finds strings that a model cannot guess: symbols, file names, ids and long numbers. A digit, an underscore, a dot or
 * an inner capital distinguishes them from words. `config.maxBytes` yields both `maxBytes` and itself.
 */
export function scanIdentifiers(text: string, visitIdentifier: IdentifierVisitor): void {
  const { length } = text;
  for (let index = 0; index < length; index++) {
    if ((classifyCode(getCharCode(text, index)) & ~JOINER) === 0) continue;
    const start = index;
    let partStart = index;
    let wholeHash = 0;
    let partHash = 0;
    let previousClass = 0;
    let shape: number | undefined;
    for (; index < length; index++) {
      const code = getCharCode(text, index);
      const charClass = classifyCode(code);
      if (charClass === 0 || (charClass === JOINER && !continuesAfterJoiner(text, index))) break;
      wholeHash = updateHash(wholeHash, code);
      if (code === DOT_CODE) {
        if (shape !== undefined && isIdentifier(text, partStart, index))
          visitIdentifier(buildKey(partHash, shape), partStart, index);
        shape = undefined;
        partHash = 0;
        partStart = index + 1;
      } else {
        partHash = updateHash(partHash, code);
        if (charClass === DIGIT && previousClass !== LOWER) shape = ID_SHAPE;
        else if (charClass & (DIGIT | UNDERSCORE) || (charClass === UPPER && previousClass === LOWER))
          shape ??= SYMBOL_SHAPE;
      }
      previousClass = charClass;
    }
    if (shape !== undefined && isIdentifier(text, partStart, index))
      visitIdentifier(buildKey(partHash, shape), partStart, index);
    shape = partStart > start ? classifyDottedIdentifier(text, start, partStart, index) : undefined;
    if (shape !== undefined && isIdentifier(text, start, index))
      visitIdentifier(buildKey(wholeHash, shape), start, index);
  }
}

/** The distinct identifier keys in `text`. */
export function findIdentifiers(text: string): readonly number[] {
  let keys: Set<number> | undefined;
  scanIdentifiers(text, (key) => {
    keys ??= new Set();
    keys.add(key);
  });
  return keys ? [...keys] : NO_KEYS;
}
