import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseArguments } from "../../src/digest/extract/call-arguments.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
} from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep, containsInOrder } from "./support.ts";

const buildPatch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const numberLines = (...lines) => lines.map((line, index) => `${index + 1}\t${line}`).join("\n");

describe("typed entries", () => {
  test.each([
    ["Read", { file_path: "a.ts" }, "read a.ts"],
    ["read", { filePath: "a.ts" }, "read a.ts"],
    ["mcp__files__read_text_file", { path: "a.ts" }, "read a.ts"],
    ["exec_command", { cmd: "sed -n '1,80p' a.ts" }, "read a.ts"],
    ["shell", { command: ["bash", "-lc", "cat a.ts"] }, "read a.ts"],
    ["str_replace_based_edit_tool", { command: "view", path: "a.ts" }, "read a.ts"],
    ["edit", { path: "a.ts", oldText: "a", newText: "b" }, "update a.ts"],
    ["replace", { file_path: "a.ts", old_string: "a", new_string: "b" }, "update a.ts"],
    [
      "apply_patch",
      { input: buildPatch("*** Update File: a.ts", "+b", "*** Add File: b.ts", "+c") },
      "update a.ts, b.ts",
    ],
    ["swap_text", { path: "a.ts", old_str: "a", new_str: "b" }, "update a.ts"],
    ["remove", { path: "a.ts" }, "delete a.ts"],
    ["fs_search", { pattern: "TODO", path: "src" }, "search TODO in src"],
    ["run_shell_command", { command: "git push" }, "shell git push"],
    ["WebFetch", { url: "https://example.com/a" }, "fetch https://example.com/a"],
    ["Skill", { skill: "review" }, "skill review"],
    ["mcp__calendar__delete", { event: 7 }, "call mcp__calendar__delete event: 7"],
    ["constructor", { seat: "12A" }, "call constructor seat: 12A"],
  ])("%s %j", (name, input, expectedEntry) => {
    expect(buildDigest(buildStep(name, input))).toContain(`] ${expectedEntry}`);
  });

  test("the tools option sets a custom tool's kind and target", () => {
    const tools = { store: { kind: "update", target: "key" } };
    expect(buildDigest(buildStep("store", { key: "notes.md" }), { options: { tools } })).toContain("edited: notes.md");
  });

  test("repeated calls on one file are merged, and a read does not hide a write", () => {
    const buildEditStep = () => buildStep("edit", { path: "a.ts", oldText: "a", newText: "b" });
    const digest = buildDigest([
      ...buildEditStep(),
      ...buildEditStep(),
      ...buildStep("read", { path: "a.ts" }),
      ...buildStep("read", { path: "a.ts" }),
    ]);
    expect(containsInOrder(digest, ["update a.ts (2 times)", "read a.ts (2 times)", "edited: a.ts"])).toBe(true);
  });

  test("calls that share an id get their own results", () => {
    const calls = buildCallMessage(
      buildToolCall("same", "price", { of: "tea" }),
      buildToolCall("same", "price", { of: "jam" }),
    );
    expect(
      containsInOrder(buildDigest([calls, buildToolResult("same", "3 pounds"), buildToolResult("same", "5 pounds")]), [
        "tea",
        "3 pounds",
        "jam",
        "5 pounds",
      ]),
    ).toBe(true);
  });

  test.each([
    ["the option", [], { workingDirectory: "/srv/shop/" }],
    ["the system prompt", [{ role: "system", content: "Working directory: /srv/shop\nBe brief." }], {}],
    ["the environment", [buildUserMessage("<environment_context>\n<cwd>/srv/shop</cwd>\n</environment_context>")], {}],
  ])("paths are relative to the working directory from %s", (_, opening, options) => {
    const writes = ["/srv/shop/src/a.ts", "/srv/shopping/b.ts"].flatMap((path) =>
      buildStep("write", { path, content: "x" }),
    );
    const digest = buildDigest([...opening, ...writes], { options });
    expect(digest).toContain("written: /srv/shopping/b.ts, src/a.ts");
    expect(digest).not.toContain("/srv/shop/");
  });
});

