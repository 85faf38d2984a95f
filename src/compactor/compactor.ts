import type { RequestManifest } from "../checkpoint/manifest.ts";
import type { MessagePredicate } from "../history/parsed-message.ts";
import type { Usage } from "../messages/message.ts";
import type { PolicyOptions } from "../policy/options-schema.ts";
import type { Strategy } from "../policy/strategies.ts";
import type { Failure } from "../providers/failure.ts";
import type { FormatName } from "../providers/format.ts";
import type { EmbedTexts } from "../providers/http/create-configured-embedder.ts";
import type { DefaultSummarizer, Summarize } from "../providers/summarizer.ts";
import type { RecallQuery } from "../retrieval/recall-query.ts";
import type { Store } from "../stores/store.ts";
import type { CompactorEvent, Subscriber } from "./events.ts";
import type { Report } from "./report.ts";

export interface CompactorOptions extends Omit<PolicyOptions, "summarize"> {
  /** Writes the summary. `false` disables summaries, including those of an integration's own model. */
  readonly summarize?: Summarize | false;
  /** Adds retrieval by meaning. Folded text is embedded in the background. */
  readonly embedTexts?: EmbedTexts;
  /** Stores checkpoints and originals. The default is in memory. */
  readonly store?: Store;
  /** An exact token counter that replaces the estimator. */
  readonly countTokens?: (text: string) => number;
  /** Chooses the range to fold. It acts as an additional keep rule. */
  readonly strategy?: Strategy;
  /** Selects messages that no fold removes. `pinned: true` on a message has the same effect. */
  readonly isPinned?: MessagePredicate;
  /** Selects messages that a fold omits from the digest. `droppable: true` on a message has the same effect. */
  readonly isDroppable?: MessagePredicate;
  readonly onEvent?: (event: CompactorEvent) => void;
  /** Receives each background summary, for runtimes that stop a request's work when its response ends. */
  readonly waitUntil?: (task: Promise<unknown>) => void;
}

export interface PrepareOptions {
  /** Required only when the format cannot be detected. */
  readonly format?: FormatName;
  /** For requests that do not name their model. */
  readonly model?: string;
  /** The request's destination. A local server does not get the catalogue's window for a known model name. */
  readonly baseUrl?: string;
  /** The window that the server reports. It takes precedence over the catalogue. */
  readonly window?: number;
  /** Isolates tenants: data stored under one scope is not visible under another. */
  readonly scope?: string;
  /** Replaces `scope` in events and telemetry, for a scope that must not be logged. */
  readonly scopeLabel?: string;
  /** `scope` was derived from the request, so this call binds a matching `compact` without a scope to it. */
  readonly isScopeImplicit?: boolean;
  /** The client never receives the result, so it cannot replace its history with it. The integrations set this. */
  readonly isResultHidden?: boolean;
  /** Identifies this call in events. The default is a random id. */
  readonly requestId?: string;
  readonly defaultSummarizer?: DefaultSummarizer;
  readonly waitUntil?: (task: Promise<unknown>) => void;
  readonly signal?: AbortSignal;
  /** The time of the request, in milliseconds since the epoch, for simulations. The default is the current time. */
  readonly timeMs?: number;
  /** Cache markers are added to the request after this call, so it is priced as cached without them. */
  readonly isCached?: boolean;
  /** Plan from the history alone, and ignore its stored checkpoints and usage. */
  readonly fresh?: boolean;
  /** Return the smallest valid request instead of throwing a `CannotFitError`. */
  readonly bestEffort?: boolean;
}

export interface CompactOptions extends PrepareOptions {
  /** Fold all that the keep rules allow, and ignore the eviction window. */
  readonly max?: boolean;
  /** The topic that this summary should emphasize. */
  readonly focus?: string;
  /** The index of the last message to fold. A call and its results are not separated, and the newest step is retained. */
  readonly through?: number;
  /** Used instead of a model's summary. Every later fold contains this text verbatim. */
  readonly summary?: string;
  /** Returns the result, and stores nothing. */
  readonly preview?: boolean;
}

export interface Result<Request> {
  /** The body to send. It is the input object itself when nothing changed. */
  readonly request: Request;
  readonly report: Report;
  /** The id in this call's events. */
  readonly requestId: string;
  /** The origin and size of each message in `request`. */
  readonly manifest: RequestManifest;
  /** Records the provider's token counts for this request. */
  recordUsage(usage: Usage): Promise<void>;
  /** Prepares a retry after the provider rejected this request. Undefined when no different request is possible. */
  recover(failure: Failure): Promise<Result<Request> | undefined>;
  /** Answers a recall tool call from this conversation only. A string is its JSON arguments, `m412` or search terms. */
  recall(query: RecallQuery | string): Promise<string>;
}

export interface Compactor {
  /** Call before each model call. `request` is never mutated. */
  prepare<Request>(request: Request, options?: PrepareOptions): Promise<Result<Request>>;
  /** Compacts even if no trigger fires, and waits for the summary. It applies to later requests with these messages. */
  compact<Request>(request: Request, options?: CompactOptions): Promise<Result<Request>>;
  /** Reverts the newest `compact` of this history, and the folds after it. Resolves to false if there is none. */
  undo(request: unknown, options?: PrepareOptions): Promise<boolean>;
  /** Like `result.recall`, for a history that another process prepared with the same `options`. It stores no fold. */
  recall(request: unknown, query: RecallQuery | string, options?: PrepareOptions): Promise<string>;
  /** Receives the events of `onEvent`, and one event at the end of each call. Returns a function that unsubscribes. */
  subscribe(subscriber: Subscriber): () => void;
  /** Resolves when no background summary is running. */
  idle(): Promise<void>;
}
