import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { getPriorTokenScale } from "../../src/providers/catalogue/token-scale.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";

const computeEstimateRatio = (text) => estimateTokens(text) / countTokens(text, { disallowedSpecial: new Set() });
const hashes = Array.from({ length: 200 }, (_, seed) => createHash("sha256").update(String(seed)).digest());
const randomBytes = Buffer.concat(hashes);
const generateRandomText = (first, count) =>
  Array.from({ length: 3_000 }, (_, index) =>
    String.fromCodePoint(first + (randomBytes.readUInt16BE(2 * index) % count)),
  ).join("");

test.each([
  ["modern Chinese", "代理在每次调用模型之前检查上下文，把较早的消息折叠成一份记录。".repeat(330)],
  ["classical Chinese", "北冥有鱼，其名为鲲。鲲之大，不知其几千里也。化而为鸟，其名为鹏。".repeat(320)],
  ["any Chinese", generateRandomText(0x4e00, 0x5200)],
  ["any Korean", generateRandomText(0xac00, 11_172)],
  ["emoji", generateRandomText(0x1f300, 0x350)],
  ["joined emoji", "👨‍👩‍👧‍👦🇯🇵👍🏽".repeat(100)],
])("%s is never underestimated", (_, text) => {
  expect(computeEstimateRatio(text)).toBeGreaterThanOrEqual(1);
  expect(computeEstimateRatio(text)).toBeLessThan(1.5);
});

test.each([
  ["prose", readFileSync("LICENSE", "utf8")],
  ["code", readFileSync("src/tokens/measure-message.ts", "utf8")],
  ["hashes", hashes.map((hash) => hash.toString("hex")).join("\n")],
  ["base64", randomBytes.toString("base64")],
  ["digits", randomBytes.join("")],
  ["a list of numbers", randomBytes.join(", ")],
  ["punctuation", generateRandomText(33, 15)],
  ["any ASCII", generateRandomText(32, 95)],
  ["binary data read as text", randomBytes.toString("latin1")],
  ["Japanese", "エージェントは古いメッセージを記録にまとめてから、次の作業に進みます。".repeat(20)],
  ["Russian", "Агент сворачивает старые сообщения в краткую запись и продолжает работу. ".repeat(20)],
  ["German", "Der Agent fasst ältere Nachrichten zusammen und setzt danach seine Arbeit fort. ".repeat(20)],
  ["a repeated word", "the ".repeat(1_000)],
  ...[..."ax=0\n"].map((character) => [`a run of ${JSON.stringify(character)}`, character.repeat(4_000)]),
])("%s is estimated within -12% and +40%", (_, text) => {
  expect(computeEstimateRatio(text)).toBeGreaterThan(0.88);
  expect(computeEstimateRatio(text)).toBeLessThan(1.4);
});

test("the estimates of a text's lines sum to approximately the text's estimate", () => {
  const lines = readFileSync("src/tokens/measure-media.ts", "utf8").split(/(?<=\n)/);
  const lineTotal = lines.reduce((sum, line) => sum + estimateTokens(line), 0);
  expect(lineTotal / estimateTokens(lines.join(""))).toBeCloseTo(1, 1);
});

test("the estimate is an integer, is monotonic under appending, and is 0 only for the empty string", async () => {
  const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
  const text = fc.string({ unit, minLength: 1 });
  await fc.assert(
    fc.property(text, text, (start, suffix) => {
      const tokens = estimateTokens(start);
      return Number.isInteger(tokens) && tokens >= 1 && estimateTokens(start + suffix) >= tokens;
    }),
    { seed: 1 },
  );
  expect(estimateTokens("")).toBe(0);
});

test.each([
  [undefined, 1],
  ["gpt-5", 1],
  ["my-own-model", 1],
  ["claude-3-5-haiku-latest", 1.25],
  ["claude-sonnet-4-20250514", 1.25],
  ["us.anthropic.claude-opus-4-6-v1", 1.25],
  ["anthropic/claude-opus-4.7", 1.65],
  ["claude-sonnet-5", 1.65],
  ["models/gemini-3-flash-preview", 1.15],
])("%s counts %d for each o200k token", (model, scale) => {
  expect(getPriorTokenScale(model)).toBe(scale);
});

test.each([
  "er",
  "st",
  "ing",
  "ation",
  "IT",
  "ин",
  "thereon",
  "{},",
  "[],",
  '"",',
  "()",
  "=-=",
  "•",
  "✓",
  "│",
  "▓▓░░░",
])("a long run of %j is not underestimated", (sequence) => {
  const text = sequence.repeat(300);
  expect(estimateTokens(text) / countTokens(text)).toBeGreaterThan(0.7);
});
