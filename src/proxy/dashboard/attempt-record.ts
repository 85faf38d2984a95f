// What a thread that compacts requests sends to the dashboard. It is plain data, with no header, URL or credential.
import type { CostEstimate } from "../../compactor/report.ts";
import type { AttemptOutcome, AttemptSummary } from "../../ui/dashboard/dashboard-data.ts";
import type { SentRow } from "../../ui/view-data.ts";
import type { HistoryOutline } from "./history-outline.ts";
import type { TextSketch } from "./text-sketch.ts";

/** What relates a request to the earlier requests of its conversation. */
export interface ConversationKeys {
  readonly scope: string;
  /** The conversation's id, once the store has a record of it. */
  readonly storedId: string | undefined;
  /** A hash of the messages before the first response. */
  readonly openingKey: string;
  /** A hash for each of the newest responses, newest first, followed by `openingKey` if they are all the responses. */
  readonly responseKeys: readonly string[];
}

export interface RecordedAttempt extends Omit<AttemptSummary, "cumulativeCost"> {
  readonly id: string;
  readonly cost: CostEstimate | undefined;
  /** The hash of the request's fields other than its messages. */
  readonly fields: string;
}

export type RecordedOutcome = AttemptOutcome & Partial<Pick<RecordedAttempt, "cost">>;

/** One request to the provider. A message is represented by the hash of its JSON. */
export interface AttemptRecord {
  readonly keys: ConversationKeys;
  readonly title: string;
  readonly model: string | undefined;
  readonly attempt: RecordedAttempt;
  readonly history: readonly string[];
  readonly outline: HistoryOutline;
  /** In shadow mode, the rows that would have been sent. */
  readonly rows: readonly SentRow<string>[];
}

export interface RecordedMessage {
  /** A `DisplayMessage`, as JSON in UTF-8. */
  readonly json: Uint8Array;
  /** For a message of the client's history. */
  readonly sketch: TextSketch | undefined;
}

/** Receives an attempt first, then the messages that it asks for, then the outcome. */
export type DashboardUpdate =
  | { readonly type: "attempt"; readonly record: AttemptRecord }
  | { readonly type: "messages"; readonly attemptId: string; readonly messages: ReadonlyMap<string, RecordedMessage> }
  | { readonly type: "outcome"; readonly attemptId: string; readonly outcome: RecordedOutcome }
  /** A request was forwarded unchanged, because its body is not JSON or its worker failed. */
  | { readonly type: "unread" };

/** For an attempt, returns the hashes of the messages that the dashboard lacks. */
export type UpdateDashboard = (update: DashboardUpdate) => Promise<readonly string[]> | readonly string[];
