import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { RECALL_TOOL } from "../../src/retrieval/recall-tool.ts";
import { startProvider } from "../support/provider/index.ts";
import { runIsolated } from "./run-isolated.ts";

const BUDGET = 24_000;
const SUMMARY_TEXT = "Goal: audit the modules. State: the audit is going well.";
const getModulePath = (step) => `src/module${step}.ts`;
const CHECKSUM = Buffer.from(getModulePath(3)).toString("hex");

/** Reads a file at each step, two at every seventh, and recalls the third file at the end. */
function createReplyScript(steps) {
  let step = 0;
  return ({ isSummary }) => {
    if (isSummary) return { text: SUMMARY_TEXT };
    step++;
    if (step > steps) return { text: "The audit is done." };
    if (step === steps) return { calls: [{ name: RECALL_TOOL.name, input: { query: CHECKSUM } }] };
    const paths = [getModulePath(step), ...(step % 7 ? [] : [`test/module${step}.ts`])];
    return { calls: paths.map((path) => ({ name: "read_file", input: { path } })) };
  };
}

export async function runToolLoop({ agent, steps = 300, window = BUDGET, options = { budget: BUDGET }, ...rest }) {
  const provider = await startProvider({ window: window + 3000, reply: createReplyScript(steps) });
  onTestFinished(provider.close);
  const file = fileURLToPath(new URL(`agents/${agent}.mjs`, import.meta.url));
  await runIsolated([file, JSON.stringify({ url: provider.url, options, ...rest })]);
  const accepted = provider.requests.filter(({ rejection }) => !rejection);
  const clientRequests = accepted.filter(({ isSummary }) => !isSummary);
  expect(clientRequests).toHaveLength(steps + 1);
  expect(clientRequests.at(-1).raw).toContain("Never touch the billing_ledger table.");
  expect(clientRequests.at(-1).lastText).toContain(`checksum of ${getModulePath(3)}: ${CHECKSUM}`);
  return { clientRequests, summaries: accepted.filter(({ isSummary }) => isSummary), rejections: provider.rejections };
}

const computeCacheHitRate = (requests) =>
  requests.reduce((sum, { cachedTokens }) => sum + cachedTokens, 0) /
  requests.reduce((sum, { tokens }) => sum + tokens, 0);

export function expectCleanRun({ clientRequests, summaries, rejections }, { summary = "in context" } = {}) {
  expect(rejections).toEqual([]);
  expect(Math.max(...clientRequests.map(({ tokens }) => tokens))).toBeLessThanOrEqual(BUDGET);
  expect(computeCacheHitRate(clientRequests)).toBeGreaterThan(0.85);
  expect(clientRequests.at(-1).raw.includes(SUMMARY_TEXT)).toBe(summary !== "none");
  if (summary === "in context") expect(computeCacheHitRate(summaries)).toBeGreaterThanOrEqual(0.9);
}
