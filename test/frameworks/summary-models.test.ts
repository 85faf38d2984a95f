import { createAnthropic } from "@ai-sdk/anthropic";
import { ChatAnthropic } from "@langchain/anthropic";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { createAgent, initChatModel, tool } from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import * as aiSdk from "../../src/integrations/ai-sdk/index.ts";
import { foldbackMiddleware } from "../../src/integrations/langchain/index.ts";
import { foldbackInputFilter, foldbackModel } from "../../src/integrations/openai-agents/index.ts";
import { startProvider } from "../support/provider/index.ts";
import { drivers } from "./drivers.ts";
import { createReplyScript, readFile, SUMMARY_TEXT, startDriver } from "./harness.ts";

const apiKey = "made-up";
const reader = { name: "read", description: "Reads a file.", schema: z.object({ path: z.string() }) };
const thinking = { type: "enabled", budget_tokens: 1024 };
const getOutputLimit = ({ body }) => body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;

async function startMockProvider() {
  const provider = await startProvider({ reply: createReplyScript(30) });
  onTestFinished(provider.close);
  const getSummaries = () => provider.requests.filter(({ isSummary }) => isSummary);
  const expectSummary = () => {
    expect(provider.rejections).toEqual([]);
    expect(provider.requests.findLast(({ isSummary }) => !isSummary).raw).toContain(SUMMARY_TEXT);
  };
  return { ...provider, getSummaries, expectSummary, configuration: { baseURL: `${provider.url}/v1` } };
}

test.each(Object.entries(drivers))("%s sends maxTokens as the summary's output limit", async (_, driver) => {
  const { provider, getRequests, run } = await startDriver(driver, {
    reply: createReplyScript(30),
    options: { budget: 4000, maxTokens: 321 },
  });
  await run("Read project-a.", {});
  expect(new Set(getRequests(true).map(getOutputLimit))).toEqual(new Set([321]));
  expect(provider.rejections).toEqual([]);
});

describe("LangChain", () => {
  const runAgent = (model, options, configurable) =>
    createAgent({
      model,
      tools: [tool(readFile, reader)],
      middleware: [foldbackMiddleware({ budget: 4000, waitForSummary: true, ...options })],
    }).invoke({ messages: [{ role: "user", content: "Read project-a." }] }, { recursionLimit: 100, configurable });

  test("the summary uses the host and key that the run configures", async () => {
    const [defaultProvider, tenantProvider] = await Promise.all([startMockProvider(), startMockProvider()]);
    const model = await initChatModel("openai:gpt-4.1", {
      apiKey,
      configuration: defaultProvider.configuration,
      configurableFields: ["apiKey", "configuration"],
    });
    await runAgent(model, {}, { apiKey: "the-tenant's", configuration: tenantProvider.configuration });
    expect(defaultProvider.requests).toEqual([]);
    expect(tenantProvider.getSummaries()[0].headers.authorization).toBe("Bearer the-tenant's");
  });

  test("a user-defined model class is never copied", async () => {
    const { configuration, expectSummary } = await startMockProvider();
    let instanceCount = 0;
    class CustomModel extends ChatOpenAI {
      constructor() {
        super({ model: "gpt-4.1", apiKey, configuration, callbacks: [{}] });
        instanceCount++;
      }
    }
    await runAgent(new CustomModel());
    expectSummary();
    expect(instanceCount).toBe(1);
  });

  test.each([false, true])(
    "a user-defined class's callbacks receive no summary (waitForSummary: %s)",
    async (waitForSummary) => {
      const { configuration, expectSummary } = await startMockProvider();
      const visibleTexts = [];
      const callbacks = [
        {
          handleLLMNewToken: (token) => void visibleTexts.push(token),
          handleLLMEnd: ({ generations }) => void visibleTexts.push(generations[0][0].text),
        },
      ];
      class CustomModel extends BaseChatModel {
        #inner = new ChatOpenAI({ model: "gpt-4.1", apiKey, configuration });
        _llmType() {
          return "custom";
        }
        bindTools(tools) {
          return this.withConfig({ tools });
        }
        async _generate(messages, { tools }, runManager) {
          const message = await this.#inner.invoke(messages, { tools });
          await runManager?.handleLLMNewToken(message.text);
          return { generations: [{ text: message.text, message }] };
        }
      }
      await runAgent(new CustomModel({ callbacks }), { waitForSummary });
      expectSummary();
      expect(visibleTexts.join("")).toContain("Done.");
      expect(visibleTexts.join("")).not.toContain(SUMMARY_TEXT);
    },
  );

  test("a cheaper model may have a provider prefix, and inherits no model-specific setting", async () => {
    const { configuration, getSummaries } = await startMockProvider();
    const model = new ChatOpenAI({ model: "gpt-4.1", apiKey, configuration, temperature: 0 });
    await runAgent(model, { model: "openai:gpt-5-mini" });
    expect(getSummaries()[0].model).toBe("gpt-5-mini");
    expect(getSummaries()[0].body).not.toHaveProperty("temperature");
  });

  test("the output limit includes the thinking budget", async () => {
    const { url, getSummaries, expectSummary } = await startMockProvider();
    const model = new ChatAnthropic({ model: "claude-haiku-4-5", apiKey, anthropicApiUrl: url, thinking });
    await runAgent(model, { maxTokens: 300 });
    expectSummary();
    expect(getOutputLimit(getSummaries()[0])).toBe(1324);
  });
});

