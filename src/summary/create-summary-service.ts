import type { NumberedMessage } from "../messages/numbered-message.ts";
import type { Summary } from "../messages/summary.ts";
import { getErrorMessage } from "../util/errors.ts";
import { canRetry, isThrottleActive } from "./backoff.ts";
import {
  createJobRunner,
  getUncoveredMessages,
  type SummaryDependencies,
  type SummaryJob,
} from "./create-job-runner.ts";
import { createSummarizerSelector } from "./create-summarizer-selector.ts";
import { BACKGROUND_TIMEOUT_MS, runWithTimeout } from "./run-with-timeout.ts";
import { canDeferSummary } from "./summary-cost.ts";
import { computeMinNewTokens, sumTokens } from "./summary-limits.ts";
import type { SummaryInput, SummaryOutcome, SummaryService } from "./summary-service.ts";

const AWAITED_TIMEOUT_MS = 60_000;
const LEASE_POLL_INTERVAL_MS = 100;

type JobRequest = Omit<SummaryJob, "baseSummary">;

/** Decides when a summary is generated, so that no request waits for one and no range is summarized twice. */
export function createSummaryService(dependencies: SummaryDependencies): SummaryService {
  const { options, cache } = dependencies;
  const selectSummarizer = createSummarizerSelector(options);
  const runJob = createJobRunner(dependencies);
  /** Keyed by the prefix hash of the job's last message. */
  const runningJobs = new Map<string, Promise<unknown>>();

  const findRunningJob = (messages: readonly NumberedMessage[]): Promise<unknown> | undefined =>
    runningJobs.get(messages.findLast(({ prefixHash }) => runningJobs.has(prefixHash))?.prefixHash ?? "");

  function trackJob<Value>({ prefixHash }: NumberedMessage, job: Promise<Value>): Promise<Value> {
    const trackedJob = job.finally(() => runningJobs.delete(prefixHash));
    runningJobs.set(prefixHash, trackedJob);
    return trackedJob;
  }

  /** One summary for each fold: none during a backoff, while an earlier one awaits its fold, or if too little is new. */
  function shouldSummarize(input: SummaryInput, baseSummary: Summary | undefined): boolean {
    const { previousSummary, firstUnfoldedNumber } = input;
    const range = getUncoveredMessages(input, baseSummary);
    const lastMessage = range.at(-1);
    const minNewTokens = computeMinNewTokens(options, input);
    const { backoff, laterMessages } = cache.findBackoff(getUncoveredMessages(input, previousSummary));
    if (!lastMessage || (backoff && !canRetry(backoff, sumTokens(laterMessages) / minNewTokens))) return false;
    const awaitsFold = baseSummary && baseSummary !== previousSummary && baseSummary.through >= firstUnfoldedNumber;
    const isFolded = lastMessage.number < firstUnfoldedNumber;
    if (!isFolded && (awaitsFold || sumTokens(range) < minNewTokens)) return false;
    const readsCache = selectSummarizer(input.defaultSummarizer)?.summarizeInContext !== undefined;
    return readsCache || !baseSummary || !canDeferSummary({ ...dependencies, input, range }, baseSummary.text);
  }

  async function loadBaseSummary(input: SummaryInput): Promise<{ summary: Summary | undefined; isLeased: boolean }> {
    const { summary, isLeased } = await cache.loadSummary(getUncoveredMessages(input, input.previousSummary));
    return { summary: summary ?? input.previousSummary, isLeased };
  }

  async function runBackgroundJob(job: JobRequest): Promise<void> {
    const { summary, isLeased } = await loadBaseSummary(job.input);
    if (isLeased || !shouldSummarize(job.input, summary)) return;
    const { input, lastMessage } = job;
    if (!(await cache.acquireSummaryLease(lastMessage, job.timeoutMs))) return;
    const conversationId = input.onJobStart ? await input.onJobStart(lastMessage) : input.conversationId;
    if (conversationId === undefined) await cache.releaseSummaryLease(lastMessage, undefined);
    else await runJob({ ...job, input: { ...input, conversationId }, baseSummary: summary });
  }

  /** Waits for other jobs on the same messages. After half the timeout it ignores a lease, whose holder may have died. */
  async function runAwaitedJob(job: JobRequest): Promise<SummaryOutcome> {
    const { input, lastMessage, timeoutMs } = job;
    const { previousSummary } = input;
    const leaseDeadlineMs = Date.now() + timeoutMs / 2;
    const uncovered = getUncoveredMessages(input, previousSummary);

    async function runJobOrSleep(
      baseSummary: Summary | undefined,
      isLeased: boolean,
    ): Promise<SummaryOutcome | undefined> {
      const hasLease = !isLeased && (await cache.acquireSummaryLease(lastMessage, timeoutMs));
      if (hasLease || Date.now() > leaseDeadlineMs) return runJob({ ...job, baseSummary });
      return new Promise((resolve) => setTimeout(() => resolve(undefined), LEASE_POLL_INTERVAL_MS));
    }

    for (;;) {
      const { summary, isLeased } = await loadBaseSummary(input);
      job.signal?.throwIfAborted();
      const { backoff } = cache.findBackoff(uncovered);
      const runningJob = findRunningJob(uncovered);
      if (runningJob) {
        await runningJob;
        continue;
      }
      if (backoff && isThrottleActive(backoff)) return { status: "failed", summary, error: backoff.error };
      if (input.focus) return trackJob(lastMessage, runJob({ ...job, baseSummary: previousSummary }));
      if (summary && summary.through >= lastMessage.number) {
        return { status: summary === previousSummary ? "none" : "fresh", summary };
      }
      const outcome = await trackJob(lastMessage, runJobOrSleep(summary, isLeased));
      if (outcome) return outcome;
    }
  }

  async function loadNewestSummary(input: SummaryInput): Promise<SummaryOutcome> {
    if (!selectSummarizer(input.defaultSummarizer)) return { status: "off", summary: input.previousSummary };
    const { summary, isLeased } = await loadBaseSummary(input);
    if (summary !== input.previousSummary) return { status: "fresh", summary };
    const uncovered = getUncoveredMessages(input, summary);
    if (isLeased || findRunningJob(uncovered)) return { status: "pending", summary };
    const { backoff } = cache.findBackoff(uncovered);
    return backoff ? { status: "failed", summary, error: backoff.error } : { status: "none", summary };
  }

  return {
    isEnabled: (defaultSummarizer) => selectSummarizer(defaultSummarizer) !== undefined,
    loadNewestSummary,
    deleteSummaries: cache.deleteSummaries,

    async scheduleSummary(input): Promise<void> {
      const summarizer = selectSummarizer(input.defaultSummarizer);
      const uncovered = getUncoveredMessages(input, input.previousSummary);
      const lastMessage = uncovered.at(-1);
      if (!summarizer || !lastMessage || findRunningJob(uncovered)) return;
      if (!shouldSummarize(input, cache.findLocalSummary(uncovered) ?? input.previousSummary)) return;
      const timeoutMs = options.summaryTimeoutMs ?? BACKGROUND_TIMEOUT_MS;
      // The job outlives the request that starts it, so it does not receive that request's signal.
      await trackJob(lastMessage, runBackgroundJob({ input, summarizer, lastMessage, timeoutMs, isAwaited: false }));
    },

    async generateSummary(input): Promise<SummaryOutcome> {
      const summarizer = selectSummarizer(input.defaultSummarizer);
      const lastMessage = input.messages.at(-1);
      if (!summarizer || !lastMessage) return loadNewestSummary(input);
      const timeoutMs = options.summaryTimeoutMs ?? AWAITED_TIMEOUT_MS;
      const job = { input, summarizer, lastMessage, timeoutMs, signal: input.signal, isAwaited: true };
      try {
        const outcome = await runWithTimeout(job, (signal) => runAwaitedJob({ ...job, signal }));
        input.signal?.throwIfAborted();
        return outcome;
      } catch (error) {
        input.signal?.throwIfAborted();
        return { status: "failed", summary: (await loadNewestSummary(input)).summary, error: getErrorMessage(error) };
      }
    },
  };
}
