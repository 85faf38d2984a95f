import { createOpenAI } from "@ai-sdk/openai";
import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { createAgent, createMiddleware, tool } from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createCompactor } from "../../src/index.ts";
import * as aiSdk from "../../src/integrations/ai-sdk/index.ts";
import { foldbackMiddleware } from "../../src/integrations/langchain/index.ts";
import { foldbackInputFilter, foldbackModel, recallTool } from "../../src/integrations/openai-agents/index.ts";
import {
  registerRecallCall,
  resolveRecallCall,
  UNMATCHED_RECALL_TEXT,
} from "../../src/model-call/pending-recall-calls.ts";
import { startProvider } from "../support/provider/index.ts";
import { createReplyScript, RULE, readFile, SUMMARY_TEXT } from "./harness.ts";

agents.setTraceProcessors([]);
const schema = z.object({ path: z.string() });
const RECALL = { name: "foldback_recall", input: { query: "module2.ts" } };

async function startMockProvider(reply) {
  const provider = await startProvider({ reply });
  onTestFinished(provider.close);
  return { provider, connection: { baseURL: `${provider.url}/v1`, apiKey: "made-up" } };
}

test("options that a shared compactor would ignore are rejected", () => {
  expect(() => aiSdk.foldbackMiddleware({ compactor: createCompactor(), budget: 1 })).toThrow('"budget" has no effect');
});

test.each([[() => 4], [() => ({ id: "a" })], [async () => "a"], [() => undefined], [() => ""]])(
  "the scope callback %s is rejected before any request",
  async (scope) => {
    const { provider, connection } = await startMockProvider();
    const middleware = aiSdk.foldbackMiddleware({ scope });
    const model = ai.wrapLanguageModel({ model: createOpenAI(connection).chat("gpt-5"), middleware });
    await expect(ai.generateText({ model, prompt: "Hello." })).rejects.toThrow(
      '"scope" must return a non-empty string',
    );
    expect(provider.requests).toEqual([]);
  },
);

test("a system prompt that exceeds the budget does not fail the call", async () => {
  const { provider, connection } = await startMockProvider();
  const middleware = aiSdk.foldbackMiddleware({ budget: 1000 });
  const model = ai.wrapLanguageModel({ model: createOpenAI(connection).chat("gpt-5"), middleware });
  await ai.generateText({ model, system: RULE.repeat(300), prompt: "Hello." });
  expect(provider.requests).toHaveLength(1);
});

test("LangChain: a transcript summary has the call's model settings", async () => {
  const { provider, connection } = await startMockProvider(createReplyScript(20));
  const addUser = createMiddleware({
    name: "AddUser",
    wrapModelCall: (request, handler) => handler({ ...request, modelSettings: { promptCacheKey: "team-7" } }),
  });
  await createAgent({
    model: new ChatOpenAI({ model: "gpt-4.1", apiKey: connection.apiKey, configuration: connection }),
    tools: [tool(readFile, { name: "read", description: "Reads a file.", schema })],
    middleware: [addUser, foldbackMiddleware({ budget: 4000, waitForSummary: true })],
  }).invoke({ messages: [{ role: "user", content: "Read project-a." }] }, { recursionLimit: 100 });
  expect(provider.requests.some(({ isSummary }) => isSummary)).toBe(true);
  expect(new Set(provider.requests.map(({ body }) => body.prompt_cache_key))).toEqual(new Set(["team-7"]));
});

test("a recall call that matches two conversations is resolved for neither", async () => {
  const call = { callId: "call_0", query: { query: "secret" } };
  await registerRecallCall(call, { recall: async () => "The first one's." });
  await registerRecallCall(call, { recall: async () => "The second one's." });
  expect([await resolveRecallCall(call), await resolveRecallCall(call)]).toEqual([
    UNMATCHED_RECALL_TEXT,
    UNMATCHED_RECALL_TEXT,
  ]);
});

test("a delayed recall call never resolves from a later conversation", async () => {
  const call = { callId: "call_1", query: { id: "m12" } };
  await registerRecallCall(call, { recall: async () => "The first one's." });
  await registerRecallCall(call, { recall: async () => "The second one's." });
  await resolveRecallCall(call);
  await registerRecallCall(call, { recall: async () => "The third one's." });
  expect([await resolveRecallCall(call), await resolveRecallCall(call)]).toEqual([
    UNMATCHED_RECALL_TEXT,
    UNMATCHED_RECALL_TEXT,
  ]);
  await registerRecallCall(call, { recall: async () => "The fourth one's." });
  expect(await resolveRecallCall(call)).toBe("The fourth one's.");
});

describe("AI SDK", () => {
  async function runAgent({ options, settings }) {
    const { provider, connection } = await startMockProvider(createReplyScript(30));
    const openai = createOpenAI(connection);
    const result = await new ai.ToolLoopAgent({
      model: openai.chat("gpt-5"),
      tools: { read: ai.tool({ inputSchema: schema, execute: readFile }) },
      prepareStep: aiSdk.foldbackPrepareStep({ budget: 4000, ...options?.(openai) }),
      stopWhen: ai.isStepCount(30),
      ...settings,
    }).generate({ prompt: "Read project-a." });
    expect(provider.requests.at(-1).raw).toContain(SUMMARY_TEXT);
    return { result, summaries: provider.requests.filter(({ isSummary }) => isSummary) };
  }

  test("a model object writes the summary, with waitForSummary", async () => {
    const { summaries } = await runAgent({ options: (openai) => ({ model: openai("gpt-4.1"), waitForSummary: true }) });
    expect(summaries[0]).toMatchObject({ format: "openai-responses", model: "gpt-4.1" });
  });

  test("a forced tool gets its summary from a transcript", async () => {
    const { summaries } = await runAgent({ settings: { toolChoice: "required" } });
    expect(summaries.map(({ body }) => body.tools)).toEqual(summaries.map(() => undefined));
  });
});

