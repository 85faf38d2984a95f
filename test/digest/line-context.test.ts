import { describe, expect, test } from "vitest";
import { findDeclaredName } from "../../src/digest/extract/classify-line.ts";
import { findReceipt } from "../../src/digest/extract/find-receipt.ts";
import { indexLines } from "../../src/digest/extract/index-lines.ts";
import { splitOutput } from "../../src/digest/extract/split-output.ts";
import { splitAssistantText } from "../../src/digest/extract/split-prose.ts";
import { buildAssistantMessage, buildUserMessage } from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep, countTokens } from "./support.ts";

const getParentText = (lines, text) => lines[lines.find((line) => line.text.includes(text)).parentIndex]?.text;
const buildEditStep = (newText, output = "Edit applied successfully.", options = {}) =>
  buildStep("edit", { path: "kiln.py", old_string: "pass", new_string: newText, ...options }, output);

describe("the parent of a line", () => {
  test.each([
    ["Staged:\n\tkiln.py\n\nUntracked files:\n  (hint)\n\tglaze.py", "glaze.py", "Untracked files:"],
    ["/opt/a.py:\n  Line 3: heat()\n\n/opt/b.py:\n  Line 4: heat()\n\n  Line 9: cool()", "cool()", "/opt/b.py:"],
    ["shop:\ncart.py\n\nkiln/gas:\nvalves\nburner.py", "burner.py", "kiln/gas:"],
  ])("in the output %j is its header", (output, text, expected) => {
    expect(getParentText(splitOutput(output, false), text)).toBe(expected);
  });

  test("is the bold lead-in of its alternative", () => {
    const lines = splitAssistantText(
      "**Gas kiln.** It needs a flue.\n\n**Wood kiln.** It needs a shed.\n\nBuilding takes a month.\n\n## Glazes\nTin is white.",
    );
    expect(getParentText(lines, "a flue")).toContain("Gas kiln");
    expect(getParentText(lines, "a month")).toContain("Wood kiln");
    expect(getParentText(lines, "Tin")).toBe("## Glazes");
  });
});

describe("a listed identifier", () => {
  test("is not defined by an import", () => {
    expect(["\ttype KilnState,", "  type KilnState as State"].map(findDeclaredName)).toEqual([undefined, undefined]);
    expect(findDeclaredName("type KilnState = {")).toBe("KilnState");
  });

  test("does not start inside an escape sequence", () => {
    const text = String.raw`print("a\nPeakHeat b\nkiln.Heat %22coneTen %d.bin \u2014 A\_LIMIT", "C:\work\notes.txt", maxHeat)`;
    const { mentions } = indexLines([{ text, kind: "plain" }], countTokens, { collectMentions: true });
    expect(mentions.map((mention) => mention.text)).toEqual(["notes.txt", "maxHeat"]);
  });
});

describe("an applied edit", () => {
  const buildRows = (formatRow) => Array.from({ length: 20 }, (_, index) => formatRow(index + 1)).join("\n");

  test.each([
    `The file kiln.py has been updated. Snippet:\n${buildRows((row) => `    ${row}→old_limit_${row} = read_cone()`)}`,
    `<file_diff\n  path="kiln.py"\n>${buildRows((row) => `${row}    |-old_limit_${row} = read_cone()`)}`,
  ])("shows its additions and diagnostics without the echoed lines", (echo) => {
    const digest = buildDigest(
      buildEditStep("peak_heat = read_probe()", `${echo}\nwarning: read_probe is not defined`),
    );
    expect(digest).toContain("+ peak_heat = read_probe()");
    expect(digest).toContain("read_probe is not defined");
    expect(digest).not.toContain("old_limit");
  });

  test("that is merged across other steps names the first edit, and omits its options", () => {
    const digest = buildDigest([
      ...buildEditStep("peak_heat = read_probe()"),
      ...buildStep("bash", { command: "pytest" }, "3 passed"),
      ...buildEditStep("soak_time = read_timer()", undefined, { replace_all: true }),
    ]);
    expect(digest).toContain("(2 times) (first in m0)");
    expect(digest).not.toContain("replace_all");
  });
});

describe("the outcome of a command", () => {
  const hookOutput = Array.from({ length: 60 }, (_, index) => `remote: hook_${index} https://ci.test/${1000 + index}`);

  test("includes a commit's summary after the output of hooks", () => {
    const output = [...hookOutput, "[main 4be91c0] Cool"].join("\n");
    const messages = [...buildReadSteps(3), ...buildStep("bash", { command: "git commit -m Cool" }, output)];
    expect(buildDigest(messages, { tokenBudget: 300 })).toContain("[main 4be91c0] Cool");
  });

  test.each(["* [new branch] glaze -> glaze", "! [rejected] main -> main", "Everything up-to-date"])(
    "includes %j",
    (line) => expect(findReceipt([...hookOutput, line].join("\n"))).toContain(line),
  );

  test("quotes no line twice", () => {
    const output = ["Exit code 1", "Notice: 2 files are unstaged", ...hookOutput].join("\n");
    const digest = buildDigest(buildStep("bash", { command: "gh pr create --fill" }, output));
    expect(digest.match(/Notice: 2 files/g)).toHaveLength(1);
  });
});

test("a relative date in a chat gets the date of the last inline timestamp", () => {
  const digest = buildDigest([
    buildUserMessage("[9:30 am on 4 May, 2026] Kim: The kiln arrived yesterday."),
    buildAssistantMessage("Good."),
    buildUserMessage("Kim: I fire it tomorrow."),
    buildAssistantMessage("Noted."),
    buildUserMessage("Kim: Thanks."),
  ]);
  expect(digest).toContain("[m0] User (earlier): [9:30");
  expect(digest).toContain("on or after 4 May, 2026: Kim: I fire it tomorrow.");
});
