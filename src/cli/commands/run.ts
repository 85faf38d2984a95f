import type { Command } from "commander";
import { formatRunSummary } from "../format-run-summary.ts";
import { addProxyFlags, loadProxyOptions, type ProxyFlags } from "../proxy-flags.ts";
import { escapeControlCharacters, formatExamples, printWarning } from "../terminal.ts";

interface RunFlags extends ProxyFlags {
  readonly upstream?: string;
}

const RECALL_HINT = "to let this agent recall folded messages, add `foldback mcp` to its MCP servers.";

/** The shell's exit codes for a missing command and for one that is not executable. */
const [NOT_FOUND_EXIT_CODE, NOT_EXECUTABLE_EXIT_CODE] = [127, 126];

export function addRunCommand(program: Command): void {
  const command = program
    .command("run")
    .description("run an agent behind a dedicated proxy, and report the tokens saved")
    .argument("<agent...>", "the agent's command line")
    .passThroughOptions()
    .option("--upstream <url>", "the upstream for every protocol (default: the agent's own base URL)");
  addProxyFlags(command)
    .addHelpText(
      "after",
      formatExamples({
        "foldback run --budget 100k -- claude": "keep Claude Code's requests under 100,000 tokens",
        "foldback run --upstream http://127.0.0.1:8080 -- python agent.py": "run your own agent on a local model",
      }),
    )
    .action(runAgentWithProxy);
}

async function runAgentWithProxy(command: string[], flags: RunFlags): Promise<void> {
  const [{ startDedicatedProxy }, { createAgentLauncher }, options] = await Promise.all([
    import("../start-dedicated-proxy.ts"),
    import("../../proxy/create-agent-launcher.ts"),
    loadProxyOptions(flags),
  ]);
  const cliPath = process.argv[1] ?? "";
  using launcher = createAgentLauncher({ ...flags, command, cliPath, printWarning });
  const proxy = await startDedicatedProxy({ ...options, ...launcher.proxyOptions });
  if (!launcher.bypassHint && !flags.shadow) process.stderr.write(`foldback: ${RECALL_HINT}\n`);
  const outcome = await launcher.launchAgent(proxy.url).finally(() => proxy.close({ graceMs: 500 }));

  if (typeof outcome === "number") {
    const summary = formatRunSummary(proxy.totals, flags, launcher.bypassHint);
    if (!launcher.isPassthrough) process.stderr.write(`foldback: ${summary}\n`);
    process.exitCode = outcome;
  } else {
    const isMissing = outcome.code === "ENOENT";
    process.stderr.write(
      escapeControlCharacters(
        `foldback: ${command[0]}: ${isMissing ? "command not found" : `cannot be run (${outcome.code})`}\n`,
      ),
    );
    process.exitCode = isMissing ? NOT_FOUND_EXIT_CODE : NOT_EXECUTABLE_EXIT_CODE;
  }
}
