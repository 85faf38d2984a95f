import { getHeapStatistics } from "node:v8";

/** V8's heap limit includes up to this much for the young generation, which cannot store long-lived objects. */
const YOUNG_GENERATION_BYTES = 192 * 2 ** 20;

/** Returns the bytes available to long-lived objects, and the bytes in use. */
export function getHeapUsage(): { readonly limitBytes: number; readonly usedBytes: number } {
  const { heap_size_limit: totalBytes, used_heap_size: used } = getHeapStatistics();
  return { limitBytes: Math.max(totalBytes - YOUNG_GENERATION_BYTES, 0.4 * totalBytes), usedBytes: used };
}
