import { type Interruptible, SLICE_LENGTH } from "./yield-to-event-loop.ts";

const BASE32_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz";
/** Reused, because concatenation would allocate a string for each digit. */
const digitCodes = Array.from({ length: 24 }, () => 0);

interface HashState {
  a: number;
  b: number;
  c: number;
  d: number;
}

const createState = (): HashState => ({ a: 0x6a09e667, b: 0x3c6ef372, c: 0x510e527f, d: 0x1f83d9ab });

/** Mixes up to `SLICE_LENGTH` characters of `text` into `state`, and returns whether any remain. */
function mixSlice(state: HashState, text: string, startIndex: number): boolean {
  let { a, b, c, d } = state;
  const { length } = text;
  // The iteration past the end mixes in `length`, so that the boundaries between texts affect the hash.
  const endIndex = Math.min(length + 2, startIndex + SLICE_LENGTH);
  for (let index = startIndex; index < endIndex; index += 2) {
    // Called through the prototype: `text.charCodeAt` becomes megamorphic across V8's string representations.
    const low = index < length ? String.prototype.charCodeAt.call(text, index) : ~length;
    const word = index + 1 < length ? low | (String.prototype.charCodeAt.call(text, index + 1) << 16) : low;
    a = Math.imul(a ^ word, 0x85ebca6b);
    a = (a << 13) | (a >>> 19);
    // Each sum is truncated to 32 bits, because an overflow deoptimizes the loop.
    b = Math.imul((b + word) | 0, 0xc2b2ae35);
    b = ((b << 17) | (b >>> 15)) ^ a;
    c = Math.imul(c ^ a, 0x27d4eb2f);
    c = (c << 15) | (c >>> 17);
    d = Math.imul(d ^ b, 0x165667b1);
    d = (((d << 11) | (d >>> 21)) + c) | 0;
  }
  state.a = a;
  state.b = b;
  state.c = c;
  state.d = d;
  return endIndex < length + 2;
}

function encodeState({ a, b, c, d }: HashState): string {
  const first = mixBits(a ^ mixBits(b ^ mixBits(c ^ mixBits(d))));
  encodeBase32(first, 0);
  encodeBase32(mixBits((b + first) | 0), 6);
  encodeBase32(mixBits((c + first) | 0), 12);
  encodeBase32(mixBits((d + first) | 0), 18);
  return String.fromCharCode(...digitCodes);
}

/**
 * A 120-bit hash of `texts`, as 24 base-32 digits. Stored records contain it, so its output must never change.
 * It is not cryptographic: Web Crypto is asynchronous and needs UTF-8, which costs several times as much per request.
 */
export function hashStrings(texts: readonly string[]): string {
  const state = createState();
  for (const text of texts) for (let index = 0; mixSlice(state, text, index);) index += SLICE_LENGTH;
  return encodeState(state);
}

/** Equals `hashStrings`, and yields inside long texts. */
export function* hashStringsInSlices(texts: readonly string[]): Interruptible<string> {
  const state = createState();
  for (const text of texts) {
    // The first slice of a concatenated text also flattens it.
    if (text.length > SLICE_LENGTH) yield;
    for (let index = 0; mixSlice(state, text, index); index += SLICE_LENGTH) yield;
  }
  return encodeState(state);
}

function mixBits(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** Writes the low 30 bits of `word` to `digitCodes`, least significant digit first. */
function encodeBase32(word: number, offset: number): void {
  for (let index = 0; index < 6; index++)
    digitCodes[offset + index] = BASE32_DIGITS.charCodeAt((word >>> (5 * index)) & 31);
}
