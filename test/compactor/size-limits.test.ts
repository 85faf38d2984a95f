import { describe, expect, test } from "vitest";
import { CannotFitError, createCompactor, validate } from "../../src/index.ts";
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
import { findValidationError } from "../support/provider/enforce-rules.ts";

describe("the shape of a compacted request", () => {
  test("a request under the budget is returned unchanged", async () => {
    const request = buildChatRequest(buildHistory("sutrau", 50));
    const { request: prepared, report } = await createCompactor({ budget: 4000 }).prepare(request);
    expect(prepared).toBe(request);
    expect(report).toMatchObject({ action: "none", format: "openai-chat", ceiling: 4000 });
  });

  test("parallel calls are retained or folded together, at every budget", async () => {
    for (let budget = 500; budget <= 2400; budget += 50) {
      const { request } = await createCompactor({ budget }).prepare(
        buildChatRequest(buildHistory("utrrrau", { r: 600, a: 60 })),
      );
      expect(findValidationError("openai-chat", request)).toBeUndefined();
      expect(formatPattern(request)).toMatch(/^u(trrrau|Da?u)$/);
      expect(countExactTokens(request)).toBeLessThanOrEqual(budget);
    }
  });

  test("pending calls are retained, and pair with their later results", async () => {
    const compactor = createCompactor();
    const full = buildHistory(`u${repeatSteps(5)}trr`, { r: 300 });
    const { request } = await compactor.compact(buildChatRequest(full.slice(0, -2)), { max: true });
    expect(formatPattern(request)).toBe("uDt");
    for (const messages of [full, [...request.messages, ...full.slice(-2)]]) {
      expect(formatPattern((await compactor.prepare(buildChatRequest(messages))).request)).toBe("uDtrr");
    }
  });

  test("the smallest request still ends with the newest results", async () => {
    const messages = buildHistory("utrtr", { r: 400 });
    const { request } = await createCompactor({ retentionWindow: 0 }).compact(buildChatRequest(messages), {
      max: true,
    });
    expect(formatPattern(request)).toBe("uDtr");
    expect(request.messages.at(-1)).toBe(messages.at(-1));
  });

  test("a question to the user remains the last message", async () => {
    const question = buildAssistantMessage("Shall I drop the orders table?");
    const { request } = await createCompactor({ budget: 1500 }).prepare(
      buildChatRequest([...buildHistory(`u${repeatSteps(9)}`, { r: 300 }), question]),
    );
    expect(formatPattern(request)).toContain("D");
    expect(request.messages.at(-1)).toBe(question);
  });

  test.each(["full", "replace"])(
    "a long turn is folded between steps, and retains its task (%s history)",
    async (historyMode) => {
      const results = await simulateConversation(
        createCompactor({ budget: 4000 }),
        buildHistory(`su${repeatSteps(60)}`, { r: 250 }),
        {
          historyMode,
          model: "qwen3",
        },
      );
      expect(filterFolds(results).length).toBeGreaterThan(2);
      for (const { request } of results) {
        expect(findValidationError("openai-chat", request)).toBeUndefined();
        expect(getRequestText(request)).toContain("<u1>");
        expect(countExactTokens(request)).toBeLessThanOrEqual(4000);
      }
    },
  );

  test("folds are infrequent, because each ends far below the trigger", async () => {
    const messages = buildHistory(`s${`u${repeatSteps(9)}a`.repeat(20)}`, { u: 900, r: 380, a: 380 });
    const folds = filterFolds(await simulateConversation(createCompactor({ budget: 20_000 }), messages));
    expect(folds.length).toBeLessThanOrEqual(14);
    for (const { report } of folds) expect(report.tokensAfter).toBeLessThan(14_000);
  });

  test("unknown fields and block types are preserved", async () => {
    const messages = buildHistory(`u${repeatSteps(9)}a`, { r: 300 });
    const unknownMessage = {
      role: "user",
      name: "ops",
      trace: { id: 7 },
      content: [{ type: "hologram", frames: [1] }],
    };
    const { request } = await createCompactor({ budget: 1500 }).prepare({
      ...buildChatRequest([...messages, unknownMessage]),
      seed: 4,
    });
    expect(request).toMatchObject({ seed: 4, model: "gpt-5" });
    expect(request.messages.at(-1)).toBe(unknownMessage);
  });

  test("mid-conversation system messages are deduplicated and follow the last user message", async () => {
    const systemMessage = { role: "system", content: "Answer in French from now on." };
    const messages = [
      ...buildHistory("sutr", { r: 900 }),
      systemMessage,
      ...buildHistory("atr", { r: 900 }),
      { ...systemMessage },
      buildAssistantMessage("Oui."),
      buildUserMessage("Merci"),
    ];
    const { request } = await createCompactor().compact(buildChatRequest(messages), { max: true });
    expect(formatPattern(request)).toBe("suDus");
    expect(request.messages.at(-1)).toEqual(systemMessage);
  });
});

