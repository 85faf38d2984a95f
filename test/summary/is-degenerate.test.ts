import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isDegenerate } from "../../src/summary/is-degenerate.ts";

const SUMMARY = "Goal: import the orders.\nState: the parser reads CSV files.";
const SENTENCE = "The user asked the assistant to go on with the task that it had begun.";
const joinLines = (lineCount: number, buildLine: (index: number) => string): string =>
  Array.from({ length: lineCount }, (_, index) => buildLine(index)).join("\n");

test.each([
  ["a word", "the ".repeat(300)],
  ["a word, a few times", "Okay okay okay okay"],
  ["a phrase", "and so on, ".repeat(40)],
  ["a letter", "G".repeat(500)],
  ["punctuation", "!".repeat(500)],
  ["a rule", "-".repeat(500)],
  ["Chinese", "总结一下".repeat(60)],
  ["a line", `${SENTENCE}\n`.repeat(5)],
  ["a numbered line", joinLines(30, (index) => `${index + 1}. ${SENTENCE}`)],
  ["two lines", `- ${SENTENCE}\n- It agreed.\n`.repeat(20)],
  ["a line after a valid start", `${SUMMARY}\n${`- ${SENTENCE}\n`.repeat(20)}- The user`],
  ["a word inside other text", `${SUMMARY} ${"very ".repeat(200)}${SENTENCE}`],
])("a summary that repeats %s is degenerate", (_, text) => {
  expect(isDegenerate(text, undefined)).toBe(true);
});

test("a paragraph that repeats a sentence is degenerate if it would replace a valid summary", () => {
  const text = `${SENTENCE} `.repeat(30);
  expect([SUMMARY, text, undefined].map((previous) => isDegenerate(text, previous))).toEqual([true, false, false]);
});

test.each([
  "S",
  "Done.",
  "目标：导入订单。状态：解析器已能读取文件。",
  "เป้าหมาย: นำเข้าคำสั่งซื้อ",
  "Goal: none\nDecisions: none\nState: none\nOpen: none\nNext: none",
  "Use id 00000000-0000-0000-0000-000000000000.",
  joinLines(200, (index) => `- src/locales/messages-${index}.json: ${SENTENCE}`),
  `| Test | Result${" ".repeat(300)}|\n|---|${"-".repeat(300)}|\n| unit | ok |`,
  joinLines(40, (index) => `| shard ${index} ${"| yes ".repeat(30)}|`),
])("the valid summary %# is not degenerate", (text) => {
  expect(isDegenerate(text, SUMMARY)).toBe(false);
});

test("no paragraph, list or table of the manual is degenerate", () => {
  const directory = new URL("../../docs/", import.meta.url);
  const blocks = readdirSync(directory)
    .filter((name) => name.endsWith(".md"))
    .flatMap((name) => readFileSync(new URL(name, directory), "utf8").split("\n\n"))
    .filter((block) => /\w/.test(block));
  expect(blocks.length).toBeGreaterThan(20);
  expect(blocks.filter((block) => isDegenerate(block, SUMMARY))).toEqual([]);
});
