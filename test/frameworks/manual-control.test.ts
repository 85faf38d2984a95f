import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as langchain from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createCompactor, createMemoryStore, listScope } from "../../src/index.ts";
import * as aiSdk from "../../src/integrations/ai-sdk/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { foldbackMiddleware } from "../../src/integrations/langchain/index.ts";
import { foldbackInputFilter, foldbackModelProvider } from "../../src/integrations/openai-agents/index.ts";
import { startProvider } from "../support/provider/index.ts";
import { readFile } from "./harness.ts";
import "./drivers.ts";

// A chat takes the messages that its application holds and a question. It resolves to the new messages, and to the
// `metadata` of each response if the framework has any.

const apiKey = "made-up";
const system = "You are a careful engineer.";
const EDITED = "The user chose the blue variant.";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const description = "Reads a file.";
const schema = z.object({ path: z.string() });

function createAiSdkChat(model, { stream, ...settings }) {
  const tools = { read: ai.tool({ description, inputSchema: schema, execute: readFile }) };
  return async (history, text) => {
    const image = { type: "file", mediaType: "image/png", data: `data:image/png;base64,${PIXEL}` };
    const question = { role: "user", content: history.length === 0 ? [{ type: "text", text }, image] : text };
    const call = { model, system, tools, messages: [...history, question], stopWhen: ai.isStepCount(5), ...settings };
    const result = await (stream ? ai.streamText(call) : ai.generateText(call));
    const metadata = (await result.steps).map(({ providerMetadata }) => providerMetadata.foldback);
    return { messages: [...call.messages, ...(await result.responseMessages)], metadata };
  };
}

function createAgentsChat(url, installFoldback) {
  const runner = new agents.Runner(installFoldback(new agents.OpenAIProvider({ baseURL: `${url}/v1`, apiKey })));
  const tools = [agents.tool({ name: "read", description, parameters: schema, execute: readFile })];
  const agent = new agents.Agent({ name: "Engineer", model: "gpt-5", instructions: system, tools });
  return async (history, content) => ({
    messages: (await runner.run(agent, [...history, { role: "user", content }])).history,
  });
}

const chatFactories = {
  "AI SDK middleware, streamed on Anthropic"(url, options) {
    const model = createAnthropic({ baseURL: `${url}/v1`, apiKey })("claude-opus-5-5");
    const providerOptions = { anthropic: { thinking: { type: "adaptive" } } };
    const middleware = aiSdk.foldbackMiddleware(options);
    return createAiSdkChat(ai.wrapLanguageModel({ model, middleware }), { stream: true, providerOptions });
  },
  "AI SDK prepareStep on Responses": (url, options) =>
    createAiSdkChat(createOpenAI({ baseURL: `${url}/v1`, apiKey })("gpt-5"), {
      prepareStep: aiSdk.foldbackPrepareStep(options),
      providerOptions: { openai: { store: false } },
    }),
  LangChain(url, options) {
    const agent = langchain.createAgent({
      model: new ChatOpenAI({ apiKey, model: "gpt-4.1", configuration: { baseURL: `${url}/v1` } }),
      systemPrompt: system,
      tools: [langchain.tool(readFile, { name: "read", description, schema })],
      middleware: [foldbackMiddleware(options)],
    });
    return async (history, content) => {
      const { messages } = await agent.invoke({ messages: [...history, { role: "user", content }] });
      const responses = JSON.parse(JSON.stringify(messages.slice(history.length).filter(({ type }) => type === "ai")));
      return { messages, metadata: responses.map(({ kwargs }) => kwargs.response_metadata.foldback) };
    };
  },
  "Agents model provider": (url, options) =>
    createAgentsChat(url, (modelProvider) => ({ modelProvider: foldbackModelProvider({ ...options, modelProvider }) })),
  "Agents input filter": (url, options) =>
    createAgentsChat(url, (modelProvider) => ({ modelProvider, callModelInputFilter: foldbackInputFilter(options) })),
  "createFetch with the Anthropic SDK"(url, options) {
    const client = new Anthropic({ baseURL: url, apiKey, fetch: createFetch(options) });
    const tools = [{ name: "read", description, input_schema: z.toJSONSchema(schema) }];
    return async (history, question) => {
      const messages = [...history, { role: "user", content: question }];
      for (;;) {
        const body = { model: "claude-opus-5-5", max_tokens: 1000, system, tools, messages };
        const { content } = await client.messages.create(body);
        messages.push({ role: "assistant", content });
        const results = content
          .filter(({ type }) => type === "tool_use")
          .map(({ id, input }) => ({ type: "tool_result", tool_use_id: id, content: readFile(input) }));
        if (results.length === 0) return { messages };
        messages.push({ role: "user", content: results });
      }
    };
  },
};

