import { describe, expect, test } from "vitest";
import { describeToolCall } from "../../src/digest/extract/describe-tool-call.ts";
import { CORRECTION_WORDING, RULE_WORDING } from "../../src/digest/extract/wording.ts";
import { buildUserMessage } from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep } from "./support.ts";

const buildWriteStep = (path) => buildStep("write", { path, content: "let capacity = 4096;" }, "ok");
const buildShellStep = (cmd, { output = "", exitCode = 0, workdir = undefined as string | undefined } = {}) =>
  buildStep("exec_command", { cmd, workdir }, JSON.stringify({ output, exit_code: exitCode }));
const getSection = (label, steps) =>
  buildDigest(steps.flat(), { options: { workingDirectory: "/repo" } })
    .split(label)[1]
    ?.replace(/<\/.*/s, "")
    .trim() ?? "";
const INCOMPLETE_NOTE = "\nCommands may have changed other files.";
const getFileList = (...steps) => getSection("[Files]", steps).replace(INCOMPLETE_NOTE, "");
const getPlan = (...steps) => getSection("[Plan at this point]", steps);

describe("the file list", () => {
  test.each([
    [["git restore src/lex.rs"], "reverted: src/lex.rs"],
    [["git checkout src/lex.rs"], "unconfirmed: src/lex.rs"],
    [["git restore src"], "unconfirmed: src/lex.rs"],
    [["git reset --hard"], "unconfirmed: src/lex.rs"],
    [["git stash"], "unconfirmed: src/lex.rs"],
    [["git stash", "git stash pop"], "written: src/lex.rs"],
    [["git stash", "git stash pop", "git stash"], "unconfirmed: src/lex.rs"],
    [["git commit -am lexer", "git stash"], "written: src/lex.rs"],
    [["git checkout topic"], "written: src/lex.rs"],
    [["git commit -am lexer", "git reset --hard HEAD~1"], "unconfirmed: src/lex.rs"],
    [["rm src/*.rs"], "unconfirmed: src/*.rs, src/lex.rs"],
    [["git restore src/*.rs"], "unconfirmed: src/*.rs, src/lex.rs"],
    [["rm *.rs"], "written: src/lex.rs\nunconfirmed: *.rs"],
    [["git clean -fd"], "unconfirmed: **, src/lex.rs"],
    [["rm -r src/"], "deleted: src/"],
    [["rm -r src", "echo > src/ast.rs"], "written: src/ast.rs, src"],
    [["Remove-Item .\\src\\lex.rs"], "deleted: src\\lex.rs"],
    [["test -f x && rm src/lex.rs"], "unconfirmed: src/lex.rs"],
  ])("after a write and %j is %j", (commands, expected) => {
    const steps = commands.map((command) => buildShellStep(command));
    expect(getFileList(buildWriteStep("/repo/src/lex.rs"), ...steps)).toBe(expected);
  });

  test.each([
    ["rm a.yml && mvn test", { exitCode: 1 }, "unconfirmed: a.yml"],
    ["rm a.yml", { exitCode: 1 }, ""],
    ["rm *.yml", { exitCode: 1 }, "unconfirmed: *.yml"],
    ["rm a.yml; ls", { output: "rm: Entfernen nicht möglich" }, "unconfirmed: a.yml"],
    ["rm a.yml", { workdir: "/repo/packages/web" }, "deleted: packages/web/a.yml"],
  ])("after %j with %j is %j", (command, options, expected) => {
    expect(getFileList(buildShellStep(command, options))).toBe(expected);
  });

  test.each([
    "set -e; ./check; rm a",
    "set -o errexit\nmkdir -p out && ./check\nrm a",
    "set -euo pipefail; ./check | cat; rm a",
    "set -e; (cd web; ./check); rm a",
    "set -e; VERSION=$(./check); rm a",
    "set -e; verify() { ./check; }; verify; rm a",
    "set -e; mkdir out 2>/dev/null; rm a",
    "bash -e <<EOF\n./check\nrm a\nEOF",
    "./check && rm a",
    "git diff --quiet && rm a",
    "rm a 2>/dev/null",
    "cd . 2>/dev/null && rm a",
  ])("after %j depends on the exit code", (command) => {
    expect(getFileList(buildStep("bash", { command }, ""))).toBe("unconfirmed: a");
    expect(getFileList(buildShellStep(command))).toBe("deleted: a");
  });

  test.each([
    "set -e; rm a; ./check",
    "set -e; mkdir -p out; cd .; rm a",
    "set -e; ./check || true; if ./check; then :; fi; rm a",
    "(set -e; ./check); rm a",
    "./check; rm a",
    "git checkout -b topic && wc -l b && rm a",
  ])("after %j needs no exit code", (command) => {
    expect(getFileList(buildStep("bash", { command }, ""))).toBe("deleted: a");
  });

  test.each([
    ["bash", { command: "set -e; mkdir b; rm a" }, "mkdir: Verzeichnis existiert bereits", "unconfirmed: a"],
    ["bash", { command: "git checkout b && rm a" }, "error: pathspec 'b' did not match any file(s)", "unconfirmed: a"],
    ["bash", { command: "ls b && rm a" }, "ls: cannot access 'b': No such file or directory", "unconfirmed: a"],
    ["bash", { command: "wc b && rm a" }, "wc: b: No such file or directory", "unconfirmed: a"],
    ["bash", { command: "cd b && rm a" }, "bash: line 1: cd: b: Verzeichnis fehlt", ""],
    ["Bash", { command: "sleep 600 && rm a" }, "Command running in background with ID: b1", "unconfirmed: a"],
    ["run_in_terminal", { command: "rm a.dll" }, "rm : Cannot remove item a.dll", ""],
    ["mcp__fs__edit_file", { path: "a.py", edits: [], dryRun: true }, "```diff", ""],
    ["Edit", { file_path: "a.py", old_string: "a" }, "Found 2 matches of the string to replace", ""],
    ["mcp__fs__move_file", { source: "a.csv", destination: "b.csv" }, "ok", "written: b.csv\ndeleted: a.csv"],
    ["mcp__github__delete_file", { owner: "o", repo: "r", path: "a.md" }, "ok", ""],
    ["mcp__vault__write_secret", { path: "secret/db" }, "ok", ""],
    ["mcp__jupyter__delete_cell", { notebook_path: "a.ipynb" }, "ok", "edited: a.ipynb"],
    ["mcp__jupyter__update_cell", { path: "a.ipynb", content: "df" }, "ok", "edited: a.ipynb"],
  ])("after %s %j", (name, input, output, expected) => {
    expect(getFileList(buildStep(name, input, output))).toBe(expected);
  });
});

