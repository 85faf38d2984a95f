import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { createTruncationDetector } from "../../src/model-call/truncation-detector.ts";
import { createSummaryScheduler } from "../../src/proxy/summary-scheduler.ts";
import {
  buildChatBody,
  buildCompletion,
  CHAT,
  fetchResponse,
  startMockServer,
  startTestProxy,
  waitUntil,
} from "./support.ts";

const buildLlamaProps = (window, slots) => ({ default_generation_settings: { n_ctx: window }, total_slots: slots });
const fetchTokensAfter = async (proxy, steps, headers) =>
  Number(
    (await fetchResponse(proxy, CHAT, { body: buildChatBody(steps), headers })).headers["x-foldback-tokens-after"],
  );

describe("the window", () => {
  const model = "local-model";

  it.each([
    ["llama.cpp's properties", { "/props": buildLlamaProps(4_096, 4) }],
    [
      "llama.cpp's list",
      { "/v1/models": { data: [{ id: "tiny.gguf", meta: { n_ctx: 4_096, n_ctx_train: 99_999 } }] } },
    ],
    [
      "vLLM",
      {
        "/v1/models": {
          data: [
            { id: "other", max_model_len: 99_999 },
            { id: model, max_model_len: 4_096 },
          ],
        },
      },
    ],
    ["Ollama", { "/api/ps": { models: [{ name: `${model}:latest`, context_length: 4_096 }] } }],
    ["Ollama's model file", { "/api/ps": { models: [] }, "/api/show": { parameters: "stop x\nnum_ctx   4096" } }],
    [
      "LM Studio",
      { "/api/v0/models": { data: [{ id: model, max_context_length: 99_999, loaded_context_length: 4_096 }] } },
    ],
  ])("comes from %s", async (_, routes) => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion(), ...routes });
    expect(await fetchTokensAfter(await startTestProxy(`${upstream.url}/v1`), 40)).toBeLessThan(4_096);
  });

  it("is probed once, with the client's key", async () => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion(), "/props": buildLlamaProps(4_096, 1) });
    const proxy = await startTestProxy(upstream.url);
    await Promise.all([1, 2, 3].map((steps) => fetchTokensAfter(proxy, steps, { authorization: "Bearer made-up" })));
    await fetchTokensAfter(proxy, 4);
    expect(upstream.receivedRequests.filter(({ url }) => url === "/props")).toMatchObject([
      { headers: { authorization: "Bearer made-up" } },
    ]);
  });

  it("is probed again once Ollama has loaded the model", async () => {
    const running = { models: [] };
    const proxy = await startTestProxy((await startMockServer({ [CHAT]: buildCompletion(), "/api/ps": running })).url);
    await fetchTokensAfter(proxy, 1);
    running.models.push({ name: model, context_length: 4_096 });
    expect(await fetchTokensAfter(proxy, 40)).toBeLessThan(4_096);
  });

  it("is the default when the probe responses are invalid or time out", async () => {
    const routes = { "/props": buildLlamaProps(0, "many"), "/v1/models": { data: [null] }, "/api/ps": () => {} };
    expect(
      await fetchTokensAfter(
        await startTestProxy((await startMockServer({ [CHAT]: buildCompletion(), ...routes })).url),
        40,
      ),
    ).toBeGreaterThan(10_000);
  });

  it("is the configured window, when one is set", async () => {
    const upstream = await startMockServer({ [CHAT]: buildCompletion(), "/props": buildLlamaProps(99_999, 1) });
    expect(await fetchTokensAfter(await startTestProxy(upstream.url, { window: 4_096 }), 40)).toBeLessThan(4_096);
  });
});

