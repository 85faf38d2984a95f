import { createWriteStream, openSync } from "node:fs";
import { type Command, Option } from "commander";
import type { ProxyOptions } from "../proxy/options.ts";
import { addPolicyFlags, loadPolicyOptions, type PolicyFlags } from "./policy-flags.ts";
import { parseBytes, parseDurationMs } from "./quantities.ts";
import { createStoreOption } from "./store-flag.ts";

/** The flags that `serve` and `run` share. */
export interface ProxyFlags
  extends PolicyFlags,
    Pick<ProxyOptions, "store" | "shadow" | "dashboard" | "telemetry" | "logLevel"> {
  readonly summary: boolean;
  readonly storeMaxAge?: number;
  readonly storeMaxSize?: number;
  readonly maxBody?: number;
  readonly log?: string;
}

export function addProxyFlags(command: Command): Command {
  return addPolicyFlags(command)
    .addOption(createStoreOption())
    .option("--store-max-age <age>", "delete conversations that have been idle this long, such as 30d", parseDurationMs)
    .option("--store-max-size <size>", "delete the least recent conversations above this size, such as 5gb", parseBytes)
    .option("--shadow", "only report: forward every request unchanged")
    .option("--dashboard", "serve a live page that shows the text of every request")
    .option("--telemetry", "report spans and metrics to the OpenTelemetry SDK that NODE_OPTIONS loads")
    .option("--no-summary", "disable summaries, so that only the agent's requests reach a model")
    .option("--max-body <size>", "the maximum size of a request body (default: 300mb)", parseBytes)
    .option("--log <file>", "append the log, as JSON lines, to this file")
    .addOption(
      new Option("--log-level <level>", "the minimum level to log").choices(["info", "warn", "error", "silent"]),
    );
}

export async function loadProxyOptions(flags: ProxyFlags): Promise<Omit<ProxyOptions, "upstream">> {
  const { store, shadow, summary, maxBody: maxBodyBytes, log: logPath, logLevel } = flags;
  // Write errors are ignored, so that a full disk does not fail requests.
  const log = logPath
    ? createWriteStream(logPath, { fd: openSync(logPath, "a", 0o600) }).on("error", () => {})
    : undefined;
  return {
    ...(await loadPolicyOptions(flags)),
    ...(!summary && { summarize: false }),
    store,
    storeLimits: { maxAgeMs: flags.storeMaxAge, maxBytes: flags.storeMaxSize },
    shadow,
    dashboard: flags.dashboard,
    telemetry: flags.telemetry,
    maxBodyBytes,
    log,
    logLevel,
  };
}