describe("oversized content", () => {
  const buildRequestWithResult = (text) =>
    buildChatRequest([buildUserMessage("Find it"), buildCallMessage(buildToolCall("a")), buildToolResult("a", text)]);

  test("the newest result is clipped, and the rest can be recalled", async () => {
    const text = Array.from({ length: 4000 }, (_, index) => `item${index}`).join(" ");
    const prepared = await createCompactor({ window: 4000 }).prepare(buildRequestWithResult(text));
    expect(countExactTokens(prepared.request)).toBeLessThanOrEqual(2000);
    const [clip] = prepared.report.clipped;
    expect(clip).toMatchObject({ index: 2, what: "result" });
    expect(prepared.request.messages[2].content).toContain(clip.id);
    expect(await prepared.recall({ query: "item2345" })).toContain("item2345");
  });

  test("clipping never splits a surrogate pair", async () => {
    for (let budget = 600; budget < 620; budget++) {
      const { request } = await createCompactor({ budget }).prepare(buildRequestWithResult("😀🧪".repeat(900)));
      expect(request.messages[2].content.isWellFormed()).toBe(true);
      expect(countExactTokens(request)).toBeLessThanOrEqual(budget);
    }
  });

  test("a call's arguments are retained or folded with their step, and never clipped", async () => {
    const write = buildCallMessage(
      buildToolCall("w", "write", { path: "notes.md", content: generateText("notes", 1200), append: false }),
    );
    const messages = [
      buildUserMessage("Write it"),
      write,
      buildToolResult("w", "ok"),
      ...buildHistory(repeatSteps(12), { r: 200 }),
    ];
    for (const { request } of await simulateConversation(createCompactor({ budget: 2500 }), messages)) {
      for (const message of request.messages.filter(({ tool_calls }) => tool_calls))
        expect(messages).toContain(message);
    }
  });

  test("a step under a quarter of the ceiling is not clipped", async () => {
    const messages = [
      ...buildHistory(`u${repeatSteps(8)}`, { r: 420 }),
      buildCallMessage(buildToolCall("z")),
      buildToolResult("z", generateText("last", 930)),
    ];
    const { request, report } = await createCompactor({ budget: 4000 }).prepare(buildChatRequest(messages));
    expect(report.action).toBe("folded");
    expect(request.messages.at(-1)).toBe(messages.at(-1));
  });

  test("a user message that exceeds the budget is sent unclipped while it is the open request", async () => {
    const largeMessage = buildUserMessage(generateText("paste", 5000));
    const compactor = createCompactor({ budget: 4000 });
    const first = await compactor.prepare(buildChatRequest([largeMessage]));
    expect(first.request.messages).toEqual([largeMessage]);
    expect(first.report.yielded).toEqual(["budget"]);
    const open = await compactor.prepare(buildChatRequest([largeMessage, ...buildHistory("tr")]));
    expect(getRequestText(open.request)).toContain(largeMessage.content);
    const later = await compactor.prepare(buildChatRequest([largeMessage, ...buildHistory("trau")]));
    expect(countExactTokens(later.request)).toBeLessThanOrEqual(4000);
  });

  test("a system prompt and tools that exceed the budget cause a CannotFitError with the sizes", async () => {
    const tools = [{ type: "function", function: { name: "run", description: generateText("run", 600) } }];
    const error = await createCompactor({ budget: 1000 })
      .prepare({ ...buildChatRequest(buildHistory("sutr", { s: 600 })), tools })
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(CannotFitError);
    expect(error.sizes.limit).toBe(1000);
    expect(error.sizes.system).toBeGreaterThan(500);
    expect(error.sizes.tools).toBeGreaterThan(500);
  });

  test("a user message that exceeds the window causes a CannotFitError", async () => {
    const failure = createCompactor({ window: 2000 }).prepare(buildChatRequest(buildHistory("u", 3000)));
    await expect(failure).rejects.toMatchObject({ code: "cannot-fit", sizes: { limit: 1750, reply: 250 } });
  });

  test("an input limit does not reserve the response again", async () => {
    const request = { ...buildChatRequest(buildHistory("u")), model: "gpt-5.2", max_completion_tokens: 100_000 };
    expect((await createCompactor().prepare(request)).report).toMatchObject({
      ceiling: 272_000,
      windowSource: "catalogue",
    });
    expect((await createCompactor({ window: 272_000 }).prepare(request)).report.ceiling).toBe(172_000);
  });

  test.each([
    [{ scope: 7 }, '"scope" must be a non-empty string. Received 7'],
    [{ scope: { apiKey: "made-up" } }, "Received an instance of Object."],
    [{ scope: "" }, 'Received ""'],
    [{ window: "32k" }, '"window" must be a positive integer. Received "32k"'],
    [{ window: Number.NaN }, "Received NaN"],
    [{ fresh: "no" }, '"fresh" must be a boolean'],
    [null, "received null"],
  ])("the call options %j are rejected", async (options, message) => {
    await expect(createCompactor().prepare(buildChatRequest(buildHistory("u")), options)).rejects.toThrow(message);
  });

  test("the request's output limit is reserved in the window", async () => {
    const request = {
      ...buildChatRequest(buildHistory(`u${repeatSteps(20)}`, { r: 250 })),
      max_completion_tokens: 4000,
    };
    const prepared = await createCompactor({ window: 8000 }).prepare(request);
    expect(prepared.report).toMatchObject({ trigger: "window", ceiling: 4000 });
  });

  test("screenshots over the byte limit are dropped oldest first, and the prefix is then stable", async () => {
    const buildScreenshotStep = (index) => [
      { role: "assistant", content: [{ type: "tool_use", id: `s${index}`, name: "screenshot", input: {} }] },
      {
        role: "user",
        content: [
          {
            type: "tool_result",
            tool_use_id: `s${index}`,
            content: [
              { type: "image", source: { type: "base64", media_type: "image/png", data: "A".repeat(2 ** 20) } },
            ],
          },
        ],
      },
    ];
    const buildScreenshotRequest = (count) => ({
      model: "claude-opus-5-5",
      max_tokens: 1000,
      messages: [
        buildUserMessage("Click through it"),
        ...Array.from({ length: count }, (_, index) => buildScreenshotStep(index)).flat(),
      ],
    });
    const compactor = createCompactor({ window: 1_000_000 });
    const { request, report } = await compactor.prepare(buildScreenshotRequest(40));
    expect(report.trigger).toBe("bytes");
    expect(JSON.stringify(request).length).toBeLessThan(20e6);
    expect(JSON.stringify(request.messages[2])).toContain("media left out");
    expect(request.messages.at(-1).content[0].content[0].type).toBe("image");
    expect(findValidationError("anthropic", request)).toBeUndefined();
    expect((await compactor.prepare(buildScreenshotRequest(41))).request.messages.slice(0, -2)).toEqual(
      request.messages,
    );
  });
});

