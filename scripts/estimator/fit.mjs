// Fits the estimator's weights to o200k, and writes src/tokens/estimator-weights.ts.
//   node scripts/estimator/fit.mjs [SOURCE_DIRECTORY...]

import { writeFileSync } from "node:fs";
import * as automaton from "../../src/tokens/automaton.ts";
import { createSeededRandom } from "../create-seeded-random.mjs";
import {
  countExactTokens,
  generateRandomTexts,
  loadMessageTexts,
  loadSourceTexts,
  loadTranslatedTexts,
  sampleItems,
} from "./corpus.mjs";

const nextRandom = createSeededRandom(1);
const EPOCH_COUNT = 40;
const MAX_WEIGHT = 255 ** 2 / automaton.WEIGHT_PER_TOKEN;

function buildVocabulary() {
  const isSurrogate = (codeUnit) => codeUnit >= 0xd800 && codeUnit < 0xe000;
  const codeUnits = Array.from({ length: 0x10000 }, (_, codeUnit) => codeUnit);
  const costs = codeUnits.map((codeUnit) =>
    isSurrogate(codeUnit) ? 1 : countExactTokens(String.fromCharCode(codeUnit)),
  );
  const countThreeTokenUnits = (block) => costs.slice(64 * block, 64 * (block + 1)).filter((cost) => cost === 3).length;
  return {
    commonUnits: codeUnits.filter((codeUnit) => codeUnit >= 128 && costs[codeUnit] === 1),
    rareBlockCosts: Array.from({ length: 1024 }, (_, block) => (countThreeTokenUnits(block) > 32 ? 3 : 2)).join(""),
  };
}

const { commonUnits, rareBlockCosts } = buildVocabulary();
const symbols = automaton.buildSymbolTable({ commonUnits, rareBlockCosts });

/** `underestimatePenalty` multiplies the loss of a low estimate; `margin` multiplies the target token count. */
function buildSample(text, { sampleWeight = 1, underestimatePenalty = 1, margin = 1 } = {}) {
  const frequencies = new Map();
  let state = automaton.START_STATE;
  for (let position = 0; position < text.length; position++) {
    const symbol = symbols[text.charCodeAt(position)];
    const index = automaton.getWeightIndex(state, symbol);
    frequencies.set(index, (frequencies.get(index) ?? 0) + 1);
    state = automaton.getNextState(state, symbol);
  }
  const [indexes, counts] = [Int32Array.from(frequencies.keys()), Int32Array.from(frequencies.values())];
  return { indexes, counts, tokens: margin * countExactTokens(text), sampleWeight, underestimatePenalty };
}

const messages = loadMessageTexts({ heldOut: false });
const lines = [...new Set(messages.flatMap((text) => text.split("\n")))].filter(Boolean);
const buildGroupSamples = (groups, options) =>
  groups.flatMap(([, texts]) => texts.map((text) => buildSample(text, options)));
const samples = [
  ...messages.map((text) => buildSample(text)),
  ...sampleItems(lines, 30_000, nextRandom).map((text) => buildSample(text, { sampleWeight: 0.3 })),
  ...loadSourceTexts(["node_modules/", ...process.argv.slice(2)], nextRandom).map((text) => buildSample(text)),
  ...buildGroupSamples(loadTranslatedTexts({ heldOut: false, nextRandom }), {
    sampleWeight: 0.2,
    underestimatePenalty: 4,
  }),
  ...buildGroupSamples(generateRandomTexts(nextRandom), { sampleWeight: 0.3, underestimatePenalty: 4, margin: 1.04 }),
];

/** A symbol pair that occurs in no sample keeps the cost of its second character in isolation. */
function buildInitialWeights() {
  const isolatedCosts = new Float64Array(automaton.SYMBOL_COUNT).fill(1);
  isolatedCosts[symbols[0x700]] = 2;
  isolatedCosts[symbols[0x3400]] = 3;
  const weights = Float64Array.from(
    { length: automaton.WEIGHT_COUNT },
    (_, index) => isolatedCosts[index % automaton.SYMBOL_COUNT],
  );
  const frequencies = new Float64Array(automaton.WEIGHT_COUNT);
  for (const { indexes, counts } of samples)
    for (const [position, index] of indexes.entries()) frequencies[index] += counts[position];
  // A more frequent pair is more likely to be in the vocabulary.
  return weights.map((weight, index) =>
    weight > 1 ? weight : Math.max(0.1, 1 - Math.log10(1 + frequencies[index]) / 6),
  );
}

/** Only runs may have a weight near 0. Otherwise a text such as "erererer" would count as 0 tokens at any length. */
const minWeights = Float64Array.from({ length: automaton.WEIGHT_COUNT }, () => 0.06);
for (let symbol = 0; symbol < automaton.SYMBOL_COUNT; symbol++) {
  let state = symbol;
  for (let repeat = 0; repeat < 2; repeat++) {
    minWeights[automaton.getWeightIndex(state, symbol)] = 1 / 128;
    state = automaton.getNextState(state, symbol);
  }
}

/** Adagrad on the relative error, with a Huber loss to bound the gradient of outliers. */
function fitWeights(weights) {
  const squaredGradientSums = new Float64Array(weights.length).fill(1e-4);
  for (let epoch = 0; epoch < EPOCH_COUNT; epoch++) {
    const learningRate = 0.12 * (1 - epoch / EPOCH_COUNT);
    for (const { indexes, counts, tokens, sampleWeight, underestimatePenalty } of sampleItems(
      samples,
      samples.length,
      nextRandom,
    )) {
      let estimate = 0;
      for (let position = 0; position < indexes.length; position++)
        estimate += counts[position] * weights[indexes[position]];
      const scale = tokens + 10;
      const error = Math.max(-0.15, Math.min(0.15, (estimate - tokens) / scale));
      const slope = (10 * sampleWeight * (error < 0 ? underestimatePenalty : 1) * error) / scale;
      for (let position = 0; position < indexes.length; position++) {
        const [index, gradient] = [indexes[position], slope * counts[position]];
        squaredGradientSums[index] += gradient ** 2;
        weights[index] = Math.max(
          minWeights[index],
          Math.min(MAX_WEIGHT, weights[index] - (learningRate * gradient) / Math.sqrt(squaredGradientSums[index])),
        );
      }
    }
  }
  return weights;
}

/** Literary Chinese takes one token per character, which is more than the training texts take, and other scripts vary too. */
function addSafetyMargin(weight, index) {
  const symbol = index % automaton.SYMBOL_COUNT;
  if (symbol === symbols["的".charCodeAt(0)]) return Math.max(1, weight);
  return symbols.subarray(0, 128).includes(symbol) ? weight : Math.min(MAX_WEIGHT, 1.04 * weight);
}

const weightRoots = Uint8Array.from(fitWeights(buildInitialWeights()).map(addSafetyMargin), (weight) =>
  Math.round(Math.sqrt(weight * automaton.WEIGHT_PER_TOKEN)),
);
const gaps = commonUnits.map((codeUnit, position) => codeUnit - (commonUnits[position - 1] ?? 0) - 1 || "");
writeFileSync(
  "src/tokens/estimator-weights.ts",
  `// Generated by scripts/estimator/fit.mjs. automaton.ts describes the model.

/** For each common UTF-16 code unit, the number of code units between it and the previous one. */
export const COMMON_UNIT_GAPS: string =
  "${gaps.join(",")}";

export const RARE_BLOCK_COSTS: string =
  "${rareBlockCosts}";

/** The square root of each weight, as one byte, in base64. */
export const WEIGHT_ROOTS: string =
  "${weightRoots.toBase64()}";
`,
);
