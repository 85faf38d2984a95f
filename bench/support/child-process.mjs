import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { CLI_PATH } from "./project.mjs";
import { createTemporaryDirectory } from "./temporary-directory.mjs";

const PRELOAD_URL = new URL("report-peak-memory.mjs", import.meta.url).href;
const runningChildren = new Set();
process.on("exit", () => {
  for (const child of runningChildren) child.kill();
});

/** Starts a Node process with a new, empty store. `exited` resolves to its peak resident memory in bytes. */
export function startProcess(args, { stdin = "ignore", stdout = "pipe", stderr = "inherit" } = {}) {
  const child = spawn(process.execPath, ["--import", PRELOAD_URL, ...args], {
    env: { FOLDBACK_HOME: createTemporaryDirectory() },
    stdio: [stdin, stdout, stderr, "pipe"],
  });
  runningChildren.add(child);
  const lines = child.stdout && createInterface(child.stdout)[Symbol.asyncIterator]();
  const exited = Promise.all([text(child.stdio[3]), once(child, "exit")]).then(([peakBytes, [exitCode]]) => {
    runningChildren.delete(child);
    if (exitCode) throw new Error(`Command failed with exit code ${exitCode}: node ${args.join(" ")}`);
    return Number(peakBytes);
  });
  return {
    exited,
    stdin: child.stdin,
    readLine: async () => (await lines.next()).value,
    stopProcess() {
      child.kill();
      return exited;
    },
  };
}

/** Resolves once the server has printed the URL that it listens on. */
export async function startServer(...args) {
  const server = startProcess(args);
  const line = (await server.readLine()) ?? (await server.exited);
  return { ...server, url: line.match(/http:\S+/)?.[0] };
}

/** Runs a `foldback` command without its output, and returns its peak resident memory in bytes. */
export const runCli = (args) => startProcess([CLI_PATH, ...args], { stdout: "ignore", stderr: "ignore" }).exited;
