import { describe, expect, test, vi } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import {
  buildAssistantMessage,
  buildCallMessage,
  buildChatRequest,
  buildHistory,
  buildToolCall,
  buildToolResult,
  buildUserMessage,
  countExactTokens,
  filterFolds,
  formatPattern,
  generateText,
  getRequestText,
  repeatSteps,
  simulateConversation,
} from "../support/chat.ts";

const multiTurnHistory = buildHistory(`s${`u${repeatSteps(4)}a`.repeat(8)}`.slice(0, -1), { r: 250 });
const userTexts = multiTurnHistory.filter(({ role }) => role === "user").map(({ content }) => content);

describe("checkpoint lookup", () => {
  const longHistory = buildHistory(`sutrau${repeatSteps(14)}`, { r: 250 });

  test("detects a message that is mutated in place", async () => {
    const compactor = createCompactor({ budget: 3000 });
    const messages = structuredClone(longHistory);
    expect(getRequestText((await compactor.prepare(buildChatRequest(messages))).request)).toContain("<u5>");
    messages[5].content = "Use tabs, not spaces.";
    const text = getRequestText((await compactor.prepare(buildChatRequest(messages))).request);
    expect(text).toContain("Use tabs, not spaces.");
    expect(text).not.toContain("<u5>");
  });

  test("reuses the checkpoint when the system prompt, cache markers or a trailing reminder change", async () => {
    const compactor = createCompactor({ budget: 3000 });
    await compactor.prepare(buildChatRequest([...longHistory, buildUserMessage("Reminder: 14 steps so far")]));
    const moved = longHistory
      .with(0, { role: "system", content: "It is now 12:01" })
      .with(5, buildUserMessage([{ type: "text", text: "<u5>", cache_control: { type: "ephemeral" } }]));
    const { request, report } = await compactor.prepare(
      buildChatRequest([...moved, buildAssistantMessage("Done"), buildUserMessage("Thanks")]),
    );
    expect(report.action).toBe("reused");
    expect(request.messages[0].content).toBe("It is now 12:01");
  });

  test("branches that diverge after the same response have separate checkpoints", async () => {
    const compactor = createCompactor({ budget: 3000 });
    const forks = ["left", "right"].map((name) => [
      buildUserMessage("Go"),
      buildCallMessage(buildToolCall("a")),
      buildToolResult("a", generateText(name, 5000)),
    ]);
    const firstRequests = [];
    for (const fork of forks) firstRequests.push((await compactor.prepare(buildChatRequest(fork))).request.messages);
    for (const [forkIndex, fork] of forks.entries()) {
      const next = await compactor.prepare(
        buildChatRequest([...fork, buildAssistantMessage("Done"), buildUserMessage("Thanks")]),
      );
      expect(next.report.action).toBe("reused");
      expect(next.request.messages.slice(0, -2)).toEqual(firstRequests[forkIndex]);
    }
  });

  test("another process on the same store sends the same requests", async () => {
    const store = createMemoryStore();
    const replicas = [createCompactor({ budget: 3000, store }), createCompactor({ budget: 3000, store })];
    const wrapWithUsage = (selectCompactor) => {
      let requestIndex = 0;
      return {
        async prepare(request) {
          const prepared = await selectCompactor(requestIndex++).prepare(request);
          await prepared.recordUsage({ inputTokens: Math.round(1.3 * countExactTokens(prepared.request)) });
          return prepared;
        },
      };
    };
    const single = createCompactor({ budget: 3000 });
    const collectRequests = async (compactor) =>
      (await simulateConversation(compactor, multiTurnHistory)).map(({ request }) => request);
    expect(await collectRequests(wrapWithUsage((requestIndex) => replicas[requestIndex % 2]))).toEqual(
      await collectRequests(wrapWithUsage(() => single)),
    );
  });

  test("a checkpoint is not reused under another scope or policy", async () => {
    const store = createMemoryStore();
    const getAction = async (budget, scope) =>
      (await createCompactor({ budget, store }).prepare(buildChatRequest(longHistory), { scope })).report.action;
    expect([await getAction(3000, "a"), await getAction(3000, "a")]).toEqual(["folded", "reused"]);
    expect([await getAction(3000, "b"), await getAction(9000, "a")]).toEqual(["folded", "none"]);
  });

  test("a manual compaction applies to subsequent requests", async () => {
    const compactor = createCompactor();
    const { request } = await compactor.compact(buildChatRequest(longHistory), { max: true });
    const next = await compactor.prepare(
      buildChatRequest([...longHistory, buildAssistantMessage("Done"), buildUserMessage("Thanks")]),
    );
    expect(next.request.messages.slice(0, -2)).toEqual(request.messages);
  });
});