test("the file list is marked as incomplete only after a command", () => {
  expect(getSection("[Files]", [buildWriteStep("a.rs")])).toBe("written: a.rs");
  expect(getSection("[Files]", [buildWriteStep("a.rs"), buildShellStep("cargo fmt")])).toContain(INCOMPLETE_NOTE);
});

test.each([
  ["mcp__dropbox__delete_file", "/Reports/q3.md", ""],
  ["mcp__googleDrive__write_file", "q3.md", ""],
  ["s3_write_file", "reports/q3.md", ""],
  ["write_file", "gs://reports/q3.md", ""],
  ["mcp__acme__write_file", "q3.md", "written: q3.md"],
])("%s of %s is retained as an action", (name, path, expectedFileList) => {
  const step = buildStep(name, { path, content: "Revenue" }, "ok");
  expect(getFileList(step)).toBe(expectedFileList);
  expect(buildDigest([...step, ...buildReadSteps(200)], { tokenBudget: 600 })).toContain(`call ${name}`);
});

test.each([
  [["git stash"], " (possibly stashed since)"],
  [["git stash", "git stash pop"], ""],
  [["git commit -am lexer", "git stash"], ""],
  [["git checkout -- ."], " (possibly undone since)"],
  [["git restore src/lex.rs"], " (possibly undone since)"],
  [["git restore src/ast.rs"], ""],
  [["git checkout -b src"], ""],
  [["git stash push -u -m draft docs/a.md docs/b.md"], ""],
  [["git stash push -m draft src/ast.rs src/lex.rs"], " (possibly stashed since)"],
  [["git stash save lexer draft"], " (possibly stashed since)"],
  [["find . -type d -empty -delete"], ""],
  [["find . -name '*.orig' -not -path './target/*' -delete"], ""],
  [["git commit -am lexer", "git revert HEAD"], " (possibly undone since)"],
])("an edit before %j has the note %j", (commands, expectedNote) => {
  const tail = commands.flatMap((command) => buildShellStep(command));
  const digest = buildDigest([...buildWriteStep("src/lex.rs"), ...tail]);
  expect(/update src\/lex\.rs( \(.*\))?/.exec(digest)?.[1] ?? "").toBe(expectedNote);
});

test.each([
  ["Error: stdin is closed", false],
  ["MCP error -32001: Request timed out", false],
  ["Timed out waiting for input", false],
  ["The user dismissed the dialog.", false],
  ["No response received within 300 s", false],
  ["request_user_input is unavailable in Default mode", false],
  ['{"action":"cancel"}', false],
  ['{"answers":{}}', false],
  ["The user doesn't want to proceed with this tool use.", false],
  ["TypeError: ask is not a function", false],
  ["Operation cancelled", false],
  ["User did not answer within 60 s", false],
  ["error: is what I see", true],
  ["Timeout: 30", true],
  ["timeout after 30 seconds", true],
  ["cancelled: the ones from May", true],
  ["Expired", true],
  ["User cancelled orders should be refunded", true],
  ["The user doesn't provide an email, so use the phone number", true],
  ["No response from the server", true],
  ["Error while saving, it says disk full", true],
  ["Exception: keep the admin route", true],
  ["Unable to get the logs, sorry", true],
  ["Cancel", true],
  ["None", true],
  ["Timeout of 5 s", true],
  ["Error handling first", true],
  ["Cancelled orders only", true],
])("the result %j of a question is the user's answer: %s", (output, expected) => {
  const digest = buildDigest(buildStep("get_user_input", { question: "Which?" }, output));
  expect(digest.includes("the user's answer")).toBe(expected);
  expect(digest).toContain(output.startsWith("{") ? "get_user_input" : output);
});

