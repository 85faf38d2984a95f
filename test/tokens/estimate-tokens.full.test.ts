import { expect, test } from "vitest";
import { countExactTokens, loadMessageTexts } from "../../scripts/estimator/corpus.mjs";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";

test("on held-out transcripts, the median error is within 4% and the 95th percentile within 12%", () => {
  const errors = loadMessageTexts({ heldOut: true })
    .map((text) => Math.abs(estimateTokens(text) / countExactTokens(text) - 1))
    .sort((a, b) => a - b);
  expect(errors.length).toBeGreaterThan(1_000);
  expect(errors[Math.floor(0.5 * errors.length)]).toBeLessThanOrEqual(0.04);
  expect(errors[Math.floor(0.95 * errors.length)]).toBeLessThanOrEqual(0.12);
});
