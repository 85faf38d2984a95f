// Compares Foldback with its peers on short conversations in which the user speaks often.
import { emphasizeBestCells, renderTable } from "../support/markdown.mjs";
import { readTranscripts } from "../support/transcripts.mjs";
import { buildQualityRow, replaySubjects } from "./replay-subjects.mjs";
import { selectSubjects } from "./subjects.mjs";

const WINDOW_TOKENS = 4_000;

export async function runBenchmark({ rowPattern, ...options }) {
  // A third of this window is smaller than a typical system prompt.
  const subjects = selectSubjects(rowPattern).filter(({ settings }) => !settings?.windowFraction);
  const transcripts = await readTranscripts(options);
  const { description, runs } = await replaySubjects(WINDOW_TOKENS, { transcripts, subjects });
  // These agents edit no files, so they copy no lines.
  const rows = runs.map(buildQualityRow).map(({ "Lines lost %": _, ...row }) => row);
  return [description, renderTable(emphasizeBestCells(rows))];
}
