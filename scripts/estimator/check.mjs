// Measures the estimator's error against o200k on held-out texts, and its throughput.
//   node scripts/estimator/check.mjs
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { createSeededRandom } from "../create-seeded-random.mjs";
import {
  countExactTokens,
  generateRandomTexts,
  generateRepetitiveTexts,
  loadMessageTexts,
  loadTranslatedTexts,
} from "./corpus.mjs";

const nextRandom = createSeededRandom(2);
const sumNumbers = (numbers) => numbers.reduce((a, b) => a + b, 0);
const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

function measureAccuracy(texts) {
  const [estimates, counts] = [texts.map(estimateTokens), texts.map(countExactTokens)];
  const errors = estimates.map((estimate, index) => estimate / counts[index] - 1);
  const absoluteErrors = errors.map(Math.abs).sort((a, b) => a - b);
  return {
    texts: texts.length,
    median: formatPercent(absoluteErrors[Math.floor(0.5 * absoluteErrors.length)]),
    p95: formatPercent(absoluteErrors[Math.floor(0.95 * absoluteErrors.length)]),
    total: formatPercent(sumNumbers(estimates) / sumNumbers(counts) - 1),
    lowest: formatPercent(errors.reduce((a, b) => Math.min(a, b))),
  };
}

const messages = loadMessageTexts({ heldOut: true });
const lines = messages.flatMap((text) => text.split("\n")).filter((line, index) => line && index % 10 === 0);
const groups = [
  ["messages", messages],
  ["single lines", lines],
  ...loadTranslatedTexts({ heldOut: true, nextRandom }),
  ...generateRandomTexts(nextRandom),
  ["one syllable repeated", generateRepetitiveTexts(nextRandom)],
];
console.table(Object.fromEntries(groups.map(([name, texts]) => [name, measureAccuracy(texts)])));

const ITERATION_COUNT = 20;
const startUsage = process.cpuUsage();
for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) messages.forEach(estimateTokens);
const byteCount = ITERATION_COUNT * sumNumbers(messages.map((text) => Buffer.byteLength(text)));
console.log(`${Math.round(byteCount / process.cpuUsage(startUsage).user)} MB per second of CPU time`);