describe("outcomes", () => {
  test.each([
    ["bash", { command: "deploy" }, "Exit code 2\nno space left", "failed, exit 2\n| no space left"],
    ["bash", { command: "deploy" }, "boom\n\nCommand exited with code 1", "failed, exit 1\n| boom"],
    [
      "exec_command",
      { cmd: "deploy" },
      "Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 3\nOutput:\nboom",
      "failed, exit 3\n| boom",
    ],
    ["shell", { command: "deploy" }, '{"output":"boom","metadata":{"exit_code":4}}', "failed, exit 4\n| boom"],
    ["edit", { path: "a.ts" }, "<tool_use_error>No match</tool_use_error>", "failed\n| No match"],
    ["edit", { path: "a.ts" }, "Edit applied successfully.", "ok"],
    ["book", { seat: 1 }, '{"error":"seat is taken"}', "failed\n| seat is taken"],
    ["book", { seat: 1 }, "An error occurred while running the tool. Error: the line dropped", "failed"],
    ["book", { seat: 1 }, "Tool execution was not approved.", "denied"],
    ["bash", { command: "rm a" }, "The user rejected permission to use this specific tool call.", "denied"],
    ["bash", { command: "rm a" }, '{"error":"[Operation Cancelled] Reason: User denied execution."}', "denied"],
    ["bash", { command: "npm test" }, "Exit code 0\nerror: expected by this test\n12 passed", "ok"],
    ["bash", { command: "grep -r absent ." }, "Exit code 1\n", "no output"],
    ["bash", { command: "serve" }, "Command moved to background (PID: 512).", "started as background job 512"],
  ])("%s %j with %j", (name, input, output, expectedOutcome) => {
    expect(buildDigest(buildStep(name, input, output))).toContain(`→ ${expectedOutcome}`);
  });

  test.each([
    ["bash", { command: "npm test | tail" }, "Exit code 0\nTests: 1 failed, 3 passed", "1 failed"],
    ["bash", { command: "sync | tail" }, "Exit code 0\nsh: rsync: not found", "rsync: not found"],
    ["bash", { command: "git status -s" }, " M a.ts\n D b.ts", "D b.ts"],
    ["bash", { command: "curl example.com" }, '{"error":"unknown route"}', "unknown route"],
    ["read", { path: "ci.log" }, "Exit code 3\nbuild stopped early", "build stopped early"],
    ["get_job", { job: 4 }, '{"exit_code":9,"name":"backup"}', "backup"],
    ["post_notice", { room: 2 }, "Posted: Could not find the projector", "Posted"],
    ["book", { seat: 1 }, '{"error":null,"note":"not found twice"}', "not found twice"],
    ["bash", { command: "sync" }, '{"exit_code":{"valueOf":0,"toString":0},"output":"copied"}', "copied"],
    ["reservar", { asiento: 1 }, "El asiento ya está ocupado", "ocupado"],
  ])("%s %j with %j has no verdict, and is quoted", (name, input, output, expectedQuote) => {
    const digest = buildDigest(buildStep(name, input, output));
    expect(digest).not.toContain("→");
    expect(digest).toContain(expectedQuote);
  });

  test("no arguments or result make the digest throw", async () => {
    const keys =
      "exit_code exitCode metadata output stdout error isError content status id todos path command edits toString __proto__";
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof(
        { maxDepth: 3 },
        fc.jsonValue({ maxDepth: 1 }),
        fc.array(tie("json"), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom(...keys.split(" ")), tie("json"), { maxKeys: 4 }),
      ),
    }));
    const script = fc
      .array(fc.constantFrom(..."cd|rm|mv|sed -i|a.ts|>|&&|(|)|$(|'|\"|<<E|\n|{|}|if|then|fi|&|sh -c|`".split("|")))
      .map((words) => words.join(" "));
    const name = fc.constantFrom("bash", "read", "edit", "todo_write", "task", "send_mail");
    const input = fc.oneof(json, fc.record({ command: script }));
    const output = fc.oneof(
      json.map((value) => JSON.stringify(value)),
      fc.string({ unit: "binary" }),
    );
    await fc.assert(
      fc.property(name, input, output, (...step) => buildDigest(buildStep(...step)).isWellFormed()),
      { seed: 12, numRuns: 400 },
    );
  });

  test("neither error text in a file nor a search without matches is a failure", () => {
    const digest = buildDigest([
      ...buildStep("read", { path: "log.txt" }, numberLines("Error: file not found")),
      ...buildStep("bash", { command: "grep -r absent ." }, "Exit code 1\n"),
    ]);
    expect(digest).not.toContain("failed");
  });

  test("the user's reason for rejecting a call is retained after many later steps", () => {
    const rejection = "The user doesn't want to proceed. To tell you how, the user said:\nKeep the old schema.";
    const digest = buildDigest([...buildStep("bash", { command: "migrate" }, rejection), ...buildReadSteps(60)], {
      tokenBudget: 500,
    });
    expect(digest).toContain("Keep the old schema.");
  });

  test("a failed edit changes no file", () => {
    expect(buildDigest(buildStep("write", { path: "a.ts", content: "x" }, "Error: read-only"))).not.toContain(
      "written:",
    );
  });

  test("a polled command shows its final status", () => {
    const digest = buildDigest([
      ...buildStep(
        "exec_command",
        { cmd: "cargo test" },
        "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n",
      ),
      ...buildStep(
        "write_stdin",
        { session_id: 7, chars: "" },
        "Wall time: 1 seconds\nProcess exited with code 101\nOutput:\nerror[E0061]: wrong arity",
      ),
    ]);
    expect(digest).toContain("shell cargo test → failed, exit 101\n| error[E0061]: wrong arity");
  });

  test("the latest test result is retained after many later steps", () => {
    const buildTestStep = (output) => buildStep("bash", { command: "pytest -q" }, output);
    const digest = buildDigest(
      [...buildTestStep("FAILED test_tax.py\n1 failed"), ...buildTestStep("31 passed in 2s"), ...buildReadSteps(150)],
      {
        tokenBudget: 700,
      },
    );
    expect(digest).toContain("shell pytest -q\n| 31 passed in 2s");
  });

  test("JSON records become a table, and long integers keep their digits", () => {
    const rows = '[{"id":1234567890123456789,"city":"Oslo","open":true},{"id":2,"city":"Rome","open":true}]';
    expect(buildDigest(buildStep("list_shops", {}, rows))).toContain(
      "| (id, city), each with open: true:\n| 1234567890123456789, Oslo\n| 2, Rome",
    );
  });
});

