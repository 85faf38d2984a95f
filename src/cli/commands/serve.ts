import { type Command, InvalidArgumentError } from "commander";
import { addProxyFlags, loadProxyOptions, type ProxyFlags } from "../proxy-flags.ts";
import { formatExamples } from "../terminal.ts";

interface ServeFlags extends ProxyFlags {
  readonly upstream: string;
  readonly port: number;
  readonly host?: string;
  readonly allowHost?: string[];
  readonly allowOrigin?: string[];
  readonly scopeHeader?: string;
}

export function addServeCommand(program: Command): void {
  const command = program
    .command("serve")
    .description("compact any agent's requests, as a proxy in front of its provider")
    .requiredOption("--upstream <url>", "the provider or model server, with or without /v1")
    .option("--port <number>", "the port to listen on; 0 selects a free port", parsePort, 8787)
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--scope-header <name>", "the header that names the tenant (default: each API key is a tenant)")
    .option("--allow-host <name...>", "additional host names that clients may use for the proxy")
    .option("--allow-origin <origin...>", "web origins that may use the proxy");
  addProxyFlags(command)
    .addHelpText(
      "after",
      formatExamples({
        "foldback serve --upstream http://127.0.0.1:8080": "fit every request into a llama.cpp server's window",
        "foldback serve --upstream https://api.anthropic.com --budget 100k": "keep requests under 100,000 tokens",
      }),
    )
    .action(serveProxy);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("Expected an integer from 0 to 65535.");
  return Number(text);
}

async function serveProxy(flags: ServeFlags): Promise<void> {
  const { upstream, port, host, scopeHeader, allowHost: allowHosts, allowOrigin: allowOrigins } = flags;
  const [{ startDedicatedProxy }, options] = await Promise.all([
    import("../start-dedicated-proxy.ts"),
    loadProxyOptions(flags),
  ]);
  const log = options.log ?? process.stderr;
  const stopRequested = waitForStopSignal();
  const proxy = await startDedicatedProxy({
    ...options,
    upstream,
    port,
    host,
    scopeHeader,
    allowHosts,
    allowOrigins,
    log,
  });
  process.stdout.write(`Foldback is listening on ${proxy.url}\n`);
  await stopRequested;
  await proxy.close();
}

/** Handles only the first signal, so that a second one terminates the process immediately. */
function waitForStopSignal(): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const handleSignal = (): void => {
    process.off("SIGINT", handleSignal).off("SIGTERM", handleSignal);
    resolve();
  };
  process.on("SIGINT", handleSignal).on("SIGTERM", handleSignal);
  return promise;
}