/** Each question makes the model read two files. `compactor` and the chat are two replicas on one store. */
async function startChat(createChat, scope) {
  let requestCount = 0;
  const provider = await startProvider({
    reply() {
      const turn = requestCount++ >> 1;
      const calls = ["a", "b"].map((name) => ({ name: "read", input: { path: `turn${turn}/${name}.ts` } }));
      return {
        reasoning: `Considering turn ${turn}.`,
        ...(requestCount % 2 ? { calls } : { text: `Answer ${turn}.` }),
      };
    },
  });
  onTestFinished(provider.close);
  const store = createMemoryStore();
  const createReplica = () => createCompactor({ budget: 32_000, store, summarize: false });
  const sendQuestion = createChat(provider.url, { compactor: createReplica(), scope });
  const chat = { provider, store, compactor: createReplica(), messages: [] };
  chat.ask = async () => {
    Object.assign(chat, await sendQuestion(chat.messages, `Question ${requestCount >> 1}.`));
    return provider.requests.at(-2).raw;
  };
  for (let turn = 0; turn < 6; turn++) await chat.ask();
  return chat;
}

const listUnfoldedTurns = (raw) =>
  [0, 1, 2, 3, 4, 5].filter(
    (turn) => raw.includes(`"path\\":\\"turn${turn}/a`) || raw.includes(`"path":"turn${turn}/a`),
  );

describe.each(Object.entries(chatFactories))("%s", (name, createChat) => {
  test.each(name.includes("createFetch") ? ["acme", undefined] : ["acme"])(
    "preview, compact and undo apply to the next request (scope %s)",
    async (scope) => {
      const chat = await startChat(createChat, scope);
      const { compactor, provider } = chat;
      const through = chat.messages.findIndex((message) => JSON.stringify(message).includes("Question 4.")) - 1;
      const { report } = await compactor.compact(chat.messages, { scope, through, preview: true });
      expect(report.range.end).toBe(through);
      expect(await chat.ask()).not.toContain("<foldback-record");

      await compactor.compact(chat.messages, { scope, through, summary: EDITED });
      const folded = await chat.ask();
      expect(folded).toContain(EDITED);
      expect(listUnfoldedTurns(folded)).toEqual([4, 5]);
      if (/AI SDK|LangChain/.test(name)) {
        expect(chat.metadata).toMatchObject([
          { action: "folded", trigger: "manual", summary: { text: EDITED }, requestId: expect.any(String) },
          { action: "reused", conversation: chat.metadata[0].conversation },
        ]);
      }
      expect(await chat.ask()).toContain(EDITED);
      for (const { action } of chat.metadata ?? []) expect(action).toBe("reused");

      expect(await compactor.undo(chat.messages, { scope })).toBe(true);
      const restored = await chat.ask();
      expect(restored).not.toContain(EDITED);
      expect(listUnfoldedTurns(restored)).toEqual([0, 1, 2, 3, 4, 5]);
      expect(provider.rejections).toEqual([]);
      expect(provider.requests.map(({ raw }) => raw).join()).not.toContain("tokensBefore");
      if (scope) expect(await listScope(chat.store, scope)).toHaveLength(1);
    },
  );
});

test("createFetch rejects a compactor option beside `compactor`", () => {
  expect(() => createFetch({ compactor: createCompactor(), budget: 1000 })).toThrow('"budget" has no effect');
});