test("LangGraph: an agent node of a checkpointed graph recalls, and the state stays complete", async () => {
  const { provider, connection } = await startMockProvider(createReplyScript(30, [RECALL]));
  const agent = createAgent({
    model: new ChatOpenAI({ model: "gpt-4.1", apiKey: connection.apiKey, configuration: connection }),
    tools: [tool(readFile, { name: "read", description: "Reads a file.", schema })],
    middleware: [foldbackMiddleware({ budget: 4000, scope: ({ runtime }) => runtime.configurable.thread_id })],
  });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("agent", agent.graph)
    .addEdge(START, "agent")
    .addEdge("agent", END)
    .compile({ checkpointer: new MemorySaver() });
  const config = { configurable: { thread_id: "one" }, recursionLimit: 100 };
  const first = await graph.invoke({ messages: [{ role: "user", content: `Read project-a. ${RULE}` }] }, config);
  expect(first.messages.at(-1).text).toContain("project-a/module2.ts line 0");

  const { messages } = await graph.invoke({ messages: [{ role: "user", content: "Thanks." }] }, config);
  expect(messages).toHaveLength(first.messages.length + 2);
  expect(JSON.stringify(messages)).not.toContain("<foldback-record");
  expect(provider.requests.findLast(({ isSummary }) => !isSummary).raw).toContain(RULE);
  expect(provider.rejections).toEqual([]);
});

describe("OpenAI Agents", () => {
  async function createEngineerAgent(reply, wrap = (model) => model) {
    const { connection, provider } = await startMockProvider(reply);
    const model = wrap(await new agents.OpenAIProvider(connection).getModel("gpt-5"));
    const tools = [agents.tool({ name: "read", description: "", parameters: schema, execute: readFile }), recallTool];
    return { provider, agent: new agents.Agent({ name: "Engineer", model, tools }) };
  }

  test.each([false, true])("runs in one trace recall independently (tracing disabled: %s)", async (tracingDisabled) => {
    const { agent } = await createEngineerAgent(createReplyScript(30, [RECALL]), (model) =>
      foldbackModel(model, { budget: 4000 }),
    );
    const runner = new agents.Runner({ tracingDisabled });
    const results = await agents.withTrace("Both", () =>
      Promise.all(["a", "b"].map((project) => runner.run(agent, `Read project-${project}.`, { maxTurns: 50 }))),
    );
    const projectNames = results.map(({ finalOutput }) => [...new Set(finalOutput.match(/project-\w/g))]);
    expect(projectNames).toEqual([["project-a"], ["project-b"]]);
  });

  test("a model call made by a tool does not replace the run's recall source", async () => {
    const { agent } = await createEngineerAgent(createReplyScript(30, [RECALL]), (model) =>
      foldbackModel(model, { budget: 4000 }),
    );
    const nestedRequest = { input: "Read project-b.", modelSettings: {}, tools: [], handoffs: [], outputType: "text" };
    const invoke = async (...call) => {
      await agent.model.getResponse(nestedRequest);
      return recallTool.invoke(...call);
    };
    const tools = agent.tools.with(-1, { ...recallTool, invoke });
    const { finalOutput } = await agents.run(agent.clone({ tools }), "Read project-a.", { maxTurns: 50 });
    expect(finalOutput).toContain("project-a/module2.ts line 0");
  });

  test("the filter keeps the results of server-held calls", async () => {
    const sent = [];
    const call = { type: "function_call", callId: "call_1", name: "read", arguments: '{"path":"a.ts"}' };
    const done = {
      type: "message",
      role: "assistant",
      status: "completed",
      content: [{ type: "output_text", text: "Done." }],
    };
    const getResponse = async ({ input }) => ({
      output: [sent.push(input) === 1 ? call : done],
      usage: new agents.Usage(),
      responseId: `resp_${sent.length}`,
    });
    const { agent } = await createEngineerAgent(createReplyScript(0), () => ({ getResponse }));
    await agents.run(agent, "Read a.ts.", {
      previousResponseId: "resp_0",
      callModelInputFilter: foldbackInputFilter(),
    });
    expect(sent[1]).toMatchObject([{ type: "function_call_result", callId: "call_1" }]);
  });

  test("the filter does not modify a session's history", async () => {
    const { agent, provider } = await createEngineerAgent(createReplyScript(30));
    const session = new agents.MemorySession();
    const options = { session, maxTurns: 50, callModelInputFilter: foldbackInputFilter({ budget: 4000 }) };
    await agents.run(agent, "Read project-a.", options);
    await agents.run(agent, RULE, options);
    const items = await session.getItems();
    expect(items.filter(({ role }) => role === "user").map(({ content }) => content)).toEqual([
      "Read project-a.",
      RULE,
    ]);
    expect(items.filter(({ type }) => type === "function_call_result")).toHaveLength(30);
    expect(provider.requests.at(-1).raw).toContain("<foldback-record");
  });

  test("the filter does not modify a session's history when a new message triggers the fold", async () => {
    const { agent } = await createEngineerAgent(createReplyScript(30));
    const session = new agents.MemorySession();
    await agents.run(agent, "Read project-a.", { session, maxTurns: 50 });
    const callModelInputFilter = foldbackInputFilter({ budget: 4000, keepRecentMessages: 0, summarize: false });
    await agents.run(agent, RULE, { session, callModelInputFilter });
    const users = (await session.getItems()).filter(({ role }) => role === "user");
    expect(users.map(({ content }) => content)).toEqual(["Read project-a.", RULE]);
  });
});
