export { replayWithPage } from "./page/replay-with-page.ts";
export type { Recommendation, SubjectMetrics } from "./recommend-subject.ts";
export type { Transcript } from "./recording.ts";
export { type Comparison, type Replay, type ReplayOptions, replay } from "./replay.ts";
export type { ReplayMetrics } from "./replay-metrics.ts";
export { foldbackSubject, type PreparedRequest, type ReplayedCompactor, type Subject } from "./subject.ts";
