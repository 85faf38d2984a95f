// Replays the transcripts through one compactor. It runs in a separate process.
import "../support/block-network.mjs";
import { readFileSync } from "node:fs";
import { replay } from "../../dist/replay/index.js";
import { measureLiveBytes } from "../support/memory.mjs";
import { toReplayTranscript } from "../support/transcripts.mjs";
import { countTokens, tokenCountsByText } from "./count-tokens.mjs";
import { createStopwatch } from "./stopwatch.mjs";

export default async function measureSubject({ name, adapter, settings, window, transcriptsPath }) {
  const { createAdapter } = await import(`./adapters/${adapter}.mjs`);
  const { transcripts, tokenCounts } = JSON.parse(readFileSync(transcriptsPath, "utf8"));
  for (const [text, tokenCount] of tokenCounts) tokenCountsByText.set(text, tokenCount);
  const stopwatch = createStopwatch();
  const durationsMs = { noFold: [], fold: [], background: [] };
  const requestDurationsMs = [];
  let compactor;

  const subject = {
    name,
    budget: window,
    replacesHistory: settings?.replacesHistory,
    create({ summarize }) {
      compactor = createAdapter({ settings, window, summarize, stopwatch });
      return {
        prepare: (request) => compactor.prepare(request),
        // `replay` calls `idle` last for each request.
        async idle() {
          requestDurationsMs.push(stopwatch.takeElapsedMs());
          if (compactor.idle) await stopwatch.measureTime(compactor.idle);
          durationsMs.background.push(stopwatch.takeElapsedMs());
        },
      };
    },
  };
  const { runs } = await replay({
    transcripts: transcripts.map(toReplayTranscript),
    subjects: [subject],
    countTokens: (text) => stopwatch.excludeTime(() => countTokens(text)),
    onTranscript({ runs: [{ requestLog }] }) {
      for (const [index, durationMs] of requestDurationsMs.splice(0).entries()) {
        durationsMs[requestLog.requests[index].isFold ? "fold" : "noFold"].push(durationMs);
      }
    },
  });

  // A peer's timers and settled promises may reference the compactor until the next event loop iteration.
  await new Promise(setImmediate);
  tokenCountsByText.clear();
  const bytesWithCompactor = measureLiveBytes();
  compactor = undefined;
  const retainedBytes = bytesWithCompactor - measureLiveBytes();
  // This reference keeps `transcripts` reachable, so that their text is not counted in `retainedBytes`.
  return { ...runs[0], durationsMs, retainedBytes, transcriptCount: transcripts.length };
}
