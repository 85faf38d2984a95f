import { describe, expect, test } from "vitest";
import { attributeText, getRangeText, isRequestText } from "../../src/history/attribute-text.ts";
import { carryContext } from "../../src/history/carry-context.ts";
import { createCompactor } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildUserMessage,
  filterFolds,
  generateText,
  getRequestText,
  simulateConversation,
} from "../support/chat.ts";
import { createRecordingCompactor, generateAgentRun, generateTurns, listRequests } from "../support/simulate-client.ts";

const QUESTION = "why does this fail? don't touch config.py";
/** Each framework's call in a response's text, and its output in a user message. */
const FRAMEWORKS: [name: string, call: string, wrapOutput: (output: string) => string][] = [
  ["OpenHands", "<function=run>\n</function>", (output) => `EXECUTION RESULT of [run]:\n${output}`],
  ["smolagents", "Calling tools:\n[{'id': 'call_2'}]", (output) => `Call id: call_2\nObservation:\n${output}`],
  ["AutoGen", "```sh\nmake\n```", (output) => `exitcode: 1 (execution failed)\nCode output: ${output}\n`],
  ["Cline", "<read_file>\n</read_file>", (output) => `[read_file for 'a.py'] Result:\n${output}`],
];

function getRequestWords(text: string, responseText: string): string {
  const message = carryContext(
    { role: "user", parts: [{ type: "text", text }] },
    { role: "assistant", parts: [{ type: "text", text: responseText }] },
  );
  return attributeText(message)
    .filter(isRequestText)
    .map((range) => getRangeText(message, range))
    .join("\n");
}

