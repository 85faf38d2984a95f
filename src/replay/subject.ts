import type { RequestManifest } from "../checkpoint/manifest.ts";
import type { CompactorOptions, PrepareOptions } from "../compactor/compactor.ts";
import { createCompactor } from "../compactor/create-compactor.ts";
import type { Report } from "../compactor/report.ts";
import type { Usage } from "../messages/message.ts";
import type { FormatName } from "../providers/format.ts";
import { createMemoryStore } from "../stores/memory.ts";

export interface PreparedRequest {
  /** The request to send, in the input format. */
  readonly request: unknown;
  /** Foldback's report. Without one, any change to the previously sent messages counts as a fold. */
  readonly report?: Report;
  /** Foldback's manifest. Without one, the page lists the messages that were sent, but not their origin. */
  readonly manifest?: RequestManifest;
  /** Receives the request's size, as a provider would report it. */
  recordUsage?(usage: Usage): Promise<void> | void;
}

/** The compactor methods that a replay calls. They must not mutate the input messages. */
export interface ReplayedCompactor {
  prepare(
    request: unknown,
    options: { format: FormatName } & Pick<PrepareOptions, "model" | "timeMs" | "isCached">,
  ): Promise<PreparedRequest>;
  /** Resolves when background work has finished. In production that work overlaps the model call. */
  idle?(): Promise<void>;
}

/** One compactor with one configuration. */
export interface Subject {
  readonly name: string;
  /** A larger request counts as broken. The default is the ceiling in the compactor's report. */
  readonly budget?: number | undefined;
  /** When true, `prepare` receives its previous result plus the new messages, instead of the full history. */
  readonly replacesHistory?: boolean;
  /** Called for each transcript. Calls of `summarize` are counted and billed. */
  create(options: { summarize(prompt: string): Promise<string> }): ReplayedCompactor;
}

export interface FoldbackSubjectOptions {
  readonly name: string;
  readonly options: CompactorOptions;
  /** Enables the replay's summarizer. A summarizer in `options` is never called. */
  readonly withSummary?: boolean;
}

export function foldbackSubject({ name, options, withSummary = false }: FoldbackSubjectOptions): Subject {
  const { summaryUrl, summaryApi, summaryKeyVariable, ...offlineOptions } = options;
  return {
    name,
    budget: options.budget === "auto" ? undefined : options.budget,
    // Keeps the work for each request independent of the history's length.
    replacesHistory: true,
    create: ({ summarize }) =>
      createCompactor({
        onEvent: () => {},
        ...offlineOptions,
        store: createMemoryStore({ maxBytes: Number.MAX_SAFE_INTEGER }),
        summarize: withSummary && (({ system, prompt }) => summarize(`${system}\n${prompt}`)),
      }),
  };
}
