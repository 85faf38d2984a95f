import { expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { buildCallMessage, buildChatRequest, buildToolCall, generateText } from "../support/chat.ts";

const buildLines = (count, buildLine) => Array.from({ length: count }, (_, index) => buildLine(index)).join("\n");
const FAILURE = "ledger_test.go:88: expected 41 invoices, got 40";
const ANSWER = "Keep the audit rows for seven years";
const FINDING = "The importer rounds each line before it sums them.";
const PASSED = buildLines(40, (index) => `--- PASS: TestCase${index} (0.00s)`);
const IMPORTS = buildLines(60, (index) => `import { helper${index} } from "./helper${index}.ts";`);

const buildStep = (id, name, input, content) => [
  buildCallMessage(buildToolCall(id, name, input)),
  { role: "tool", tool_call_id: id, content },
];

test("a background transcript has the failures, answers, findings and declarations among many results", async () => {
  const messages = [
    { role: "user", content: "Fix the ledger." },
    ...buildStep(
      "a",
      "Bash",
      { command: "go test ./..." },
      `${PASSED}\n--- FAIL: TestSum (0.01s)\n    ${FAILURE}\n${PASSED}\nFAIL`,
    ),
    ...buildStep(
      "b",
      "Read",
      { file_path: "sum.ts" },
      `${IMPORTS}\nfunction roundLine() {}\nfunction sumLines() {}\n${IMPORTS}`,
    ),
    ...buildStep(
      "c",
      "AskUserQuestion",
      { question: "How long?" },
      `${generateText("q", 90)} ${ANSWER} ${generateText("r", 90)}`,
    ),
    { role: "assistant", content: `${generateText("s", 250)} ${FINDING} ${generateText("t", 250)}` },
    { role: "user", content: "Go on." },
    ...Array.from({ length: 60 }, (_, index) =>
      buildStep(`d${index}`, "Bash", { command: `ls part${index}` }, generateText(`u${index}`, 700)),
    ).flat(),
  ];
  const prompts = [];
  const compactor = createCompactor({
    budget: 32_000,
    summarize: ({ prompt }) => prompts.push(prompt) && "Goal: fix.",
  });
  for (let length = 9; prompts.length === 0 && length < messages.length; length += 2) {
    await compactor.prepare(buildChatRequest(messages.slice(0, length)));
    await compactor.idle();
  }
  for (const expected of [FAILURE, ANSWER, FINDING, "roundLine, sumLines"]) expect(prompts[0]).toContain(expected);
  expect(prompts[0].length).toBeLessThan(25_000);
});
