// The data that is embedded in the replay page.
import type { ListSpan } from "../list-versions.ts";
import type { CostUnit, DisplayMessage, RequestSummary, SentRow, Tile } from "../view-data.ts";

/** The metrics of every policy, for one transcript or for all. */
export interface ComparisonData {
  readonly name: string;
  readonly subtitle: string;
  readonly policies: readonly { readonly name: string; readonly headline: string; readonly tiles: readonly Tile[] }[];
  readonly recommendedIndex: number;
  readonly recommendation: string;
  /** The header row, the row for no compaction, and a row for each policy. */
  readonly table: readonly (readonly string[])[];
  readonly notes: readonly string[];
}

export interface ReplayData {
  readonly overall: ComparisonData;
  readonly transcripts: readonly ComparisonData[];
}

/** Text that a request lacked although it was needed. */
export interface LostText {
  readonly kind: "names" | "lines" | "userMessages";
  readonly text: string;
  /** The first request that lacked it. */
  readonly requestIndex: number;
}

/** One policy's requests. Messages are indexes into `TranscriptData.messages`. */
export interface RunData {
  readonly requests: readonly RequestSummary[];
  /** One version for each request. */
  readonly rows: readonly ListSpan<SentRow<number>>[];
  /** For each request, its system prompt and tools if they are not messages. */
  readonly fields: readonly (number | null)[];
  /** The message number at each index of the transcript. */
  readonly numbers: readonly number[];
  readonly lostTexts: readonly LostText[];
}

/** Embedded as gzip in base64, and decoded when its transcript is selected. */
export interface TranscriptData {
  readonly costUnit: CostUnit;
  /** The transcript's messages, followed by those that the policies made. */
  readonly messages: readonly DisplayMessage[];
  /** For each request, the number of transcript messages in its history. */
  readonly historyLengths: readonly number[];
  readonly runs: readonly RunData[];
}
