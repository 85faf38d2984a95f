import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { startProvider } from "../support/provider/index.ts";

test.each(["ai-sdk", "langchain", "openai-agents"])("examples/%s.ts runs on the built package", async (name) => {
  const home = mkdtempSync(join(tmpdir(), "foldback-example-"));
  let reads = 0;
  const provider = await startProvider({
    window: 32_000,
    reply: ({ isSummary }) =>
      isSummary || reads++ === 30
        ? { text: "It is a library." }
        : { calls: [{ name: "read", input: { path: join(home, "notes.md") } }] },
  });
  onTestFinished(() => provider.close().then(() => rmSync(home, { recursive: true })));
  writeFileSync(join(home, "notes.md"), "The quick brown fox jumps over the lazy dog.\n".repeat(150));

  const [{ text }] = buildSync({ entryPoints: [`examples/${name}.ts`], format: "esm", write: false }).outputFiles;
  const env = {
    HOME: home,
    OPENAI_API_KEY: "made-up",
    OPENAI_BASE_URL: `${provider.url}/v1`,
    OPENAI_AGENTS_DISABLE_TRACING: "1",
    LANGSMITH_TRACING: "false",
  };
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", text], { env });

  expect(stdout).toBe("It is a library.\n");
  expect(provider.rejections).toEqual([]);
  expect(provider.requests.at(-1).raw).toContain("<foldback-record");
});

test("the examples compile", async () => {
  const tsc = ["node_modules/typescript/bin/tsc", "--project", "test/frameworks/examples.tsconfig.json"];
  const { stdout } = await promisify(execFile)(process.execPath, tsc).catch((failure) => failure);
  expect(stdout).toBe("");
});
