import type { DigestBuilder } from "../digest/create-digest-builder.ts";
import type { HistoryParser } from "../history/create-history-parser.ts";
import type { PlanOptions } from "../planner/plan-compaction.ts";
import type { createRepositoryFactory } from "../repository/conversation-repository.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import type { Retriever } from "../retrieval/automatic/create-retriever.ts";
import type { Store } from "../stores/store.ts";
import type { SummaryService } from "../summary/summary-service.ts";
import type { CompactOptions } from "./compactor.ts";
import type { BackgroundTasks } from "./create-background-tasks.ts";
import type { createCostTracker } from "./create-cost-tracker.ts";
import type { DryRunScheduler } from "./create-dry-run-scheduler.ts";
import type { Emitter, RequestEmitter } from "./create-emitter.ts";
import type { ImplicitScopes } from "./create-implicit-scopes.ts";
import type { DigestPrewarmer } from "./prewarm-digest-cache.ts";
import type { ManualOptions } from "./resolve-manual-fold.ts";
import type { CompactorConfig } from "./resolve-request-config.ts";

export interface PipelineOptions {
  readonly compactorConfig: CompactorConfig;
  readonly store: Store;
  readonly digestBuilder: DigestBuilder;
  readonly summaryService: SummaryService;
  readonly openRetriever: (events: RequestEmitter) => Retriever;
  readonly emitter: Emitter;
  readonly backgroundTasks: BackgroundTasks;
}

/** What a compactor shares among its calls. */
export interface PipelineServices extends PipelineOptions {
  readonly implicitScopes: ImplicitScopes;
  readonly parseHistory: HistoryParser;
  readonly openRepository: ReturnType<typeof createRepositoryFactory>;
  readonly trackCosts: ReturnType<typeof createCostTracker>;
  readonly prewarmDigestCache: DigestPrewarmer;
  readonly scheduleDryRun: DryRunScheduler;
}

/** The inputs in which `compact` and `recover` differ from `prepare`. */
export interface Overrides extends Pick<PlanOptions, "dropsReasoning" | "mayExceedBudget"> {
  readonly manual?: ManualOptions;
  readonly isPreview?: boolean | undefined;
  /** Used instead of the stored state. */
  readonly state?: ConversationState;
}

export interface PipelineCall<Request = unknown> {
  readonly request: Request;
  readonly options: CompactOptions;
  readonly overrides: Overrides;
  readonly events: RequestEmitter;
}
