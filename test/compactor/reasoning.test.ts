import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { buildUserMessage, generateText } from "../support/chat.ts";
import { enforceRules, findValidationError } from "../support/provider/enforce-rules.ts";

const getThinkingBlocks = ({ messages }) =>
  messages.flatMap(({ content }) => (Array.isArray(content) ? content : [])).filter(({ type }) => type === "thinking");

/** Runs a tool loop against a mock Claude that binds each thinking signature to the preceding request. */
async function runToolLoop({
  model,
  thinking,
  historyMode = "full",
  hasThinking = () => true,
  options = {},
  editMessages = undefined,
}) {
  const compactor = createCompactor({ budget: 3500, ...options });
  const results = [];
  let messages = [buildUserMessage("Tidy the repository")];
  for (let step = 0; step < 30; step++) {
    editMessages?.(step, messages);
    const request = { model, max_tokens: 4000, thinking, messages };
    let prepared = await compactor.prepare(request);
    if (editMessages && findValidationError("anthropic", prepared.request))
      prepared = await prepared.recover({ kind: "signature" });
    results.push(prepared);
    const signThinking = enforceRules({ format: "anthropic", body: prepared.request, model });
    const thinkingBlock = {
      type: "thinking",
      thinking: `thought ${step}.`,
      signature: signThinking(`thought ${step}.`),
    };
    const output = generateText(`out${step}`, step === 12 ? 5000 : 250);
    messages = [
      ...(historyMode === "full" ? messages : prepared.request.messages),
      {
        role: "assistant",
        content: [
          ...(hasThinking(step) ? [thinkingBlock] : []),
          { type: "tool_use", id: `t${step}`, name: "run", input: {} },
        ],
      },
      buildUserMessage([{ type: "tool_result", tool_use_id: `t${step}`, content: output }]),
    ];
  }
  return results;
}

const boundThinking = { model: "claude-opus-5-5", thinking: { type: "adaptive" } };
const portableThinking = {
  model: "claude-sonnet-4-5",
  thinking: { type: "enabled", budget_tokens: 1024 },
  hasThinking: (step) => step === 0,
};

test.each(["full", "replace"])(
  "a fold permanently removes bound thinking, and later thinking is retained (%s history)",
  async (historyMode) => {
    const results = await runToolLoop({ ...boundThinking, historyMode });
    let lastFoldStep = 0;
    for (const [step, { request, report }] of results.entries()) {
      if (report.action === "folded") {
        lastFoldStep = step;
        expect(report.digest).toMatch(/thought \d+\./);
      }
      const expected = Array.from({ length: step - lastFoldStep }, (_, offset) => `thought ${lastFoldStep + offset}.`);
      expect(getThinkingBlocks(request).map(({ thinking }) => thinking)).toEqual(expected);
    }
    expect(lastFoldStep).toBeGreaterThan(15);
  },
);

test("after the caller edits an old step, one recovery makes all later requests valid", async () => {
  const editMessages = (step, messages) => {
    if (step === 3) messages[2].content[0].content = "edited";
  };
  const results = await runToolLoop({ ...boundThinking, editMessages, options: { budget: 100_000 } });
  expect(getThinkingBlocks(results[3].request)).toEqual([]);
  expect(getThinkingBlocks(results[5].request).map(({ thinking }) => thinking)).toEqual(["thought 3.", "thought 4."]);
});

test.each(["full", "replace"])(
  "portable thinking moves to the first retained response (%s history)",
  async (historyMode) => {
    const { request } = (await runToolLoop({ ...portableThinking, historyMode })).at(-1);
    const first = request.messages.find(({ role }) => role === "assistant");
    expect(first.content[0].thinking).toBe("thought 0.");
    expect(first.content[1].id).not.toBe("t0");
  },
);

test("a retained response that has thinking receives no carried thinking", async () => {
  const { request } = (await runToolLoop({ ...portableThinking, hasThinking: () => true })).at(-1);
  for (const { content } of request.messages.filter(({ role }) => role === "assistant")) {
    expect(content.map(({ thinking, id }) => thinking ?? id)).toEqual([
      `thought ${content[1].id.slice(1)}.`,
      content[1].id,
    ]);
  }
});

test("carryReasoning: false omits reasoning from the digest", async () => {
  const results = await runToolLoop({ ...boundThinking, options: { carryReasoning: false } });
  expect(results.findLast(({ report }) => report.digest).report.digest).not.toContain("thought");
});
