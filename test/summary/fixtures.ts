import { describeExecution } from "../../src/compactor/describe-execution.ts";
import { clipResult } from "../../src/digest/clip/clip-result.ts";
import { createSummaryCache } from "../../src/repository/summary-cache.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { createSummaryService } from "../../src/summary/create-summary-service.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { hashStrings } from "../../src/util/hash-strings.ts";

export const buildMessage = (role, text) => ({ role, parts: [{ type: "text", text }] });
export const buildResult = (text) => ({ role: "tool", parts: [{ type: "result", callId: "a", text }] });
export const buildText = (wordCount) => "the quick brown fox jumps over the lazy dog again ".repeat(wordCount / 10);

export const clipResultToChars = (text, maxChars) =>
  clipResult({ text, tokenBudget: maxChars, countTokens: ({ length }) => length });

export function numberMessages(messages) {
  let prefixHash = "";
  return messages.map((message, number) => {
    const hash = hashStrings([JSON.stringify(message)]);
    prefixHash = hashStrings([prefixHash, hash]);
    const tokenCount = estimateTokens(message.parts[0].text) + 4;
    return { number, message, hash, prefixHash, tokenCount, ...message.flags };
  });
}

/** A user message, then responses of about 200 tokens, each with a unique tag. */
export const buildHistory = (length, tag = "tag") => [
  buildMessage("user", `Do the ${tag} task.`),
  ...Array.from({ length: length - 1 }, (_, index) =>
    buildMessage("assistant", `${tag}-${index + 1}. ${buildText(200)}`),
  ),
];

export const buildInput = (messages, overrides = {}) => ({
  messages: numberMessages(messages),
  firstUnfoldedNumber: 0,
  previousSummary: undefined,
  conversationId: "c1",
  model: "gpt-5",
  window: 100_000,
  defaultSummarizer: undefined,
  ...overrides,
});

/** A summary service that records its summarizer's requests in `calls`. */
export function createTestService(getResponse = () => "Notes.", { store = createMemoryStore(), ...overrides } = {}) {
  const calls = [];
  // A summary is stored only in a conversation that exists. The memory store writes synchronously.
  store.put("c1", [{ key: "checkpoint", value: {}, bytes: 2 }]).catch(() => {});
  const outcomes = [];
  const options = { budget: 8_000, summarize: (request) => getResponse(request, calls.push(request)), ...overrides };
  const service = createSummaryService({
    options,
    cache: createSummaryCache(store, options),
    countTokens: estimateTokens,
    clipResult: clipResultToChars,
    describeExecution,
  });
  const onOutcome = ({ model: _, durationMs: __, ...outcome }) => outcomes.push(outcome);
  const scheduleSummary = (input) => service.scheduleSummary({ ...input, onOutcome });
  const generateSummary = (input) => service.generateSummary({ ...input, onOutcome });
  return { ...service, scheduleSummary, generateSummary, calls, outcomes, store };
}