describe("images and running calls", () => {
  const image = { type: "image", source: { type: "url", url: "https://example.com/a.png" } };
  const buildStep = (id, content, extraFields) => [
    { role: "assistant", content: [{ type: "tool_use", id, name: "look", input: {} }] },
    buildUserMessage([{ type: "tool_result", tool_use_id: id, content, ...extraFields }]),
  ];
  const buildRequest = (messages) => ({ model: "claude-sonnet-4-5", max_tokens: 1000, messages });

  test("the open request retains its image when other images are dropped", async () => {
    const userMessage = buildUserMessage([{ type: "text", text: "Make it look like this" }, image]);
    const screenshots = Array.from({ length: 620 }, (_, index) => buildStep(`s${index}`, [image])).flat();
    const prepared = await createCompactor({ window: 9e6 }).prepare(buildRequest([userMessage, ...screenshots]));
    expect(prepared.report.trigger).toBe("bytes");
    expect(prepared.request.messages[0]).toBe(userMessage);
  });

  test.each([
    ["a quarter of the budget", { budget: 32_000 }, true],
    ["the budget", { budget: 12_000 }, true],
    ["half of the window", { window: 28_000 }, false],
  ])("an open request whose media exceeds %s is retained, or reported", async (_, options, isRetained) => {
    const userMessage = buildUserMessage([{ type: "text", text: "Build these screens" }, ...Array(10).fill(image)]);
    const steps = Array.from({ length: 60 }, (_, index) => buildStep(`s${index}`, generateText("out", 500))).flat();
    const compactor = createCompactor({ ...options, onEvent() {} });
    const { request, report } = await compactor.prepare(buildRequest([userMessage, ...steps]));
    expect(report.action).toBe("folded");
    expect(request.messages[0] === userMessage).toBe(isRetained);
    expect(report.warnings.some(({ code }) => code === "text-omitted")).toBe(!isRetained);
  });

  test.each([true, false])(
    "the open request's media is removed to fit a large instruction (pinned: %s)",
    async (pinned) => {
      const userMessage = buildUserMessage([{ type: "text", text: "Build these screens" }, ...Array(10).fill(image)]);
      const countTokens = async (message) =>
        (await createCompactor().prepare(buildRequest([message]))).report.tokensBefore;
      const mediaTokens = await countTokens(userMessage);
      const text = `<project_rules>${generateText("rule", Math.round(1.3 * mediaTokens))}</project_rules>`;
      const instruction = { ...buildUserMessage(text), pinned };
      const window = Math.round(0.9 * mediaTokens + (await countTokens(instruction)));
      const compactor = createCompactor({ window, replyTokens: 100, onEvent() {} });
      const { report } = await compactor.prepare(
        buildRequest([userMessage, ...buildStep("a", "ok"), instruction, ...(pinned ? buildStep("b", "ok") : [])]),
      );
      expect(report.tokensAfter).toBeLessThan(window);
      expect(report.warnings).toContainEqual(expect.objectContaining({ code: "text-omitted" }));
    },
  );

  test("an open request that takes 60% of the budget does not make requests exceed it", async () => {
    const messages = [buildUserMessage(generateText("task", 6000))];
    const budget = Math.round((await createCompactor().prepare(buildRequest(messages))).report.tokensBefore / 0.6);
    const compactor = createCompactor({ budget });
    for (let step = 0; step < 60; step++) {
      messages.push(...buildStep(`s${step}`, generateText(`out${step}`, 250)));
      expect((await compactor.prepare(buildRequest(messages))).report.tokensAfter).toBeLessThanOrEqual(budget);
    }
  });

  test("a result's images are dropped if they alone exceed the budget", async () => {
    const { report } = await createCompactor({ budget: 4000 }).prepare(
      buildRequest([buildUserMessage("Look"), ...buildStep("a", Array(10).fill(image))]),
    );
    expect(report.clipped).toMatchObject([{ what: "media" }]);
    expect(report.tokensAfter).toBeLessThan(4000);
  });

  test("a small result is not clipped while a call is still running", async () => {
    const later = Array.from({ length: 20 }, (_, index) => buildStep(`s${index}`, generateText("out", 200))).flat();
    const messages = [buildUserMessage("Go"), ...buildStep("long", "started", { status: "running" }), ...later];
    const prepared = await createCompactor({ budget: 4000 }).prepare(buildRequest(messages));
    expect(prepared.report.tokensAfter).toBeLessThan(4000);
    expect(prepared.request.messages.at(-1)).toBe(messages.at(-1));
  });
});

