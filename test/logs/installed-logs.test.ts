import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findInstalledLogs } from "../../src/logs/find-installed-logs.ts";
import { runCli } from "../cli/run-cli.ts";
import { scratchDirectory, serializeJsonLines, writeInputFile } from "./input-files.ts";
import { sampleLogs } from "./sample-logs.ts";

const CLINE_TASK = "Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1/api_conversation_history.json";

test.each([
  ["Claude Code", ".claude/projects/-app/s.jsonl"],
  ["Codex", ".codex/sessions/2026/03/01/rollout-1.jsonl.zst"],
  ["pi", ".pi/agent/sessions/--app--/s.jsonl"],
  ["Gemini CLI", ".gemini/tmp/app/chats/session-1.json"],
  ["Factory Droid", ".factory/sessions/-app/s.jsonl"],
  ["Cursor", ".cursor/projects/app/agent-transcripts/s/s.jsonl"],
  ["Cline", ".cline/data/sessions/s/s.messages.json"],
  ["Cline", `.config/${CLINE_TASK}`],
  ["Cline", `Library/Application Support/${CLINE_TASK}`, "darwin"],
  ["Cline", `AppData/Roaming/${CLINE_TASK}`, "win32"],
  [
    "Roo Code",
    ".vscode-server/data/User/globalStorage/rooveterinaryinc.roo-cline/tasks/1/api_conversation_history.json",
  ],
  ["OpenHands", ".openhands/conversations/s/events/event-00000-a.json"],
  ["mini-swe-agent", ".config/mini-swe-agent/last_mini_run.traj.json"],
])("finds %s in %s", async (agentName, path, platform = "linux") => {
  const homeName = `home [${crypto.randomUUID()}]`;
  writeInputFile("{}", join(homeName, path));
  writeInputFile("{}", join(homeName, ".claude/settings.json"));
  const logs = await findInstalledLogs({ home: join(scratchDirectory, homeName), env: {}, platform });
  expect(logs).toMatchObject([{ agentName }]);
});

test("empty files and directories are not logs", async () => {
  writeInputFile("", "unused/.claude/projects/app/s.jsonl");
  writeInputFile("", "unused/.openhands/conversations/s/events/.lock");
  expect(await findInstalledLogs({ home: join(scratchDirectory, "unused"), env: {}, platform: "linux" })).toEqual([]);
});

test("replay without a path reads the newest logs, and skips an unreadable one", () => {
  const text = serializeJsonLines(sampleLogs["Claude Code"]);
  for (let index = 1; index <= 30; index++)
    utimesSync(writeInputFile(text, `user/.claude/projects/app/${index}.jsonl`), index, index);
  writeInputFile(serializeJsonLines(sampleLogs.Codex), "codex/sessions/rollout-1.jsonl");
  writeInputFile("Not JSON", "codex/sessions/rollout-2.jsonl");
  const env = { HOME: join(scratchDirectory, "user"), CODEX_HOME: join(scratchDirectory, "codex") };
  const { status, stdout, stderr } = runCli(["replay", "--budget", "8k"], { env });
  expect(stderr).toMatch(/Found 32 logs: Codex \(2\), Claude Code \(30\)\. Replaying the newest 30/);
  expect(stderr).toMatch(/Skipped .*rollout-2/);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^29 /)]);
});

test("replay without a path explains that there are no logs", () => {
  const { status, stderr } = runCli(["replay"], { env: { HOME: join(scratchDirectory, "empty") } });
  expect([status, stderr]).toEqual([3, expect.stringContaining("No agent's log was found")]);
});
