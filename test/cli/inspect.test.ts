import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PIXEL_PNG_BASE64, scratchDirectory } from "../logs/input-files.ts";
import { EXAMPLE_PATH, runCli } from "./run-cli.ts";

const runInspect = (args, options?) => JSON.parse(runCli(["inspect", "--json", ...args], options).stdout);

test("the token breakdown sums to the compactor's count, and nothing is stored", () => {
  const home = join(scratchDirectory, "unused");
  const { tokens, resultsByTool, largest, problems, policy } = runInspect([EXAMPLE_PATH, "--budget", "8k"], { home });
  expect(Math.abs(tokens.total - policy.tokensBefore)).toBeLessThan(10);
  expect(resultsByTool.reduce((sum, usage) => sum + usage.tokens, 0)).toBe(tokens.results);
  expect(largest[0]).toMatchObject({
    kind: "results",
    tool: "read_file",
    label: expect.stringContaining("renew-2025-03.log"),
  });
  expect([problems, policy.action, existsSync(home)]).toEqual([[], "folded", false]);
});

test("prints the title, the token usage and the policy's outcome", () => {
  const { stdout } = runCli(["inspect", EXAMPLE_PATH, "--budget", "8k"]);
  expect(stdout).toMatch(/^Request body: 77 messages, about [\d,]+ tokens/);
  expect(stdout).toMatch(/tool results +[\d,]+ +\d+% +█+.*\n +read_file ×\d+/);
  expect(stdout).toMatch(/Would fold \d+ messages/);
});

test("counts media separately, lists problems, and escapes control characters", () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL_PNG_BASE64 } };
  const controlCharacters = "\x1b[2J\x07\x9b\u202e";
  const input = JSON.stringify({
    model: controlCharacters,
    messages: [
      { role: "user", content: [image, { type: "text", text: controlCharacters }] },
      { role: "assistant", content: [{ type: "tool_use", id: controlCharacters, name: controlCharacters, input: {} }] },
      {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: `other${controlCharacters}`, content: controlCharacters }],
      },
    ],
  });
  const { tokens, problems, model } = runInspect([], { input });
  expect(tokens.media).toBeGreaterThan(0);
  expect(model).toBe(controlCharacters);
  expect(problems.map(({ code }) => code)).toEqual(expect.arrayContaining(["orphan-result", "unanswered-call"]));
  for (const args of [["inspect"], ["inspect", "--json"], ["compact"]]) {
    const { stdout, stderr } = runCli(args, { input });
    expect(stdout + stderr).toContain("\\u001b[2J");
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
});

test("reports that the request cannot fit", () => {
  expect(runInspect([EXAMPLE_PATH, "--window", "100"]).policy).toMatchObject({ action: "cannot-fit" });
});

test("a call and its result are labelled with their target", () => {
  const { largest } = runInspect([EXAMPLE_PATH]);
  const labels = largest.filter(({ tool }) => tool).map(({ label }) => label);
  expect(labels.length).toBeGreaterThan(0);
  expect(labels.filter((label) => label.startsWith("{"))).toEqual([]);
});
