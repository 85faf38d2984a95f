// Times recall on the transcripts, concatenated into one long history and folded once.
import { createCompactor, createMemoryStore, estimateTokens } from "../dist/index.js";
import { formatNumber, renderTable } from "./support/markdown.mjs";
import { computeMedian, computeQuantile, measureDurationMs, measureEachDurationMs } from "./support/statistics.mjs";
import { readTranscripts } from "./support/transcripts.mjs";

const HISTORY_TOKEN_COUNTS = [1e6, 1e7];
const MAX_QUERY_COUNT = 200;

function buildHistory(recordedMessages, minTokenCount) {
  const history = [];
  for (let tokenCount = 0; tokenCount < minTokenCount;) {
    const message = recordedMessages[history.length % recordedMessages.length];
    history.push(message);
    tokenCount += estimateTokens(message.content + (message.tool_calls?.map((call) => call.function.arguments) ?? ""));
  }
  return [...history, { role: "user", content: "Go on." }];
}

function buildQueries(history) {
  const sampleEvenly = (items) => items.filter((_, index) => index % Math.ceil(items.length / MAX_QUERY_COUNT) === 0);
  function buildSearchQueries(role, pattern) {
    const matches = history.flatMap((message) => (message.role === role && message.content.match(pattern)) || []);
    return sampleEvenly([...new Set(matches)]).map((query) => ({ query }));
  }
  return {
    "By id": sampleEvenly([...history.keys()]).map((number) => ({ id: `m${number}` })),
    "A search for a name": buildSearchQueries("tool", /\b[a-z]+[A-Z_.]\w{3,}/g),
    "A search for a path": buildSearchQueries("tool", /(?:\/[\w.-]+){3,}/g),
    "A search for twelve words": buildSearchQueries("assistant", /^(?:\S+ ){12}/g),
  };
}

async function measureRecall(history) {
  const compactor = createCompactor({ budget: 16_000, store: createMemoryStore({ maxBytes: 2 ** 30 }) });
  const result = await compactor.prepare(history, { format: "openai-chat", scope: crypto.randomUUID() });
  const firstSearchMs = await measureDurationMs(() => result.recall({ query: "index" }));
  const durationsByKind = { "The first search, which builds the index": [firstSearchMs] };
  for (const [kind, queries] of Object.entries(buildQueries(history))) {
    durationsByKind[kind] = await measureEachDurationMs(queries, result.recall);
  }
  return durationsByKind;
}

export async function runBenchmark(options) {
  const recordedMessages = (await readTranscripts(options)).flatMap(({ messages }) =>
    messages.filter(({ role }) => role !== "system"),
  );
  const rowsByKind = {};
  for (const tokenCount of HISTORY_TOKEN_COUNTS) {
    const sizeLabel = `${formatNumber(tokenCount / 1e6)}M tokens`;
    for (const [kind, durationsMs] of Object.entries(await measureRecall(buildHistory(recordedMessages, tokenCount)))) {
      const row = rowsByKind[kind] ?? { Milliseconds: kind };
      rowsByKind[kind] = {
        ...row,
        [`${sizeLabel}, median`]: computeMedian(durationsMs),
        [`${sizeLabel}, p95`]: durationsMs.length > 1 ? computeQuantile(durationsMs, 0.95) : undefined,
      };
    }
  }
  return [renderTable(Object.values(rowsByKind))];
}
