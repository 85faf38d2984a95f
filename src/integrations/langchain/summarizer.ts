import { CallbackManager } from "@langchain/core/callbacks/manager";
import { type AIMessage, type BaseMessage, HumanMessage, SystemMessage } from "@langchain/core/messages";
import type { RunnableInterface } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { formats } from "../../providers/registry.ts";
import { parseFinishReasons, type Summarize, type SummaryReply } from "../../providers/summarizer.ts";
import { withOutputLimit } from "./chat-model.ts";

export type ChatModel = Pick<RunnableInterface<BaseMessage[], AIMessage>, "invoke">;

/** A model adds its constructor's callbacks to a call by passing them to `copy`. */
class EmptyCallbackManager extends CallbackManager {
  override copy(): CallbackManager {
    return new EmptyCallbackManager();
  }
}

/** Hides the calls to `model` from its own callbacks, which may stream to the application's user. */
export function withoutCallbacks(model: ChatModel): ChatModel {
  return { invoke: (messages, config) => model.invoke(messages, { ...config, callbacks: new EmptyCallbackManager() }) };
}

/** Writes summaries with a LangChain chat model. */
export function langChainSummarizer(model: ChatModel): Summarize {
  return ({ system, prompt, maxTokens, signal }) =>
    requestSummary(withOutputLimit(model, maxTokens), [new SystemMessage(system), new HumanMessage(prompt)], signal);
}

/** Invokes `model` outside the current run, whose callbacks and streams a nested call would inherit. */
export async function requestSummary(
  model: ChatModel,
  messages: BaseMessage[],
  signal: AbortSignal,
): Promise<SummaryReply> {
  const response = await AsyncLocalStorageProviderSingleton.getInstance().run(undefined, () =>
    // Foldback has its own backoff, and LangChain's six retries would exceed the timeout.
    model.invoke(messages, { signal, runName: "foldback-summary", ...{ maxRetries: 0 } }),
  );
  const {
    finish_reason,
    finishReason,
    stop_reason,
    stopReason,
    done_reason,
    status,
    refusal,
  }: Record<string, unknown> = {
    ...response.additional_kwargs,
    ...response.response_metadata,
  };
  const reasons = [finish_reason, finishReason, stop_reason, stopReason, done_reason, status, refusal && "refusal"];
  return {
    text: response.text,
    finish: response.tool_calls?.length ? "tool-call" : parseFinishReasons(reasons),
    usage: formats.langchain.parseUsage(response),
  };
}
