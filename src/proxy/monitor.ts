import { pino } from "pino";
import { Counter, collectDefaultMetrics, Histogram, Registry } from "prom-client";
import type { CostEstimate } from "../compactor/report.ts";
import type { EmitEvent, ProxyEvent, RequestEvent } from "./events.ts";
import type { ProxyOptions } from "./options.ts";

/**
 * Totals since the proxy started. Token counts are predictions, summed over the requests that the provider accepted.
 */
export interface Totals {
  /** Requests that contained a conversation. */
  requests: number;
  folds: number;
  /** Requests for which compaction failed or could not meet the window. */
  failures: number;
  storeFailures: number;
  /** Models whose window is a guess. */
  guessedWindows: number;
  /** Warnings that the system prompt and tools alone exceed the budget. */
  budgetWarnings: number;
  tokensBefore: number;
  tokensAfter: number;
  summaryTokens: number;
  /** One sum for each unit that occurred. */
  costs: Partial<Record<CostEstimate["unit"], CostEstimate>>;
}

/** Converts events to log lines, Prometheus metrics and totals. */
export interface Monitor {
  readonly emitEvent: EmitEvent;
  readonly registry: Registry;
  readonly totals: Readonly<Totals>;
}

function getLogLevel(event: ProxyEvent): "info" | "warn" | "error" {
  if (event.event === "compaction-failed") return "error";
  const isWarning =
    event.event === "warning" ||
    event.event === "truncation" ||
    (event.event === "summary" && event.status === "failed") ||
    (event.event === "request" && event.error !== undefined);
  return isWarning ? "warn" : "info";
}

export function createMonitor({ log, logLevel = "info" }: Pick<ProxyOptions, "log" | "logLevel">): Monitor {
  const logger = log && pino({ level: logLevel, base: undefined, formatters: { level: (level) => ({ level }) } }, log);
  const totals: Totals = {
    requests: 0,
    folds: 0,
    failures: 0,
    storeFailures: 0,
    guessedWindows: 0,
    budgetWarnings: 0,
    tokensBefore: 0,
    tokensAfter: 0,
    summaryTokens: 0,
    costs: {},
  };
  const registry = new Registry();
  const registers = [registry];
  const createCounter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name: `foldback_${name}_total`, help, labelNames, registers });

  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 50 });
  const requests = createCounter("requests", "Requests that have ended.", "format", "action", "status");
  const tokensBefore = createCounter("tokens_before", "Input tokens of accepted requests, before compaction.");
  const tokensAfter = createCounter("tokens_after", "Input tokens of accepted requests, after compaction.");
  const costWith = createCounter("cost_with", "Estimated input cost of accepted requests, with summaries.", "unit");
  const costWithout = createCounter("cost_without", "Estimated input cost of the same requests, uncompacted.", "unit");
  const failures = createCounter(
    "compaction_failures",
    "Requests for which compaction failed or could not meet the window.",
  );
  const retries = createCounter(
    "retries",
    "Provider errors that were retried with a smaller or repaired request.",
    "kind",
  );
  const truncations = createCounter("truncations", "Detected silent truncations of the input by the upstream.");
  const summaries = createCounter("summaries", "Background summaries.", "status");
  const summaryTokens = createCounter("summary_tokens", "Input and output tokens of background summaries.");
  const warnings = createCounter("warnings", "Warnings, such as an unavailable store.", "code");
  const addedLatency = new Histogram({
    name: "foldback_added_seconds",
    help: "Time from a request's last byte to its first upstream call.",
    buckets: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10],
    registers,
  });

  function countCost({ unit, withFoldback, withoutFoldback }: CostEstimate): void {
    costWith.inc({ unit }, withFoldback);
    costWithout.inc({ unit }, withoutFoldback);
    const total = totals.costs[unit];
    totals.costs[unit] = {
      unit,
      withFoldback: withFoldback + (total?.withFoldback ?? 0),
      withoutFoldback: withoutFoldback + (total?.withoutFoldback ?? 0),
    };
  }

  function countRequest({ format, action, status, addedMs, cost, ...tokenCounts }: RequestEvent): void {
    requests.inc({ format: format ?? "other", action: action ?? "passed", status });
    if (addedMs !== undefined) addedLatency.observe(addedMs / 1000);
    if (format) totals.requests++;
    if (action === "folded") totals.folds++;
    if (status >= 300) return;
    // Summaries are counted when they end, because no request may follow.
    if (cost) countCost({ ...cost, withFoldback: cost.withFoldback - (cost.summaries ?? 0) });
    tokensBefore.inc(tokenCounts.tokensBefore ?? 0);
    tokensAfter.inc(tokenCounts.tokensAfter ?? 0);
    totals.tokensBefore += tokenCounts.tokensBefore ?? 0;
    totals.tokensAfter += tokenCounts.tokensAfter ?? 0;
  }

  function emitEvent(event: ProxyEvent): void {
    logger?.[getLogLevel(event)](event);
    switch (event.event) {
      case "request":
        countRequest(event);
        break;
      case "compaction-failed":
        failures.inc();
        totals.failures++;
        break;
      case "retry":
        retries.inc({ kind: event.kind });
        break;
      case "truncation":
        truncations.inc();
        break;
      case "summary":
        summaries.inc({ status: event.status });
        summaryTokens.inc(event.tokens);
        totals.summaryTokens += event.tokens;
        if (event.cost) countCost(event.cost);
        break;
      case "warning":
        warnings.inc({ code: event.code });
        if (event.code === "store-failed") totals.storeFailures++;
        if (event.code === "window-guessed") totals.guessedWindows++;
        if (event.code === "budget-too-small") totals.budgetWarnings++;
    }
  }

  return { emitEvent, registry, totals };
}