test.each([
  [{ question: "Which error do you see?" }, "TypeError: x is undefined", true],
  [{ question: "Which error do you see?" }, "Error: stdin is closed", false],
  [{ question: "Which status?", options: ["Shipped", "Cancelled"] }, "Cancelled", true],
  [{ question: "Which status?", options: ["Shipped", "Paid"] }, "Cancelled", false],
])("for the question %j, %j is the user's answer: %s", (input, output, expected) => {
  expect(buildDigest(buildStep("ask_user", input, output)).includes("the user's answer")).toBe(expected);
});

test.each([
  "mcp__local-drive__write_file",
  "toolBox_write_file",
  "mcp__github_copilot__write_file",
  "write_ssh_config",
])("%s changes a local file", (name) => {
  expect(getFileList(buildStep(name, { path: "a.md", content: "Revenue" }, "ok"))).toBe("written: a.md");
});

test("the text of a reverted write is omitted", () => {
  expect(buildDigest([...buildWriteStep("lex.rs"), ...buildShellStep("git restore lex.rs")])).not.toContain("4096");
});

test("a masked exit code gives no verdict", () => {
  const digest = buildDigest(buildShellStep("git merge topic; git status -s", { output: "UU a.go" }));
  expect(digest).toContain("git status -s\n| UU a.go");
});

describe("the plan", () => {
  const buildAddStep = (id, content) => buildStep("todo", { action: "add", todos: [{ id, content }] });

  test("follows additions and completions", () => {
    const completion = buildStep("todo", { action: "complete", id: "a" });
    expect(getPlan(buildAddStep("a", "Tag"), buildAddStep("b", "Ship"), completion)).toBe(
      "- completed: #a Tag\n- pending: #b Ship",
    );
  });

  test("excludes an issue tracker's tasks", () => {
    const trackerSteps = [
      buildStep("mcp__tracker__task_create", { title: "Call Acme" }),
      buildStep("mcp__tracker__add_todos", { todos: ["Order toner"] }),
    ];
    expect(getPlan(buildAddStep("a", "Tag"), ...trackerSteps)).toBe("- pending: #a Tag");
  });
});

test.each([
  ["list_task_users", false],
  ["validate_user_input", false],
  ["mcp__wiki__ask_question", false],
  ["request_user_input", true],
  ["mcp__chat__ask_user", true],
])("the result of %s is the user's answer: %s", (name, expected) => {
  expect(buildDigest(buildStep(name, { question: "Who?" }, "Kim")).includes("the user's answer")).toBe(expected);
});

test("Copilot's context is not the user's request", () => {
  const text = [
    "<context>\nThe current date is May 4, 2026.\n</context>",
    "<editorContext>\nThe open file is a.cs.\n</editorContext>",
    "<reminderInstructions>\nPrefer small edits.\n</reminderInstructions>",
    "<userRequest>\nRename it.\n</userRequest>",
  ].join("\n");
  expect(buildDigest([buildUserMessage(text)])).toMatch(/User \(latest request[^:]*: <userRequest>\nRename it/);
});

test.each([
  "-- cleanup\nDELETE FROM sales",
  "BEGIN; DROP SCHEMA staging; COMMIT",
  "WITH d AS (SELECT 1) UPDATE prices p SET x = 1",
  "TRUNCATE customers",
  "CALL purge_all()",
  "GRANT ALL ON raw TO public",
])("the query %j is an action", (sql) => {
  const call = { type: "call", id: "1", name: "query", arguments: JSON.stringify({ sql }) } as const;
  expect(describeToolCall(call, undefined).effect).toBe("external");
});

test.each([
  ["Forget what I said about tabs.", true],
  ["Olvida lo de la tabla raw.", true],
  ["Vergiss die Regel mit den Tabs.", true],
  ["Don't forget the tabs.", false],
])("%j ranks as a correction: %s", (text, expected) => {
  expect(CORRECTION_WORDING.test(text)).toBe(expected);
});

test("a stash that was not restored is retained in a small digest", () => {
  const reads = buildReadSteps(200);
  expect(buildDigest([...buildShellStep("git stash"), ...reads], { tokenBudget: 600 })).toContain("git stash");
});

test("an action retains the error at the end of its output", () => {
  const output = `${"db.main: Still destroying...\n".repeat(60)}╷\n│ Error: InstanceQuotaExceeded\n│ \n╵`;
  const steps = [...buildShellStep("terraform apply | cat", { output }), ...buildReadSteps(200)];
  expect(buildDigest(steps, { tokenBudget: 600 })).toContain("InstanceQuotaExceeded");
});

test.each(["Les montants doivent rester en euros.", "Суммы должны быть в евро."])("%j ranks as a rule", (text) => {
  expect(text).toMatch(RULE_WORDING);
});
