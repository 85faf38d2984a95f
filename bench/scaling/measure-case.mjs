// Measures one interface on one conversation. It runs in a separate process.
import { readFileSync } from "node:fs";
import { measureStallMs } from "../support/measure-stall.mjs";
import { measureLiveBytes, measurePeakBytes } from "../support/memory.mjs";
import { computeMedian, computeSum, measureDurationMs } from "../support/statistics.mjs";
import { getMessages } from "./drivers/body.mjs";

function needsMoreSamples(samplesMs) {
  const totalMs = computeSum(samplesMs);
  return samplesMs.length < 3 ? totalMs < 1500 : samplesMs.length < 15 && totalMs < 300;
}

/** Alternates two measurements, so that a change in system load affects both. */
async function measureInterleavedMedians(measureFirst, measureSecond, firstSamples) {
  const secondSamples = [await measureSecond()];
  while (needsMoreSamples(firstSamples)) {
    firstSamples.push(await measureFirst());
    secondSamples.push(await measureSecond());
  }
  return [computeMedian(firstSamples), computeMedian(secondSamples)];
}

/** Parses a small body many times, because heap noise would exceed the size of one copy. */
function measureParsedBytes(json) {
  const copies = Array.from({ length: Math.ceil(5e6 / json.length) }, () => JSON.parse(json));
  const bytesWithCopies = measureLiveBytes();
  const copyCount = copies.length;
  copies.fill(undefined);
  return (bytesWithCopies - measureLiveBytes()) / copyCount;
}

const readConversationJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/**
 * A driver opens a session with no stored conversation. The session's `setUpCall(body)` does the untimed setup and
 * returns the function to time. An `isOneShot` session has no steady requests. If the session runs a child process,
 * `closeSession()` returns that process's peak memory in bytes.
 */
export default async function measureCase({ driver, warmUpPath, conversationPath, ...options }) {
  const [moduleName, exportName] = driver.split(".");
  const openSession = (await import(`./drivers/${moduleName}.mjs`))[exportName];

  async function runSession({ bodyJson, stepJsons }, { measureCold = measureDurationMs, includesSteady = false } = {}) {
    const session = await openSession(options);
    const body = JSON.parse(bodyJson);
    const result = { steadyDurationsMs: [] };
    try {
      result.coldValue = await measureCold(await session.setUpCall(body));
      for (const stepJson of includesSteady && !session.isOneShot ? stepJsons : []) {
        getMessages(body).push(...JSON.parse(stepJson));
        result.steadyDurationsMs.push(await measureDurationMs(await session.setUpCall(body)));
      }
    } finally {
      result.processPeakBytes = await session.closeSession?.();
    }
    return result;
  }

  await runSession(readConversationJson(warmUpPath), { includesSteady: true });
  const conversation = readConversationJson(conversationPath);
  const { bodyJson } = conversation;
  let stallMs;
  let firstRunMs;
  const measureCold = (task) =>
    measurePeakBytes(async () => {
      stallMs = await measureStallMs(async () => {
        firstRunMs = await measureDurationMs(task);
      });
    });
  const firstRun = await runSession(conversation, { measureCold, includesSteady: true });
  const [coldMs, parseMs] = await measureInterleavedMedians(
    async () => (await runSession(conversation)).coldValue,
    () => measureDurationMs(() => JSON.parse(bodyJson)),
    // The first run is profiled, which does not slow a child process.
    firstRun.processPeakBytes ? [firstRunMs] : [],
  );
  const parsedBytes = measureParsedBytes(bodyJson);
  return {
    bodyBytes: Buffer.byteLength(bodyJson),
    parsedBytes,
    peakBytes: firstRun.processPeakBytes ?? parsedBytes + firstRun.coldValue,
    parseMs,
    coldMs,
    stallMs: firstRun.processPeakBytes ? Number.NaN : stallMs,
    steadyMs: computeMedian(firstRun.steadyDurationsMs),
  };
}
