import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { parseCount } from "../../src/cli/quantities.ts";
import { applyStyle, truncateLine } from "../../src/cli/terminal.ts";
import { formats } from "../../src/providers/registry.ts";
import { CLI_PATH, EXAMPLE_PATH, runCli } from "./run-cli.ts";

afterEach(() => vi.unstubAllEnvs());

test("prints its version", () => {
  expect(runCli(["--version"]).stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
});

test.each([[[]], [["compact"]], [["inspect"]]])("the help of %j has examples", (args) => {
  expect(runCli([...args, "--help"])).toMatchObject({ status: 0, stdout: expect.stringContaining("Examples:") });
});

test("the help names every format", () => {
  const { stdout } = runCli(["compact", "--help"]);
  for (const name of Object.keys(formats)) expect(stdout).toContain(`"${name}"`);
});

test("an unknown command is a usage error", () => {
  expect(runCli(["compcat"])).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("compact?") });
});

test("exits without an error when stdout is closed", async () => {
  const child = spawn(process.execPath, [CLI_PATH, "inspect", EXAMPLE_PATH], { env: {} });
  child.stdout.destroy();
  expect(await Promise.all([text(child.stderr), once(child, "exit")])).toEqual(["", [0, null]]);
});

test("parseCount accepts suffixes and separators, and rejects other text", () => {
  expect(["32000", "32k", "32K", "32,000", "1.1m", "0.5k"].map(parseCount)).toEqual([
    32e3, 32e3, 32e3, 32e3, 11e5, 500,
  ]);
  for (const bad of ["", "0", "-1", "1.5", "32.000", "1,5k", "32kb", "1e99"])
    expect(() => parseCount(bad)).toThrow("32k");
});

test("truncateLine does not split a surrogate pair", () => {
  expect(truncateLine(" a\n b 😀😀😀", 6)).toBe("a b 😀…");
});

test("applyStyle colors only a terminal, and respects NO_COLOR", () => {
  const terminal = { isTTY: true };
  vi.stubEnv("TERM", "xterm");
  vi.stubEnv("NO_COLOR", "");
  expect([applyStyle("red", "a", terminal), applyStyle("red", "a", { isTTY: false })]).toEqual([
    "\x1b[31ma\x1b[39m",
    "a",
  ]);
  vi.stubEnv("NO_COLOR", "1");
  expect(applyStyle("red", "a", terminal)).toBe("a");
});