describe("an invalid history", () => {
  test("an interrupted call receives an error result, and the repair is reported", async () => {
    const messages = [
      buildUserMessage("Go"),
      buildCallMessage(buildToolCall("a"), buildToolCall("b")),
      buildToolResult("a", "ok"),
      buildUserMessage("Stop, do this instead"),
    ];
    const { request, report } = await createCompactor().prepare(buildChatRequest(messages));
    expect(formatPattern(request)).toBe("utrru");
    expect(report.repairs).toEqual([{ index: 2, fault: "interrupted-call", callId: "b" }]);
    expect(validate(request)).toEqual([]);
  });

  test("the repair is valid for a chat template that requires alternating roles", async () => {
    const messages = [buildUserMessage("Go"), buildCallMessage(buildToolCall("aaaaaaaa1")), buildUserMessage("Stop")];
    const { request } = await createCompactor().prepare(buildChatRequest(messages, "mistral-large"));
    expect(findValidationError("openai-chat", request)).toBeUndefined();
  });

  test("an orphan result is removed, is reported, and can be recalled", async () => {
    const messages = [
      buildUserMessage("Go"),
      buildCallMessage(buildToolCall("a")),
      buildToolResult("x", "stray zebra"),
      buildToolResult("a", "ok"),
    ];
    const prepared = await createCompactor().prepare(buildChatRequest(messages));
    expect(prepared.request.messages).toEqual([messages[0], messages[1], messages[3]]);
    expect(prepared.report.repairs).toEqual([{ index: 2, fault: "orphan-result", callId: "x" }]);
    expect(await prepared.recall({ query: "zebra" })).toContain("stray zebra");
  });

  test("removing an orphan result does not leave a response as the last message", async () => {
    const { request } = await createCompactor().prepare(
      buildChatRequest([buildUserMessage("Go"), buildAssistantMessage("On it"), buildToolResult("x", "stray")]),
    );
    expect(formatPattern(request)).toBe("uau");
  });

  test("call ids may repeat across steps", async () => {
    const request = buildChatRequest([
      buildUserMessage("Go"),
      buildCallMessage(buildToolCall("a")),
      buildToolResult("a", "1"),
      buildCallMessage(buildToolCall("a")),
      buildToolResult("a", "2"),
    ]);
    expect((await createCompactor().prepare(request)).request).toBe(request);
  });
});

