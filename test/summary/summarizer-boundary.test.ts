import { expect, test } from "vitest";
import { buildHistory, buildInput, buildMessage, buildResult, createTestService } from "./fixtures.ts";

const SECRET = ["ghp", "Not4Real".repeat(5)].join("_");
const previousSummary = { text: `Uses ${SECRET}.`, through: 0 };

function buildSecretInput(overrides = {}) {
  const call = { type: "call", id: "a", name: "run", arguments: JSON.stringify({ command: `echo\n${SECRET}` }) };
  const messages = [
    ...buildHistory(10),
    buildMessage("user", `Use ${SECRET}`),
    { role: "assistant", parts: [{ type: "reasoning", text: SECRET }, call] },
    buildResult(`${SECRET} `.repeat(400)),
  ];
  return buildInput(messages, { previousSummary, focus: SECRET, ...overrides });
}

test.each([undefined, 900, 1500])("redacts before truncating to %s characters", async (maxTranscriptChars) => {
  const { generateSummary, calls } = createTestService(undefined, { maxTranscriptChars });
  const input = buildSecretInput();
  await generateSummary(input);
  expect(calls[0].prompt).toContain("[REDACTED]");
  expect(JSON.stringify(calls)).not.toMatch(/Not4|Real/);
  expect(input).toEqual(buildSecretInput());
});

test.each([
  [{ summarize: undefined }, true],
  [{ summarize: undefined, model: "other" }, false],
  [{ redactSecrets: false }, true],
  [{}, false],
])("with the options %o, the prompt contains credentials: %s", async (options, expected) => {
  const prompts = [];
  const summarize = ({ prompt }) => `Notes ${prompts.push(prompt)}.`;
  const { generateSummary } = createTestService(summarize, options);
  await generateSummary(buildSecretInput({ defaultSummarizer: { summarize } }));
  expect(prompts[0].includes(SECRET)).toBe(expected);
});

test.each(["Sorry, no.", "<think>Hm", { text: "No.", finish: "refusal" }])(
  "the response %j does not replace the previous summary",
  async (response) => {
    const outcome = await createTestService(() => response).generateSummary(buildSecretInput());
    expect(outcome).toMatchObject({ status: "failed", summary: previousSummary });
  },
);

test.each([
  ["many", undefined],
  [{ inputTokens: Number.NaN, outputTokens: -1, cost: 1n }, undefined],
  [
    { inputTokens: 5, outputTokens: "2", cost: 0.5, extra: 1 },
    { inputTokens: 5, cost: 0.5 },
  ],
])("retains only the valid fields of the usage %o", async (usage, expected) => {
  const { summary } = await createTestService(() => ({ text: "Notes.", usage })).generateSummary(buildSecretInput());
  expect([summary.text, summary.usage]).toEqual(["Notes.", expected]);
});
