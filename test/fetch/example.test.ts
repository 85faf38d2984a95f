import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { transform } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { startProvider } from "../support/provider/index.ts";
import { runIsolated } from "./run-isolated.ts";

const EXAMPLE = "examples/fetch.ts";

test("the example compiles against the package, and reads a log larger than the window", async () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...flags, EXAMPLE], { stdio: "inherit" });
  const { code } = await transform(readFileSync(EXAMPLE), { loader: "ts" });

  const reply = ({ isSummary, lastText }) =>
    isSummary || lastText.includes("The log ends here.")
      ? { text: "It was /orders/136." }
      : { calls: [{ name: "next_page" }] };
  const provider = await startProvider({ window: 16_000, reply });
  onTestFinished(provider.close);
  const env = { OPENAI_API_KEY: "made-up-key", OPENAI_BASE_URL: `${provider.url}/v1` };
  expect(await runIsolated(["--input-type=module", "--eval", code], { env })).toBe("It was /orders/136.\n");
  expect(provider.rejections).toEqual([]);
  expect(provider.requests.length).toBeGreaterThan(60);
});
