import * as automaton from "./automaton.ts";
import { COMMON_UNIT_GAPS, RARE_BLOCK_COSTS, WEIGHT_ROOTS } from "./estimator-weights.ts";
import { BLOCK_LENGTH, computeMinRunTokens, countUnmergedSymbols } from "./repetitive-text.ts";

const { START_STATE, STATE_COUNT, SYMBOL_COUNT, WEIGHT_PER_TOKEN } = automaton;

const symbolTable = new Uint8Array(0x10000);
/** For each state and symbol: the weight in bits 16 to 31, a word-start flag in bit 15, and the next row's offset. */
const transitionTable = new Uint32Array(STATE_COUNT * SYMBOL_COUNT);
let isInitialized = false;

/** Runs on first use, so that importing the module stays fast. */
function initializeTables(): void {
  let codeUnit = 0;
  const commonUnits = COMMON_UNIT_GAPS.split(",").map((gap) => (codeUnit += Number(gap) + 1));
  symbolTable.set(automaton.buildSymbolTable({ commonUnits, rareBlockCosts: RARE_BLOCK_COSTS }));
  const weightRoots = Uint8Array.fromBase64(WEIGHT_ROOTS);
  for (let state = 0; state < STATE_COUNT; state++) {
    for (let symbol = 0; symbol < SYMBOL_COUNT; symbol++) {
      const weight = (weightRoots[automaton.getWeightIndex(state, symbol)] as number) ** 2;
      const wordFlag = Number(automaton.startsWord(state, symbol));
      const nextRowOffset = automaton.getNextState(state, symbol) * SYMBOL_COUNT;
      transitionTable[state * SYMBOL_COUNT + symbol] = (weight << 16) | (wordFlag << 15) | nextRowOffset;
    }
  }
  isInitialized = true;
}

/** Estimates the o200k token count of `text`, in one pass with two table lookups per character. */
export function estimateTokens(text: string): number {
  if (!isInitialized) initializeTables();
  let rowOffset = START_STATE * SYMBOL_COUNT;
  let totalWeight = 0;
  let wordCount = 0;
  const { length } = text;
  for (let blockStart = 0; blockStart < length; blockStart += BLOCK_LENGTH) {
    const blockEnd = Math.min(length, blockStart + BLOCK_LENGTH);
    let blockWeight = 0;
    let unitBits = 0;
    const previousWordCount = wordCount;
    for (let index = blockStart; index < blockEnd; index++) {
      // `text.charCodeAt` becomes megamorphic across V8's string representations, which makes this loop 4 times slower.
      const codeUnit = String.prototype.charCodeAt.call(text, index);
      const transition = transitionTable[rowOffset + (symbolTable[codeUnit] as number)] as number;
      blockWeight += transition >>> 16;
      unitBits |= codeUnit;
      wordCount += (transition >>> 15) & 1;
      rowOffset = transition & 0x7fff;
    }
    // The block's highest code unit is from U+2000 to U+3FFF.
    const mayHaveSymbols = unitBits >> 13 === 1;
    const mayBeRun = wordCount === previousWordCount && blockEnd - blockStart === BLOCK_LENGTH;
    const minTokens = Math.max(
      mayHaveSymbols ? countUnmergedSymbols(text, blockStart) : 0,
      mayBeRun ? computeMinRunTokens(text, blockStart) : 0,
    );
    totalWeight += Math.max(blockWeight, minTokens * WEIGHT_PER_TOKEN);
  }
  return text === "" ? 0 : Math.max(1, wordCount, Math.round(totalWeight / WEIGHT_PER_TOKEN));
}