describe("silent truncation", () => {
  /** Drops the oldest steps until the rest fits, as Ollama does. */
  async function startTruncatingServer(window) {
    const dropped = [];
    const estimateTokens = (messages) => Math.ceil(JSON.stringify(messages).length / 4);
    const upstream = await startMockServer({
      [CHAT](_, { body }) {
        const { messages } = JSON.parse(body);
        dropped.push(estimateTokens(messages) > window);
        while (estimateTokens(messages) > window) messages.splice(1, 1);
        return buildCompletion(estimateTokens(messages));
      },
    });
    return { dropped, proxy: await startTestProxy(upstream.url) };
  }

  it.each([
    ["a long history", 40, 1],
    ["a history that grows into it", 0, 4],
  ])("is detected in %s, and stops", async (_, from, maxTruncationCount) => {
    const { dropped, proxy } = await startTruncatingServer(4_096);
    for (let steps = from; steps < 70; steps++) await fetchTokensAfter(proxy, steps);
    expect(dropped.filter(Boolean).length).toBeLessThanOrEqual(maxTruncationCount);
    expect(proxy.events.filter(({ event }) => event === "truncation")).toMatchObject([{ level: "warn" }]);
  });

  it.each([
    ["one conversation", () => 0, 9_000],
    ["unrelated conversations of one client", (step) => step, undefined],
  ])("is inferred only within a conversation, from counts that stop growing in %s", (_, getTopic, expectedWindow) => {
    const detectTruncation = createTruncationDetector();
    const windows = [1, 2, 3, 4].map((step) => {
      const messages = Array.from({ length: 2 * step + 1 }, (_, index) => ({
        role: index % 2 ? "assistant" : "user",
        content: `Message ${index} on topic ${getTopic(step)}.`,
      }));
      const report = { format: "openai-chat", tokensAfter: 9_500, messagesAfter: messages.length };
      return detectTruncation({ key: "", request: { messages }, report, reportedTokenCount: 9_000 });
    });
    expect(windows).toEqual([undefined, undefined, undefined, expectedWindow]);
  });

  const thinking = { role: "assistant", content: "Yes.", reasoning_content: "Let me see." };

  it.each([
    ["a server that does not count", buildChatBody(40), () => [9_000, 10]],
    [
      "reasoning that the template drops",
      { messages: [...buildChatBody(40).messages, thinking] },
      () => [9_000, 2_000],
    ],
    [
      "history that the provider was asked to clear",
      buildChatBody(40, { context_management: {} }),
      () => [9_000, 2_000],
    ],
    ["an estimate that is far too high", buildChatBody(10), (step) => [12_000 + step * 900, 5_000 + step * 300]],
  ])("is not detected in %s", (_, request, getCounts) => {
    const detectTruncation = createTruncationDetector();
    for (let step = 0; step < 10; step++) {
      const [tokensAfter, reportedTokenCount] = getCounts(step);
      const report = { format: "openai-chat", tokensAfter, messagesAfter: step };
      expect(detectTruncation({ key: "", request, report, reportedTokenCount })).toBeUndefined();
    }
  });
});

describe("a single slot", () => {
  /** Processes one request at a time. A summary runs until it is aborted, unless `state.completesSummaries` is set. */
  async function startSingleSlotServer(routes) {
    const state = { summaries: 0, completesSummaries: false };
    let queue = Promise.resolve();
    const upstream = await startMockServer({
      ...routes,
      [CHAT](response, { body }) {
        const closed = once(response, "close");
        queue = queue.then(async () => {
          if (!body.includes("Reply with the notes alone")) return buildCompletion();
          state.summaries++;
          return state.completesSummaries ? buildCompletion(0, "Goal: tidy the project.") : void (await closed);
        });
        return queue;
      },
    });
    return {
      state,
      proxy: await startTestProxy(upstream.url, { budget: 12_000, summarize: undefined, summaryTimeoutMs: 600_000 }),
    };
  }

  it.each([
    ["reports its slot count", { "/props": buildLlamaProps(99_999, 1) }],
    ["reports no slot count", {}],
  ])("is released by a summary for a client request, on a server that %s", async (_, routes) => {
    const { state, proxy } = await startSingleSlotServer(routes);
    let steps = 20;
    while (state.summaries === 0) {
      await fetchTokensAfter(proxy, steps++);
      await sleep(100);
    }
    state.completesSummaries = true;
    expect((await fetchResponse(proxy, CHAT, { body: buildChatBody(steps) })).status).toBe(200);
    await waitUntil(() =>
      expect(proxy.events).toContainEqual(expect.objectContaining({ event: "summary", status: "fresh" })),
    );
  });

  it("bounds the summary queue of a server that is never idle", async () => {
    const [scheduler, end] = [createSummaryScheduler({ isLocal: true }), new AbortController()];
    scheduler.beginRequest({ runsModel: true });
    const summaries = Array.from({ length: 17 }, () =>
      scheduler.runWhenIdle(async () => "written", AbortSignal.any([end.signal])),
    );
    await expect(summaries.at(-1)).rejects.toThrow("Too many");
    end.abort();
    await Promise.allSettled(summaries);
  });

  it("is not assumed for a server that streams two responses concurrently", async () => {
    const scheduler = createSummaryScheduler({ isLocal: true });
    for (const _ of [1, 2]) scheduler.beginRequest({ runsModel: true }).markResponding();
    await waitUntil(() => expect(scheduler.isConcurrent()).toBe(true));
  });

  it("is not assumed for a gateway that responded during a summary", async () => {
    const scheduler = createSummaryScheduler({ isLocal: true });
    const [end, signals] = [new AbortController(), []];
    const summary = scheduler.runWhenIdle((signal) => signals.push(signal) && once(signal, "abort"), end.signal);
    await waitUntil(() => expect(signals).toHaveLength(1));
    scheduler.beginRequest({ runsModel: true }).markResponding();
    await waitUntil(() => expect(scheduler.isConcurrent()).toBe(true));
    scheduler.beginRequest({ runsModel: true });
    await sleep(300);
    expect(signals[0].aborted).toBe(false);
    end.abort();
    await summary;
  });
});
