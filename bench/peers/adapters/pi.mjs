import { extractText } from "../../support/transcripts.mjs";
import { buildTextParts, definePeerAdapter, scaleToWindow } from "../define-peer-adapter.mjs";

// The package entry does not export two of the functions that pi's agent calls before each request.
const importCoreModule = (path) =>
  import(new URL(`core/${path}.js`, import.meta.resolve("@earendil-works/pi-coding-agent")));
const { compact, DEFAULT_COMPACTION_SETTINGS, estimateProjectedContextTokens, prepareCompaction, shouldCompact } =
  await importCoreModule("compaction/compaction");
const { convertToLlm } = await importCoreModule("messages");
const { SessionManager } = await importCoreModule("session-manager");

function toPiMessage({ role, text, calls = [], callId, toolName, usage }) {
  const message = { role, content: buildTextParts(text), timestamp: Date.now() };
  if (role === "tool") return { ...message, role: "toolResult", toolCallId: callId, toolName, isError: false };
  if (role !== "assistant") return { ...message, role: "user" };
  message.content.push(...calls.map(({ id, name, input }) => ({ type: "toolCall", id, name, arguments: input })));
  const { inputTokens: input = 0, outputTokens: output = 0 } = usage ?? {};
  const zeroCounts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const cost = { ...zeroCounts, total: 0 };
  return { ...message, stopReason: "stop", usage: { ...zeroCounts, input, output, totalTokens: input + output, cost } };
}

const fromPiMessage = ({ role, content, toolCallId }) => ({
  role: role === "toolResult" ? "tool" : role,
  text: extractText(content),
  calls: [content]
    .flat()
    .filter(({ type }) => type === "toolCall")
    .map(({ id, name, arguments: input }) => ({ id, name, input })),
  callId: toolCallId,
});

export const createAdapter = definePeerAdapter(({ window, summarize, stopwatch }) => {
  const session = SessionManager.inMemory("/");
  const { reserveTokens, keepRecentTokens } = DEFAULT_COMPACTION_SETTINGS;
  const settings = {
    enabled: true,
    reserveTokens: scaleToWindow(reserveTokens, window),
    keepRecentTokens: scaleToWindow(keepRecentTokens, window),
  };
  const model = { id: "stub", contextWindow: window, maxTokens: 8192 };
  const streamSummary = (_model, { messages }) => ({
    async result() {
      const prompt = messages.map(({ content }) => extractText(content)).join("\n");
      return toPiMessage({ role: "assistant", text: await summarize(prompt) });
    },
  });

  async function compactIfNeeded() {
    const projection = session.buildSessionProjection();
    const branch = session.getBranch();
    const isOverThreshold = shouldCompact(estimateProjectedContextTokens(projection, branch).tokens, window, settings);
    const plan = isOverThreshold && prepareCompaction(branch, settings);
    if (!plan) return projection.messages;
    const [apiKey, headers, instructions, signal, thinking] = [];
    const result = await compact(plan, model, apiKey, headers, instructions, signal, thinking, streamSummary);
    session.appendCompaction(result.summary, result.firstKeptEntryId, result.tokensBefore, result.details);
    return session.buildSessionProjection().messages;
  }

  return async (newMessages) => {
    for (const message of newMessages) session.appendMessage(toPiMessage(message));
    return convertToLlm(await stopwatch.measureTime(compactIfNeeded)).map(fromPiMessage);
  };
});
