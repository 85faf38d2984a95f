// Compares Foldback with its peers on long chats, by asking questions whose evidence is in earlier messages.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { emphasizeBestCells, formatNumber, renderTable } from "../support/markdown.mjs";
import { runIsolated } from "../support/run-isolated.mjs";
import { computeMean, computeSum } from "../support/statistics.mjs";
import { selectSubjects } from "./subjects.mjs";

const WINDOW_TOKENS = 6_000;
const RECALL_TITLE = "Evidence recall %";

function readChat(path) {
  const bytes = readFileSync(path);
  const { messages, questions } = JSON.parse(path.endsWith(".gz") ? gunzipSync(bytes) : bytes);
  return { messages, questions: questions.filter(({ evidence }) => evidence.length > 0) };
}

function buildRow(name, results) {
  const sumField = (field) => computeSum(results.map((result) => result[field]));
  const requests = results.flatMap(({ questionRequests }) => questionRequests);
  return {
    Compactor: name,
    [RECALL_TITLE]: 100 * computeMean(requests.map(({ evidenceRecall }) => evidenceRecall)),
    "Bill share": sumField("cost") / sumField("uncompactedCost"),
    "Model calls": sumField("modelCallCount"),
    "Over the window": requests.filter(({ tokenCount }) => tokenCount > WINDOW_TOKENS).length,
  };
}

export async function runBenchmark({ transcriptDirectory, namePattern = "", rowPattern }) {
  const chats = readdirSync(transcriptDirectory)
    .filter((name) => /\.json(?:\.gz)?$/.test(name) && name.match(namePattern))
    .map((name) => readChat(join(transcriptDirectory, name)));
  if (chats.length === 0) throw new Error(`No chat was found in ${transcriptDirectory}.`);
  const rows = [];
  for (const subject of selectSubjects(rowPattern)) {
    console.error(`Chats: ${subject.name}`);
    const input = { ...subject, window: WINDOW_TOKENS, chats };
    rows.push(buildRow(subject.name, await runIsolated(new URL("measure-chats.mjs", import.meta.url), input)));
  }
  const questionCount = formatNumber(computeSum(chats.map(({ questions }) => questions.length)));
  return [
    `**A window of ${formatNumber(WINDOW_TOKENS)} tokens.** ${chats.length} chats, with ${questionCount} questions.`,
    renderTable(emphasizeBestCells(rows, [RECALL_TITLE])),
  ];
}
