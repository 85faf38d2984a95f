import { buildTargetRow, formatNumber } from "../support/markdown.mjs";
import { findMaxBy } from "../support/statistics.mjs";

const GROWTH_METRICS = { "cold time": "coldMs", "steady time": "steadyMs", memory: "peakBytes" };

/** Computes the growth of `metric` between consecutive sizes, normalized to a tenfold input. */
function computeGrowthRatios({ name, sizes }, metric) {
  return sizes.slice(1).map((larger, index) => {
    const smaller = sizes[index];
    const ratio = (larger[metric] / smaller[metric]) ** (1 / Math.log10(larger.messageCount / smaller.messageCount));
    return { name: `${name}, ${formatNumber(smaller.messageCount)} to ${formatNumber(larger.messageCount)}`, ratio };
  });
}

/** Each target is evaluated on its worst case, which its row names. */
export function buildScalingTargets(rows) {
  function buildWorstCaseRow(title, cases, maxRatio) {
    const measuredCases = cases.filter(({ ratio }) => !Number.isNaN(ratio));
    const worstCase = findMaxBy(measuredCases, ({ ratio }) => ratio);
    return worstCase ? buildTargetRow(`${title} (${worstCase.name})`, { ratio: worstCase.ratio, maxRatio }) : [];
  }
  const largestSizes = rows.filter(({ isCore }) => isCore).map(({ name, sizes }) => ({ name, ...sizes.at(-1) }));
  const computeRatios = (numerator, denominator) =>
    largestSizes.map((size) => ({ name: size.name, ratio: size[numerator] / size[denominator] }));
  const sizeLabel = `at ${formatNumber(largestSizes[0]?.messageCount)} messages`;
  return [
    buildWorstCaseRow(`Cold time ÷ \`JSON.parse\` ${sizeLabel}`, computeRatios("coldMs", "parseMs"), 10),
    buildWorstCaseRow(`Peak memory ÷ the parsed body ${sizeLabel}`, computeRatios("peakBytes", "parsedBytes"), 3),
    ...Object.entries(GROWTH_METRICS).map(([label, metric]) => {
      const growthRatios = rows.flatMap((row) => computeGrowthRatios(row, metric));
      return buildWorstCaseRow(`Ten times the input: ${label}`, growthRatios, 13);
    }),
  ].flat();
}