describe("files and the plan", () => {
  const [OLD, NEW] = ["export const retryLimit = 3; // tries in all", "export const retryLimit = 9; // tries in all"];
  const buildReadStep = (text) => buildStep("Read", { file_path: "a.ts" }, text);

  test.each([
    ["an edit", buildStep("Edit", { file_path: "a.ts", old_string: OLD, new_string: NEW })],
    ["a patch", buildStep("apply_patch", { input: buildPatch("*** Update File: a.ts", "@@", `-${OLD}`, `+${NEW}`) })],
    ["a write", buildStep("Write", { file_path: "a.ts", content: NEW })],
    ["a later read", buildReadStep(numberLines(NEW))],
  ])("%s supersedes older content", (_, later) => {
    const digest = buildDigest([...buildReadStep(numberLines(OLD)), ...later]);
    expect(digest).toContain(NEW);
    expect(digest).not.toContain(OLD);
    expect(buildDigest(buildReadStep(numberLines(OLD)), { tail: later })).not.toContain("retryLimit");
  });

  test("an unchanged-file notice does not supersede an earlier read", () => {
    expect(
      buildDigest([...buildReadStep(numberLines(OLD)), ...buildReadStep("File unchanged since last read.")]),
    ).toContain(OLD);
  });

  test("changed files and requests come from the whole history", () => {
    const digest = buildDigest([
      buildUserMessage("Send the invoice."),
      ...buildStep("send_invoice", { to: "kim" }, "sent as INV-204"),
      ...buildStep("bash", { command: "cat > notes.md <<EOF\nhello\nEOF" }),
      ...buildStep("bash", { command: "rm old.txt" }),
      buildAssistantMessage("The invoice is out."),
      buildUserMessage("Now read on."),
      ...buildReadSteps(1200),
    ]);
    expect(
      containsInOrder(digest, [
        "Send the invoice.",
        "INV-204",
        "The invoice is out.",
        "written: notes.md\ndeleted: old.txt",
      ]),
    ).toBe(true);
  });

  test("only the last state of a to-do list is shown", () => {
    const buildTodoStep = (status) =>
      buildStep("TodoWrite", {
        todos: [
          { content: "Add tax", status },
          { content: "Ship", status: "pending" },
        ],
      });
    const digest = buildDigest([...buildTodoStep("in_progress"), ...buildTodoStep("completed")]);
    expect(digest).toContain("- completed: Add tax\n- pending: Ship");
    expect(digest).not.toContain("in_progress");
  });

  test("incremental task updates are accumulated", () => {
    const digest = buildDigest([
      ...buildStep("TaskCreate", { subject: "Add tax" }, "Task #4 created"),
      ...buildStep("TaskCreate", { subject: "Ship" }, "Task #5 created"),
      ...buildStep("TaskUpdate", { taskId: "4", status: "completed" }),
    ]);
    expect(digest).toContain("- completed: #4 Add tax\n- pending: #5 Ship");
  });

  test("a task listing adds the tasks that another session created, and updates the known ones", () => {
    const digest = buildDigest([
      ...buildStep("TaskCreate", { subject: "Add tax" }, "Task #4 created"),
      ...buildStep("TaskList", {}, "#4 [completed] Add tax\n#5 [pending] Ship"),
      ...buildStep("TaskUpdate", { taskId: "5", status: "in_progress" }),
    ]);
    expect(digest).toContain("- completed: #4 Add tax\n- in_progress: #5 Ship");
  });

  test("a partial update retains the other items, and open items retain their descriptions", () => {
    const todos = [
      { id: "tax", content: "Add tax" },
      { id: "ship", content: "Ship", description: "Only after the audit." },
    ];
    const digest = buildDigest([
      ...buildStep("todo_write", { todos }),
      ...buildReadSteps(200, 20),
      ...buildStep("todo_write", { merge: true, todos: [{ id: "tax", status: "completed" }] }),
    ]);
    expect(digest).toContain("- completed: #tax Add tax\n- pending: #ship Ship — Only after the audit.");
  });

  test("a Markdown checklist is a plan", () => {
    expect(buildDigest(buildStep("update_todo_list", { todos: "- [x] Add tax\n- [-] Test\n- [ ] Ship" }))).toContain(
      "- completed: Add tax\n- in_progress: Test\n- pending: Ship",
    );
  });

  test.each([
    ["mcp__ide__insert_after_symbol", { relative_path: "a.ts", body: "x" }, ["edited: a.ts"]],
    ["line_changer", { file: "a.ts", edits: [{ line: 3 }] }, ["edited: a.ts"]],
    ["datei_schreiben", { path: "a.ts", content: "x" }, ["written: a.ts"]],
    ["find_references", { relative_path: "a.ts" }, []],
    ["create_review_comment", { path: "a.ts", text: "x" }, []],
    ["upload_asset", { path: "a.ts", content: "x" }, []],
  ])("the unknown tool %s %j changes %j", (name, input, expectedLines) => {
    expect(buildDigest(buildStep(name, input)).match(/^(?:written|edited|deleted): .*/gm) ?? []).toEqual(expectedLines);
  });

  test("identifiers do not displace a conclusion or a document's rule", () => {
    const conclusion = "The total is off because tax is rounded down.";
    const guide = buildStep("read", { path: "GUIDE.md" }, "Some words on the shop.\n- NEVER push to main");
    const digest = buildDigest(
      [buildUserMessage("Follow GUIDE.md."), ...guide, buildAssistantMessage(conclusion), ...buildReadSteps(30)],
      {
        tokenBudget: 700,
      },
    );
    expect(containsInOrder(digest, ["NEVER push to main", conclusion])).toBe(true);
  });

  test("under a small budget, a repeatedly referenced line outranks adjacent lines", () => {
    const functions = Array.from(
      { length: 300 },
      (_, index) => `export function handler_${index}(request, response) {`,
    );
    const searches = [1, 2, 3].flatMap((run) => buildStep("bash", { command: `node run.js handler_217 ${run}` }));
    const digest = buildDigest([...buildReadStep(numberLines(...functions)), ...searches], { tokenBudget: 300 });
    expect(digest).toContain("handler_217");
    expect(digest).not.toContain("handler_218");
  });
});

test("a call with very many arguments is described by its first ones, and truncated JSON is text", () => {
  const input = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`bed_${index}`, index]));
  expect(buildDigest(buildStep("set_moisture", input))).toContain("bed_0: 0, bed_1: 1");
  const truncatedJson = `{"note":"${"rain ".repeat(5000)}`;
  expect(parseArguments({ arguments: truncatedJson })).toEqual({ input: truncatedJson });
});
