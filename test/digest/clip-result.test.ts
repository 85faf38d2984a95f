import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { clipResult } from "../../src/digest/clip/clip-result.ts";
import { runToCompletion } from "../../src/util/yield-to-event-loop.ts";
import { countTokens } from "./support.ts";

const buildArray = (length, buildItem) => Array.from({ length }, (_, index) => buildItem(index));
const clipToBudget = (text, tokenBudget, call = undefined) =>
  runToCompletion(clipResult({ text, tokenBudget, countTokens, call }));

test("a result that fits is unchanged", () => {
  expect(clipToBudget("all good", 100)).toBe("all good");
});

test("JSON above a megabyte is clipped to valid JSON, unless it is malformed", () => {
  const json = JSON.stringify(Object.fromEntries(buildArray(70_000, (index) => [`sensor_${index}`, index])));
  expect(JSON.parse(clipToBudget(json, 200))).toMatchObject({ sensor_0: 0, sensor_69999: 69_999 });
  expect(clipToBudget(json.replace(',"sensor_500"', ',sensor_500"'), 200)).not.toMatch(/\d+ more"/);
});

test("a log keeps its head, its tail and each kind of error", () => {
  const log = buildArray(20_000, (index) =>
    index % 50 === 7 ? `ERROR timeout on job ${index}` : `compiled unit ${index}`,
  );
  log[12_345] = "panic: index out of range";
  const clipped = clipToBudget(log.join("\n"), 500);
  for (const line of [log[0], log[7], log[12_345], log[12_346], log.at(-1)])
    expect(clipped.split("\n")).toContain(line);
  expect(clipped).toMatch(/… lines \d+-12345 left out\npanic/);
  expect(countTokens(clipped)).toBeGreaterThan(400);
});

test("code keeps whole lines, and an outline of the omitted range", () => {
  const code = buildArray(3000, (index) =>
    index % 200 === 0 ? `export function buildStep${index}() {` : `  throw new Error("failed at ${index}");`,
  );
  const clipped = clipToBudget(code.join("\n"), 1000, {
    type: "call",
    id: "1",
    name: "read",
    arguments: '{"path":"a.ts"}',
  });
  expect(
    clipped.split("\n").filter((line) => !code.includes(line) && !/^… lines \d+-\d+ left out$/.test(line)),
  ).toEqual([]);
  expect(clipped.match(/export function/g)).toHaveLength(15);
});

test("clipped JSON is valid, and keeps its structure and its first, last and failed records", () => {
  const jobs = buildArray(5000, (id) => ({ id, status: id === 2500 ? "failed" : "done", owner: { name: "kim" } }));
  const data = JSON.parse(clipToBudget(JSON.stringify({ jobs, total: 5000, next: "page-2" }, null, 2), 400));
  expect(data).toMatchObject({ total: 5000, next: "page-2" });
  expect(data.jobs).toEqual(expect.arrayContaining([jobs[0], jobs[2500], jobs[4999], "… 2498 more"]));
});

test("a log inside JSON is clipped as a log", () => {
  const output = buildArray(5000, (index) => (index === 2000 ? "Error: no space" : `line ${index}`)).join("\n");
  expect(JSON.parse(clipToBudget(JSON.stringify({ output, code: 1 }), 300))).toMatchObject({
    output: expect.stringContaining("Error: no space"),
    code: 1,
  });
});

test.each(["😀", "a", " ", "[", "word ", "\n"])("10 MB of %j keeps both ends", (unit) => {
  const clipped = clipToBudget(`START${unit.repeat(10_000_000 / unit.length)}END`, 300);
  expect(clipped).toMatch(/^START[\s\S]*END$/);
  expect(clipped.isWellFormed()).toBe(true);
  expect(countTokens(clipped)).toBeLessThanOrEqual(300);
});

test("any text is clipped to any budget", async () => {
  const text = fc.oneof(
    fc.json({ maxDepth: 5, size: "large" }),
    fc.array(fc.string({ unit: "grapheme" }), { size: "large" }).map((lines) => lines.join("\n")),
  );
  await fc.assert(
    fc.property(text, fc.nat(300), (text, tokenBudget) => {
      const clipped = clipToBudget(text, tokenBudget);
      expect(countTokens(clipped)).toBeLessThanOrEqual(tokenBudget);
      expect(clipped.isWellFormed()).toBe(true);
    }),
    { seed: 5, numRuns: 200 },
  );
});

const buildHunk = (lineCount) =>
  `@@ -1,9 +1,9 @@\n${buildArray(lineCount, (index) => `+  const v${index} = 1;`).join("\n")}`;

describe.each([
  ["git", (path) => `diff --git a/${path} b/${path}\nindex 1..2\n--- a/${path}\n+++ b/${path}`],
  ["colored git", (path) => `\u001b[1mdiff --git a/${path} b/${path}\u001b[m`],
  ["unified", (path) => `--- old/${path}\t2026-01-01\n+++ new/${path}\t2026-01-02`],
  ["deletion", (path) => `--- a/${path}\n+++ /dev/null`],
  ["Subversion", (path) => `Index: ${path}\n=====`],
  ["apply_patch", (path) => `*** Update File: ${path}`],
])("a %s diff", (_name, buildHeader) => {
  test.each([12, 150])("names each of %i files", (fileCount) => {
    const paths = buildArray(fileCount, (index) => `lib/unit ${index}/main.ts`);
    const clipped = clipToBudget(paths.map((path) => `${buildHeader(path)}\n${buildHunk(80)}`).join("\n"), 2000);
    expect(paths.filter((path) => !clipped.includes(path))).toEqual([]);
  });
});

test("a diff whose file names exceed the budget counts the omitted names", () => {
  const diff = buildArray(900, (index) => `diff --git a/f${index}.c b/f${index}.c\n${buildHunk(3)}`).join("\n");
  const [, names, omittedCount] = /… changed files:\n([^…]*)\n… (\d+) more left out$/.exec(clipToBudget(diff, 400));
  expect(names.split("\n").length + Number(omittedCount)).toBe(900);
});

test.each([
  "FAILED tests/test_cart.py::NAME - assert 1 == 2",
  "_______ NAME _______",
  "ERROR: NAME (cart.CartTest)",
  "    --- FAIL: NAME (0.00s)",
  "test cart::NAME ... FAILED",
  "  ● cart › NAME",
  "   × NAME 3ms",
  "✖ NAME (1.2ms)",
  "    not ok 4 - NAME",
  "  7) NAME",
  "rspec ./spec/cart_spec.rb:4 # NAME",
  "CartTest#test_NAME [test/cart_test.rb:9]:",
  "[ERROR] NAME(CartTest)  Time elapsed: 0.1 s  <<< FAILURE!",
  "  Failed Cart.NAME [12 ms]",
  "\u001b[31m[  FAILED  ]\u001b[0m Cart.NAME",
  "(fail) NAME [0.3ms]",
  "Test Case '-[CartTests NAME]' failed (0.1 seconds).",
])("a test log names every failure: %s", (template) => {
  const names = buildArray(60, (index) => `case_${index}_total`);
  const noise = buildArray(40, (index) => `debug: request ${index} served`).join("\n");
  const log = `${names.map((name) => `${noise}\n${template.replace("NAME", name)}`).join("\n")}\n${noise}\n60 failing`;
  const clipped = clipToBudget(log, 2000);
  expect(names.filter((name) => !clipped.includes(name))).toEqual([]);
  expect(clipped).toContain("60 failing");
});

const RECORD = '{"id":9007199254740993123,"price":19.90,"7":1e3,"2":-0.0,"note":"a \\"b\\", [1]"}';
const RECORDS = `[${buildArray(900, () => RECORD).join(",\n")}]`;

test.each([
  ["alone", RECORDS, (clipped) => clipped],
  ["after a header", `Exit code: 0\nOutput:\n${RECORDS}\n[done]`, (clipped) => clipped.split("\n")[2]],
  ["in a string", JSON.stringify({ text: RECORDS }), (clipped) => JSON.parse(clipped).text],
  ["in JSON Lines", `${RECORDS.replaceAll("\n", "")}\n`.repeat(9), (clipped) => clipped.split("\n")[0]],
])("JSON %s keeps its number literals and its key order", (_name, text, extractJson) => {
  const json = extractJson(clipToBudget(text, 600));
  expect(json).toContain(RECORD);
  expect(JSON.parse(json)).toContainEqual(expect.stringMatching(/^… \d+ more$/));
});

test("an object with many keys keeps its last and failed fields, and counts the others", () => {
  const fields = buildArray(50_000, (index) => [`job${index}`, index === 777 ? "failed" : "done"]);
  const data = JSON.parse(clipToBudget(JSON.stringify(Object.fromEntries(fields)), 300));
  expect(data).toMatchObject({ job777: "failed", job49999: "done", "…": `${50_001 - Object.keys(data).length} more` });
});

test("clipped JSON is valid at any usable budget", async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.jsonValue({ maxDepth: 6 }), { size: "large" }),
      fc.nat(300),
      fc.nat(2),
      (data, extra, indent) => {
        JSON.parse(clipToBudget(JSON.stringify({ data }, null, indent), 30 + extra));
      },
    ),
    { seed: 6, numRuns: 200 },
  );
});

test("failures after a diff in a test log are named, and lines of the diff are not failures", () => {
  const diff = `--- a/snapshot.txt\n+++ b/snapshot.txt\n@@ -0,0 +1,900 @@\n${buildArray(900, (index) => `+FAIL ${index}`).join("\n")}`;
  const failures = buildArray(20, (index) => `${"  waiting\n  polling\n".repeat(60)}  not ok - case_${index}_total`);
  const clipped = clipToBudget([diff, ...failures].join("\n"), 800);
  expect(clipped.match(/case_\d+_total/g)).toHaveLength(20);
});
