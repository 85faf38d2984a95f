// Compares Foldback with its peers on coding transcripts.
import { readFileSync } from "node:fs";
import { buildTargetRow, emphasizeBestCells, markAsDetail, renderTable } from "../support/markdown.mjs";
import { toMegabytes } from "../support/memory.mjs";
import { resolveProjectPath } from "../support/project.mjs";
import { computeMean, computeMedian, findMaxBy } from "../support/statistics.mjs";
import { readTranscripts } from "../support/transcripts.mjs";
import { buildQualityRow, replaySubjects } from "./replay-subjects.mjs";
import { DEFAULT_FOLDBACK_SUBJECTS, selectSubjects } from "./subjects.mjs";

const buildSummaryRow = (run) => ({
  ...buildQualityRow(run),
  "No fold, µs": 1000 * computeMedian(run.durationsMs.noFold),
  "Fold, ms": computeMedian(run.durationsMs.fold),
});

const buildDetailRow = ({ name, modelCalls, durationsMs: { noFold, fold, background }, retainedBytes }) => ({
  Compactor: name,
  "Model calls": modelCalls,
  Folds: fold.length,
  "No fold, mean µs": 1000 * computeMean(noFold),
  "Any request, mean ms": computeMean([...noFold, ...fold]),
  "Between requests, mean ms": computeMean(background),
  "Retained MB": Number(toMegabytes(retainedBytes).toFixed(1)),
});

export function buildNoFoldTargets(runs) {
  const peerRuns = runs.filter(({ isSummarizingPeer }) => isSummarizingPeer);
  const foldbackRuns = runs.filter((run) => DEFAULT_FOLDBACK_SUBJECTS.some(({ name }) => name === run.name));
  if (peerRuns.length === 0) return [];
  return foldbackRuns.flatMap(({ name, durationsMs }) =>
    Object.entries({ median: computeMedian, mean: computeMean }).map(([statistic, computeAverage]) => {
      const fastestPeer = findMaxBy(peerRuns, (run) => -computeAverage(run.durationsMs.noFold));
      const ratio = computeAverage(durationsMs.noFold) / computeAverage(fastestPeer.durationsMs.noFold);
      return buildTargetRow(`No fold, ${statistic}: ${name} ÷ ${fastestPeer.name}`, { ratio, maxRatio: 0.5 });
    }),
  );
}

function describePeerVersions() {
  const { dependencies } = JSON.parse(readFileSync(resolveProjectPath("bench/package.json"), "utf8"));
  const versions = Object.entries(dependencies).map(([name, version]) => `\`${name}\` ${version}`);
  return `Peers: ${versions.join(", ")}.`;
}

export async function runBenchmark({ rowPattern, windows, ...options }) {
  const subjects = selectSubjects(rowPattern);
  const transcripts = await readTranscripts(options);
  const blocks = [];
  for (const window of windows) {
    const { description, runs } = await replaySubjects(window, { transcripts, subjects });
    const detailTables = [runs.map(buildDetailRow), buildNoFoldTargets(runs)].filter((rows) => rows.length > 0);
    blocks.push(
      description,
      renderTable(emphasizeBestCells(runs.map(buildSummaryRow))),
      ...detailTables.map(renderTable).map(markAsDetail),
    );
  }
  return [...blocks, describePeerVersions()];
}
