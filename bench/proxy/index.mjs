// Measures the proxy under workloads that a single conversation does not cover.
import { startProcess, startServer } from "../support/child-process.mjs";
import { buildLimitCells, formatNumber, markAsDetail, renderTable } from "../support/markdown.mjs";
import { toMegabytes } from "../support/memory.mjs";
import { computeMedian, findMaxBy, measureDurationMs } from "../support/statistics.mjs";
import { postCompletion } from "./client.mjs";
import { createGrowingHistory } from "./growing-history.mjs";
import { measureBlocking } from "./measure-blocking.mjs";
import { CHUNK_INTERVAL_MS, HELPER_PROCESS_PATH, startProxy, startUpstream } from "./servers.mjs";

const MAX_BLOCKING_MS = 50;
const LATENCY_CASES = [
  { bodyBytes: 1e5, conversationCount: 60, stepCount: 6 },
  { bodyBytes: 1e6, conversationCount: 4, stepCount: 25 },
  { bodyBytes: 1e7, conversationCount: 1, stepCount: 40 },
];

/** Each client's history size and conversation count, 70 MB in total. */
const MIXED_CLIENTS = [
  [5e6, 5],
  [2e6, 10],
  [2e6, 5],
  [5e5, 22],
  [4e4, 100],
];

const buildRow = (name, value, maxValue) => ({
  Measure: name,
  Value: value,
  ...(maxValue !== undefined && buildLimitCells(value, maxValue)),
});

/** Each request appends one step. The added latency is relative to a pass-through proxy. */
async function measureLatency(proxy, { upstream }) {
  const passThrough = await startServer(HELPER_PROCESS_PATH, "pass-through", upstream.url);
  const rows = [];
  for (const { bodyBytes, conversationCount, stepCount } of LATENCY_CASES) {
    const durationsMs = { passThrough: [], proxy: [], parse: [] };
    for (let conversation = 0; conversation < conversationCount; conversation++) {
      const history = createGrowingHistory(bodyBytes);
      for (let step = 0; step < stepCount; step++) {
        const body = history.buildNextBody();
        const json = body.toString();
        durationsMs.passThrough.push((await postCompletion(passThrough.url, body)).durationMs);
        durationsMs.proxy.push((await postCompletion(proxy.url, body)).durationMs);
        durationsMs.parse.push(await measureDurationMs(() => JSON.parse(json)));
      }
    }
    const addedMs = computeMedian(durationsMs.proxy) - computeMedian(durationsMs.passThrough);
    rows.push(buildRow(`ms added to ${toMegabytes(bodyBytes)} MB`, addedMs, 3 * computeMedian(durationsMs.parse) + 1));
  }
  await passThrough.stopProcess();
  return rows;
}

async function measureConcurrentStreams(proxy) {
  const [streamCount, chunkCount] = [200, 250];
  const requestStream = () =>
    postCompletion(proxy.url, createGrowingHistory(1e5).buildNextBody(), { headers: { "x-chunk-count": chunkCount } });
  const outcomes = await Promise.allSettled(Array.from({ length: streamCount }, requestStream));
  const isComplete = ({ value }) =>
    value?.text.split("word").length === chunkCount + 1 && value.text.endsWith("[DONE]\n\n");
  return [
    buildRow(`truncated streams, of ${streamCount} concurrent`, streamCount - outcomes.filter(isComplete).length, 0),
  ];
}

async function loadResidentMegabytes(proxy) {
  const metrics = await (await fetch(`${proxy.url}/metrics`)).text();
  return toMegabytes(metrics.match(/^process_resident_memory_bytes (\d+)/m)[1]);
}

/** Concurrent clients send new histories of 40 KB to 5 MB, until every worker's caches are full. */
async function measureMixedMemory(proxy) {
  async function runClient([bodyBytes, conversationCount]) {
    for (let conversation = 0; conversation < conversationCount; conversation++) {
      const history = createGrowingHistory(bodyBytes);
      await postCompletion(proxy.url, history.buildNextBody());
      await postCompletion(proxy.url, history.buildNextBody());
    }
  }
  const rows = [];
  for (const totalMegabytes of [70, 140, 210]) {
    await Promise.all(MIXED_CLIENTS.map(runClient));
    rows.push(buildRow(`resident MB after ${totalMegabytes} MB of histories`, await loadResidentMegabytes(proxy)));
  }
  return rows;
}

