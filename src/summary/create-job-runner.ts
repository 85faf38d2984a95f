import { LRUCache } from "lru-cache";
import type { Usage } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { sumUsage } from "../messages/sum-usage.ts";
import type { Summary } from "../messages/summary.ts";
import type { SummaryCache } from "../repository/summary-cache.ts";
import { getErrorMessage } from "../util/errors.ts";
import { computeBackoff } from "./backoff.ts";
import { generateSummaryText } from "./generate-summary-text.ts";
import { runWithTimeout, type TimeoutOptions } from "./run-with-timeout.ts";
import type { SummaryInput, SummaryOutcome } from "./summary-service.ts";
import type { SummaryTask } from "./summary-task.ts";

const MAX_LEARNED_WINDOWS = 100;

export interface SummaryDependencies
  extends Pick<SummaryTask, "options" | "countTokens" | "clipResult" | "describeExecution"> {
  readonly cache: SummaryCache;
}

export interface SummaryJob extends Pick<SummaryTask, "input" | "summarizer" | "baseSummary">, TimeoutOptions {
  /** The last message to cover. */
  readonly lastMessage: NumberedMessage;
}

/** The returned function generates one summary, saves the summary or the failure, and never rejects. */
export function createJobRunner(dependencies: SummaryDependencies): (job: SummaryJob) => Promise<SummaryOutcome> {
  const { cache, ...taskOptions } = dependencies;
  const learnedWindows = new LRUCache<string, number>({ max: MAX_LEARNED_WINDOWS });

  async function runJob(job: SummaryJob): Promise<SummaryOutcome> {
    const { input, baseSummary, lastMessage } = job;
    let usage: Usage | undefined;
    const onUsage = (responseUsage: Usage): void => {
      usage = sumUsage([usage, responseUsage]);
    };
    const uncovered = getUncoveredMessages(input, baseSummary);
    const range = uncovered.length > 0 ? uncovered : input.messages;
    try {
      const text = await runWithTimeout(job, (signal) =>
        generateSummaryText({ ...taskOptions, ...job, range, signal, onUsage, learnedWindows }),
      );
      const maySeeSystemPrompt = job.summarizer.summarizeInContext && input.request !== undefined;
      const systemPromptHash = maySeeSystemPrompt ? input.systemPromptHash : baseSummary?.systemPromptHash;
      const summary = {
        text,
        through: lastMessage.number,
        ...(systemPromptHash && { systemPromptHash }),
        ...(usage && { usage }),
      };
      await cache.saveSummary(lastMessage, summary, input.conversationId);
      return { status: "fresh", summary };
    } catch (error) {
      const isAborted = job.isAwaited && input.signal?.aborted;
      const backoff = isAborted ? undefined : computeBackoff(error, cache.findBackoff(uncovered).backoff);
      await cache.releaseSummaryLease(lastMessage, backoff);
      return { status: "failed", summary: baseSummary, error: getErrorMessage(error), ...(usage && { usage }) };
    }
  }

  return async (job) => {
    const startTimeMs = performance.now();
    const outcome = await runJob(job);
    // A `summarize` option may call any model.
    const model = taskOptions.options.model ?? (taskOptions.options.summarize ? undefined : job.input.model);
    job.input.onOutcome?.({ ...outcome, model, durationMs: performance.now() - startTimeMs });
    return outcome;
  };
}

export function getUncoveredMessages(
  { messages }: SummaryInput,
  summary: Summary | undefined,
): readonly NumberedMessage[] {
  return summary ? messages.slice(messages.findLastIndex(({ number }) => number <= summary.through) + 1) : messages;
}
