import { describe, expect, test } from "vitest";
import { buildAssistantMessage, buildUserMessage, generateText } from "../support/chat.ts";
import { buildDigest, buildReadSteps, containsInOrder, countTokens } from "./support.ts";

const RULE = "Never put peanuts in any recipe.";
const buildTurn = (text, response = "Noted.") => [buildUserMessage(text), buildAssistantMessage(response)];
const buildChat = (turnCount, prefix) =>
  Array.from({ length: turnCount }, (_, turn) => buildTurn(`${prefix} row ${turn}.`)).flat();

describe.each([
  ["without tools", []],
  ["with tools", buildReadSteps(1)],
])("when user messages are dropped %s", (_, steps) => {
  const buildShortDigest = (messages, input = {}) =>
    buildDigest([...messages, ...buildChat(200, "Water"), ...steps], { tokenBudget: 700, ...input });

  test.each([
    "That no longer applies.",
    "What I said at the start does not apply.",
    "Ignore my earlier message.",
    "Das gilt nicht mehr.",
    "Это больше не действует.",
    "刚才那条作废。",
  ])("the distant retraction %j outranks newer corrections", (retraction) => {
    const messages = [...buildTurn(RULE), ...buildChat(50, "Dig"), ...buildTurn(retraction)];
    const digest = buildShortDigest([...messages, ...buildChat(200, "Actually, weed")]);
    expect(containsInOrder(digest, [RULE, retraction])).toBe(true);
  });

  test.each([200, 1500])("a retraction between two texts of %i tokens is kept", (tokenCount) => {
    const retraction = "Forget what I said at the start.";
    const text = [generateText("Notes:", tokenCount), retraction, generateText("More:", tokenCount)].join("\n");
    const digest = buildShortDigest([...buildTurn(RULE), ...buildChat(50, "Dig"), ...buildTurn(text)]);
    expect(containsInOrder(digest, [RULE, retraction])).toBe(true);
  });

  test.each(["Hm, bad idea, leave it.", "Äh, peru se."])("the adjacent retraction %j is kept", (retraction) => {
    const digest = buildShortDigest([...buildChat(200, "Dig"), ...buildTurn(RULE), ...buildTurn(retraction)]);
    expect(containsInOrder(digest, [RULE, retraction])).toBe(true);
  });

  test("only a rule that precedes a dropped message is marked, once across a lost store", () => {
    const lastRule = "Always rinse the leeks.";
    const messages = [...buildTurn(RULE), ...buildChat(200, "Dig"), ...buildTurn(lastRule), ...steps];
    const digest = buildDigest(messages, { tokenBudget: 700 });
    const nextDigest = buildShortDigest([], { previousDigestText: digest, firstNumber: 500 });
    expect(digest.match(/later ones left out.*/g)).toEqual([`later ones left out: ${RULE}`]);
    expect(nextDigest).toContain(`[m0] User (earlier), later ones left out: ${RULE}`);
    expect(buildDigest(messages, { tokenBudget: 9000 })).not.toContain("left out");
  });
});

describe("inline options", () => {
  const buildChoiceDigest = (offer, reply) =>
    buildDigest(
      [...buildTurn("Suggest a hedge.", offer), ...buildTurn(reply), ...buildChat(30, "Dig"), ...buildReadSteps(40)],
      { tokenBudget: 1200 },
    );

  test.each([
    "the second",
    "Second one, please.",
    "2",
    "B",
    "Go with option b",
    "The latter.",
    "Die zweite.",
    "第二个",
    "Can you do the second?",
    `The second. ${"It has to be planted before the frost comes. ".repeat(3)}`,
  ])("stay with the reply %j", (reply) => {
    expect(buildChoiceDigest("We could plant yew, beech or holly. Which?", reply)).toContain("yew, beech or holly");
  });

  test.each([
    "One is yew. It is slow. Another is beech. It likes clay. Both are cheap. Which do you prefer?",
    "One is yew. Another is beech. Let me know.",
  ])("stay in the response %j", (offer) => {
    expect(buildChoiceDigest(offer, "the second")).toContain(offer);
  });
});

describe("user text outranks tool lines", () => {
  test("if all of it fits in their space", () => {
    const digest = buildDigest([...buildChat(28, "Dig"), ...buildReadSteps(20)], { tokenBudget: 550 });
    expect(digest.match(/Dig row/g)).toHaveLength(28);
    expect(countTokens(digest)).toBeLessThanOrEqual(550);
  });

  test.each([200, 250, 300, 400])("if it is a rule, at a tokenBudget of %i", (tokenBudget) => {
    const buildLongTurns = (prefix) => [1, 2, 3].flatMap((turn) => buildTurn(generateText(`${prefix} ${turn}:`, 80)));
    const turns = [...buildLongTurns("Dig"), ...buildTurn(RULE), ...buildLongTurns("Water")];
    const digest = buildDigest([...turns, ...buildReadSteps(20)], { tokenBudget, tail: [buildUserMessage("Next.")] });
    expect(digest).toContain(RULE);
    expect(countTokens(digest)).toBeLessThanOrEqual(tokenBudget);
  });
});

describe("a distant message in unknown wording outlives finished tasks", () => {
  const buildTask = (text) => [buildUserMessage(text), ...buildReadSteps(1, 20), buildAssistantMessage("Done.")];
  const buildTasks = (count, buildText) =>
    Array.from({ length: count }, (_, index) => buildTask(buildText(index))).flat();
  const describeRow = (index) => `Water row ${index}.`;

  test.each(["Feel free.", "Das darfst du wieder.", "那条限制解除了。"])("if no call follows it: %j", (statement) => {
    const questions = Array.from({ length: 60 }, (_, index) => buildTurn(`How deep is row ${index}?`)).flat();
    const messages = [...buildTasks(20, describeRow), ...buildTurn(statement), ...questions];
    const digest = buildDigest([...messages, ...buildTasks(100, describeRow)], { tokenBudget: 700 });
    expect(digest).toContain("may override earlier ones");
    expect(digest).toContain(statement);
  });

  test("if it is a task with rare words", () => {
    const task = "Planta los tomates. Las semillas van en el cobertizo.";
    const messages = [...buildTasks(20, describeRow), ...buildTask(task), ...buildTasks(100, describeRow)];
    expect(buildDigest(messages, { tokenBudget: 700 })).toContain(task);
  });

  test("if it follows a rule and has rare words", () => {
    const retraction = "The guest cancelled, so go ahead with satay.";
    const messages = [...buildTurn(RULE), ...buildTasks(20, describeRow), ...buildTask(retraction)];
    const digest = buildDigest([...messages, ...buildTasks(100, describeRow)], { tokenBudget: 700 });
    expect(containsInOrder(digest, ["may override earlier ones", RULE, retraction])).toBe(true);
  });
});

test("a short instruction between two pasted logs survives their clipping", () => {
  const log = Array.from({ length: 60 }, (_, index) => `10:00:${index} INFO request ${index} handled`).join("\n");
  const instruction = "keep the public API as it is";
  const messages = [...buildTurn(`${log}\n${instruction}\n${log}`), ...buildChat(18, "Dig")];
  const digest = buildDigest(messages, { tokenBudget: 600 });
  expect(digest).toContain("clipped");
  expect(digest).toContain(instruction);
});
