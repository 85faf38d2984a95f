import { join } from "node:path";
import { startServer } from "../support/child-process.mjs";
import { CLI_PATH, resolveProjectPath } from "../support/project.mjs";
import { createTemporaryDirectory } from "../support/temporary-directory.mjs";

export const CHUNK_INTERVAL_MS = 20;
export const HELPER_PROCESS_PATH = resolveProjectPath("bench/proxy/helper-process.mjs");

export const startUpstream = () => startServer(HELPER_PROCESS_PATH, "upstream");

/** Starts the built `foldback serve` with its default store. */
export const startProxy = (upstream, ...flags) =>
  startServer(
    CLI_PATH,
    "serve",
    "--upstream",
    upstream.url,
    "--port",
    "0",
    "--log",
    join(createTemporaryDirectory(), "log"),
    ...flags,
  );
