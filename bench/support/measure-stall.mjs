import { setTimeout } from "node:timers/promises";
import { getThreadCpuMs } from "./statistics.mjs";

/** Returns the most CPU time between two timers during `task`, so that other processes do not count as a stall. */
export async function measureStallMs(task) {
  let previousMs = getThreadCpuMs();
  let stallMs = 0;
  const timer = setInterval(() => {
    const nowMs = getThreadCpuMs();
    stallMs = Math.max(stallMs, nowMs - previousMs);
    previousMs = nowMs;
  }, 1);
  try {
    await task();
    await setTimeout(2);
  } finally {
    clearInterval(timer);
  }
  return stallMs;
}
