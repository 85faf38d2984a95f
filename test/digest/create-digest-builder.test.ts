import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createDigestBuilder } from "../../src/digest/create-digest-builder.ts";
import { createCompactor, OptionsError } from "../../src/index.ts";
import { runToCompletion } from "../../src/util/yield-to-event-loop.ts";
import { buildAssistantMessage, buildUserMessage, generateText } from "../support/chat.ts";
import { buildDigest, buildInput, buildReadSteps, buildStep, containsInOrder, countTokens } from "./support.ts";

const sampleHistory = [
  buildUserMessage("Never change the public API."),
  ...buildStep("write", { path: "src/tax.ts", content: "export function addTax(net: number): number {" }),
  ...buildStep("bash", { command: "npm test" }, "Exit code 1\nError: expected 120, got 119"),
  ...buildStep("update_plan", { plan: [{ step: "Round the tax", status: "in_progress" }] }),
  buildAssistantMessage("The total is off because tax is rounded down."),
  buildUserMessage("Round half up."),
  buildAssistantMessage("Understood."),
];

const nextTurn = [buildAssistantMessage("Done."), buildUserMessage("Start another job.")];

describe("any conversation", () => {
  const fragment = fc.oneof(
    fc.string({ unit: "binary", maxLength: 40 }),
    fc.constantFrom(
      "\n",
      "\n[m1] User (earlier): ",
      "\ud83d",
      "Error: no\n",
      "```\n",
      "<system-reminder>",
      "src/a_b.ts:3:",
      generateText("x", 200),
    ),
  );
  const text = fc.array(fragment, { maxLength: 8 }).map((fragments) => fragments.join(""));
  const input = fc.oneof(
    fc.jsonValue(),
    fc.dictionary(
      fc.constantFrom("path", "command", "content", "old_string", "todos", "edits"),
      fc.oneof(text, fc.jsonValue()),
    ),
  );
  const name = fc.constantFrom("read", "edit", "bash", "grep", "todowrite", "lookup");
  const conversation = fc
    .array(
      fc.oneof(
        text.map((content) => [buildUserMessage(content)]),
        text.map((content) => [buildAssistantMessage(content)]),
        fc.tuple(name, input, fc.oneof(text, fc.json())).map((call) => buildStep(...call)),
      ),
      { maxLength: 40, size: "max" },
    )
    .map((steps) => steps.flat());
  const propertyOptions = { seed: 3, numRuns: 150 };

  test("gives well-formed text within tokenBudget, with User labels only on user messages", async () => {
    await fc.assert(
      fc.property(conversation, fc.integer({ min: 0, max: 3000 }), text, (messages, tokenBudget, summary) => {
        const digest = buildDigest(messages, { tokenBudget, summary, tail: nextTurn });
        expect(countTokens(digest)).toBeLessThanOrEqual(tokenBudget);
        expect(digest.isWellFormed()).toBe(true);
        for (const [, number] of digest.matchAll(/^\[m(\d+)\] User/gm)) expect(messages[number].role).toBe("user");
      }),
      propertyOptions,
    );
  });

  test("gives the same digest regardless of the cache state", async () => {
    await fc.assert(
      fc.property(conversation, (messages) => {
        const input = buildInput(messages, { tokenBudget: 800 });
        const builder = createDigestBuilder({ countTokens });
        for (const source of input.foldedMessages) builder.prewarmCache(source);
        runToCompletion(
          builder.buildDigest({
            ...input,
            foldedMessages: input.foldedMessages.slice(0, messages.length / 2),
            tokenBudget: 200,
          }),
        );
        expect(runToCompletion(builder.buildDigest(input))).toBe(buildDigest(messages, { tokenBudget: 800 }));
      }),
      propertyOptions,
    );
  });
});

test("a long history gives the same digest incrementally as in one fold", () => {
  const messages = Array.from({ length: 12 }, () => [...sampleHistory, ...buildReadSteps(40)]).flat();
  const input = buildInput(messages, { tokenBudget: 1500 });
  const builder = createDigestBuilder({ countTokens });
  for (let end = 100; end < messages.length; end += 150)
    runToCompletion(builder.buildDigest({ ...input, foldedMessages: input.foldedMessages.slice(0, end) }));
  expect(runToCompletion(builder.buildDigest(input))).toBe(buildDigest(messages, { tokenBudget: 1500 }));
});

test("a small conversation gets a small digest", () => {
  expect(countTokens(buildDigest([...sampleHistory, ...buildReadSteps(10)], { tokenBudget: 40_000 }))).toBeLessThan(
    1700,
  );
});

