// A run pauses for the approval of a tool that the model called together with the recall tool.
import { createOpenAI } from "@ai-sdk/openai";
import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { foldbackPrepareStep, recallTools } from "../../src/integrations/ai-sdk/index.ts";
import { foldbackModel, recallTool } from "../../src/integrations/openai-agents/index.ts";
import { startProvider } from "../support/provider/index.ts";
import { createReplyScript, readFile } from "./harness.ts";

agents.setTraceProcessors([]);
const apiKey = "made-up";
const options = { budget: 4000, summarize: false, retrievalTokens: 0 };
const description = "A tool.";
const schema = z.object({ path: z.string() });
const PROMPT = "Read project-a.";
const RECALLED_TEXT = "project-a/module2.ts line 11";
const RECALL = { name: "foldback_recall", input: { query: "module2.ts" } };
const deleteFile = () => "Deleted.";

async function startMockProvider() {
  const getReply = createReplyScript(30, [RECALL]);
  const provider = await startProvider({
    reply(request) {
      const reply = getReply(request);
      return reply.calls?.[0] === RECALL ? { calls: [{ name: "delete", input: { path: "a" } }, RECALL] } : reply;
    },
  });
  onTestFinished(provider.close);
  return { provider, connection: { baseURL: `${provider.url}/v1`, apiKey } };
}

test.each(["invoke", "stream"])(
  "LangChain: the call of %s is answered by a process with another store",
  async (method) => {
    const { provider, connection } = await startMockProvider();
    const checkpointer = new MemorySaver();
    async function runInNewProcess(input) {
      vi.resetModules();
      const { foldbackMiddleware } = await import("../../src/integrations/langchain/index.ts");
      const agent = createAgent({
        model: new ChatOpenAI({ model: "gpt-4.1", apiKey, configuration: connection }),
        tools: [
          tool(readFile, { name: "read", description, schema }),
          tool(deleteFile, { name: "delete", description, schema }),
        ],
        middleware: [humanInTheLoopMiddleware({ interruptOn: { delete: true } }), foldbackMiddleware(options)],
        checkpointer,
      });
      const config = { configurable: { thread_id: "one" }, recursionLimit: 200 };
      if (method === "invoke") await agent.invoke(input, config);
      else await Array.fromAsync(await agent.stream(input, { ...config, streamMode: "messages" }));
    }
    await runInNewProcess({ messages: [{ role: "user", content: PROMPT }] });
    await runInNewProcess(new Command({ resume: { decisions: [{ type: "approve" }] } }));
    const { messages } = provider.requests.at(-1).body;
    const isRecallCall = ({ function: { name } }) => name === RECALL.name;
    const { id } = messages.flatMap(({ tool_calls }) => tool_calls ?? []).find(isRecallCall);
    expect(messages.find(({ tool_call_id }) => tool_call_id === id).content).toContain(RECALLED_TEXT);
    expect(provider.requests.at(-1).raw).not.toContain("foldback_recalled");
    expect(provider.rejections).toEqual([]);
  },
);

test("AI SDK: the call is answered before the run pauses", async () => {
  const { connection } = await startMockProvider();
  const { content, toolResults } = await ai.generateText({
    model: createOpenAI(connection).chat("gpt-5"),
    tools: {
      read: ai.tool({ inputSchema: schema, execute: readFile }),
      delete: ai.tool({ inputSchema: schema, execute: deleteFile, needsApproval: true }),
      ...recallTools,
    },
    prepareStep: foldbackPrepareStep(options),
    stopWhen: ai.isStepCount(40),
    prompt: PROMPT,
  });
  expect(content.map(({ type }) => type)).toContain("tool-approval-request");
  expect(toolResults.at(-1).output).toContain(RECALLED_TEXT);
});

test("OpenAI Agents: the call is answered before the run pauses", async () => {
  const { connection } = await startMockProvider();
  const agent = new agents.Agent({
    name: "Engineer",
    model: foldbackModel(await new agents.OpenAIProvider(connection).getModel("gpt-5"), options),
    tools: [
      agents.tool({ name: "read", description, parameters: schema, execute: readFile }),
      agents.tool({ name: "delete", description, parameters: schema, execute: deleteFile, needsApproval: true }),
      recallTool,
    ],
  });
  const { interruptions, newItems } = await agents.run(agent, PROMPT, { maxTurns: 40 });
  expect(interruptions).toHaveLength(1);
  expect(newItems.findLast(({ type }) => type === "tool_call_output_item").output).toContain(RECALLED_TEXT);
});
