import type { RequestManifest } from "../checkpoint/manifest.ts";
import type { Trigger } from "../policy/triggers.ts";
import type { SummaryAttempt } from "../summary/summary-service.ts";
import type { Warning } from "../util/warning.ts";
import type { CostEstimate, Report } from "./report.ts";

/** Identifies the request that caused an event, also when the event comes after that request has ended. */
export interface EventContext {
  /** The request's `scopeLabel`, or else its `scope`. A scope that is derived from a credential has a random label. */
  readonly scope: string | undefined;
  /** Stable once the store has a record of the conversation. Undefined only if the request could not be parsed. */
  readonly conversationId: string | undefined;
  /** A retry after an overflow keeps the id of its request. */
  readonly requestId: string;
}

export type CompactorEventData =
  | { readonly type: "before-compaction"; readonly trigger: Trigger; readonly tokens: number; readonly ceiling: number }
  | { readonly type: "after-compaction"; readonly report: Report }
  | ({ readonly type: "summary"; readonly cost?: CostEstimate | undefined } & SummaryAttempt)
  | ({ readonly type: "warning" } & Warning);

export type CompactorEvent = CompactorEventData & EventContext;

/** Emitted when a call ends, whether or not it changed the request. */
export type CallEvent = EventContext & {
  readonly operation: "prepare" | "compact" | "preview" | "recover";
  readonly durationMs: number;
} & (
    | { readonly type: "request"; readonly report: Report; readonly manifest: RequestManifest }
    | { readonly type: "request-failed"; readonly error: unknown }
  );

export type Subscriber = (event: CompactorEvent | CallEvent) => void;
