import { AIMessage, SystemMessage } from "@langchain/core/messages";
import { createSummarizationMiddleware } from "deepagents";
import { definePeerAdapter } from "../define-peer-adapter.mjs";
import { createStubModel, fromLangChainMessage, toLangChainMessage } from "./langchain-messages.mjs";

/** The middleware creates its history file with `write`, and appends to it with `downloadFiles` and `uploadFiles`. */
function createMemoryBackend() {
  const bytesByPath = new Map();
  function saveFile(path, bytes) {
    bytesByPath.set(path, bytes);
    return { path };
  }
  const loadFile = (path) =>
    bytesByPath.has(path) ? { path, content: bytesByPath.get(path) } : { path, error: "file_not_found" };
  return {
    write: async (path, text) => saveFile(path, new TextEncoder().encode(text)),
    uploadFiles: async (files) => files.map(([path, bytes]) => saveFile(path, bytes)),
    downloadFiles: async (paths) => paths.map(loadFile),
  };
}

/** The deepagents state contains the full history and the latest summary. */
export const createAdapter = definePeerAdapter(({ systemPrompt, stopwatch, window, summarize }) => {
  const middleware = createSummarizationMiddleware({ backend: createMemoryBackend() });
  const state = { messages: [] };
  const { messages } = state;
  const request = {
    messages,
    state,
    model: createStubModel({ window, summarize }),
    systemMessage: new SystemMessage(systemPrompt),
    tools: [],
  };
  const response = new AIMessage("");
  return async (newMessages) => {
    messages.push(...newMessages.map(toLangChainMessage));
    let sentMessages;
    const handleModelCall = (modelCall) => {
      sentMessages = modelCall.messages;
      return response;
    };
    const { update } = await stopwatch.measureTime(() => middleware.wrapModelCall(request, handleModelCall));
    Object.assign(state, update);
    return sentMessages.map(fromLangChainMessage);
  };
});
