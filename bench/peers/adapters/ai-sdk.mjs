// The AI SDK has helper functions but no compactor. These are its two documented recipes, with scaled thresholds.
import {
  createSummaryMessage,
  extractSummary,
  mapToolResults,
  pruneMessages,
  splitMessages,
  validateModelMessages,
} from "ai";
import { extractText } from "../../support/transcripts.mjs";
import { buildTextParts, definePeerAdapter, renderPrompt, scaleToWindow } from "../define-peer-adapter.mjs";

const THRESHOLD_TOKENS = 100_000;
const MAX_OLD_RESULT_CHARS = 2_000;

function toAiSdkMessage({ role, text, calls, callId: toolCallId, toolName }) {
  if (role === "tool") {
    return { role, content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value: text } }] };
  }
  if (role !== "assistant") return { role, content: text };
  const parts = calls.map(({ id, name, input }) => ({ type: "tool-call", toolCallId: id, toolName: name, input }));
  return { role, content: [...buildTextParts(text), ...parts] };
}

function fromAiSdkMessage({ role, content }) {
  if (role === "tool")
    return content.map(({ toolCallId, output }) => ({ role, text: output.value, callId: toolCallId }));
  const calls = [content].flat().filter(({ type }) => type === "tool-call");
  return {
    role,
    text: extractText(content),
    calls: calls.map(({ toolCallId, toolName, input }) => ({ id: toolCallId, name: toolName, input })),
  };
}

function truncateOldResult({ output: { value }, exchangesFromEnd }) {
  if (exchangesFromEnd <= 2 || value.length <= MAX_OLD_RESULT_CHARS) return undefined;
  return { type: "text", value: `${value.slice(0, MAX_OLD_RESULT_CHARS)}\n...[truncated]` };
}

const RECIPES = {
  pruneHistory({ messages, thresholdTokens }) {
    if (JSON.stringify(messages).length / 4 <= thresholdTokens) return messages;
    return pruneMessages({ messages, reasoning: "all", toolCalls: "before-last-3-messages", emptyMessages: "remove" });
  },

  async summarizeHistory({ messages: previousMessages, thresholdTokens, inputTokens, summarize, stopwatch }) {
    const messages = mapToolResults(previousMessages, truncateOldResult);
    if (inputTokens < thresholdTokens) return messages;
    // The documented recipe keeps the current turn, so it would never summarize a single long task.
    const { system, custom, older, recent } = splitMessages({
      messages,
      keepRecentExchanges: 4,
      keepCurrentTurn: false,
    });
    if (older.length === 0) return messages;
    const extracted = extractSummary(older);
    const prompt = stopwatch.excludeTime(() =>
      renderPrompt([extracted.summary ?? [], extracted.messages].flat().flatMap(fromAiSdkMessage)),
    );
    const summary = createSummaryMessage(await summarize(prompt));
    const validation = validateModelMessages({
      messages: [...system, ...custom, summary, ...recent],
      previousMessages,
    });
    if (!validation.valid) throw new Error(validation.issues[0].message);
    return validation.messages;
  },
};

export const createAdapter = definePeerAdapter(({ settings, window, summarize, stopwatch }) => {
  const thresholdTokens = scaleToWindow(THRESHOLD_TOKENS, window);
  let messages = [];
  return async (newMessages) => {
    messages.push(...newMessages.map(toAiSdkMessage));
    const inputTokens = newMessages[0]?.usage?.inputTokens ?? 0;
    const recipeInput = { messages, thresholdTokens, inputTokens, summarize, stopwatch };
    messages = await stopwatch.measureTime(() => RECIPES[settings.recipe](recipeInput));
    return messages.flatMap(fromAiSdkMessage);
  };
});
