import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { isatty } from "node:tty";

export const EXIT_SIGNALS = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR2"] as const;

export const getSignalExitCode = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** Runs `command` in this terminal, forwards signals to it, and returns its exit code as a shell would. */
export async function runAgent({
  command: [program = "", ...args],
  env,
}: {
  readonly command: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}): Promise<number> {
  const agent = spawn(program, args, { env, stdio: "inherit" });
  function forwardSignal(signal: NodeJS.Signals): void {
    // A terminal sends these directly to the agent, and many agents exit on a second Ctrl-C.
    const isFromTerminal = (signal === "SIGINT" || signal === "SIGQUIT") && (isatty(0) || isatty(2));
    if (!isFromTerminal) agent.kill(signal);
  }
  for (const signal of EXIT_SIGNALS) process.on(signal, forwardSignal);
  try {
    const [code, signal] = (await once(agent, "exit")) as [number | null, NodeJS.Signals];
    return code ?? getSignalExitCode(signal);
  } finally {
    for (const signal of EXIT_SIGNALS) process.off(signal, forwardSignal);
  }
}
