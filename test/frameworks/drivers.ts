import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { ChatAnthropic } from "@langchain/anthropic";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as langchain from "langchain";
import { z } from "zod";
import * as aiSdk from "../../src/integrations/ai-sdk/index.ts";
import { foldbackMiddleware } from "../../src/integrations/langchain/index.ts";
import * as openAiAgents from "../../src/integrations/openai-agents/index.ts";

// A driver configures one framework as its users would, and returns a function that runs a task in its agent loop. That
// resolves to the final `text`, and to the `visibleTexts` that reached the user's streams and callbacks.

agents.setTraceProcessors([]);
process.env.LANGSMITH_TRACING = "false";
globalThis.AI_SDK_LOG_WARNINGS = false;

const apiKey = "made-up";
const SYSTEM = "You are a careful engineer.";
const MAX_STEPS = 400;
const description = "Reads a file.";
const schema = z.object({ path: z.string() });

function createAiSdkDriver(createModel, installFoldback, providerOptions) {
  return ({ url, options, readFile }) => {
    const settings = {
      ...installFoldback(createModel({ baseURL: `${url}/v1`, apiKey }), options),
      system: SYSTEM,
      tools: { read: ai.tool({ description, inputSchema: schema, execute: readFile }), ...aiSdk.recallTools },
      stopWhen: ai.isStepCount(MAX_STEPS),
      maxRetries: 0,
      providerOptions,
    };
    return async (prompt, { stream, signal }) => {
      const visibleTexts = [];
      const call = {
        ...settings,
        prompt,
        abortSignal: signal,
        onStepFinish: ({ text }) => void visibleTexts.push(text),
      };
      if (!stream) return { text: (await ai.generateText(call)).text, visibleTexts };
      const result = ai.streamText({ ...call, onError() {} });
      for await (const part of result.fullStream) {
        if (part.type === "error") throw part.error;
        visibleTexts.push(part.text);
      }
      return { text: await result.text, visibleTexts };
    };
  };
}

const installMiddleware = (model, options) => ({
  model: ai.wrapLanguageModel({ model, middleware: aiSdk.foldbackMiddleware(options) }),
});
const installPrepareStep = (model, options) => ({ model, prepareStep: aiSdk.foldbackPrepareStep(options) });

function createLangChainDriver(createModel, middleware = []) {
  return ({ url, options, readFile }) => {
    const visibleTexts = [];
    const callbacks = [{ handleLLMEnd: ({ generations }) => void visibleTexts.push(generations[0][0].text) }];
    const agent = langchain.createAgent({
      model: createModel(url, { apiKey, maxRetries: 0, callbacks }),
      systemPrompt: SYSTEM,
      tools: [langchain.tool(readFile, { name: "read", description, schema })],
      middleware: [...middleware, foldbackMiddleware(options)],
    });
    return async (content, { stream, signal }) => {
      const input = { messages: [{ role: "user", content }] };
      const config = { recursionLimit: 2 * MAX_STEPS, signal, callbacks: callbacks.map((handler) => ({ ...handler })) };
      if (!stream) return { text: (await agent.invoke(input, config)).messages.at(-1).text, visibleTexts };
      let text = "";
      for await (const [mode, chunk] of await agent.stream(input, { ...config, streamMode: ["messages", "values"] })) {
        if (mode === "messages") visibleTexts.push(chunk[0].text);
        else text = chunk.messages.at(-1).text;
      }
      return { text, visibleTexts };
    };
  };
}

function createAgentsDriver(useResponses, installFoldback) {
  return ({ url, options, readFile }) => {
    const modelProvider = new agents.OpenAIProvider({ baseURL: `${url}/v1`, apiKey, useResponses });
    const runner = new agents.Runner(installFoldback(modelProvider, options));
    const agent = new agents.Agent({
      name: "Engineer",
      model: "gpt-5",
      instructions: SYSTEM,
      tools: [
        agents.tool({ name: "read", description, parameters: schema, execute: readFile }),
        openAiAgents.recallTool,
      ],
    });
    const context = {};
    return async (input, { stream, signal }) => {
      const result = await runner.run(agent, input, { stream, signal, context, maxTurns: MAX_STEPS });
      const visibleTexts = [];
      if (stream) for await (const event of result) visibleTexts.push(event.data?.delta);
      await result.completed;
      return {
        text: result.finalOutput,
        visibleTexts: [...visibleTexts, JSON.stringify(result.newItems.map(({ rawItem }) => rawItem))],
      };
    };
  };
}

const installModelProvider = (modelProvider, options) => ({
  modelProvider: openAiAgents.foldbackModelProvider({ ...options, modelProvider }),
});
const installInputFilter = (modelProvider, options) => ({
  modelProvider,
  callModelInputFilter: openAiAgents.foldbackInputFilter({ ...options, modelProvider }),
});

export const drivers = {
  "AI SDK middleware on Chat": createAiSdkDriver(
    (connection) => createOpenAI(connection).chat("gpt-5"),
    installMiddleware,
  ),
  "AI SDK middleware on Anthropic": createAiSdkDriver(
    (connection) => createAnthropic(connection)("claude-opus-5-5"),
    installMiddleware,
    {
      anthropic: { cacheControl: { type: "ephemeral" }, thinking: { type: "adaptive" } },
    },
  ),
  "AI SDK prepareStep on Responses": createAiSdkDriver(
    (connection) => createOpenAI(connection).responses("gpt-5"),
    installPrepareStep,
    {
      openai: { store: false },
    },
  ),
  "LangChain on Chat": createLangChainDriver(
    (url, fields) => new ChatOpenAI({ ...fields, model: "gpt-4.1", configuration: { baseURL: `${url}/v1` } }),
  ),
  "LangChain on Anthropic": createLangChainDriver(
    (url, fields) =>
      new ChatAnthropic({ ...fields, model: "claude-opus-5-5", anthropicApiUrl: url, thinking: { type: "adaptive" } }),
    [langchain.anthropicPromptCachingMiddleware()],
  ),
  "Agents provider on Responses": createAgentsDriver(true, installModelProvider),
  "Agents provider on Chat": createAgentsDriver(false, installModelProvider),
  "Agents filter on Responses": createAgentsDriver(true, installInputFilter),
};
