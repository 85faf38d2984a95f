import { describe, expect, test } from "vitest";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";
import { buildDigest, buildStep } from "./support.ts";

const buildEditStep = (output) => buildStep("edit", { path: "kiln.py", old_string: "900", new_string: "950" }, output);
const buildShellSteps = (...commands) => commands.flatMap((command) => buildStep("bash", { command }, ""));
const getFileList = (messages) => buildDigest(messages).split("[Files]\n")[1] ?? "";

describe("an edit without a status", () => {
  test.each(["The anchor occurs twice.", "Bestand is vergrendeld.", "Replaced 0 occurrences", "Nothing was saved."])(
    "is unconfirmed after %j",
    (output) => {
      const digest = buildDigest([...buildStep("read", { path: "kiln.py" }, "LIMIT = 900"), ...buildEditStep(output)]);
      expect(digest).toContain("unconfirmed: kiln.py");
      expect(digest).toContain("read kiln.py (possibly changed since)");
      expect(digest).toContain(output);
      expect(digest).not.toContain("edited:");
    },
  );

  test.each(["", "Saved.", "File kiln.py was updated.", '{"success": true}', "@@ -1 +1 @@\n-900\n+950"])(
    "is confirmed by %j",
    (output) => expect(getFileList(buildEditStep(output))).toContain("edited: kiln.py"),
  );

  test("does not hide an earlier confirmed edit", () => {
    expect(getFileList([...buildEditStep("ok"), ...buildEditStep("Try later.")])).toContain("edited: kiln.py");
  });
});

describe("the file list", () => {
  test.each([
    [["rm -rf glazes && mkdir glazes"], "written: glazes"],
    [["git rm -f glazes", "git submodule add ../glazes.git glazes"], "written: glazes"],
    [["rm -rf glazes", "git clone ../origin.git glazes"], "written: glazes"],
    [["mkdir glazes && rm -r glazes"], "deleted: glazes"],
    [["echo 1 >> log.txt", "touch log.txt"], "edited: log.txt"],
    [["mkdir glazes", "rm .git/index.lock"], ""],
  ])("after %j is %j", (commands, expected) => {
    expect(getFileList(buildShellSteps(...commands)).split("\n")[0]).toBe(expected);
  });

  test("does not place a relative path under an inferred directory", () => {
    const reads = ["shop", "kiln"].flatMap((name) => buildStep("read", { path: `/opt/pottery/${name}/main.py` }));
    expect(getFileList([...reads, ...buildShellSteps("rm notes.txt")])).toContain("may be under another directory");
  });
});

test("numbers in JSON arguments and results keep their digits", () => {
  const [call, result] = buildStep("charge_card", {}, '{"total": 19.90, "rate": 1e3, "id": 9007199254740993123}');
  call.tool_calls[0].function.arguments = '{"amount": 7.50}';
  const digest = buildDigest([call, result]);
  for (const field of ["amount: 7.50", "total: 19.90", "rate: 1e3", "id: 9007199254740993123"])
    expect(digest).toContain(field);
});

test("opencode's automatic continuation prompt is not the user's request", () => {
  const digest = buildDigest([
    buildUserMessage("Calibrate the kiln."),
    buildAssistantMessage("Half of the sensors are calibrated."),
    buildUserMessage(
      "Continue if you have next steps, or stop and ask for clarification if you are unsure how to proceed.",
    ),
  ]);
  expect(digest).toMatch(/latest request.*Calibrate the kiln/);
  expect(digest).toMatch(/Harness.*next steps/);
});

test("a numbered search match is shown with the file in its header", () => {
  const matches = Array.from({ length: 150 }, (_, index) => `L${index + 1}: cone_${index} = fire_cone(${index})`);
  const output = ["Found 150 matches:", "---", "File: studio/cones.py", ...matches].join("\n");
  const digest = buildDigest(buildStep("grep_search", { pattern: "fire_cone" }, output), { tokenBudget: 600 });
  expect(digest).toMatch(/\| studio\/cones\.py:\n.*cone_\d/);
});

describe("the working directory", () => {
  const options = { workingDirectory: "/kiln" };

  test("is stated without an exception if no command left it", () => {
    const digest = buildDigest(buildShellSteps("cd /kiln && touch /kiln/glaze"), { options });
    expect(digest).toMatch(/Paths are under \/kiln\.\n.*shell touch glaze/);
  });

  test("does not apply after a cd", () => {
    const digest = buildDigest(buildShellSteps("cd /kiln/docs && touch /kiln/glaze", "make html"), { options });
    expect(digest).toContain("Paths are under /kiln. After a cd");
    expect(digest).toContain("shell cd docs && touch /kiln/glaze");
  });

  test("does not apply to a command that names another", () => {
    const digest = buildDigest(buildStep("exec_command", { cmd: "make", workdir: "/wheel" }, ""), { options });
    expect(digest).toContain("shell make (in /wheel)");
  });
});

test.each([
  ["The tool execution failed with the following error:\n<error>\nLocked.\n</error>", "failed"],
  ['{"status":"error","message":"The tool execution failed","error":"Locked."}', "failed"],
  ['{"status":"denied","message":"The user denied this operation."}', "denied"],
  ["Access to kiln.py is blocked by the .clineignore file settings.", "denied"],
])("the result %j of Cline or Roo Code is %s", (output, outcome) => {
  expect(buildDigest(buildEditStep(output))).toContain(`update kiln.py → ${outcome}`);
});

test.each([
  ["Der Fühler meldet falsche Temperaturen.", "Da habe ich mich geirrt: der Fühler meldet richtige Temperaturen."],
  ["El sensor marca una temperatura falsa.", "Me equivoqué: el sensor marca bien la temperatura."],
  ["Датчик показывает неверную температуру.", "Я ошибся: датчик показывает верную температуру."],
  ["故障原因是温度传感器损坏。", "我之前说错了，温度传感器没有损坏。"],
  ["原因は温度センサーの故障です。", "訂正します。温度センサーは故障していません。"],
])("the claim %j refers to its retraction", (claim, retraction) => {
  const messages = [claim, retraction].flatMap((text) => [buildUserMessage("?"), buildAssistantMessage(text)]);
  expect(buildDigest(messages)).toContain(`(see also the correction in m3): ${claim}`);
});
