import { buildCostModel } from "../policy/cost-model.ts";
import type { PolicyOptions } from "../policy/options-schema.ts";
import { findRequestedTtl } from "../providers/catalogue/cache-markers.ts";
import { estimateTokens } from "../tokens/estimate-tokens.ts";
import { InputError } from "../util/errors.ts";
import { type Measurements, measureUncompacted } from "./cost-accumulator.ts";
import { type Recommendation, recommendSubject, type SubjectMetrics } from "./recommend-subject.ts";
import { createRecording, type Recording, type Transcript } from "./recording.ts";
import { computeMetrics, type ReplayCounters, type ReplayMetrics, sumCounters } from "./replay-metrics.ts";
import { runSubject, type SubjectRun } from "./run-subject.ts";
import type { Subject } from "./subject.ts";

export interface ReplayOptions {
  readonly transcripts: Iterable<Transcript> | AsyncIterable<Transcript>;
  readonly subjects: readonly Subject[];
  /** Measures every request, in o200k tokens. The default is the estimator. */
  readonly countTokens?: (text: string) => number;
  /** A real summarizer. The default returns placeholder text. */
  readonly summarize?: (prompt: string) => Promise<string>;
  /** Prices to add to the catalogue. */
  readonly models?: PolicyOptions["models"];
  /** Receives the per-request data of each transcript, which is discarded afterwards. */
  readonly onTranscript?: (replayed: ReplayedTranscript) => void;
}

export interface ReplayedTranscript {
  readonly recording: Recording;
  readonly uncompacted: Measurements;
  /** In the order of `subjects`. */
  readonly runs: readonly SubjectRun[];
}

export interface Comparison {
  readonly uncompacted: ReplayMetrics;
  readonly runs: readonly SubjectMetrics[];
}

export interface Replay extends Comparison {
  readonly recommended: Recommendation | undefined;
  readonly transcripts: readonly (Comparison & { readonly name: string; readonly model: string | undefined })[];
}

interface TranscriptCounters {
  readonly uncompacted: ReplayCounters;
  readonly runs: readonly ReplayCounters[];
}

function buildComparison(transcripts: readonly TranscriptCounters[], subjects: readonly Subject[]): Comparison {
  // `bill` excludes transcripts that are too short for any subject to compact, because they would dilute it.
  const longTranscripts = transcripts.filter(({ uncompacted, runs }) =>
    runs.some((run, index) => run.foldCount > 0 || uncompacted.peakTokenCount > (subjects[index]?.budget ?? Infinity)),
  );
  function buildMetrics(selectCounters: (transcript: TranscriptCounters) => ReplayCounters | undefined): ReplayMetrics {
    const aggregateMetrics = (included: readonly TranscriptCounters[]): ReplayMetrics =>
      computeMetrics(sumCounters(included.flatMap((transcript) => selectCounters(transcript) ?? [])));
    const metrics = aggregateMetrics(transcripts);
    return longTranscripts.length > 0 ? { ...metrics, bill: aggregateMetrics(longTranscripts).bill } : metrics;
  }
  return {
    uncompacted: buildMetrics(({ uncompacted }) => uncompacted),
    runs: subjects.map(({ name, budget }, index) => ({ name, budget, ...buildMetrics(({ runs }) => runs[index]) })),
  };
}

/** Passes every request of each transcript through each subject, and measures what the model would have received. */
export async function replay(options: ReplayOptions): Promise<Replay> {
  const { subjects, countTokens = estimateTokens, summarize, models } = options;
  const allCounters: TranscriptCounters[] = [];
  const transcripts: Replay["transcripts"][number][] = [];
  for await (const transcript of options.transcripts) {
    const recording = createRecording(transcript, countTokens);
    if (recording.requests.length === 0) continue;
    const { model } = recording;
    const requestedTtl = findRequestedTtl(transcript.request, recording.nativeMessages);
    const costModel = buildCostModel({ model, models, requestedTtl });
    const uncompacted = measureUncompacted(recording, costModel);
    const runs: SubjectRun[] = [];
    const runOptions = {
      recording,
      costModel,
      countTokens,
      summarize,
      logsRequests: options.onTranscript !== undefined,
    };
    for (const subject of subjects) runs.push(await runSubject(subject, runOptions));
    const counters = { uncompacted: uncompacted.counters, runs: runs.map((run) => run.counters) };
    allCounters.push(counters);
    transcripts.push({ name: transcript.name, model, ...buildComparison([counters], subjects) });
    options.onTranscript?.({ recording, uncompacted, runs });
  }
  if (transcripts.length === 0) throw new InputError("There is nothing to replay: no transcript contains a response.");
  const overall = buildComparison(allCounters, subjects);
  return { ...overall, recommended: recommendSubject(overall.runs, overall.uncompacted), transcripts };
}
