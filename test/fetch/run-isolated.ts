import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** Runs Node with an empty environment and home, so that an SDK finds none of the user's keys or settings. */
export async function runIsolated(args, { env = {} } = {}) {
  const home = await mkdtemp(join(tmpdir(), "foldback-home-"));
  try {
    const isolatedEnv = { HOME: home, DO_NOT_TRACK: "1", AWS_EC2_METADATA_DISABLED: "true" };
    return (await promisify(execFile)(process.execPath, args, { env: { ...isolatedEnv, ...env } })).stdout;
  } finally {
    await rm(home, { recursive: true });
  }
}
