import {
  Agent,
  BeforeModelCallEvent,
  Message,
  Model,
  TextBlock,
  ToolResultBlock,
  ToolUseBlock,
} from "@strands-agents/sdk";
import { extractText } from "../../support/transcripts.mjs";
import { definePeerAdapter, renderPrompt } from "../define-peer-adapter.mjs";

function buildBlocks({ role, text, calls, callId }) {
  const textBlocks = text ? [new TextBlock(text)] : [];
  if (role === "tool") return [new ToolResultBlock({ toolUseId: callId, status: "success", content: textBlocks })];
  return [...textBlocks, ...calls.map(({ id, name, input }) => new ToolUseBlock({ toolUseId: id, name, input }))];
}

/** All tool results of one response go in one user message. */
function toStrandsMessages(neutralMessages) {
  const messages = [];
  for (const [index, neutralMessage] of neutralMessages.entries()) {
    const { role, usage } = neutralMessage;
    const content = buildBlocks(neutralMessage);
    if (role === "tool" && neutralMessages[index - 1]?.role === "tool") messages.at(-1).content.push(...content);
    else {
      const metadata = usage && { usage: { ...usage, totalTokens: usage.inputTokens + usage.outputTokens } };
      messages.push(new Message({ role: role === "assistant" ? role : "user", content, metadata }));
    }
  }
  return messages;
}

function fromStrandsMessage({ role, content }) {
  const filterBlocks = (Block) => content.filter((block) => block instanceof Block);
  const results = filterBlocks(ToolResultBlock).map((result) => ({
    role: "tool",
    text: extractText(result.content),
    callId: result.toolUseId,
  }));
  const calls = filterBlocks(ToolUseBlock).map(({ toolUseId, name, input }) => ({ id: toolUseId, name, input }));
  return results.length === content.length ? results : [...results, { role, text: extractText(content), calls }];
}

function createStubModel({ window, summarize, stopwatch }) {
  class StubModel extends Model {
    getConfig() {
      return { modelId: "stub", contextWindowLimit: window };
    }
    async *stream(messages, { systemPrompt }) {
      const prompt = stopwatch.excludeTime(
        () => `${systemPrompt}\n${renderPrompt(messages.flatMap(fromStrandsMessage))}`,
      );
      const text = await summarize(prompt);
      yield* [
        { type: "modelMessageStartEvent", role: "assistant" },
        { type: "modelContentBlockStartEvent" },
        { type: "modelContentBlockDeltaEvent", delta: { type: "textDelta", text } },
        { type: "modelContentBlockStopEvent" },
        { type: "modelMessageStopEvent", stopReason: "endTurn" },
      ];
    }
  }
  return new StubModel();
}

export const createAdapter = definePeerAdapter(async ({ systemPrompt, window, summarize, stopwatch }) => {
  const model = createStubModel({ window, summarize, stopwatch });
  const agent = new Agent({ model, systemPrompt, contextManager: "auto", printer: false });
  await agent.initialize();

  // The context management steps of the agent loop. They are private, but `invoke` would time the whole loop.
  async function manageContext(messages) {
    for (const message of messages) await agent._appendMessageAndFireHooks(message);
    const projectedInputTokens = await agent._estimateInputTokens({ systemPrompt });
    const event = new BeforeModelCallEvent({ agent, model, invocationState: {}, projectedInputTokens });
    await agent._hooksRegistry.invokeCallbacks(event);
  }

  return async (newMessages) => {
    const messages = toStrandsMessages(newMessages);
    await stopwatch.measureTime(() => manageContext(messages));
    return agent.messages.flatMap(fromStrandsMessage);
  };
});
