import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as foldback from "../../src/index.ts";
import { buildAssistantMessage, buildChatRequest, buildUserMessage } from "../support/chat.ts";
import { resolveReferencePath } from "../support/reference.ts";

const ROLES = { s: "system", u: "user", a: "assistant", t: "assistant", r: "tool" };
const buildStrategyMessages = (pattern, tokenCounts = 1) =>
  [...pattern].map((letter, index) => ({ role: ROLES[letter], tokens: tokenCounts[index] ?? tokenCounts }));
const USAGE_FIELDS = ["inputTokens", "outputTokens", "totalTokens", "cachedTokens", "cost"];

// The keys and their parameter names are those of policy-vectors.json.
const operations = {
  thresholds({ p: pattern, count, cfg: config }) {
    const policy = {
      tokenThreshold: config.tokens,
      turnThreshold: config.turns,
      messageThreshold: config.messages,
      onTurnEnd: config.onTurnEnd,
    };
    const counts = {
      tokenCount: count,
      messageCount: pattern.length,
      turnCount: pattern.split("u").length - 1,
      endsWithUser: pattern.endsWith("u"),
    };
    return foldback.findFiredTrigger(policy, counts, 128_000) !== undefined;
  },
  retainRange({ p: pattern, retain }) {
    const range = foldback.retain(retain)(buildStrategyMessages(pattern));
    return range ? [range.start, range.end] : null;
  },
  evictionWindowValid: ({ value }) =>
    Promise.try(foldback.createCompactor, { evictionWindow: value }).then(
      () => true,
      () => false,
    ),
  usageTotal({ usages }) {
    const toUsageObject = (usage) =>
      Object.fromEntries(USAGE_FIELDS.map((field, index) => [field, usage[index] ?? undefined]));
    const total = foldback.sumUsage(usages.map((usage) => (usage ? toUsageObject(usage) : undefined)));
    return total ? USAGE_FIELDS.map((field) => total[field]) : null;
  },
  async carriedReasoning({ removed, firstKept }) {
    const buildResponse = (reasoning) => ({
      ...buildAssistantMessage("Yes"),
      ...(reasoning && { reasoning_content: reasoning.join("") }),
    });
    const messages = [...removed, firstKept].flatMap((reasoning) => [
      buildUserMessage("Go on"),
      buildResponse(reasoning),
    ]);
    const { request } = await foldback
      .createCompactor({ retentionWindow: 1 })
      .compact(buildChatRequest(messages, "deepseek-reasoner"));
    const { reasoning_content } = request.messages.at(-1);
    return reasoning_content ? [reasoning_content] : null;
  },
  clampTrigger: ({ trigger, window }) => foldback.clampTrigger(trigger, window),
  capSummary: ({ text, max }) => foldback.capSummary(text, max),
  capSummarySplit: ({ max }) =>
    foldback
      .capSummary("x".repeat(2 * max), max)
      .split("…")
      .map(({ length }) => length),
  ceiling: ({ budget, window }) => foldback.ceilingFor({ budget: budget ?? undefined }, window),
  headroomTrigger: ({ budget, minRemaining, window, used }) =>
    foldback.shouldCompact({ budget: budget ?? undefined, minRemaining }, window, used),
  keepRecentCut: ({ p: pattern, tok: tokenCounts, keepTokens, keepTurns }) =>
    foldback.keepRecentCut(buildStrategyMessages(pattern, tokenCounts), { tokens: keepTokens, turns: keepTurns }),
};

const { vectors } = JSON.parse(readFileSync(resolveReferencePath("policy-vectors.json"), "utf8"));

test.each(vectors)("$op $in", async ({ op, in: input, out: expected }) => {
  expect(await operations[op](input)).toEqual(expected);
});
