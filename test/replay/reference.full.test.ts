import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { resolveReferencePath } from "../support/reference.ts";

const runNodeScript = (...args) => JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));

test.each(["32000", "100000"])(
  "at %s, the bill agrees with an independent scorer's",
  { timeout: 300_000 },
  (budget) => {
    const [scorer, adapter] = ["score.mjs", "foldback.mjs"].map((file) => resolveReferencePath("yardstick", file));
    const { foldback } = runNodeScript(scorer, "--json", "--window", budget, adapter);
    const corpus = resolveReferencePath("transcripts", "coding");
    const { runs } = runNodeScript("dist/cli/main.js", "replay", corpus, "--budget", budget, "--json");
    expect(Math.abs(runs[0].bill / foldback.bill - 1)).toBeLessThan(0.05);
    expect(runs[0].broken).toBe(0);
  },
);
