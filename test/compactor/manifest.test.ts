import { describe, expect, test } from "vitest";
import { createCompactor } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildChatRequest,
  buildHistory,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
  generateText,
  repeatSteps,
  simulateConversation,
} from "../support/chat.ts";

/** Formats each row as its source followed by its message numbers, such as `edited 2`. */
const formatRows = ({ manifest }) => manifest.map(({ source, numbers }) => [source, ...numbers].join(" "));
const sumTokenCounts = ({ manifest }) => manifest.reduce((sum, { tokenCount }) => sum + tokenCount, 0);

test.each([true, false])("an unchanged request has only client rows (enabled: %s)", async (enabled) => {
  const prepared = await createCompactor({ enabled }).prepare(buildChatRequest(buildHistory("sutr", 50)));
  expect(formatRows(prepared)).toEqual(["client 0", "client 1", "client 2", "client 3"]);
  expect(sumTokenCounts(prepared)).toBe(prepared.report.tokensAfter);
});

test("a clipped result has an edited row with its clipped size", async () => {
  const prepared = await createCompactor({ budget: 3000 }).prepare(buildChatRequest(buildHistory("utr", { r: 5000 })));
  expect(formatRows(prepared)).toEqual(["client 0", "client 1", "edited 2"]);
  expect(sumTokenCounts(prepared)).toBe(prepared.report.tokensAfter);
});

test("a fold has a digest row, and no row for a folded message", async () => {
  const prepared = await createCompactor().compact(buildChatRequest(buildHistory(`su${repeatSteps(3)}`, { r: 400 })), {
    max: true,
  });
  expect(formatRows(prepared)).toEqual(["client 0", "client 1", "digest", "client 6", "client 7"]);
  expect(sumTokenCounts(prepared)).toBe(prepared.report.tokensAfter);
});

test("a digest that is merged with a user message lists that message's number", async () => {
  const request = buildChatRequest(buildHistory("utrtrau", { r: 400 }), "gemma-3");
  const prepared = await createCompactor({ retentionWindow: 1 }).compact(request, { max: true });
  expect(formatRows(prepared)).toEqual(["digest 0", "client 5", "client 6"]);
});

test("token counts use the calibrated scale", async () => {
  const messages = buildHistory("su", 500);
  const [gpt, claude] = await Promise.all(
    ["gpt-5", "claude-sonnet-4-5"].map((model) => createCompactor().prepare(buildChatRequest(messages, model))),
  );
  expect(sumTokenCounts(claude) / sumTokenCounts(gpt)).toBeCloseTo(1.25, 2);
});

describe("repairs", () => {
  test("the result for an interrupted call has a repair row", async () => {
    const messages = [
      buildUserMessage("Go"),
      buildCallMessage(buildToolCall("a"), buildToolCall("b")),
      buildToolResult("a", "ok"),
      buildUserMessage("Stop"),
    ];
    const prepared = await createCompactor().prepare(buildChatRequest(messages));
    expect(formatRows(prepared)).toEqual(["client 0", "client 1", "client 2", "repair", "client 3"]);
  });

  test("a response that is inserted to keep roles alternating has a repair row", async () => {
    const messages = [buildUserMessage("Go"), buildCallMessage(buildToolCall("aaaaaaaa1")), buildUserMessage("Stop")];
    const prepared = await createCompactor().prepare(buildChatRequest(messages, "mistral-large"));
    expect(formatRows(prepared)).toEqual(["client 0", "client 1", "repair", "repair", "client 2"]);
  });

  test("a client message that receives an error result has an edited row", async () => {
    const messages = [
      buildUserMessage("Go"),
      buildAssistantMessage(["a", "b"].map((id) => ({ type: "tool_use", id, name: "run", input: {} }))),
      buildUserMessage([{ type: "tool_result", tool_use_id: "a", content: "ok" }]),
      buildAssistantMessage("Done"),
      buildUserMessage("Next"),
    ];
    const prepared = await createCompactor().prepare(buildChatRequest(messages, "claude-sonnet-4-5"), {
      format: "anthropic",
    });
    expect(formatRows(prepared)).toEqual(["client 0", "client 1", "edited 2", "client 3", "client 4"]);
  });

  test("a removed orphan result has no row", async () => {
    const messages = [
      buildUserMessage("Go"),
      buildCallMessage(buildToolCall("a")),
      buildToolResult("x", generateText("orphan", 20)),
      buildToolResult("a", "ok"),
    ];
    expect(formatRows(await createCompactor().prepare(buildChatRequest(messages)))).toEqual([
      "client 0",
      "client 1",
      "client 3",
    ]);
  });
});

test("a replaced history has the same rows as the full history", async () => {
  const messages = buildHistory(`s${`u${repeatSteps(4)}a`.repeat(8)}u`, { r: 250 });
  // The digest's id differs between the modes, so its token count must not move a fold.
  const options = { budget: 3000, countTokens: (text) => Math.ceil(text.length / 4) };
  const collectRows = async (historyMode) =>
    (await simulateConversation(createCompactor(options), messages, { historyMode })).map(formatRows);
  const expectedRows = await collectRows("full");
  expect(expectedRows.at(-1)).toContainEqual(expect.stringMatching(/^digest/));
  expect(await collectRows("replace")).toEqual(expectedRows);
});

test("a merged digest in a replaced history has the same row as when it was rendered", async () => {
  const compactor = createCompactor({ budget: 3000 });
  const first = await compactor.prepare(buildChatRequest(buildHistory(`su${repeatSteps(14)}`, { r: 250 }), "gemma-3"));
  expect(formatRows(first)).toContain("digest 1");
  expect(formatRows(await compactor.prepare(first.request))).toEqual(formatRows(first));
});

test("indexes refer to the array that was passed, and numbers to the whole conversation", async () => {
  const compactor = createCompactor({ budget: 3000 });
  const first = await compactor.prepare(buildChatRequest(buildHistory(`su${repeatSteps(14)}`, { r: 250 })));
  const { manifest } = await compactor.prepare(first.request);
  for (const { numbers, indexes } of first.manifest) expect(indexes).toEqual(numbers);
  expect(manifest.map(({ indexes }) => indexes)).toEqual(first.request.messages.map((_, index) => [index]));
  expect(manifest.at(-1).numbers).toEqual([29]);
});
