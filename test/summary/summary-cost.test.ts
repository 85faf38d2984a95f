import { expect, test, vi } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { buildHistory, filterFolds, generateText, repeatSteps, simulateConversation } from "../support/chat.ts";

const LONG_SUMMARY = generateText("Goal: finish the importer.", 1000);
const AGENT_HISTORY = buildHistory(`su${repeatSteps(130)}`, { r: 1000 });

async function runConversation(messages, { summary = LONG_SUMMARY, ...options } = {}) {
  const prompts = [];
  const summarize = ({ prompt }) => prompts.push(prompt) && summary;
  const compactor = createCompactor({ budget: 32_000, summarize, ...options });
  const prepare = (request) => compactor.prepare(request).finally(compactor.idle);
  const folds = filterFolds(await simulateConversation({ prepare }, messages));
  return { prompts, folds };
}

test("an uncached summary of tool steps is deferred by at most one fold, and then covers the gap", async () => {
  const { prompts, folds } = await runConversation(AGENT_HISTORY);
  const statuses = folds.map(({ report }) => report.summary.status).join(" ");
  expect(statuses).toMatch(/^fresh none fresh/);
  expect(statuses).not.toContain("none none");
  const lastCallIndex = Number(/check c(\d+)/.exec(prompts.at(-1).split("<call>").at(-1))[1]);
  for (let index = 3; index <= lastCallIndex; index += 2) expect(prompts.join()).toContain(`<r${index}>`);
  expect(estimateTokens(prompts[1])).toBeLessThan(8000);
});

test("a digest states that a summary is older than its newest entries", async () => {
  const { folds } = await runConversation(AGENT_HISTORY);
  for (const { report } of folds.slice(0, 2))
    expect(report.digest).toMatch(/\(Written at m\d+; later entries are newer.\)\nGoal: finish/);
});

test.each([
  ["the previous summary is short", AGENT_HISTORY, { summary: "Goal: finish." }],
  ["the user has chosen the model", AGENT_HISTORY, { model: "gpt-5-nano" }],
  ["the digest cannot quote the agent's text", buildHistory(`s${"ua".repeat(100)}`, { u: 20, a: 1000 }), {}],
])("every fold gets a new summary if %s", async (_, messages, options) => {
  const { folds } = await runConversation(messages, options);
  expect(new Set(folds.map(({ report }) => report.summary.status))).toEqual(new Set(["fresh"]));
});

test("the instructions state the length", async () => {
  const summarize = vi.fn(() => "Goal: finish.");
  await createCompactor({ summarize }).compact({ messages: AGENT_HISTORY.slice(0, 20) });
  expect(summarize.mock.calls[0][0].system).toMatch(/at most [1-9]\d+ words/);
});