/** Every conversation is folded, stored, and continued once. */
async function measureMemory(proxy, { conversationCounts }) {
  let startedCount = 0;
  async function sampleResidentMemory(conversationCount) {
    async function runClient() {
      while (startedCount < conversationCount) {
        startedCount++;
        const history = createGrowingHistory(4e4);
        await postCompletion(proxy.url, history.buildNextBody());
        await postCompletion(proxy.url, history.buildNextBody());
      }
    }
    await Promise.all(Array.from({ length: 8 }, runClient));
    const name = `resident MB after ${formatNumber(conversationCount)} conversations`;
    return buildRow(name, await loadResidentMegabytes(proxy), 400);
  }
  const rows = [];
  for (const conversationCount of conversationCounts) rows.push(await sampleResidentMemory(conversationCount));
  return rows;
}

async function measureStall(proxy) {
  const abortController = new AbortController();
  const chunkTimesMs = [];
  const stream = postCompletion(proxy.url, createGrowingHistory(1e4).buildNextBody(), {
    headers: { "x-chunk-count": 1e6 },
    signal: abortController.signal,
    onChunk: () => chunkTimesMs.push(performance.now()),
  });
  async function measureLongestGap(bodyBytes) {
    const client = startProcess([HELPER_PROCESS_PATH, "client", proxy.url, String(bodyBytes)]);
    await client.readLine();
    const startIndex = chunkTimesMs.length - 1;
    const action = await client.readLine();
    if (action !== "folded") throw new Error(`Expected x-foldback-action to be "folded", but it was "${action}".`);
    const timesMs = [...chunkTimesMs.slice(startIndex), performance.now()];
    const gapMs = Math.max(...timesMs.slice(1).map((timeMs, index) => timeMs - timesMs[index]));
    const name = `longest gap in a stream, in ms, while a new ${toMegabytes(bodyBytes)} MB history is folded`;
    return buildRow(name, gapMs, CHUNK_INTERVAL_MS + MAX_BLOCKING_MS);
  }
  const rows = [await measureLongestGap(1e7), await measureLongestGap(1e8)];
  abortController.abort();
  await stream.catch(() => {});
  return rows;
}

async function measureEventLoop(_, { upstream }) {
  return (await measureBlocking(upstream)).map(({ name, cpuMs, wallMs }) =>
    buildRow(`longest turn, in CPU ms, for ${name} (${formatNumber(wallMs)} ms elapsed)`, cpuMs, MAX_BLOCKING_MS),
  );
}

const WORKLOADS = [
  { name: "Latency at a window of 128k", measureWorkload: measureLatency, flags: ["--window", "128k"] },
  { name: "Latency with nothing folded", measureWorkload: measureLatency, flags: ["--window", "10m"] },
  { name: "Streams", measureWorkload: measureConcurrentStreams, flags: [] },
  { name: "Memory", measureWorkload: measureMemory, flags: ["--budget", "8k"] },
  { name: "Mixed sizes", measureWorkload: measureMixedMemory, flags: ["--window", "128k"] },
  { name: "Stall", measureWorkload: measureStall, flags: [] },
  { name: "Event loop", measureWorkload: measureEventLoop, flags: [] },
];

export async function runBenchmark({ rowPattern, conversationCounts }) {
  const upstream = await startUpstream();
  const rows = [];
  for (const { name, measureWorkload, flags } of WORKLOADS.filter(({ name }) => name.match(rowPattern))) {
    console.error(`Proxy: ${name}`);
    const proxy = await startProxy(upstream, ...flags);
    for (const row of await measureWorkload(proxy, { upstream, conversationCounts })) rows.push({ Load: name, ...row });
    await proxy.stopProcess();
  }
  await upstream.stopProcess();
  const worstRows = Object.values(Object.groupBy(rows, ({ Load }) => Load)).map((group) =>
    findMaxBy(group, (row) => row.Value / row["At most"]),
  );
  return [renderTable(worstRows), markAsDetail(renderTable(rows))];
}
