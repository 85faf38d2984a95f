import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { buildDigest, buildStep } from "./support.ts";

const ORIGINAL_TEXT = "old\n";

/** Runs `script` in a scratch directory, where `./check` fails without output and `./report` prints 8,000 characters. */
function runScript(script: string) {
  using directory = mkdtempDisposableSync(join(tmpdir(), "foldback-shell-"));
  const files = {
    "a.txt": ORIGINAL_TEXT,
    "b.txt": ORIGINAL_TEXT,
    check: "#!/bin/sh\nexit 1",
    report: "#!/bin/sh\nseq 1000 2600",
    "guard.sh": "./check || exit 0",
    "venv/activate": "VIRTUAL_ENV=venv",
  };
  mkdirSync(join(directory.path, "venv"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory.path, name), text, { mode: 0o755 });
  const { stdout, status } = spawnSync("bash", ["-c", 'exec bash -c "$0" 2>&1', script], {
    cwd: directory.path,
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "pipe", "ignore"],
    encoding: "utf8",
  });
  // The second result is that of a harness that reports no exit code.
  const [withExitCode = [], withoutExitCode = []] = [JSON.stringify({ output: stdout, exit_code: status }), stdout].map(
    (result) => listConfirmedChanges(script, result),
  );
  const falseChanges = [...withExitCode, ...withoutExitCode].filter((change) => {
    const path = join(directory.path, change.replace(/^\w+ /, ""));
    return change.startsWith("deleted")
      ? existsSync(path) || change.includes("missing")
      : !existsSync(path) || readFileSync(path, "utf8") === ORIGINAL_TEXT;
  });
  return { withExitCode, falseChanges };
}

function listConfirmedChanges(cmd: string, result: string): string[] {
  const lines = buildDigest(buildStep("exec_command", { cmd }, result)).matchAll(/^(written|edited|deleted): (.+)$/gm);
  return [...lines].flatMap(([, type, paths = ""]) => paths.split(", ").map((path) => `${type} ${path}`));
}

describe.skipIf(process.platform !== "linux")("compared with Bash", () => {
  test.each([
    "trap 'exit 0' EXIT; ./check && rm a.txt",
    "set -e; trap 'exit 0' EXIT; ./check; rm a.txt",
    "trap -- 'exec true' 0; ./check && rm a.txt",
    "trap finish EXIT; finish() { echo done; exit 0; }; ./check && rm a.txt",
    'handler=$(echo exit 0); trap "$handler" EXIT; ./check && rm a.txt',
    "trap 'exit 0' EXIT; mv missing.txt b.txt 2>/dev/null",
    "trap 'exit 0' ERR; ./check; rm a.txt",
    "trap 'exit 1' ERR; ./check; rm a.txt",
    "trap 'exit 0' DEBUG; rm a.txt",
    "bash -c \"trap 'exit 0' EXIT; ./check && rm a.txt\"",
    "(trap 'exit 0' EXIT; ./check && rm a.txt)",
    "trap 'rm -f c.txt' EXIT; echo new > c.txt",
    "sed -n '/old/q1' b.txt && rm a.txt",
    "sed -n '/old/{p;Q 2}' b.txt && rm a.txt; ls",
    "sed -n -e '$!d' -e q1 b.txt && rm a.txt; ls",
    "set -e; sed -n 1q5 b.txt; rm a.txt",
    "chmod -f +x missing.txt && rm a.txt; ls",
    "./check && rm a.txt; exit 0",
    "./check || exit 0; rm a.txt",
    "./check || exec true; rm a.txt",
    "./check || builtin exit 0; rm a.txt",
    "eval './check || exit 0'; rm a.txt",
    "source ./guard.sh; rm a.txt",
    "set -n; rm a.txt",
    "set -e; if ./check; then set +e; fi; ./check; rm a.txt",
    "shopt -s expand_aliases\nalias rm=echo\nrm a.txt",
    'rm() { echo "$@"; }; rm a.txt; \\rm b.txt',
    "rm() { :; }; program=rm; $program a.txt",
    "cd() { :; }; cd venv; rm activate",
    "true() { return 1; }; true && rm a.txt; ls",
    "if ! ./check; then clean() { :; }; else clean() { rm a.txt; }; fi; clean",
    "clean() { :; }; (clean() { rm a.txt; }); clean",
    "has_file() { [[ -f $1 ]]; }; has_file c.txt && rm a.txt; ls",
    "is_absent() { ! cat b.txt; }; is_absent && rm a.txt; ls",
    "{ ((1 > 2)); } && rm a.txt; ls",
    "set -e; count() { ((0)); }; count; rm a.txt",
    "! rm missing.txt",
    "export OUTPUT=$(rm missing.txt)",
    "A=$(./check && rm a.txt) B=$(true)",
    "cd missing 2>/dev/null || true && echo new > c.txt",
    "exec 2>/dev/null; echo new > missing/c.txt; ls",
    "echo new 2>/dev/null > missing/c.txt; ls",
    "echo new > missing/c.txt; ./report",
    "set -C; echo new > a.txt; ls",
    "./report; rm missing.txt; ./report",
    "(set -u; echo $UNSET; rm a.txt); ls",
    `: "\${UNSET:?is required}"; rm a.txt`,
    "./report; wc -l missing.txt && rm a.txt",
    "{ rm missing.txt; ./report; } 2>&1 | tail -3",
    "clean() { ./report; rm missing.txt; }; clean 2>&1 | head",
    "env -C missing rm a.txt; ./report",
    "perl -pi -e s/old/new/ missing.txt",
    "perl -pi -e s/old/new/ missing.txt 2>/dev/null",
  ])("the digest of %j states no change that did not happen", (script) => {
    expect(runScript(script).falseChanges).toEqual([]);
  });

  test.each([
    "set -e; trap 'echo done' EXIT; ./report; rm a.txt",
    "set -e; trap 'echo stopped' ERR; ./report; rm a.txt",
    "trap 'exit 0' EXIT; rm a.txt",
    "(trap 'exit 0' EXIT; ./check); ./report && rm a.txt",
    "source venv/activate; rm a.txt",
    "sed -n '/seq/p' b.txt && rm a.txt; ls",
    "sed -n '/new/q1' b.txt && rm a.txt",
    "rm() { :; }; command rm a.txt",
    "(rm() { :; }); rm a.txt",
  ])("the digest of %j confirms its deletion", (script) => {
    expect(runScript(script)).toEqual({ withExitCode: ["deleted a.txt"], falseChanges: [] });
  });
});
