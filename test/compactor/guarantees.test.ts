import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CannotFitError, createCompactor, validate } from "../../src/index.ts";
import { formats } from "../../src/providers/registry.ts";
import { buildChatRequest, countExactTokens, deepFreeze, simulateConversation } from "../support/chat.ts";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { findValidationError, protocols } from "../support/provider/enforce-rules.ts";
import { buildMessages, optionsArbitrary, scriptArbitrary } from "./arbitraries.ts";

const propertyOptions = {
  seed: Number(process.env.SEED ?? 2027),
  numRuns: Number(process.env.RUNS ?? 25),
  endOnFailure: true,
};
const historyModeArbitrary = fc.constantFrom("full", "replace");

/** Yields the result for each request of a conversation in `format`, until it ends or a request cannot fit. */
async function* generateResults({ format, model, script, options, historyMode }) {
  const messages = buildMessages(script);
  const compactor = createCompactor(options);
  const { getRequestFields, withMessages } = formats[format];
  let replacedMessages = [];
  let consumedCount = 0;
  for (let endIndex = 1; endIndex <= messages.length; endIndex++) {
    if (endIndex < messages.length && messages[endIndex].role !== "assistant") continue;
    const fullRequest = convertChatRequest(buildChatRequest(messages.slice(0, endIndex), model), format);
    const nativeMessages = getRequestFields(fullRequest).messages;
    const clientRequest = withMessages(fullRequest, [...replacedMessages, ...nativeMessages.slice(consumedCount)]);
    const prepareOptions = { format, model };
    const prepared = await compactor
      .prepare(format === "langchain" ? clientRequest : deepFreeze(clientRequest), prepareOptions)
      .catch((error) => error);
    if (prepared instanceof CannotFitError) {
      expect(prepared.sizes.needed).toBeGreaterThan(prepared.sizes.limit);
      return;
    }
    if (prepared instanceof Error) throw prepared;
    yield {
      compactor,
      prepareOptions,
      clientRequest,
      ...prepared,
      clientMessages: getRequestFields(clientRequest).messages,
      messages: getRequestFields(prepared.request).messages,
    };
    if (historyMode === "replace")
      [replacedMessages, consumedCount] = [getRequestFields(prepared.request).messages, nativeMessages.length];
  }
}

function expectManifestToMatch(manifest, { messages, clientMessages }) {
  expect(manifest).toHaveLength(messages.length);
  const numbers = manifest.flatMap((row) => row.numbers);
  expect(numbers).toEqual([...new Set(numbers)]);
  for (const [index, { source, numbers, tokenCount }] of manifest.entries()) {
    expect(tokenCount).toSatisfy((count) => Number.isInteger(count) && count > 0);
    expect(source === "digest").toBe(JSON.stringify(messages[index]).includes("<foldback-record"));
    if (source !== "client") continue;
    expect(numbers).toHaveLength(1);
    expect(clientMessages).toContain(messages[index]);
  }
}

describe.each([
  ["openai-chat", "gpt-5"],
  ["openai-chat", "mistral-large"],
  ["openai-responses", "gpt-5"],
  ["anthropic", "claude-opus-5-5"],
  ["gemini", "gemini-3-pro"],
  ["bedrock", "anthropic.claude-sonnet-4-5"],
  ["ollama", "qwen3"],
  ["ai-sdk", "gpt-5"],
  ["langchain", "local"],
])("%s with %s", (format, model) => {
  const assertProperty = (checkResults) =>
    fc.assert(
      fc.asyncProperty(scriptArbitrary, optionsArbitrary, historyModeArbitrary, (script, options, historyMode) =>
        checkResults(generateResults({ format, model, script, options, historyMode }), options),
      ),
      propertyOptions,
    );

  test("every request is valid, fits, matches its manifest, and between compactions extends the previous request", () =>
    assertProperty(async (results, options) => {
      let previous = "[";
      for await (const { request, report, manifest, messages, clientMessages, prepareOptions } of results) {
        expectManifestToMatch(manifest, { messages, clientMessages });
        expect(validate(request, prepareOptions).filter(({ severity }) => severity === "error")).toEqual([]);
        if (format in protocols) expect(findValidationError(format, request, model)).toBeUndefined();
        const limit = report.yielded.includes("budget")
          ? report.window
          : Math.min(options.budget ?? 1e9, report.window);
        expect(
          model === "gpt-5" && format === "openai-chat" ? countExactTokens(request) : report.tokensAfter,
        ).toBeLessThanOrEqual(limit);
        const text = JSON.stringify(messages);
        if (report.action !== "folded" && report.clipped.length === 0) expect(text.startsWith(previous)).toBe(true);
        previous = text.slice(0, -1);
      }
    }));

  test("the same input gives the same output, and compacting a result again changes nothing", () =>
    assertProperty(async (results, options) => {
      for await (const { compactor, prepareOptions, clientRequest, request, report } of results) {
        expect((await compactor.prepare(clientRequest, prepareOptions)).request).toEqual(request);
        if (report.action !== "folded") continue;
        expect((await compactor.prepare(request, prepareOptions)).request).toBe(request);
        expect((await createCompactor(options).prepare(request, prepareOptions)).request).toBe(request);
      }
    }));
});

test("two compactors produce equal requests, and a second manual compaction changes nothing", () =>
  fc.assert(
    fc.asyncProperty(scriptArbitrary, optionsArbitrary, fc.boolean(), async (script, options, max) => {
      const compactRequest = (request) => createCompactor({ ...options, window: 100_000 }).compact(request, { max });
      const clientRequest = buildChatRequest(buildMessages(script));
      const { request } = await compactRequest(clientRequest);
      expect((await compactRequest(clientRequest)).request).toEqual(request);
      expect((await compactRequest(request)).request).toEqual(request);
    }),
    { ...propertyOptions, numRuns: 4 * propertyOptions.numRuns },
  ));

test("conversations that share a prefix never contain or recall each other's messages", () =>
  fc.assert(
    fc.asyncProperty(scriptArbitrary, fc.nat(), historyModeArbitrary, async (script, branchIndex, historyMode) => {
      const compactor = createCompactor({ budget: 3000 });
      const shared = buildMessages(script, "both");
      const buildBranch = (name) => [
        ...shared.slice(0, branchIndex % shared.length),
        ...buildMessages(script, name).slice(branchIndex % shared.length),
      ];
      const [left, right] = await Promise.all(
        ["left", "right"].map((name) => simulateConversation(compactor, buildBranch(name), { historyMode })),
      );
      for (const [results, other] of [
        [left, "<right"],
        [right, "<left"],
      ]) {
        for (const { request } of results) expect(JSON.stringify(request)).not.toContain(other);
        expect(await results.at(-1).recall({ query: "left right" })).not.toContain(other);
      }
    }),
    { ...propertyOptions, numRuns: 2 * propertyOptions.numRuns },
  ));