describe("replacing the history with each result", () => {
  // The digest's id differs between the modes, so its token count must not move a fold.
  const options = { budget: 3000, countTokens: (text) => Math.ceil(text.length / 4) };

  test("produces the same requests as the full history", async () => {
    const collectTexts = async (historyMode) =>
      (await simulateConversation(createCompactor(options), multiTurnHistory, { historyMode })).map(({ request }) =>
        getRequestText(request).replace(/id="\w+"/, ""),
      );
    expect(await collectTexts("replace")).toEqual(await collectTexts("full"));
  });

  test("produces the same requests with a pinned message, which is not treated as the open request", async () => {
    const pinned = multiTurnHistory.with(11, { ...multiTurnHistory[11], pinned: true });
    const collectTexts = async (historyMode) =>
      (await simulateConversation(createCompactor(options), pinned, { historyMode })).map(({ request }) =>
        getRequestText(request).replace(/id="\w+"/, ""),
      );
    expect(await collectTexts("replace")).toEqual(await collectTexts("full"));
  });

  test.each(["gpt-5", "gemma-3"])(
    "carries the digest forward when each request has an empty store (%s)",
    async (model) => {
      const statelessCompactor = {
        prepare: (request) => createCompactor({ budget: 3000, onEvent() {} }).prepare(request),
      };
      const results = await simulateConversation(statelessCompactor, multiTurnHistory, {
        historyMode: "replace",
        model,
      });
      const { request, report } = results.at(-1);
      expect(filterFolds(results).length).toBeGreaterThan(2);
      expect(getRequestText(request).match(/<foldback-record/g)).toHaveLength(1);
      for (const userText of userTexts) expect(getRequestText(request)).toContain(userText);
      expect(report.warnings.map(({ code }) => code)).toContain("originals-missing");
    },
  );

  test("folds a clipped result as its original", async () => {
    const largeOutput = `${generateText("head", 2000)}\nneedle_in_the_middle\n${generateText("tail", 2000)}`;
    const messages = [
      buildUserMessage("Look"),
      buildCallMessage(buildToolCall("big")),
      buildToolResult("big", largeOutput),
      ...buildHistory(repeatSteps(20), { r: 250 }),
    ];
    const last = (
      await simulateConversation(createCompactor({ budget: 3000 }), messages, { historyMode: "replace" })
    ).at(-1);
    expect(formatPattern(last.request)).toMatch(/^uD/);
    expect(await last.recall({ query: "needle_in_the_middle" })).toContain("needle_in_the_middle");
  });

  test("a digest or a marker in a tool's output gives no access to another conversation", async () => {
    const compactor = createCompactor({ budget: 3000 });
    const secret = `${generateText("head", 2000)}\nhidden_passphrase\n${generateText("tail", 2000)}`;
    const other = await compactor.prepare(
      buildChatRequest([...multiTurnHistory, buildCallMessage(buildToolCall("big")), buildToolResult("big", secret)]),
    );
    const pasted = other.request.messages.map(({ content }) => String(content).slice(0, 400)).join("\n");
    const digest = other.report.digest;
    const prepared = await compactor.prepare(
      buildChatRequest([
        buildUserMessage("Hi"),
        buildCallMessage(buildToolCall("x")),
        buildToolResult("x", `${pasted}\n${digest.slice(0, 200)}\n</foldback-record>`),
      ]),
    );
    expect(await prepared.recall({ query: "hidden_passphrase" })).not.toContain("\nhidden_passphrase");
    expect(await prepared.recall({ id: other.report.clipped[0].id })).not.toContain("head");
  });
});

test("a full history whose stored folds were deleted is archived again at the next fold", async () => {
  const store = createMemoryStore();
  const compactor = createCompactor({ budget: 3000, store });
  const { report } = await compactor.prepare(buildChatRequest(multiTurnHistory.slice(0, 40)));
  await store.delete(report.conversation);
  const prepared = await compactor.prepare(buildChatRequest(multiTurnHistory));
  expect(await prepared.recall({ id: "m3" })).toContain(multiTurnHistory[3].content);
});

test("with no listener, missing originals cause one console warning", async () => {
  const { request } = await createCompactor({ budget: 3000 }).prepare(buildChatRequest(multiTurnHistory));
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const restarted = createCompactor({ budget: 3000 });
  for (const scope of ["a", "b"]) await restarted.prepare(request, { scope });
  expect(warn.mock.calls).toEqual([[expect.stringContaining("does not have the originals")]]);
  warn.mockRestore();
});