describe.each(FRAMEWORKS)("%s output", (_, call, wrapOutput) => {
  describe.each(["full", "replace"])("in a %s history", (historyMode) => {
    async function findOpenRequests(messages: unknown[]): Promise<string[]> {
      const compactor = createCompactor({ budget: 4000, onEvent() {} });
      const folds = filterFolds(await simulateConversation(compactor, messages, { historyMode }));
      expect(folds.length).toBeGreaterThan(2);
      return folds.map(
        ({ request }) => /latest request.*(?:\n(?!\[m\d).*){0,3}/.exec(getRequestText(request))?.[0] ?? "",
      );
    }

    test("is part of the open request when a person pastes it", async () => {
      const paste = buildUserMessage(`${wrapOutput("KeyError: port")}\n${QUESTION}`);
      const messages = [...generateTurns("ann", 2), paste, ...generateAgentRun("ann", 40).slice(1)];
      for (const text of await findOpenRequests(messages)) expect(text).toContain(QUESTION);
    });

    test("does not replace the open request when it follows its call", async () => {
      const steps = Array.from({ length: 50 }, (_, step) => [
        buildAssistantMessage(`${generateText(`step ${step}`, 30 + 20 * (step % 7))}\n${call}`),
        buildUserMessage(wrapOutput(generateText(`output ${step}`, 120))),
      ]);
      const messages = [...generateTurns("ann", 2), buildUserMessage(QUESTION), ...steps.flat()];
      for (const text of await findOpenRequests(messages)) expect(text).toContain(QUESTION);
    });
  });

  test.each([0, 1])("at the start of a sliding window, after %d messages, keeps the checkpoint", async (keptCount) => {
    const { prepareAll, warnings } = createRecordingCompactor();
    const steps = generateTurns("ann", 50, 200).map(({ role, content }) =>
      role === "user" ? buildUserMessage(wrapOutput(content)) : buildAssistantMessage(`${content}\n${call}`),
    );
    const windows = listRequests(steps.with(0, buildUserMessage(QUESTION))).map((messages) =>
      messages.filter((_, index) => index < keptCount || index >= messages.length - 41),
    );
    const results = await prepareAll(windows);
    expect(warnings).toEqual([]);
    expect(new Set(results.flatMap(({ report }) => report.conversation ?? [])).size).toBe(1);
  });

  test("with two users' words after it does not connect their conversations", async () => {
    const { prepareAll } = createRecordingCompactor();
    const buildHistory = (owner: string): unknown[] =>
      generateTurns("faq", 40).with(2, buildUserMessage(`${wrapOutput("KeyError")}\nMy code is ${owner}-secret.`));
    const annResults = await prepareAll(listRequests(buildHistory("ann")));
    const [bobResult] = await prepareAll(listRequests(buildHistory("bob")).slice(-1));
    expect(bobResult.text).not.toContain("ann-secret");
    expect(bobResult.report.conversation).not.toBe(annResults.at(-1).report.conversation);
  });
});

test("AutoGen output that a person pastes after a response with code is human text", () => {
  const text = `exitcode: 1 (execution failed)\nCode output: KeyError\n\n${QUESTION}`;
  expect(getRequestWords(text, "Try:\n```sh\nmake\n```")).toBe(text);
});

test.each([" \nunknown language json", " step 1\nstep 2\n\nTimeout", ' {"port": 80}'])(
  "AutoGen output %j without a final newline is not human text",
  (output) => {
    expect(getRequestWords(`exitcode: 1 (execution failed)\nCode output:${output}`, "```sh\nmake\n```")).toBe("");
  },
);

test("AutoGen output after another agent's remark in a group chat is not human text", () => {
  const text = "exitcode: 0 (execution succeeded)\nCode output: 3\n";
  const message = carryContext(
    { role: "user", authorName: "Executor", parts: [{ type: "text", text }] },
    { role: "user", authorName: "Critic", parts: [{ type: "text", text: "The code is correct." }] },
  );
  expect(attributeText(message).map(({ author }) => author)).toEqual(["tool"]);
});

const CLAUDE_SUMMARY = "This session is being continued from a previous conversation.\nSummary:\nPorts.\n\n";
const SUMMARIES = [
  `${CLAUDE_SUMMARY}Read the full transcript at: /home/kim/a.jsonl\n\nThe messages after this summary are verbatim.`,
  `${CLAUDE_SUMMARY}Resume as if the break never happened.`,
  `${CLAUDE_SUMMARY}Resume what you were asked to work on.`,
  "The conversation history before this point was compacted:\n<summary>\nA <summary>tag</summary>.\n</summary>",
];

test.each(SUMMARIES)("only the words after a pasted %j are human text", (summary) => {
  expect(getRequestWords(summary, "Done.")).toBe("");
  expect(getRequestWords(`${summary}\n\n${QUESTION}`, "Done.")).toBe(QUESTION);
});

const CODEX_SUMMARY = "Another language model started to solve this problem.\nPorts.";

describe.each([
  CODEX_SUMMARY,
  CLAUDE_SUMMARY,
  "The conversation history before this point was compacted:\n<summary>\nPorts.",
  "This is the Gemini CLI. We are setting up the context for our chat.",
  "Base directory for this skill: /skills/pdf",
  "SessionStart:startup hook success: ready",
  "UserPromptSubmit hook success: ready",
])("%j, which has no closing delimiter,", (text) => {
  test("is human text in reply to a response", () => {
    expect(getRequestWords(`${text}\n${QUESTION}`, "Done.")).toBe(`${text}\n${QUESTION}`);
  });

  test("is harness text at the start and after a user message", () => {
    for (const previous of [undefined, { role: "user", parts: [{ type: "text", text: QUESTION }] } as const]) {
      const message = carryContext({ role: "user", parts: [{ type: "text", text }] }, previous);
      expect(attributeText(message).map(({ author }) => author)).toEqual(["harness"]);
    }
  });
});

test("a fold never separates a pasted summary from the response that it answers", async () => {
  const compactor = createCompactor({ budget: 4000, onEvent() {} });
  const paste = buildUserMessage(`${CODEX_SUMMARY}\n${QUESTION}`);
  const response = buildAssistantMessage(generateText("answer", 2200));
  const messages = [...generateTurns("ann", 3), buildUserMessage(generateText("logs", 1500)), response, paste];
  const results = await simulateConversation(compactor, [...messages, ...generateAgentRun("ann", 40).slice(1)], {
    historyMode: "replace",
  });
  const lastText = getRequestText(filterFolds(results).at(-1).request);
  expect(lastText).toMatch(/latest request.*Another language model/);
  expect(lastText).toContain(QUESTION);
});

test.each([
  "Stop hook feedback:\n[make check]: 2 problems",
  "[attempt_completion] Result:\n<feedback>Bluer.</feedback>",
  "[TASK RESUMPTION] It was interrupted.",
  "[ERROR] You did not use a tool in your previous response!",
  "# TODO LIST UPDATE REQUIRED",
  "Warning: apply_patch was requested via shell. Use the apply_patch tool instead of exec_command.",
  "Warning: The maximum number of unified exec processes you can keep open is 60",
  "System: Please continue.",
  "System: Potential loop detected.",
  "Here is the user's editor context as a JSON object.\n```json\n{}\n```",
  "--- Content from referenced files ---\nContent from @a.py:\nport = 1",
  "Content from @a.py:\nport = 1",
  "Read tool failed to read a.py",
  "<path>a.py</path>\n<type>file</type>",
  "PreToolUse:Bash hook blocking error: denied",
  "SubagentStop hook feedback:\n[make check]: 2 problems",
  "The user sent a new message while you were working:\nHello.\n\nPlease address this message.",
  "The user provided the following feedback:\n<feedback>Bluer.</feedback>",
  "[TASK RESUMPTION] It was interrupted.\n<user_message>Bluer.</user_message>",
  'Called the Read tool with the following input: {"filePath":"a.py"}\n<path>a.py</path>\n<content>\n1: port',
  "Use the above message and context to generate a prompt and call the task tool",
  "The following is a summary of a branch that this conversation came back from:\n<summary>\nPorts.\n</summary>",
])("the words after a pasted %j are human text", (paste) => {
  expect(getRequestWords(`${paste}\n${QUESTION}`, "Done.")).toContain(QUESTION);
});

test.each([
  `Ran \`make\`\n\`\`\`\nno target\n\`\`\`\n${QUESTION}\n\`\`\`\nall:\n\`\`\``,
  `<returncode>1</returncode>\n<output>a</output>\n${QUESTION}\n<returncode>1</returncode>\n<output>b</output>`,
  `<info-msg>Disk is full</info-msg>\n${QUESTION}`,
  `${QUESTION}\n<EPHEMERAL_MESSAGE>Disk is full</EPHEMERAL_MESSAGE>`,
])("all of %j is human text", (text) => {
  expect(getRequestWords(text, "Done.")).toBe(text);
});

test.each([
  [`${QUESTION}\n<info-msg>\nIt is currently 2031-05-06 08:15:00\n</info-msg>`, QUESTION],
  ["[read_file for 'a.py'] Result:\nport = 1\n<environment_details>\n</environment_details>", ""],
  ["[ERROR] You did not use a tool.\n(This is an automated message, so do not respond.)", ""],
  ["Stop hook feedback:\n[make check]: 2 problems\n\nFix them.\n", ""],
  ["<system-reminder>\nStop hook feedback:\n[make check]: 2 problems\n\nFix them.\n</system-reminder>", ""],
  ["Ran `cat README.md`\n```\nBuild it:\n```sh\nmake\n```\nThen test it.\n```", ""],
  ["The following is a summary of a branch that this conversation came back from: </summary> tag</summary>", ""],
  ["System: Potential loop detected. Avoid repeating calls without new results.", ""],
])("the harness's own %j has the human text %j", (text, expected) => {
  expect(getRequestWords(text, "Done.")).toBe(expected);
});

test("a task that smolagents merges into the observation of a final answer is the request", () => {
  const call = "Calling tools:\n[{'id': 'call_2', 'function': {'arguments': 'final_answer(7)'}}]";
  const text = `Observation:\nExecution logs:\nLast output from code snippet:\n7\nNew task:\n${QUESTION}`;
  expect(getRequestWords(text, call)).toBe(`New task:\n${QUESTION}`);
});
