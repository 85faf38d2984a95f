// Compares `budget: "auto"` with fixed budgets, summaries included. docs/benchmarks.md describes the method.
import { createCompactor, createMemoryStore } from "../dist/index.js";
import { replay } from "../dist/replay/index.js";
import { countTokens } from "./peers/count-tokens.mjs";
import { PLACEHOLDER_SUMMARY } from "./support/conversation.mjs";
import { formatNumber, markAsDetail, renderTable } from "./support/markdown.mjs";
import { readTranscripts } from "./support/transcripts.mjs";

const MODEL = "benchmark";
const PRICES = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 };
const SYSTEM_TOKEN_COUNTS = [500, 19_000, 60_000];
/** Each is added to the size of the system prompt. */
const FIXED_CONTEXT_SIZES = [28_000, 32_000, 40_000, 48_000];
const CACHE_TTL_MINUTES = [5, 60];
const SUMMARY_OUTPUT_TOKENS = 2_500;
const SYSTEM_SENTENCE = " Read each file before you change it, and run the tests.";

function addSystemPrompt({ messages, timestampsMs, name }, tokenCount) {
  const content = SYSTEM_SENTENCE.repeat(tokenCount / countTokens(SYSTEM_SENTENCE));
  const startIndex = messages[0].role === "system" ? 1 : 0;
  return {
    name,
    format: "openai-chat",
    request: { model: MODEL, messages: [{ role: "system", content }, ...messages.slice(startIndex)] },
    timestampsMs: timestampsMs && [undefined, ...timestampsMs.slice(startIndex)],
  };
}

/** A subject whose summaries read the prompt cache, as those of the fetch wrapper and the proxy do. */
function buildSubject({ name, budget, ignoresTime = false }, models) {
  const subject = { name, summaryCost: 0, budget: budget === "auto" ? undefined : budget };
  subject.create = () => {
    const store = createMemoryStore({ maxBytes: Number.MAX_SAFE_INTEGER });
    const compactor = createCompactor({ budget, window: 1_000_000, models, store, onEvent: () => {} });
    let requestTokens = 0;
    function billSummary(inputCost) {
      subject.summaryCost += (inputCost + SUMMARY_OUTPUT_TOKENS * PRICES.output) / 1e6;
      return { text: PLACEHOLDER_SUMMARY };
    }
    const defaultSummarizer = {
      summarize: ({ system, prompt }) => billSummary(countTokens(system + prompt) * PRICES.input),
      summarizeInContext: async () => billSummary(requestTokens * PRICES.cacheRead),
    };
    async function prepare(request, { timeMs, ...options }) {
      const result = await compactor.prepare(request, {
        ...options,
        defaultSummarizer,
        timeMs: ignoresTime ? 0 : timeMs,
      });
      requestTokens = result.report.tokensAfter;
      return result;
    }
    return { prepare, idle: compactor.idle };
  };
  return subject;
}

async function comparePolicies(transcripts, policies, { rowPattern = "", cacheTtlMs }) {
  const models = { [MODEL]: { prices: PRICES, cacheTtlMs } };
  const subjects = policies.filter(({ name }) => name.match(rowPattern)).map((policy) => buildSubject(policy, models));
  const { uncompacted, runs } = await replay({ transcripts, subjects, countTokens, models });
  return runs.map(({ name, dollars, namesLost, folds }, index) => ({
    Budget: name,
    Cost: (dollars + subjects[index].summaryCost) / uncompacted.dollars,
    namesLost,
    Folds: folds,
  }));
}

async function measureBudgets(transcripts, { rowPattern }) {
  const rows = [];
  for (const systemTokens of SYSTEM_TOKEN_COUNTS) {
    const budgets = ["auto", ...FIXED_CONTEXT_SIZES.map((size) => systemTokens + size)];
    const results = await comparePolicies(
      transcripts.map(({ name, messages }) => addSystemPrompt({ name, messages }, systemTokens)),
      budgets.map((budget) => ({ name: budget.toLocaleString("en"), budget })),
      { rowPattern },
    );
    rows.push(...results.map((row) => ({ "System prompt": systemTokens, ...row })));
  }
  return rows;
}

async function measurePauses(transcripts, { rowPattern }) {
  const timed = transcripts.flatMap((transcript) =>
    transcript.timestampsMs ? addSystemPrompt(transcript, 19_000) : [],
  );
  const policies = [
    { name: "auto", budget: "auto" },
    { name: "auto, ignoring pauses", budget: "auto", ignoresTime: true },
  ];
  const rows = [];
  for (const minutes of timed.length > 0 ? CACHE_TTL_MINUTES : []) {
    const results = await comparePolicies(timed, policies, { rowPattern, cacheTtlMs: minutes * 60_000 });
    rows.push(...results.map((row) => ({ "Cache lifetime (minutes)": minutes, ...row })));
  }
  return rows;
}

/** Gives each value of the column `title` one row, and each budget one column. */
function pivotRows(rows, title, getColumnTitle) {
  return [...Map.groupBy(rows, (row) => row[title])].map(([value, group]) => ({
    [title]: value,
    ...Object.fromEntries(
      group.map((row) => [getColumnTitle(row), `${formatNumber(row.Cost)} (${formatNumber(row.namesLost)}%)`]),
    ),
  }));
}

export async function runBenchmark(options) {
  const transcripts = await readTranscripts(options);
  const [budgetRows, pauseRows] = [
    await measureBudgets(transcripts, options),
    await measurePauses(transcripts, options),
  ];
  const getContextTitle = (row) =>
    row.Budget === "auto" ? "auto" : `+${formatNumber(row.Budget.replaceAll(",", "") - row["System prompt"])}`;
  const renderTables = (...tables) => tables.filter((rows) => rows.length > 0).map(renderTable);
  return [
    ...renderTables(
      pivotRows(budgetRows, "System prompt", getContextTitle),
      pivotRows(pauseRows, "Cache lifetime (minutes)", (row) => row.Budget),
    ),
    ...renderTables(budgetRows, pauseRows).map(markAsDetail),
  ];
}
