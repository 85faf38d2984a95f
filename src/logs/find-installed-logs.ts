import { glob, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { findConversationFiles } from "./list-log-files.ts";

export interface InstalledLog {
  readonly agentName: string;
  /** A file, or a directory that is one conversation. */
  readonly path: string;
  readonly modifiedAtMs: number;
  readonly byteCount: number;
}

export interface UserEnvironment {
  readonly home: string;
  readonly env: NodeJS.ProcessEnv;
  readonly platform: NodeJS.Platform;
}

type LogLocation = readonly [agentName: string, directory: string, pattern: string];

function getConfigDirectory({ home, env, platform }: UserEnvironment): string {
  if (platform === "darwin") return join(home, "Library", "Application Support");
  if (platform === "win32") return env.APPDATA || join(home, "AppData", "Roaming");
  return env.XDG_CONFIG_HOME || join(home, ".config");
}

function listLogLocations(environment: UserEnvironment): LogLocation[] {
  const { home, env } = environment;
  const configDirectory = getConfigDirectory(environment);
  const clineDirectory = env.CLINE_DIR || join(home, ".cline");
  const listExtensionLocations = (agentName: string, extensionId: string): LogLocation[] => {
    const pattern = `User/globalStorage/${extensionId}/tasks/*/api_conversation_history.json`;
    return [
      [agentName, configDirectory, `{Code,Code - Insiders,VSCodium,Cursor,Windsurf}/${pattern}`],
      [agentName, home, `.{vscode,cursor}-server/data/${pattern}`],
    ];
  };
  return [
    ["Claude Code", env.CLAUDE_CONFIG_DIR || join(home, ".claude"), "projects/*/*.jsonl"],
    ["Codex", env.CODEX_HOME || join(home, ".codex"), "{sessions,archived_sessions}/**/rollout-*.jsonl{,.zst}"],
    ["pi", env.PI_CODING_AGENT_DIR || join(home, ".pi", "agent"), "sessions/*/*.jsonl"],
    ["Gemini CLI", env.GEMINI_CLI_HOME || home, ".gemini/tmp/*/chats/session-*.{json,jsonl}"],
    ["Factory Droid", home, ".factory/sessions/**/*.jsonl"],
    ["Cursor", home, ".cursor/projects/*/agent-transcripts/{*,*/*}.jsonl"],
    ["Cline", clineDirectory, "data/{sessions/*/*.messages.json,tasks/*/api_conversation_history.json}"],
    ...listExtensionLocations("Cline", "saoudrizwan.claude-dev"),
    ...listExtensionLocations("Roo Code", "rooveterinaryinc.roo-cline"),
    ["OpenHands", home, ".openhands/{conversations,sessions}/*/events"],
    ["mini-swe-agent", env.MSWEA_GLOBAL_CONFIG_DIR || join(configDirectory, "mini-swe-agent"), "*.traj.json"],
  ];
}

/** Lists the non-empty logs in each agent's default location, newest first. No file is opened. */
export async function findInstalledLogs(environment: UserEnvironment): Promise<InstalledLog[]> {
  const logs: InstalledLog[] = [];
  for (const [agentName, directory, pattern] of listLogLocations(environment)) {
    for await (const match of glob(pattern, { cwd: directory })) {
      const path = resolve(directory, match);
      const stats = await stat(path).catch(() => undefined);
      // A session that never started would displace a real one from the newest logs.
      const hasContent = stats?.isDirectory() ? await findConversationFiles(path) : stats?.size;
      if (stats && hasContent) logs.push({ agentName, path, modifiedAtMs: stats.mtimeMs, byteCount: stats.size });
    }
  }
  return logs.sort((a, b) => b.modifiedAtMs - a.modifiedAtMs);
}
