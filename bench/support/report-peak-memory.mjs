// Preloaded into a child process. On exit it writes the peak resident memory, in bytes, to file descriptor 3.
import { readFileSync, writeSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

/** On Linux a process inherits its parent's `maxRSS`. */
const readPeakKibibytes = () =>
  process.platform === "linux"
    ? readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1]
    : process.resourceUsage().maxRSS;

if (isMainThread) process.on("exit", () => writeSync(3, `${readPeakKibibytes() * 1024}`));
