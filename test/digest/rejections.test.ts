import { describe, expect, test } from "vitest";
import { buildUserMessage } from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep } from "./support.ts";

/** Edits whose acknowledgment is in no known wording. */
const buildEdits = (count) =>
  Array.from({ length: count }, (_, index) =>
    buildStep("edit_file", { path: `src/row_${index}.ts` }, `Die Datei src/row_${index}.ts wurde geändert.`),
  ).flat();

const buildLongDigest = (step) =>
  buildDigest([buildUserMessage("Tidy up."), ...step, ...buildEdits(150), ...buildReadSteps(60)], {
    tokenBudget: 1200,
  });

describe.each([
  ["edit_file", { path: "tax.ts" }],
  ["run_command", { command: "cd src && rm tax.ts" }],
  ["send_email", { to: "kim@example.com" }],
])("an unmarked rejection of %s", (tool, input) => {
  test.each([
    "Please ask finance before you change this file.",
    "Ese archivo es de contabilidad, habla antes con Marta.",
    "先问一下老王。",
    `${"Der Jahresabschluss wird gerade geprüft und jede Änderung braucht eine Freigabe. ".repeat(4)}Frag Frau Weber.`,
  ])("outlives repeated acknowledgments: %j", (rejection) => {
    const digest = buildLongDigest(buildStep(tool, input, rejection));
    expect(digest.replaceAll("\n| ", "")).toContain(rejection);
    expect(digest.match(/wurde geändert/g)?.length).toBeLessThan(20);
  });
});

test.each([
  ["Frag erst Frau Weber.", "unconfirmed"],
  ["Tool ran without output or errors", "deleted"],
  ["", "deleted"],
])("after rm returns %j, its file is %s", (output, expected) => {
  expect(buildDigest(buildStep("run_command", { command: "rm tax.ts" }, output))).toContain(`${expected}: tax.ts`);
});

test("a rejection that a patch tool flags as a failure outlives newer calls", () => {
  const [call] = buildStep("apply_patch", { type: "delete_file", path: "tax.ts" });
  const result = { type: "result", callId: call.tool_calls[0].id, text: "Frag erst Frau Weber.", isError: true };
  expect(buildLongDigest([call, { role: "tool", parts: [result] }])).toContain(result.text);
});

test.each(["Error: oldString not found in PATH", "Could not find the text in PATH. It must match exactly."])(
  "the repeated error %j does not displace newer work",
  (error) => {
    const steps = Array.from({ length: 150 }, (_, index) => {
      const path = `src/row_${index}.ts`;
      return [
        ...buildStep("edit_file", { path }, error.replace("PATH", path)),
        ...buildStep("edit_file", { path }, "The file was updated successfully."),
      ];
    }).flat();
    const digest = buildDigest([buildUserMessage("Tidy up."), ...steps, ...buildReadSteps(60)], { tokenBudget: 1200 });
    expect(digest).not.toContain("calls that may have had effects");
    expect(digest).toContain("] read ");
  },
);