describe("AI SDK", () => {
  async function collectSummaryBodies(anthropic, options) {
    const { configuration, getSummaries } = await startMockProvider();
    await ai.generateText({
      model: createAnthropic({ ...configuration, apiKey })("claude-opus-5-5"),
      tools: { read: ai.tool({ inputSchema: reader.schema, execute: readFile }) },
      prepareStep: aiSdk.foldbackPrepareStep({ budget: 4000, ...options }),
      stopWhen: ai.isStepCount(30),
      providerOptions: { anthropic: { cacheControl: { type: "ephemeral" }, ...anthropic } },
      prompt: "Read project-a.",
    });
    return getSummaries().map(({ body }) => body);
  }

  test("a cheaper model inherits no model-specific setting", async () => {
    const [body] = await collectSummaryBodies(
      { thinking: { type: "adaptive" }, effort: "high" },
      { model: "claude-haiku-4-5" },
    );
    expect([body.model, body.thinking, body.output_config]).toEqual(["claude-haiku-4-5", undefined, undefined]);
  });

  test("the summary's call can run no tool on an MCP server", async () => {
    const bodies = await collectSummaryBodies({
      mcpServers: [{ type: "url", name: "mail", url: "https://mail.test" }],
    });
    expect(bodies).not.toEqual([]);
    expect(bodies.filter((body) => body.mcp_servers)).toEqual([]);
  });
});

describe("OpenAI Agents", () => {
  const tools = [agents.tool({ ...reader, parameters: reader.schema, execute: readFile })];

  test("a Chat model of unknown name gets an output limit field that the server accepts", async () => {
    const { configuration, getSummaries, expectSummary } = await startMockProvider();
    const chat = await new agents.OpenAIProvider({ ...configuration, apiKey, useResponses: false }).getModel("gpt-5");
    const model = foldbackModel(chat, { budget: 4000, maxTokens: 321 });
    await agents.run(new agents.Agent({ name: "Engineer", model, tools }), "Read project-a.", { maxTurns: 50 });
    expectSummary();
    expect(getOutputLimit(getSummaries()[0])).toBe(321);
  });

  test("a transcript is sent with the agent's own headers", async () => {
    const { configuration, getSummaries } = await startMockProvider();
    const baseModel = await new agents.OpenAIProvider({ ...configuration, apiKey }).getModel("gpt-5");
    const model = foldbackModel(baseModel, { budget: 4000, waitForSummary: true });
    const modelSettings = { providerData: { extraHeaders: { "x-tenant": "a" } } };
    await agents.run(new agents.Agent({ name: "Engineer", model, modelSettings, tools }), "Read project-a.", {
      maxTurns: 50,
    });
    expect(getSummaries()[0].headers["x-tenant"]).toBe("a");
  });

  test("the filter reports a summary model that it cannot resolve", async () => {
    const { configuration } = await startMockProvider();
    const errors = [];
    const onEvent = ({ type, error }) => type === "summary" && errors.push(error);
    const runner = new agents.Runner({
      modelProvider: new agents.OpenAIProvider({ ...configuration, apiKey }),
      callModelInputFilter: foldbackInputFilter({ budget: 4000, model: "gpt-5-mini", onEvent }),
    });
    await runner.run(new agents.Agent({ name: "Engineer", model: "gpt-5", tools }), "Read project-a.", {
      maxTurns: 50,
    });
    expect(errors[0]).toContain("modelProvider");
  });
});
