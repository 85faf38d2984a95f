import type { Compactor, PrepareOptions, Result } from "../compactor/compactor.ts";
import type { Report } from "../compactor/report.ts";
import type { Usage } from "../messages/message.ts";
import type { Failure } from "../providers/failure.ts";
import type { FormatName } from "../providers/format.ts";
import { appendInstruction } from "../providers/http/in-context-request.ts";
import { formats } from "../providers/registry.ts";
import type { Summarize, SummarizeInContext, SummaryReply } from "../providers/summarizer.ts";
import { raceWithSignal } from "../util/race-with-signal.ts";
import { handleTruncation, type TruncationListener } from "./handle-truncation.ts";
import { sendWithRecovery, tryRecover } from "./send-with-recovery.ts";

/** One upstream response, before the client has received any of it. */
export interface Attempt<Response> {
  readonly response: Response;
  /** A provider error that was returned instead of thrown. */
  readonly failure?: Failure | undefined;
  /** Releases `response` when a retry replaces it. */
  cancelResponse?(): void;
}

/** The outcome of a response that has ended. */
interface Completion {
  readonly usage?: Usage | undefined;
  /** The provider rejected the request, so it did not cache it. */
  readonly isRejected?: boolean;
}

/** The part of a model call that differs between HTTP and each framework. */
export interface ModelTransport<Request, Response> {
  sendRequest(request: Request, report: Report, manifest: Result<Request>["manifest"]): PromiseLike<Attempt<Response>>;
  /** Summarizes a transcript with the call's model and credentials. If absent, there is no default summarizer. */
  readonly summarize?: Summarize | undefined;
  /**
   * Sends `request` with the call's settings, hidden from the client. Absent when those settings force a non-text
   * response or let the provider run a tool.
   */
  readonly sendSummaryRequest?: ((request: Request, limits: SummaryLimits) => Promise<SummaryReply>) | undefined;
  /** Whether the provider caches `request` once it accepts it. If absent, the reported usage decides. */
  readonly isCacheable?: (request: Request) => boolean;
}

interface SummaryLimits {
  readonly maxTokens: number;
  readonly signal: AbortSignal;
}

export interface ModelCallOptions<Request, Response> extends Omit<PrepareOptions, "defaultSummarizer" | "bestEffort"> {
  readonly compactor: Compactor;
  readonly format: FormatName;
  readonly transport: ModelTransport<Request, Response>;
  /** Called when a returned `failure` is hidden from the client and the request is retried. */
  readonly onRetry?: (failure: Failure) => void;
  /** Called after the usage has been saved. */
  readonly onUsage?: ((usage: Usage, report: Report) => void) | undefined;
  /** The default logs a console warning. */
  readonly onTruncation?: TruncationListener | undefined;
}

export interface ModelCall<Request, Response> {
  readonly response: Response;
  /** The prepared request that produced `response`. */
  readonly result: Result<Request>;
  /** Corrects the limits after a failure that arrived too late for a retry. */
  recordFailure(failure: Failure): Promise<void>;
  /** Await this when the response ends for any reason, before the client sees the end. Later calls do nothing. */
  recordCompletion(completion?: Completion): Promise<void>;
}

/** Compacts `request`, sends it, retries after an overflow and saves the usage. */
export async function runModelCall<Request, Response>(
  request: Request,
  { compactor, transport, onRetry, onUsage, onTruncation, ...prepareOptions }: ModelCallOptions<Request, Response>,
): Promise<ModelCall<Request, Response>> {
  const { format, model, signal } = prepareOptions;
  const { summarize, sendSummaryRequest, isCacheable } = transport;
  // Resolves to whether the current attempt left its request in the provider's prompt cache.
  let cacheStatus = Promise.withResolvers<boolean>();

  const summarizeInContext: SummarizeInContext | undefined =
    sendSummaryRequest &&
    (async ({ request: prefix, instruction, ...limits }) => {
      // The client's request goes first, because it writes the cache.
      if (!(await raceWithSignal(cacheStatus.promise, limits.signal)) || isCacheable?.(prefix as Request) === false) {
        throw new Error("The provider has not cached this conversation.");
      }
      const extended = appendInstruction({ format: formats[format], request: Object(prefix), model }, instruction);
      if (!extended) throw new Error("The provider's constraints do not allow an appended instruction.");
      return sendSummaryRequest(extended as Request, limits);
    });

  try {
    const defaultSummarizer = summarize && { summarize, summarizeInContext };
    const prepared = await raceWithSignal(
      compactor.prepare(request, { ...prepareOptions, defaultSummarizer, bestEffort: true, isResultHidden: true }),
      signal,
    );
    const { reply: attempt, result } = await sendWithRecovery({
      result: prepared,
      signal,
      send: ({ request, report, manifest }) => transport.sendRequest(request, report, manifest),
      findFailure({ failure }): Failure | undefined {
        if (failure) {
          cacheStatus.resolve(false);
          cacheStatus = Promise.withResolvers();
        }
        return failure;
      },
      cancelReply({ failure, cancelResponse }): void {
        cancelResponse?.();
        if (failure) onRetry?.(failure);
      },
    });

    let isComplete = false;
    return {
      response: attempt.response,
      result,
      async recordFailure(failure): Promise<void> {
        if (failure !== attempt.failure) await tryRecover(result, failure);
      },
      async recordCompletion({ usage, isRejected } = {}): Promise<void> {
        if (isComplete) return;
        isComplete = true;
        cacheStatus.resolve(isCacheable ? !isRejected : result === prepared && isCacheHit(usage));
        if (!usage?.inputTokens) return;
        const isTruncated = await handleTruncation(usage, result, { ...prepareOptions, compactor, onTruncation });
        if (!isTruncated) await result.recordUsage(usage);
        onUsage?.(usage, result.report);
      },
    };
  } catch (error) {
    cacheStatus.resolve(false);
    throw error;
  }
}

function isCacheHit(usage: Usage | undefined): boolean {
  return usage !== undefined && (usage.cachedTokens ?? 0) > usage.inputTokens / 2;
}
