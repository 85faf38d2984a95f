import { describe, expect, test } from "vitest";
import { clipResult } from "../../src/digest/clip/clip-result.ts";
import { runToCompletion } from "../../src/util/yield-to-event-loop.ts";
import { buildDigest, buildStep, countTokens } from "./support.ts";

const buildArray = (length, buildItem) => Array.from({ length }, (_, index) => buildItem(index));
const buildLogLine = (file, row) =>
  `${row === 40 ? `Error: valve${"x".repeat(file)} stuck in` : "ok"} item${file}_${row}`;

/** Each line of the group with the header `groupN` contains `itemN_`. */
const FORMATS = [
  ["tail -n 80 *.log", (file) => `==> group${file}.log <==`, buildLogLine],
  ["head -n 80 *.ts", (file) => `==> group${file}.ts <==`, (file, row) => `export function item${file}_${row}() {}`],
  ["rg --heading -n item", (file) => `src/group${file}.ts`, (file, row) => `${row + 1}:  heat(item${file}_${row});`],
  ["rg --heading -n item", (file) => `group${file}/Makefile`, (file, row) => `${row + 1}:${buildLogLine(file, row)}`],
  ["eslint .", (file) => `/app/group${file}.js`, (file, row) => `  ${row + 1}:7  error  item${file}_${row} is unused`],
  ["ls -R", (file) => `./my group${file}:`, (file, row) => `item${file}_${row}.txt`],
  ["ls -R", (file) => `./group${file}:`, (file, row) => `item${file}_${row}${row % 9 === 0 ? ".ts" : "_error"}`],
  [
    "diff -ru old new",
    (file) => `--- old/group${file}.ts\n+++ new/group${file}.ts\n@@ -0,0 +1,80 @@`,
    (file, row) => `+heat(item${file}_${row});`,
  ],
  ["git diff", (file) => `diff --git a/group${file}.ts b/group${file}.ts`, (file, row) => `+heat(item${file}_${row});`],
];

describe.each(FORMATS)("a line of %s stays under its header", (command, buildHeader, buildLine) => {
  const buildOutput = (fileCount) =>
    buildArray(fileCount, (file) =>
      [buildHeader(file), ...buildArray(80, (row) => buildLine(file, row))].join("\n"),
    ).join("\n\n");

  function expectMatchingHeaders(text) {
    const pairs = [...text.matchAll(/item(\d+)_/g)].map(({ 1: file, index }) => ({
      file,
      header: [...text.slice(0, index).matchAll(/group(\d+)/g)].at(-1)?.[1],
    }));
    expect(pairs.length).toBeGreaterThan(0);
    expect(pairs.filter(({ file, header }) => file !== header)).toEqual([]);
  }

  test.each([4, 40])("in a clip of %i files", (fileCount) => {
    const clip = runToCompletion(clipResult({ text: buildOutput(fileCount), tokenBudget: 500, countTokens }));
    expectMatchingHeaders(clip);
    expect(countTokens(clip)).toBeLessThanOrEqual(500);
  });

  test("in a digest", () => {
    const digest = buildDigest(buildStep("bash", { command }, buildOutput(6)), { tokenBudget: 900 });
    expectMatchingHeaders(digest.replace(/^\((?:mentions|defines) .*/gm, ""));
  });
});