test("a circular message is rejected", async () => {
  const message = { role: "user", content: "Hi", extra: {} };
  message.extra.self = message;
  await expect(createCompactor().prepare(buildChatRequest([message]))).rejects.toThrow(
    /Message 0 is nested more than 256/,
  );
});

test("a response with more than 2048 calls is rejected", async () => {
  const response = buildCallMessage(...Array.from({ length: 2049 }, (_, index) => buildToolCall(`c${index}`)));
  await expect(createCompactor().prepare(buildChatRequest([buildUserMessage("Go"), response]))).rejects.toThrow(
    "more than 2048 calls",
  );
});

test("a message with more than 8192 parts is rejected, but the blocks of a result count as one", async () => {
  const blocks = Array.from({ length: 8193 }, () => ({ type: "text", text: "row" }));
  const prepareMessages = (...messages) => createCompactor().prepare(buildChatRequest(messages));
  await expect(prepareMessages(buildUserMessage(blocks))).rejects.toThrow("has 8193 parts, and the limit is 8192");
  const step = [buildCallMessage(buildToolCall("rows")), buildToolResult("rows", blocks)];
  await expect(prepareMessages(buildUserMessage(blocks.slice(1)), ...step)).resolves.toHaveProperty("report");
});

test("a message with more than 2048 results is rejected", async () => {
  const results = Array.from({ length: 3000 }, (_, index) => ({ type: "tool_result", tool_use_id: `c${index}` }));
  await expect(
    createCompactor().prepare(buildChatRequest([buildUserMessage(results)]), { format: "anthropic" }),
  ).rejects.toThrow("2048");
});

test("a long open request is clipped when the window cannot hold it with the newest result", async () => {
  const result = generateText("newest", 650);
  const messages = [
    { role: "system", content: generateText("system", 5200) },
    ...buildHistory("ua", 20),
    buildUserMessage(generateText("Explain this log:", 1900)),
    buildCallMessage(buildToolCall("newest")),
    buildToolResult("newest", result),
  ];
  const results = await simulateConversation(createCompactor({ window: 8000, replyTokens: 0 }), messages);
  const { request, report } = results.at(-1);
  expect(request.messages.at(-1).content).toBe(result);
  expect(getRequestText(request)).toContain("Explain this log:");
  expect(report.warnings.map(({ code }) => code)).toContain("text-omitted");
});
