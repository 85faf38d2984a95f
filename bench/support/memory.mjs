import { GCProfiler, getHeapStatistics } from "node:v8";

export const toMegabytes = (bytes) => bytes / 1e6;

function getHeapBytes() {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

/** Requires `--expose-gc`. The second collection frees the objects that finalizers released during the first. */
export function measureLiveBytes() {
  globalThis.gc();
  globalThis.gc();
  return getHeapBytes();
}

/** Returns the maximum heap growth during `task`, including garbage. The peak is before a collection or at the end. */
export async function measurePeakBytes(task) {
  const initialBytes = measureLiveBytes();
  const profiler = new GCProfiler();
  profiler.start();
  await task();
  const finalBytes = getHeapBytes();
  const bytesBeforeCollections = profiler
    .stop()
    .statistics.map(({ beforeGC: { heapStatistics } }) => heapStatistics.usedHeapSize + heapStatistics.externalMemory);
  return Math.max(finalBytes, ...bytesBeforeCollections) - initialBytes;
}
