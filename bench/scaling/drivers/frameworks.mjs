// Each integration's hook is called as its framework would call it, so the framework's own loop is not timed.
import "../../support/block-network.mjs";
import { assertCompacted } from "./body.mjs";

/** Converts only new messages, because a framework reuses its message objects between calls. */
function createCachingConverter(convertMessage) {
  const convertedMessages = [];
  return (messages) => {
    for (const message of messages.slice(convertedMessages.length)) convertedMessages.push(convertMessage(message));
    return [...convertedMessages];
  };
}

export async function openAiSdkSession({ budget }) {
  const { foldbackMiddleware } = await import("../../../dist/integrations/ai-sdk/index.js");
  const middleware = foldbackMiddleware({ budget, summarize: false });
  return {
    setUpCall({ messages: prompt }) {
      async function doGenerate(sentRequest) {
        assertCompacted(sentRequest.prompt, prompt);
        return { content: [], usage: { inputTokens: {}, outputTokens: {} } };
      }
      return () => middleware.wrapGenerate({ model: { modelId: "gpt-5", doGenerate }, params: { prompt } });
    },
  };
}

export async function openLangChainSession({ budget }) {
  const { AIMessage, coerceMessageLikeToMessage } = await import("@langchain/core/messages");
  const { foldbackMiddleware } = await import("../../../dist/integrations/langchain/index.js");
  const middleware = foldbackMiddleware({ budget, summarize: false });
  const toInstances = createCachingConverter(coerceMessageLikeToMessage);
  const response = new AIMessage("Done.");
  return {
    setUpCall(body) {
      const [systemMessage, ...messages] = toInstances(body.messages);
      const request = { model: { model: "gpt-5" }, systemMessage, messages, tools: [], runtime: {} };
      return () =>
        middleware.wrapModelCall(request, (sentRequest) => {
          assertCompacted(sentRequest.messages, messages);
          return response;
        });
    },
  };
}

function toAgentsItem({ call_id: callId, ...item }) {
  if (item.type === "function_call") return { ...item, callId };
  if (callId) return { type: "function_call_result", callId, output: { type: "text", text: item.output } };
  return item.role === "assistant" ? { ...item, content: [{ type: "output_text", text: item.content }] } : item;
}

const importAgentsIntegration = () => import("../../../dist/integrations/openai-agents/index.js");

export async function openAgentsModelSession({ budget }) {
  const toAgentsItems = createCachingConverter(toAgentsItem);
  const echoModel = { getResponse: async ({ input }) => ({ input, output: [], usage: {} }) };
  const model = (await importAgentsIntegration()).foldbackModel(echoModel, {
    budget,
    summarize: false,
    modelName: "gpt-5",
  });
  return {
    setUpCall(body) {
      const request = {
        input: toAgentsItems(body.input),
        modelSettings: {},
        tools: [],
        handoffs: [],
        outputType: "text",
      };
      return async () => assertCompacted((await model.getResponse(request)).input, request.input);
    },
  };
}

export async function openAgentsFilterSession({ budget }) {
  const toAgentsItems = createCachingConverter(toAgentsItem);
  const filterInput = (await importAgentsIntegration()).foldbackInputFilter({ budget, summarize: false });
  const agent = { model: "gpt-5", tools: [], modelSettings: {} };
  return {
    setUpCall(body) {
      const modelData = { input: toAgentsItems(body.input) };
      return async () => assertCompacted((await filterInput({ modelData, agent })).input, modelData.input);
    },
  };
}
