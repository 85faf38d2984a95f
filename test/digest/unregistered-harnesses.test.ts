import { describe, expect, test } from "vitest";
import { attributeText, getRangeText } from "../../src/history/attribute-text.ts";
import { isContinuation } from "../../src/history/is-continuation.ts";
import { createCompactor } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildChatRequest,
  buildUserMessage,
  filterFolds,
  generateText,
  getRequestText,
  simulateConversation,
} from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep } from "./support.ts";

const TASK = "Replace the irrigation scheduler.";
const ITEMS = Array.from({ length: 8 }, (_, index) => `Open valve ${index + 11} before the pump of its bed starts.`);
const DOCUMENT = ITEMS.join("\n");

describe.each(["full", "replace"])("with a %s history", (historyMode) => {
  async function compactAfter(messages) {
    const opening = [buildUserMessage("Hello."), buildAssistantMessage("Hello."), buildUserMessage(TASK)];
    const results = await simulateConversation(
      createCompactor({ budget: 6000, onEvent() {} }),
      [...opening, ...messages, ...buildReadSteps(45)],
      { historyMode },
    );
    expect(filterFolds(results).length).toBeGreaterThanOrEqual(2);
    return getRequestText(results.at(-1).request);
  }

  test.each([
    ["load_skill", { skill_name: "watering" }, DOCUMENT, "skill watering"],
    ["mcp__library__useSkill", { name: "watering" }, DOCUMENT, "skill watering"],
    ["fetch_rules", { rule_names: ["watering"] }, DOCUMENT, "skill watering"],
    ["clarify", { question: "In which order?" }, DOCUMENT, "the user's answer"],
    ["request_human_input", { prompt: "In which order?" }, DOCUMENT, "the user's answer"],
    ["promptUser", { question: "In which order?" }, DOCUMENT, "the user's answer"],
    ["submit_plan", { content: DOCUMENT }, "Plan approved. Start now.", "approved plan"],
    ["ExitSpecMode", { plan: DOCUMENT }, '{"approved":true}', "approved plan"],
    ["create_plan", { plan: DOCUMENT }, "Gespeichert.", "proposed plan"],
  ])("the text of %s stays verbatim", async (name, input, output, label) => {
    const sentText = await compactAfter(buildStep(name, input, output));
    expect(sentText).toContain(DOCUMENT);
    expect(sentText).toContain(label);
  });

  test.each([
    ["send_question_to_user", { question: "In which order?" }, "Queued."],
    ["get_care_plan", { id: 7 }, '{\n  "approved": true,\n  "visits": 3\n}'],
    ["create_plan", { plan: DOCUMENT }, "The user rejected the plan."],
    ["submit_plan", { plan: DOCUMENT }, '{"approved":false}'],
    ["change_plan", { plan: "premium" }, '{"approved":true}'],
    ["create_plan", { plan: DOCUMENT }, "Error: the directory is read-only"],
  ])("%s yields no answer and no plan", async (name, input, output) => {
    expect(await compactAfter(buildStep(name, input, output))).not.toMatch(/user's answer|(?:approved|proposed) plan/);
  });

  test("an approved plan replaces its draft", async () => {
    const sentText = await compactAfter([
      ...buildStep("create_plan", { plan: "Buy a timer.\nWire it." }),
      ...buildStep("submit_plan", { plan: DOCUMENT }, "The user accepted the plan."),
    ]);
    expect(sentText).toContain(DOCUMENT);
    expect(sentText).not.toContain("proposed plan");
  });

  test("a skill's reference file does not replace its body", async () => {
    const sentText = await compactAfter([
      ...buildStep("skill_view", { name: "watering" }, DOCUMENT),
      ...buildStep("skill_view", { name: "watering", file_path: "soils.md" }, "Clay drains slowly."),
    ]);
    expect(sentText).toContain(DOCUMENT);
    expect(sentText).toContain("Clay drains slowly.");
  });

  test("a reminder whose heading names a Markdown file stays verbatim", async () => {
    const reminder = `<system-reminder>\nConsignes de docs/arrosage.md:\n${DOCUMENT}\n</system-reminder>`;
    expect(await compactAfter([buildUserMessage(reminder)])).toContain(DOCUMENT);
  });

  test.each([
    ["read_file", { path: ".cursor/rules/pumps.mdc" }, DOCUMENT],
    ["task_tracker", { command: "plan", task_list: ITEMS.map((title) => ({ title, status: "todo" })) }, "Saved."],
    ["todo__write", { content: ITEMS.map((item) => `- [ ] ${item}`).join("\n") }, "Saved."],
    ["set_plan", { steps: ITEMS }, "Saved."],
  ])("the items of %s are retained", async (name, input, output) => {
    const sentText = await compactAfter(buildStep(name, input, output));
    for (const item of ITEMS) expect(sentText).toContain(item);
  });

  test.each([
    '<tool_response>\n{"pressure": 3}\n</tool_response>',
    "<tool_response>\npressure 3\n</tool_response>\n<info-msg>8:15</info-msg>\n",
    "<function_results>\npressure 3\n</function_results>",
    "<returncode>0</returncode>\n<output>\npressure 3\n</output>",
    "<info-msg>\npressure 3\n</info-msg>",
  ])("%j does not replace the open request", async (text) => {
    const sentText = await compactAfter([buildAssistantMessage("Measuring."), buildUserMessage(text)]);
    expect(sentText.match(/latest request.*/g)).toEqual([expect.stringContaining(TASK)]);
    expect(sentText).not.toMatch(/User.*pressure/);
  });

  test.each([
    `OBSERVATION:\n${DOCUMENT}\nWrite the report.`,
    `<tool_response>\n${DOCUMENT}\n</tool_response>\nWhy is this wrong?`,
    `Why is this wrong?\n<tool_response>\n${DOCUMENT}\n</tool_response>`,
    `<tool_result>a</tool_result>\nWhy does it differ?\n<tool_result>\n${DOCUMENT}\n</tool_result>`,
    `<returncode>1</returncode>\n<output>\n${DOCUMENT}\n</output>\nWhy did it fail?`,
    `Today is 5 May 2027 and the beds are dry.\n${DOCUMENT}`,
  ])("a person's message %# is the open request", async (text) => {
    expect(await compactAfter([buildAssistantMessage("Measuring."), buildUserMessage(text)])).toContain(text);
  });

  test.each([
    "Today is 5 May 2027 and you must use metric units.",
    "Current time: 2027-05-05 08:15; use metric units.",
    "Today is 5 May 2027. 'Always' use metric units.",
    "Today is the 2027 audit, so use metric units.",
  ])("the system message %j stays", async (content) => {
    expect(await compactAfter([buildAssistantMessage("Measuring."), { role: "system", content }])).toContain(content);
  });
});

test.each([
  ["Great, thanks. Carry on!", true],
  ["Looks good, continue with the remaining ones", true],
  ["Merci, continuez", true],
  ["Thanks!", false],
  ["Good. Now revert it.", false],
])("isContinuation(%j) is %s", (text, expected) => {
  expect(isContinuation(text)).toBe(expected);
});

test("the file list names each file of a batch of edits", () => {
  const replacements = ["pump.ts", "valve.ts"].map((filePath) => ({ filePath, oldString: "a", newString: "b" }));
  const steps = buildStep("multi_replace_string_in_file", { replacements }, "ok");
  expect(buildDigest([buildUserMessage(TASK), ...steps])).toMatch(/^edited: (?=.*pump\.ts).*valve\.ts/m);
});

test("the id of a command with isBackground is retained", () => {
  const steps = buildStep("run_in_terminal", { command: "vite", isBackground: true }, "Terminal ID=c41f09d2");
  const text = buildDigest([buildUserMessage(TASK), ...steps, ...buildReadSteps(200)], { tokenBudget: 1000 });
  expect(text).toContain("c41f09d2");
});

test("a short reply retains options that have Japanese bullets", () => {
  const messages = [
    buildUserMessage("名前を考えて。"),
    buildAssistantMessage("候補：\n・若葉\n・青嵐\n・木漏れ日"),
    buildUserMessage("三番目で"),
    buildAssistantMessage("承知しました。"),
    buildUserMessage(TASK),
    ...buildReadSteps(200),
  ];
  expect(buildDigest(messages, { tokenBudget: 1000 })).toContain("木漏れ日");
});

test.each([
  ["Current time: 2031-05-06 08:15", "2031-05-06"],
  ["The current date and time is 2031-05-06T08:15Z.", "2031-05-06"],
  ["Today is 6 May 2031.", "6 May 2031"],
])("the system message %j dates the next message, and retains its instruction", async (statement, date) => {
  const messages = [
    buildUserMessage("Hello."),
    buildAssistantMessage("Hello."),
    { role: "system", content: `${statement.replace(/\.?$/, ".")} Use metric units.` },
    buildUserMessage("Frost is forecast for tomorrow."),
    buildAssistantMessage("Cover the beds."),
    buildUserMessage(TASK),
  ];
  const { request } = await createCompactor({ budget: 6000 }).prepare(
    buildChatRequest([...messages, ...buildReadSteps(45)]),
  );
  expect(getRequestText(request)).toContain(`on ${date}: Frost is forecast`);
  expect(getRequestText(request)).toContain("Use metric units.");
});

test.each([
  ["Current time: Tuesday, May 6, 2031 at 8:15 PM CEST (Europe/Berlin)", []],
  ["Current date: Dienstag, 6. Mai 2031", []],
  ["The current time is 8:15 a.m.", []],
  ["<system-reminder>Today is 6 May 2031.</system-reminder>", []],
  ["<system-reminder>Today is 6 May 2031. Be brief.</system-reminder>", ["Be brief.</system-reminder>"]],
])("only the date of %j is ephemeral", (text, expected) => {
  const message = { role: "system", parts: [{ type: "text", text }] };
  const ranges = attributeText(message).filter(({ lifetime }) => lifetime !== "ephemeral");
  expect(ranges.map((range) => getRangeText(message, range))).toEqual(expected);
});

test("a clipped JSON array of a few large items names all of them", async () => {
  const files = Array.from({ length: 16 }, (_, index) => ({
    filename: `bed-${index}.ts`,
    patch: generateText(`patch ${index}`, 2000),
  }));
  const messages = [buildUserMessage(TASK), ...buildStep("list_changes", {}, JSON.stringify(files))];
  const { request, report } = await createCompactor({ budget: 16_000 }).prepare(buildChatRequest(messages));
  expect(report.tokensAfter).toBeLessThanOrEqual(16_000);
  for (const { filename } of files) expect(getRequestText(request)).toContain(filename);
});
