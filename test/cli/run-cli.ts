import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { scratchDirectory } from "../logs/input-files.ts";

export const CLI_PATH = "dist/cli/main.js";
export const EXAMPLE_PATH = "examples/conversation.json";

/** Runs the built CLI with a temporary store. */
export function runCli(args, { input = "", home = join(scratchDirectory, "home"), env = {} } = {}) {
  return spawnSync(process.execPath, [CLI_PATH, ...args], {
    input,
    encoding: "utf8",
    env: { FOLDBACK_HOME: home, ...env },
  });
}
