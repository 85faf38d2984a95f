// A person reviews a call, and the run continues for many folds.
import { createOpenAI } from "@ai-sdk/openai";
import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createCompactor } from "../../src/index.ts";
import { foldbackPrepareStep } from "../../src/integrations/ai-sdk/index.ts";
import { foldbackMiddleware } from "../../src/integrations/langchain/index.ts";
import { foldbackModelProvider } from "../../src/integrations/openai-agents/index.ts";
import { startProvider } from "../support/provider/index.ts";
import { generateUniqueText } from "../support/simulate-client.ts";
import { createReplyScript, readFile } from "./harness.ts";

agents.setTraceProcessors([]);

const options = { budget: 3000, summarize: false };
const schema = z.object({ path: z.string() });
const PROMPT = { role: "user", content: "Clean project-a." };
const REPLY = "The finance team's export reads that directory. Move old files to archive/2026 instead.";
const deleteFile = () => "Deleted.";

async function startMockProvider() {
  const getReply = createReplyScript(60);
  const deletion = { calls: [{ name: "delete_file", input: { path: "reports/q3" } }] };
  const provider = await startProvider({
    reply: (request) => (provider.requests.length === 1 ? deletion : getReply(request)),
  });
  onTestFinished(provider.close);
  const getDigest = () =>
    provider.requests.at(-1).body.messages.find(({ content }) => content?.includes("<foldback-record")).content;
  return { getDigest, connection: { baseURL: `${provider.url}/v1`, apiKey: "made-up" } };
}

test.each([
  [{ type: "reject", message: REPLY }, REPLY],
  [{ type: "respond", message: REPLY }, REPLY],
  [{ type: "edit", editedAction: { name: "delete_file", args: { path: "reports/draft" } } }, "reports/draft"],
])("LangChain: the digest keeps the decision $0.type", async (decision, expected) => {
  const { getDigest, connection } = await startMockProvider();
  const interruptOn = { delete_file: { allowedDecisions: [decision.type] } };
  const agent = createAgent({
    model: new ChatOpenAI({ model: "gpt-4.1", apiKey: connection.apiKey, configuration: connection }),
    tools: [
      tool(readFile, { name: "read", description: "Reads.", schema }),
      tool(deleteFile, { name: "delete_file", description: "Deletes.", schema }),
    ],
    middleware: [humanInTheLoopMiddleware({ interruptOn }), foldbackMiddleware(options)],
    checkpointer: new MemorySaver(),
  });
  const config = { configurable: { thread_id: "one" }, recursionLimit: 400 };
  await agent.invoke({ messages: [PROMPT] }, config);
  await agent.invoke(new Command({ resume: { decisions: [decision] } }), config);
  expect(getDigest()).toContain(expected);
  expect(getDigest()).not.toContain("deleted: reports/q3");
});

test.each([REPLY, undefined])(
  "AI SDK: the digest has the reason for a denial only if there is one (%#)",
  async (reason) => {
    const { getDigest, connection } = await startMockProvider();
    const settings = {
      model: createOpenAI(connection).chat("gpt-5"),
      tools: {
        read: ai.tool({ inputSchema: schema, execute: readFile }),
        delete_file: ai.tool({ inputSchema: schema, execute: deleteFile, needsApproval: true }),
      },
      prepareStep: foldbackPrepareStep(options),
      stopWhen: ai.isStepCount(100),
    };
    const { content, response } = await ai.generateText({ ...settings, messages: [PROMPT] });
    const { approvalId } = content.find(({ type }) => type === "tool-approval-request");
    const denial = { type: "tool-approval-response", approvalId, approved: false, reason };
    await ai.generateText({
      ...settings,
      messages: [PROMPT, ...response.messages, { role: "tool", content: [denial] }],
    });
    expect(getDigest().includes("the user's reason for rejecting delete_file reports/q3")).toBe(reason !== undefined);
    expect(getDigest().includes(REPLY)).toBe(reason !== undefined);
  },
);

test("OpenAI Agents: the digest keeps a custom rejection message", async () => {
  const { getDigest, connection } = await startMockProvider();
  const modelProvider = new agents.OpenAIProvider({ ...connection, useResponses: false });
  const runner = new agents.Runner({
    modelProvider: foldbackModelProvider({ ...options, modelProvider }),
    tracingDisabled: true,
  });
  const toolFields = { description: "Accesses a file.", parameters: schema };
  const agent = new agents.Agent({
    name: "Engineer",
    model: "gpt-5",
    tools: [
      agents.tool({ ...toolFields, name: "read", execute: readFile }),
      agents.tool({ ...toolFields, name: "delete_file", execute: deleteFile, needsApproval: true }),
    ],
  });
  const { state, interruptions } = await runner.run(agent, PROMPT.content, { maxTurns: 100 });
  state.reject(interruptions[0], { message: REPLY });
  await runner.run(agent, state, { maxTurns: 100 });
  expect(getDigest()).toContain(REPLY);
  expect(getDigest()).not.toContain("deleted: reports/q3");
});

const approvalRequest = { id: "mcpr_1", name: "delete_file", arguments: '{"path":"reports/q3"}' };
const approvalResponse = { approval_request_id: "mcpr_1", approve: false, reason: REPLY };

test.each([
  [
    "Responses",
    { type: "mcp_approval_request", ...approvalRequest },
    { type: "mcp_approval_response", ...approvalResponse },
  ],
  [
    "OpenAI Agents",
    { type: "hosted_tool_call", name: "mcp_approval_request", id: "mcpr_1", providerData: approvalRequest },
    { type: "hosted_tool_call", name: "mcp_approval_response", providerData: approvalResponse },
  ],
])("%s: the digest keeps the reason for denying a hosted MCP call, until it is redacted", async (_, ...items) => {
  const steps = Array.from({ length: 40 }, (_, step) => [
    { type: "function_call", call_id: `c${step}`, name: "read", arguments: `{"path":"src/${step}.ts"}` },
    { type: "function_call_output", call_id: `c${step}`, output: generateUniqueText(`r${step}`, 300) },
  ]);
  const body = JSON.stringify({ model: "gpt-5", input: [PROMPT, ...items, ...steps.flat()] });
  const compactor = createCompactor(options);
  const prepareText = async (json) => JSON.stringify((await compactor.prepare(JSON.parse(json))).request);
  const text = await prepareText(body);
  expect(text).toContain("the user's reason for rejecting");
  expect(text).toContain(REPLY);
  expect(await prepareText(body.replace("finance", "[REDACTED]"))).not.toContain("finance");
});
