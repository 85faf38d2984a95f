// Under `run` the agent takes over the terminal, so each dashboard's URL is also kept in a file named for its process.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getDefaultStorePath } from "../stores/default-path.ts";
import { describeSystemError } from "../util/describe-system-error.ts";
import { printWarning } from "./terminal.ts";

const getDirectory = (): string => join(dirname(getDefaultStorePath()), "dashboards");

function isProcessRunning(processId: number): boolean {
  try {
    return processId > 0 && process.kill(processId, 0);
  } catch {
    return false;
  }
}

/** Prints `url`, and saves it for `foldback dashboard` until this process exits. */
export function announceDashboard(url: string): void {
  process.stderr.write(`foldback: the dashboard is at ${url}\n`);
  const path = join(getDirectory(), String(process.pid));
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, url, { mode: 0o600 });
    process.once("exit", () => rmSync(path, { force: true }));
    process.stderr.write("foldback: `foldback dashboard` prints that URL in another terminal.\n");
  } catch (error) {
    printWarning(
      `Copy the dashboard's URL now, because ${path} cannot be written: ${describeSystemError(error as Error)}.`,
    );
  }
}

/** Ignores the file of a process that was killed. */
export function loadDashboardUrls(): string[] {
  const directory = getDirectory();
  try {
    const names = readdirSync(directory).filter((name) => isProcessRunning(Number(name)));
    return names.map((name) => readFileSync(join(directory, name), "utf8"));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}
