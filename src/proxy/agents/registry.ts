import { basename } from "node:path";
import type { Agent } from "./agent.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { geminiCli } from "./gemini-cli.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

const AGENTS: readonly Agent[] = [claudeCode, codex, geminiCli, opencode, pi];
const LAUNCHER_PATTERN = /^(?:node|bunx?|npx|pnpx|pnpm|yarn)$/;
const LAUNCHER_SUBCOMMAND_PATTERN = /^(?:dlx|exec|x)$/;

const getProgramName = (path: string): string => basename(path).replace(/\.(?:exe|cmd)$/i, "");

/** Recognises an agent's executable, alone or behind a launcher such as `npx`. `argsIndex` is its first argument's. */
export function findAgent(command: readonly string[]): { agent: Agent; argsIndex: number } | undefined {
  const index = LAUNCHER_PATTERN.test(getProgramName(command[0] ?? ""))
    ? command.findIndex((word, index) => index > 0 && !word.startsWith("-") && !LAUNCHER_SUBCOMMAND_PATTERN.test(word))
    : 0;
  const program = command[index]?.replaceAll("\\", "/") ?? "";
  const agent = AGENTS.find(
    ({ executable, packageName }) =>
      getProgramName(program) === executable ||
      `${program}@`.startsWith(`${packageName}@`) ||
      program.includes(`node_modules/${packageName}/`),
  );
  return agent && { agent, argsIndex: index + 1 };
}
