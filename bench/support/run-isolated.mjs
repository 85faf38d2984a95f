import { fork } from "node:child_process";
import { once } from "node:events";
import { createTemporaryDirectory } from "./temporary-directory.mjs";

const TELEMETRY_OFF_ENV = {
  DO_NOT_TRACK: "1",
  LANGSMITH_TRACING: "false",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  OTEL_SDK_DISABLED: "true",
  PI_OFFLINE: "1",
  PI_SKIP_VERSION_CHECK: "1",
  PI_TELEMETRY: "0",
};

/**
 * Calls a module's default export in a new process, so that no measurement inherits another's heap or compiled code.
 * The process inherits no environment variables, and therefore no API keys.
 */
export async function runIsolated(moduleUrl, input) {
  const homeDirectory = createTemporaryDirectory();
  const child = fork(new URL("isolated-main.mjs", import.meta.url), [moduleUrl.href], {
    env: { ...TELEMETRY_OFF_ENV, HOME: homeDirectory, TMPDIR: homeDirectory },
    execArgv: [...process.execArgv, "--expose-gc"],
    serialization: "advanced",
    stdio: ["ignore", 2, 2, "ipc"],
  });
  let output;
  child.on("message", (message) => {
    output = message;
  });
  child.send(input);
  const [exitCode, signal] = await once(child, "close");
  if (exitCode !== 0)
    throw new Error(`The measurement of ${input.name} failed (${signal ?? `exit code ${exitCode}`}).`);
  return output;
}
