import { setTimeout as sleep } from "node:timers/promises";

/** A client request that the server is processing. */
export interface ActiveRequest {
  /** Call on the first body chunk. Headers do not count, because servers send them while a request is queued. */
  markResponding(): void;
  markEnded(): void;
}

/** Gives client requests priority over summaries on a server that may process one request at a time. */
export interface SummaryScheduler {
  /** Sets the slot count that the server reports. */
  setSlotCount(slotCount: number): void;
  /** Whether the server is known to process requests concurrently. */
  isConcurrent(): boolean;
  /** With `runsModel`, the request's latency is used to infer the slot count. */
  beginRequest(request: { readonly runsModel: boolean }): ActiveRequest;
  /** Runs `attempt` between client requests, and restarts it whenever a client request preempts it. */
  runWhenIdle<Value>(attempt: (signal: AbortSignal) => Promise<Value>, signal: AbortSignal): Promise<Value>;
}

const UNTRACKED_REQUEST: ActiveRequest = { markResponding: () => {}, markEnded: () => {} };

const POLL_INTERVAL_MS = 10;
const MIN_IDLE_MS = 50;
const MAX_IDLE_MS = 10_000;
const TOLERANCE_MS = 100;
/** For this long after a preemption, a server with an unknown slot count runs summaries only when idle. */
const PREEMPTION_COOLDOWN_MS = 60_000;
/** Each queued summary retains its conversation, so the queue of a server that is never idle must be bounded. */
const MAX_QUEUED_SUMMARIES = 16;

/**
 * A server that reports no slot count may be a gateway that bills every preempted summary. There, a summary is
 * preempted only when a client has waited twice the baseline latency, and never once concurrency has been observed.
 */
export function createSummaryScheduler({ isLocal }: { readonly isLocal: boolean }): SummaryScheduler {
  let slotCount = isLocal ? undefined : Infinity;
  let baselineLatencyMs = 0;
  /** Doubles with each preemption, so that summaries stop starting in an agent's short idle periods. */
  let requiredIdleMs = MIN_IDLE_MS;
  let lastRequestEndedAt = -Infinity;
  let lastPreemptedAt = -Infinity;
  let queuedCount = 0;
  const waitingRequests = new Set<ActiveRequest>();
  const respondingRequests = new Set<ActiveRequest>();
  const runningSummaries = new Set<AbortController>();

  const isConcurrent = (): boolean => slotCount !== undefined && slotCount > 1;

  function canStartSummary(): boolean {
    if (isConcurrent()) return true;
    const now = performance.now();
    const requiresIdleServer = slotCount === 1 || now - lastPreemptedAt < PREEMPTION_COOLDOWN_MS;
    return (
      waitingRequests.size === 0 &&
      (!requiresIdleServer || (respondingRequests.size === 0 && now - lastRequestEndedAt >= requiredIdleMs))
    );
  }

  async function waitUntilIdle(signal: AbortSignal): Promise<void> {
    if (queuedCount >= MAX_QUEUED_SUMMARIES && !isConcurrent())
      throw new Error("Too many summaries are waiting for the server to become idle.");
    queuedCount++;
    try {
      // The first delay lets the request that scheduled this summary go first.
      do await sleep(POLL_INTERVAL_MS, undefined, { signal, ref: false });
      while (!canStartSummary());
    } finally {
      queuedCount--;
    }
  }

  function preemptSummaries(): void {
    if (runningSummaries.size === 0 || isConcurrent()) return;
    lastPreemptedAt = performance.now();
    requiredIdleMs = Math.min(2 * requiredIdleMs, MAX_IDLE_MS);
    for (const summary of runningSummaries) summary.abort();
    runningSummaries.clear();
  }

  /** A call ran concurrently if it was active when another response started, and still is after `TOLERANCE_MS`. */
  function detectConcurrency<Call>(calls: readonly Call[], activeCalls: ReadonlySet<Call>): void {
    if (slotCount !== undefined || calls.length === 0) return;
    setTimeout(() => {
      if (calls.some((call) => activeCalls.has(call))) slotCount ??= Infinity;
    }, TOLERANCE_MS);
  }

  function beginRequest({ runsModel }: { readonly runsModel: boolean }): ActiveRequest {
    const startedAt = performance.now();
    if (slotCount === 1) preemptSummaries();
    else if (isConcurrent() || !runsModel) return UNTRACKED_REQUEST;
    const earlierSummaries = [...runningSummaries];
    const timer =
      earlierSummaries.length > 0 ? setTimeout(preemptSummaries, 2 * baselineLatencyMs + TOLERANCE_MS) : undefined;
    const activeRequest: ActiveRequest = {
      markResponding(): void {
        if (!waitingRequests.delete(activeRequest)) return;
        clearTimeout(timer);
        if (earlierSummaries.length === 0) baselineLatencyMs = performance.now() - startedAt;
        detectConcurrency(earlierSummaries, runningSummaries);
        detectConcurrency([...respondingRequests], respondingRequests);
        respondingRequests.add(activeRequest);
      },
      markEnded(): void {
        clearTimeout(timer);
        waitingRequests.delete(activeRequest);
        respondingRequests.delete(activeRequest);
        lastRequestEndedAt = performance.now();
      },
    };
    waitingRequests.add(activeRequest);
    return activeRequest;
  }

  return {
    setSlotCount(reportedSlotCount): void {
      slotCount = reportedSlotCount;
    },
    isConcurrent,
    beginRequest,
    async runWhenIdle<Value>(attempt: (signal: AbortSignal) => Promise<Value>, signal: AbortSignal): Promise<Value> {
      for (;;) {
        await waitUntilIdle(signal);
        const summary = new AbortController();
        runningSummaries.add(summary);
        try {
          const value = await attempt(AbortSignal.any([signal, summary.signal]));
          requiredIdleMs = MIN_IDLE_MS;
          return value;
        } catch (error) {
          if (!summary.signal.aborted) throw error;
        } finally {
          runningSummaries.delete(summary);
        }
      }
    },
  };
}
