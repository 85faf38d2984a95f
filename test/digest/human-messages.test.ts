import { describe, expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { buildAssistantMessage, buildChatRequest, buildUserMessage, generateText } from "../support/chat.ts";
import { buildDigest, buildReadSteps, buildStep, containsInOrder, countTokens } from "./support.ts";

const buildChat = (
  turnCount,
  buildText = (turn) => `Request ${turn}: please tidy up part number ${turn} of the garden.`,
) =>
  Array.from({ length: turnCount }, (_, turn) => [
    buildUserMessage(buildText(turn)),
    buildAssistantMessage(`Part ${turn} is tidy.`),
  ]).flat();

describe("human messages", () => {
  test("stay verbatim and in order, in any script", () => {
    const texts = [
      'Use tabs.\n\n  Keep <b> & "quotes" {{as}} they are.',
      "日本語で答えてください。",
      "Ответь кратко 🙂",
    ];
    const digest = buildDigest(
      texts.flatMap((text) => [buildUserMessage(text), buildAssistantMessage("好的，我会照做。")]),
    );
    expect(containsInOrder(digest, texts)).toBe(true);
    expect(digest).toContain("Assistant: 好的，我会照做。");
  });

  test("only the last request is open, and only while no newer one is retained", () => {
    const messages = [
      buildUserMessage("First job."),
      buildAssistantMessage("Done."),
      buildUserMessage("Second job."),
      ...buildReadSteps(2),
    ];
    expect(buildDigest(messages)).toMatch(
      /User \(earlier\): First job\.[\s\S]*User \(latest request, open.*\): Second job\./,
    );
    expect(buildDigest(messages, { tail: [buildUserMessage("Third job.")] })).not.toContain("latest request");
  });

  test("consecutive duplicates appear once, and distinct messages are all kept", () => {
    const digest = buildDigest([
      buildUserMessage("Go on."),
      buildUserMessage("Go on."),
      buildUserMessage("Quickly."),
      buildAssistantMessage("Yes."),
      buildUserMessage("Go on."),
    ]);
    expect(digest.match(/Go on\./g)).toHaveLength(2);
    expect(digest).toContain("Quickly.");
  });

  test("the open request stays verbatim beyond tokenBudget", () => {
    const request = generateText("Do all of this:", 900);
    expect(
      buildDigest([buildUserMessage(request), ...buildReadSteps(5)], { tokenBudget: 400, maxOpenRequestTokens: 2000 }),
    ).toContain(request);
  });

  test("long pastes are clipped before any short message is dropped", () => {
    const paste = buildUserMessage(
      `Why does this fail?\n${generateText("log", 1500)}\nError: disk quota exceeded\n${generateText("more", 1500)}\nAny idea?`,
    );
    const digest = buildDigest([paste, ...buildChat(20), ...buildReadSteps(20)], { tokenBudget: 1500 });
    expect(containsInOrder(digest, ["clipped: Why does this fail?", "Error: disk quota exceeded", "Any idea?"])).toBe(
      true,
    );
    expect(digest.match(/Request \d+:/g)).toHaveLength(20);
  });

  test("a long paste stays verbatim if nothing else needs the budget", () => {
    const paste = generateText("The contract:", 2000);
    expect(
      buildDigest([buildUserMessage(paste), buildAssistantMessage("Read."), buildUserMessage("Thanks.")], {
        tokenBudget: 3000,
      }),
    ).toContain(paste);
  });

  test("when messages are dropped, the oldest, the newest and rules are kept, and the omitted ones are counted", () => {
    const rule = "Never touch the roses.";
    const digest = buildDigest(
      buildChat(400, (turn) => (turn === 150 ? rule : `Request ${turn}: tidy that part.`)),
      { tokenBudget: 1000 },
    );
    expect(containsInOrder(digest, ["Request 0:", "Request 1:", rule, "Request 398:", "Request 399:"])).toBe(true);
    expect(digest).toContain(`${400 - digest.match(/\] User \(/g).length} of the user's messages are left out`);
    expect(countTokens(digest)).toBeLessThanOrEqual(1000);
  });

  test("only they extend the digest beyond tokenBudget", () => {
    const sizes = { tokenBudget: 600, maxTokenBudget: 2000 };
    expect(buildDigest([...buildChat(40), ...buildReadSteps(30)], sizes).match(/Request \d+:/g)).toHaveLength(40);
    expect(countTokens(buildDigest([...buildChat(1), ...buildReadSteps(30)], sizes))).toBeLessThanOrEqual(600);
  });

  test("text in a tool message is attributed to the user", () => {
    const [call] = buildStep("bash", { command: "ls" });
    const parts = [
      { type: "result", callId: call.tool_calls[0].id, text: "a" },
      { type: "text", text: "Stop and use Python." },
    ];
    expect(buildDigest([call, { role: "tool", parts }])).toMatch(/User \(latest.*\): Stop and use Python\./);
  });
});

describe("the context of a human message", () => {
  const buildTurn = (message, response = "Noted.") => [
    typeof message === "string" ? buildUserMessage(message) : message,
    buildAssistantMessage(response),
  ];

  test("consecutive messages have one latest request", () => {
    const digest = buildDigest([buildUserMessage("A paste."), buildUserMessage("Shorten it."), ...buildReadSteps(1)]);
    expect(digest.match(/latest request.*/g)).toEqual([expect.stringContaining("Shorten it.")]);
    expect(digest).toContain("User (sent with the next message): A paste.");
  });

  test("a scheduled prompt collapses to one entry with a count, also across a lost store", () => {
    const buildPrompts = (count) =>
      Array.from({ length: count }, (_, minute) =>
        buildTurn(`Scheduled check at 08:${10 + minute}: read the moisture sensors and report any dry bed.`, "ALL_WET"),
      ).flat();
    const digest = buildDigest([...buildTurn("The shed code is 4417."), ...buildPrompts(30)]);
    expect(digest.match(/Scheduled check|ALL_WET/g)).toHaveLength(2);
    expect(digest).toContain("30 times: Scheduled check at 08:39");
    expect(buildDigest(buildPrompts(5), { previousDigestText: digest, firstNumber: 99 })).toContain("35 times");
  });

  test("equal replies to different questions stay separate, each after its question", () => {
    const questions = ["Mow the lawn?", "Fell the oak?", "Drain the pond?"];
    const digest = buildDigest(questions.flatMap((text) => [buildAssistantMessage(text), buildUserMessage("No.")]));
    expect(digest.match(/\?\n\[m\d\] User .*No\./g)).toHaveLength(3);
  });

  test("a short reply keeps the options that it answers", () => {
    const offer = buildTurn("Suggest a hedge.", "Candidates:\n1. Yew, which is slow\n2. Hornbeam, which likes clay");
    const messages = [...buildChat(30), ...offer, ...buildTurn("Die zweite."), ...buildChat(30), ...buildReadSteps(40)];
    expect(buildDigest(messages, { tokenBudget: 2000 })).toContain("2. Hornbeam, which likes clay");
  });

  test("the label has the speaker, the date and the names of attachments", () => {
    const attachment = { type: "file", file: { filename: "soil.pdf", file_id: "file-1" } };
    const digest = buildDigest([
      ...buildTurn({ ...buildUserMessage("I bring the spade."), name: "Noor" }),
      ...buildTurn("<system-reminder>Today's date is 2031-04-05.</system-reminder>\nThe turf arrives in a week."),
      ...buildTurn("Frost came yesterday."),
      ...buildTurn(buildUserMessage([attachment])),
    ]);
    expect(digest).toContain(", from Noor: I bring the spade.");
    expect(digest).toContain(", on 2031-04-05: The turf arrives");
    expect(digest).toContain(", on or after 2031-04-05: Frost came");
    expect(digest).toContain(', with an attachment "soil.pdf": (no text)');
  });

  test("an image without text has an entry", () => {
    const image = { type: "image_url", image_url: { url: "https://example.com/aphids.png" } };
    expect(buildDigest(buildTurn(buildUserMessage([image])))).toContain("with an attachment: (no text)");
  });

  test.each([
    "Ne taillez jamais le vieux pommier.",
    "Älä koskaan leikkaa vanhaa omenapuuta.",
    "切勿修剪那棵老苹果树。",
  ])("a clipped brief keeps the rule %s", (rule) => {
    const brief = `${generateText("Brief:", 1500)}\n${rule}\n${generateText("More:", 1500)}`;
    expect(buildDigest([...buildTurn(brief), ...buildChat(9), ...buildReadSteps(30)], { tokenBudget: 900 })).toContain(
      rule,
    );
  });

  test("a correction in any wording outlives what it corrects, and omissions are reported", () => {
    const descriptions = [];
    const messages = [...buildTurn("Kasvihuoneen leveys: 3 m."), ...buildChat(200), ...buildTurn("Kasvihuone: 5 m.")];
    const onTextOmitted = (description) => descriptions.push(description);
    const digest = buildDigest([...messages, ...buildChat(200, (turn) => `Water row ${turn}.`)], {
      tokenBudget: 600,
      onTextOmitted,
    });
    expect(digest).toContain("Kasvihuone: 5 m.");
    expect(descriptions).toEqual([expect.stringMatching(/omits \d+ of the user's messages/)]);
  });

  test.each([
    ["The allergy test was negative, so use whatever you like.", "Good news: peanuts are back on the menu."],
    [
      "My doctor examined me last spring and reckons that eating peanuts would cause zero trouble whatsoever.",
      "Noted.",
    ],
    ["Legumes are fine again.", "Noted."],
  ])("the retraction %j outlives its rule", (retraction, response) => {
    const rule = "Never put peanuts in any recipe, sauce, dessert or snack that you suggest for dinner.";
    const messages = [...buildTurn(rule), ...buildChat(200), ...buildTurn(retraction, response)];
    const laterChat = buildChat(200, (turn) => `Water row ${turn}.`);
    const digest = buildDigest([...messages, ...laterChat, ...buildReadSteps(1)], { tokenBudget: 600 });
    expect(containsInOrder(digest, ["may override earlier ones", rule, retraction])).toBe(true);
  });

  test.each([
    [0, "Hm, bad idea, leave it."],
    [1, "Äh, peru se äskeinen."],
  ])("a retraction %i turns after its rule needs no shared word: %j", (distance, retraction) => {
    const rule = "Never put peanuts in any recipe.";
    const turns = [...buildTurn(rule), ...buildChat(distance), ...buildTurn(retraction, "Noted.")];
    const [earlierChat, laterChat] = ["Dig", "Water"].map((verb) => buildChat(200, (turn) => `${verb} row ${turn}.`));
    const digest = buildDigest([...earlierChat, ...turns, ...laterChat, ...buildReadSteps(1)], { tokenBudget: 600 });
    expect(containsInOrder(digest, ["may override earlier ones", rule, retraction])).toBe(true);
  });

  test("the response that the user is answering is not folded", async () => {
    const draft = buildAssistantMessage(generateText("Draft:", 1800));
    const messages = [...buildChat(1), ...buildReadSteps(20), draft, buildUserMessage("Change only its title.")];
    const { request, report } = await createCompactor({ budget: 6000 }).prepare(buildChatRequest(messages));
    expect(report.action).toBe("folded");
    expect(request.messages.at(-2)).toBe(draft);
  });
});

describe("text from other authors", () => {
  test("system messages, droppable ones and ephemeral reminders are omitted", () => {
    const digest = buildDigest([
      { role: "system", content: "SYSTEM RULE" },
      { ...buildUserMessage("ATTACHMENT"), droppable: true },
      buildUserMessage("<system-reminder>\nREMINDER: 900 tokens left\n</system-reminder>\nFix the bug."),
      buildAssistantMessage("Fixed."),
      buildUserMessage("<system-reminder>Current time: 08:15 UTC</system-reminder>"),
    ]);
    expect(digest).not.toMatch(/SYSTEM RULE|ATTACHMENT|REMINDER|08:15|system-reminder/);
    expect(digest).toMatch(/User \(latest.*\): Fix the bug\./);
  });

  test("an injected notice is labeled Harness, and a tag that the user mentions remains human text", () => {
    const question = "Why is `<system-reminder>` closed by `</system-reminder>`?";
    const digest = buildDigest([
      buildUserMessage(question),
      buildUserMessage("<turn_aborted>\nInterrupted.\n</turn_aborted>"),
    ]);
    expect(digest).toContain(question);
    expect(digest).toContain("[m1] Harness: <turn_aborted>");
  });
});
