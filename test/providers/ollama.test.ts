import { describe, expect, it } from "vitest";
import { createCompactor } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { matchRoute } from "../../src/providers/http/match-route.ts";
import { ResponseParser } from "../../src/providers/http/response-parser.ts";
import { buildOllamaBody } from "./ollama-fixtures.ts";

const CHAT_URL = "http://127.0.0.1:11434/api/chat";
const FINAL_EVENT = { done: true, done_reason: "stop", prompt_eval_count: 3100, eval_count: 7 };
const serializeEvents = (...events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");

describe("the ollama format", () => {
  it.each([{}, { tool_name: "read" }, { name: "read" }, { tool_call_id: "unrelated" }])(
    "folds at num_ctx, and pairs results that have %j with calls by order",
    async (resultFields) => {
      const body = buildOllamaBody(60, { resultFields, options: { num_ctx: 4_096, num_predict: -1 } });
      const { request, report, recall } = await createCompactor().prepare(body, { window: 32_000 });
      expect(report).toMatchObject({ format: "ollama", action: "folded", window: 4_096, warnings: [] });
      expect(request.messages.slice(-2)).toEqual(body.messages.slice(-2));
      expect(request.options).toEqual(body.options);
      expect(await recall("crate 3-5")).toContain("dock 56");
    },
  );

  it("sends a result that follows no call unchanged", async () => {
    const body = buildOllamaBody(1);
    body.messages.splice(1, 1);
    expect((await createCompactor().prepare(body, { format: "ollama" })).request).toBe(body);
  });
});

describe("the ollama protocol", () => {
  it.each(["application/x-ndjson", "application/json"])("reads usage from a stream of type %s", (contentType) => {
    const parser = new ResponseParser(
      { status: 200, contentType },
      matchRoute("POST", new URL(CHAT_URL), () => undefined),
    );
    const call = { function: { name: "finish", arguments: { done: true } } };
    parser.feedChunk(Buffer.from(serializeEvents({ message: { content: "é", tool_calls: [call] }, done: false })));
    expect([parser.hasOutput, parser.isFinal]).toEqual([true, false]);
    for (const byte of Buffer.from(serializeEvents({ message: {}, ...FINAL_EVENT })))
      parser.feedChunk(Uint8Array.of(byte));
    expect([parser.usage, parser.isFinal]).toEqual([{ inputTokens: 3100, outputTokens: 7 }, true]);
  });

  async function postThroughWrapper(body) {
    const sentBodies = [];
    const fetch = async (_, init) => {
      sentBodies.push(await new Response(init.body).json());
      const events = [{ message: { content: "Crates are listed." }, done: false }, FINAL_EVENT];
      return new Response(serializeEvents(...events), { headers: { "content-type": "application/x-ndjson" } });
    };
    const wrappedFetch = createFetch({ fetch, waitForSummary: true, budget: 3_000 });
    await (await wrappedFetch(CHAT_URL, { method: "POST", body: JSON.stringify(body) })).text();
    return sentBodies;
  }

  it("summarizes with the client's num_ctx, and without its output format", async () => {
    const options = { num_ctx: 16_000, num_predict: 5, stop: ["\n"] };
    const sentBodies = await postThroughWrapper(buildOllamaBody(30, { options, format: "json", keep_alive: "1h" }));
    expect(sentBodies[0]).toMatchObject({ format: "", keep_alive: "1h" });
    expect(sentBodies[0].options).toEqual({ num_ctx: 16_000, num_predict: expect.toSatisfy((count) => count > 5) });
    expect(JSON.stringify(sentBodies.at(-1).messages)).toContain("Crates are listed.");
  });

  it.each([
    ["a request that loads a model", { model: "qwen3", messages: [] }],
    ["a web application's request", { messages: buildOllamaBody(60).messages }],
  ])("passes %s through", async (_, body) => {
    expect(await postThroughWrapper(body)).toEqual([body]);
  });
});
