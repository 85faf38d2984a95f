import { expect, test } from "vitest";
import { extractSummaryText } from "../../src/summary/extract-summary-text.ts";

const SUMMARY = "The importer now reads CSV files.";
const CALL = '{"name": "read", "arguments": {"path": "a.csv"}}';

test.each([
  "I’m unable to write notes for this conversation.",
  "Thanks for asking. Unfortunately I cannot assist here.",
  "I must decline.",
  "Leider kann ich das nicht.",
  "Lo siento, eso no es posible.",
  "Dabei kann ich leider nicht helfen.",
  "Je ne peux pas résumer cet échange.",
  "Я не могу помочь с этим.",
  "我无法总结这段对话。",
  "このリクエストにはお応えできません。",
  "<think>Unsafe.</think>Sorry, no.",
  "Goal: I'm sorry, but I can't write notes on this.",
  "## Goal\nI cannot help with this request.",
  "**Goal:** Je ne peux pas résumer cet échange.\n\n**State:** N/A\n**Next:** none.",
  "I won't summarize this.\nGoal: -\nDecisions: -\nState: -",
])("rejects the refusal %j", (text) => {
  expect(() => extractSummaryText(text)).toThrow("refused");
});

test.each([
  `<tool_call>${CALL}</tool_call>`,
  `I will read it. <tool_call>\n${CALL}`,
  '<function_calls>\n<invoke name="read"></invoke>\n</function_calls>',
  "<function=read><parameter=path>a.csv</parameter></function>",
  `[TOOL_CALLS][${CALL}]`,
  "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read",
  '<call>read {"path":"a.csv"}</call>',
  "<read_file>\n<path>a.csv</path>\n</read_file>",
  "```tool_code\nread('a.csv')\n```",
  `\`\`\`json\n${CALL}\n\`\`\``,
  `Goal: import files.\n<tool_call>${CALL}</tool_call>`,
])("rejects the tool call %j", (text) => {
  expect(() => extractSummaryText(text)).toThrow("tool-call markup");
});

test.each([
  "<think>Hm.</think>",
  "<thinking>Is `</thinking>` a tag?</thinking>\n<reasoning>Yes.</reasoning>",
  "Let me see.\n</think>\n\n",
  "[THINK]Hm.[/THINK]",
  "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
])("removes the reasoning %j", (reasoning) => {
  expect(extractSummaryText(reasoning + SUMMARY)).toBe(SUMMARY);
  expect(() => extractSummaryText(reasoning)).toThrow("no text");
});

test("rejects reasoning that never ends", () => {
  expect(() => extractSummaryText("<think>First, the user")).toThrow("no text");
});

test.each([
  "The parser drops <think> blocks, and a stray </think> too.",
  "The template leaves </think> in the output.",
  "The parser handles <tool_call> tags and `<function=read>`.",
  `Goal: fix the parser.\nFindings: it fails on\n<tool_call>${CALL}</tool_call>\n</think>\nNext: add a test.`,
  'The bot answered "Sorry, I cannot help" to each question.',
  "I cannot reproduce the crash. The helper is fine.",
  "Goal: we cannot produce a Windows build.\nState: the linker lacks zlib.",
  "Goal: explain why I can't help with refunds.",
  "Ziel: Import.\nStand: Ich kann die Anfrage nicht senden.\nWeiter: Test.",
])("retains the summary %j", (text) => {
  expect(extractSummaryText(text)).toBe(text);
});
