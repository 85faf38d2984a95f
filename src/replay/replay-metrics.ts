/** The counters that are summed over requests and over transcripts. */
const INITIAL_SUMS = {
  requestCount: 0,
  brokenCount: 0,
  foldCount: 0,
  sentTokenCount: 0,
  cachedTokenCount: 0,
  expiredCacheCount: 0,
  /** At relative prices: the billed cost, and the cost of sending each token once. */
  relativeCost: 0,
  baselineCost: 0,
  /** NaN when any transcript has no prices. */
  dollars: 0,
  modelCallCount: 0,
  blockingCallCount: 0,
  durationMs: 0,
  reusedNameCount: 0,
  /** Over all requests whose response reused a name: their number, and the sum of the fractions of names missing. */
  reuseSampleCount: 0,
  reuseLossSum: 0,
  /** The same for each kind of required content, over only the requests whose history exceeded the limit. */
  namesSampleCount: 0,
  namesLossSum: 0,
  linesSampleCount: 0,
  linesLossSum: 0,
  userMessagesSampleCount: 0,
  userMessagesLossSum: 0,
};

export type ReplayCounters = typeof INITIAL_SUMS & { peakTokenCount: number; firstError?: string | undefined };

export const createCounters = (): ReplayCounters => ({ ...INITIAL_SUMS, peakTokenCount: 0 });

export function sumCounters(countersList: readonly ReplayCounters[]): ReplayCounters {
  const total = createCounters();
  for (const counters of countersList) {
    for (const key of Object.keys(INITIAL_SUMS) as (keyof typeof INITIAL_SUMS)[]) total[key] += counters[key];
    total.peakTokenCount = Math.max(total.peakTokenCount, counters.peakTokenCount);
    total.firstError ??= counters.firstError;
  }
  return total;
}

/** Fractions are given as percentages. docs/reference.md defines each metric. */
export interface ReplayMetrics {
  readonly requests: number;
  readonly broken: number;
  readonly firstFault: string | undefined;
  readonly folds: number;
  readonly peakTokens: number;
  readonly cacheHits: number;
  readonly cacheExpiries: number;
  /** The cost as a multiple of the cost of sending each token once. */
  readonly bill: number;
  readonly dollars: number | undefined;
  readonly namesUsed: number;
  readonly namesVisible: number;
  readonly namesLost: number;
  readonly linesLost: number;
  readonly asksLost: number;
  readonly modelCalls: number;
  readonly blockingCalls: number;
  readonly msPerRequest: number;
}

const computeRatio = (numerator: number, denominator: number, digits = 2): number =>
  Number((denominator && numerator / denominator).toFixed(digits));

export function computeMetrics(counters: ReplayCounters): ReplayMetrics {
  const { reuseSampleCount: sampleCount, reuseLossSum: lossSum } = counters;
  return {
    requests: counters.requestCount,
    broken: counters.brokenCount,
    firstFault: counters.firstError,
    folds: counters.foldCount,
    peakTokens: counters.peakTokenCount,
    cacheHits: computeRatio(100 * counters.cachedTokenCount, counters.sentTokenCount),
    cacheExpiries: counters.expiredCacheCount,
    bill: computeRatio(counters.relativeCost, counters.baselineCost),
    dollars: Number.isNaN(counters.dollars) ? undefined : Number(counters.dollars.toFixed(6)),
    namesUsed: counters.reusedNameCount,
    namesVisible: sampleCount === 0 ? 100 : computeRatio(100 * (sampleCount - lossSum), sampleCount),
    namesLost: computeRatio(100 * counters.namesLossSum, counters.namesSampleCount),
    linesLost: computeRatio(100 * counters.linesLossSum, counters.linesSampleCount),
    asksLost: computeRatio(100 * counters.userMessagesLossSum, counters.userMessagesSampleCount),
    modelCalls: counters.modelCallCount,
    blockingCalls: counters.blockingCallCount,
    msPerRequest: computeRatio(counters.durationMs, counters.requestCount, 3),
  };
}
