import { getCharCode } from "../../util/get-char-code.ts";

const BLOCK_LENGTH = 16;
const HASH_BASE = 31;
/** `HASH_BASE` to the power of `BLOCK_LENGTH`, modulo 2 to the power of 32. */
const LEADING_FACTOR = 0x50a9de01;
/** V8 stores 30 bits without an allocation. */
const HASH_MASK = 0x3fffffff;

function hashBlock(text: string, offset: number): number {
  let hash = 0;
  for (let index = offset; index < offset + BLOCK_LENGTH; index++)
    hash = (Math.imul(hash, HASH_BASE) + getCharCode(text, index)) | 0;
  return hash & HASH_MASK;
}

/**
 * Creates the equivalent of `text.includes` for many long patterns, most of which are absent. An occurrence of such a
 * pattern covers an aligned block of `text`, so `text` is scanned only if the pattern contains one.
 */
export function createInclusionTest(text: string): (pattern: string) => boolean {
  const blockHashes = new Set<number>();
  for (let offset = 0; offset + BLOCK_LENGTH <= text.length; offset += BLOCK_LENGTH)
    blockHashes.add(hashBlock(text, offset));

  function containsBlock(pattern: string): boolean {
    let hash = hashBlock(pattern, 0);
    for (let offset = 0; offset < BLOCK_LENGTH; offset++) {
      if (blockHashes.has(hash)) return true;
      const leadingTerm = Math.imul(getCharCode(pattern, offset), LEADING_FACTOR);
      hash = (Math.imul(hash, HASH_BASE) - leadingTerm + getCharCode(pattern, offset + BLOCK_LENGTH)) & HASH_MASK;
    }
    return false;
  }
  return (pattern) => (pattern.length < 2 * BLOCK_LENGTH || containsBlock(pattern)) && text.includes(pattern);
}
