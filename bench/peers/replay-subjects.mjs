import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { replay } from "../../dist/replay/index.js";
import { formatNumber } from "../support/markdown.mjs";
import { runIsolated } from "../support/run-isolated.mjs";
import { createTemporaryDirectory } from "../support/temporary-directory.mjs";
import { toReplayTranscript } from "../support/transcripts.mjs";
import { countTokens, tokenCountsByText } from "./count-tokens.mjs";

/** Returns the transcripts that exceed `window`, longest last, because memory is measured after the last one. */
async function selectOversizedTranscripts(transcripts, window) {
  const baseline = await replay({ transcripts: transcripts.map(toReplayTranscript), subjects: [], countTokens });
  const oversized = baseline.transcripts
    .filter(({ uncompacted }) => uncompacted.peakTokens > window)
    .sort((a, b) => a.uncompacted.peakTokens - b.uncompacted.peakTokens);
  if (oversized.length === 0) throw new Error(`No transcript exceeds the window of ${window} tokens.`);
  return oversized.map(({ name }) => transcripts.find((transcript) => transcript.name === name));
}

export const buildQualityRow = (run) => ({
  Compactor: run.name,
  Broken: run.broken,
  "Names lost %": run.namesLost,
  "Lines lost %": run.linesLost,
  "User messages lost %": run.asksLost,
  Bill: run.bill,
  "Blocking calls": run.blockingCalls,
});

/** Replays the transcripts that exceed `window` through each subject, in a separate process. */
export async function replaySubjects(window, { transcripts, subjects }) {
  const oversized = await selectOversizedTranscripts(transcripts, window);
  const transcriptsPath = join(createTemporaryDirectory(), "transcripts.json");
  writeFileSync(transcriptsPath, JSON.stringify({ transcripts: oversized, tokenCounts: [...tokenCountsByText] }));
  const runs = [];
  for (const subject of subjects) {
    console.error(`Window ${window}: ${subject.name}`);
    const input = { ...subject, window, transcriptsPath };
    const run = await runIsolated(new URL("measure-subject.mjs", import.meta.url), input);
    if (run.firstFault) console.error(`  first broken request: ${run.firstFault}`);
    runs.push({ ...subject, ...run });
  }
  const counts = `${oversized.length} transcripts exceed it, with ${formatNumber(runs[0].requests)} requests`;
  return { description: `**A window of ${formatNumber(window)} tokens.** ${counts}.`, runs };
}