test("recall is mentioned only where the request offers it", () => {
  expect(buildDigest(sampleHistory)).not.toMatch(/recall/i);
  expect(buildDigest(sampleHistory, { recallToolName: "foldback_recall" })).toContain("Call foldback_recall");
});

test.each([
  ["one word", "a"],
  ["spaces", " "],
  ["dots and dashes", "a.-"],
  ["directories", "a/"],
  ["digits", "1"],
  ["open tags", "<system-reminder>"],
  ["open links", "[a]("],
  ["open lists", "["],
])("a 10 MB line of %s, in every part type, stays within tokenBudget", (_, unit) => {
  const longLine = unit.repeat(10_000_000 / unit.length);
  const messages = [
    buildUserMessage(longLine),
    buildAssistantMessage(longLine),
    ...buildStep("bash", { command: longLine }, longLine),
    ...buildStep("write", { path: "a", content: longLine }, longLine),
  ];
  expect(countTokens(buildDigest(messages, { tokenBudget: 2000, tail: nextTurn }))).toBeLessThanOrEqual(2000);
});

describe("an earlier digest whose originals are lost", () => {
  const previousDigestText = buildDigest(sampleHistory, { summary: "Tax must round half up." });

  test("is unchanged by repeated folds", () => {
    let digest = previousDigestText;
    for (let fold = 0; fold < 5; fold++) digest = buildDigest([], { previousDigestText: digest });
    expect(digest).toBe(previousDigestText);
  });

  test("precedes new entries, and its open request is relabeled as earlier", () => {
    const digest = buildDigest(
      [buildUserMessage("Now add shipping."), ...buildStep("write", { path: "src/ship.ts", content: "x" })],
      {
        previousDigestText,
        firstNumber: 20,
      },
    );
    const parts = [
      "Never change",
      "expected 120",
      "(earlier): Round half up.",
      "Now add shipping.",
      "written: src/ship.ts, src/tax.ts",
      "Round the tax",
    ];
    expect(containsInOrder(digest, parts)).toBe(true);
    expect(digest.match(/\[Record\]|latest request/g)).toHaveLength(2);
  });

  test("keeps human messages when it must shrink", () => {
    const digest = buildDigest(buildReadSteps(50), {
      previousDigestText: buildDigest([...sampleHistory, ...buildReadSteps(50)]),
      firstNumber: 200,
      tokenBudget: 250,
    });
    expect(containsInOrder(digest, ["Never change the public API.", "Round half up."])).toBe(true);
  });
});

describe("a template", () => {
  const template =
    "HISTORY\n{{#entries}}{{#isUser}}> {{body}}\n{{/isUser}}{{#failed}}! {{kind}} {{target}}\n{{/failed}}{{/entries}}";

  test("receives the view, without HTML escaping", () => {
    expect(buildDigest([buildUserMessage("a < b & c"), ...sampleHistory.slice(1, 5)], { options: { template } })).toBe(
      "HISTORY\n> a < b & c\n! shell npm test",
    );
  });

  test("does not nest when its digest is folded again", () => {
    const previousDigestText = buildDigest(sampleHistory, {
      options: { template: "HISTORY\n{{#entries}}\n{{body}}\n{{/entries}}" },
    });
    const nextDigest = buildDigest([], {
      previousDigestText,
      options: { template: "HISTORY\n{{#entries}}\n{{body}}\n{{/entries}}" },
    });
    expect(nextDigest.match(/HISTORY/g)).toHaveLength(1);
    expect(nextDigest).toContain("Never change the public API.");
  });

  test("stays within tokenBudget regardless of the text that it adds", () => {
    const verboseTemplate = "{{#entries}}{{text}} {{text}} {{text}}\n{{/entries}}";
    const digest = buildDigest([...sampleHistory, ...buildReadSteps(60)], {
      tokenBudget: 900,
      options: { template: verboseTemplate },
    });
    expect(countTokens(digest)).toBeLessThanOrEqual(900);
    expect(digest).toContain("Never change the public API.");
  });

  test.each([
    ["{{#entries}}", /Unclosed section "entries"/],
    ["{{#entries}}{{txet}}{{/entries}}", /"txet" is not in the view/],
    ["{{> header}}", /partial "header"/],
  ])("%s is rejected at creation", (template, expectedMessage) => {
    expect(() => createCompactor({ template })).toThrow(OptionsError);
    expect(() => createCompactor({ template })).toThrow(expectedMessage);
  });
});
