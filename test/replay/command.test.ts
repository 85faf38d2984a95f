import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { buildCallMessage, buildToolCall, buildToolResult, generateText } from "../support/chat.ts";
import { generateSession } from "./generate-session.ts";

const directory = mkdtempSync(join(tmpdir(), "foldback-replay-"));
afterAll(() => rmSync(directory, { recursive: true }));
const session = JSON.stringify(generateSession(100));
mkdirSync(join(directory, "logs/deeper"), { recursive: true });
writeFileSync(join(directory, "logs/a.json"), session);
writeFileSync(join(directory, "logs/deeper/b.json.gz"), gzipSync(session));
writeFileSync(join(directory, "logs/settings.json"), '{"theme":"dark"}');

writeFileSync(join(directory, "malformed.json"), session.replace('{"role":"tool"', 'null,{"role":"tool"'));

const runReplay = (commandLine, input) =>
  spawnSync(process.execPath, [resolve("dist/cli/main.js"), "replay", ...commandLine.split(" ")], {
    cwd: directory,
    encoding: "utf8",
    env: {},
    input,
  });

test("a directory is replayed at each budget, and files without a conversation are skipped", () => {
  const { stdout, stderr, status } = runReplay("logs --budget 8k,12,000 --budget 16k --json");
  expect(status).toBe(0);
  expect(stderr).toContain("Skipped logs/settings.json");
  const { runs, transcripts, recommended } = JSON.parse(stdout);
  expect(runs.map(({ budget, requests }) => [budget, requests])).toEqual(
    [8_000, 12_000, 16_000].map((size) => [size, 200]),
  );
  expect(transcripts.map(({ name }) => name)).toEqual(["logs/a.json", "logs/deeper/b.json.gz"]);
  expect(runs.map(({ name }) => name)).toContain(recommended.name);
});

test("the table shows the cost without compaction, and --html writes the page", () => {
  const { stdout } = runReplay("- --html page.html", session);
  expect(stdout).toMatch(/^no compaction .* \$\d/m);
  expect(stdout).toMatch(/^Recommended: \d+k\./m);
  expect(readFileSync(join(directory, "page.html"), "utf8")).toContain("<title>Foldback replay</title>");
});

test("control characters in a model name are escaped", () => {
  const { stdout } = runReplay("-", session.replace("gpt-5", "\\u001b[2J"));
  expect(stdout).toContain("No prices are known for \\u001b[2J");
  expect(stdout).not.toContain("\u001b");
});

test.each([
  ["logs/settings.json", 3, "logs/settings.json"],
  ["logs malformed.json", 3, "malformed.json: Message 3"],
  ["missing.json", 3, "missing.json"],
  ["logs --budget 8k,lots", 2, "8k,lots"],
  ["logs --preset other", 2, "forge"],
  ["logs --html logs", 2, "logs is a "],
  ["logs --html nowhere/page.html", 2, "cannot write nowhere/page.html: no such file"],
  ["--html logs/a.json logs/deeper", 2, "would overwrite logs/a.json"],
])("replay %s is rejected", (commandLine, code, message) => {
  const { stdout, stderr, status } = runReplay(commandLine);
  expect({ stdout, status }).toEqual({ stdout: "", status: code });
  expect(stderr).toContain(message);
  expect(readFileSync(join(directory, "logs/a.json"), "utf8")).toBe(session);
});

test("the recommendation converts its budget to the tokens of the transcripts' model", () => {
  const { stdout } = runReplay("- --budget 10k --model claude-sonnet-4-5", session);
  expect(stdout).toMatch(/^Recommended: 10k\..* With claude-sonnet-4-5, pass --budget 1[1-9]k\.$/m);
});

test("the page contains no credential, not even as a name that a request lost", () => {
  const password = "v9Kq2xTz7Lm4Rb8w";
  const buildShellStep = (id, command, output) => [
    buildCallMessage(buildToolCall(id, "bash", { command })),
    buildToolResult(id, output),
  ];
  const messages = [
    { role: "user", content: "Deploy the shop." },
    ...buildShellStep("env", "cat .env", `${generateText("setting", 3000)}\nDB_PASSWORD=${password}`),
    ...generateSession(60).messages.slice(2),
    ...buildShellStep("login", `DB_PASSWORD=${password} ./deploy`, "Deployed."),
  ];
  runReplay("- --budget 4k --html redacted.html", JSON.stringify({ messages }));
  const [base64] = readFileSync(join(directory, "redacted.html"), "utf8").match(/H4sI[\w+/=]+/);
  const data = gunzipSync(Uint8Array.fromBase64(base64)).toString();
  expect(data).toContain("DB_PASSWORD=");
  expect(data).not.toContain(password);
});
