import { summarizationMiddleware } from "langchain";
import { definePeerAdapter } from "../define-peer-adapter.mjs";
import { createStubModel, fromLangChainMessage, toLangChainMessage } from "./langchain-messages.mjs";

/** The middleware has no default trigger, and never summarizes without one. */
const TRIGGER = { fraction: 0.8 };

export const createAdapter = definePeerAdapter(({ settings, stopwatch, window, summarize }) => {
  const model = createStubModel({ window, summarize });
  const middleware = summarizationMiddleware({ model, trigger: TRIGGER, ...settings });
  const runtime = { context: middleware.contextSchema.parse({}) };
  let messages = [];
  return async (newMessages) => {
    messages.push(...newMessages.map(toLangChainMessage));
    const update = await stopwatch.measureTime(() => middleware.beforeModel({ messages }, runtime));
    if (update) messages = update.messages.filter(({ type }) => type !== "remove");
    return messages.map(fromLangChainMessage);
  };
});
