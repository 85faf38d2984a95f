import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { type ToolRunnableConfig, tool } from "@langchain/core/tools";
import type { Result } from "../../compactor/compactor.ts";
import { isRecallTool } from "../../messages/recall-tool-name.ts";
import { computeCallKey, registerRecallCall, resolveRecallCall } from "../../model-call/pending-recall-calls.ts";
import type { RecallQuery } from "../../retrieval/recall-query.ts";
import { RECALL_TOOL } from "../../retrieval/recall-tool.ts";
import { asJsonObject, asString } from "../../util/json.ts";

/** The field of `response_metadata` that has the answers to the message's recall calls, by call key. */
const ANSWERS_FIELD = "foldback_recalled";

interface AgentToolConfig extends ToolRunnableConfig {
  readonly state?: { readonly messages?: readonly BaseMessage[] };
}

export const recallTool = tool(
  (query, { toolCall, configurable, state }: AgentToolConfig) => {
    const call = { callId: toolCall?.id, query: query as RecallQuery };
    const response = state?.messages?.findLast((message) => AIMessage.isInstance(message));
    const savedAnswer = asString(asJsonObject(response?.response_metadata[ANSWERS_FIELD])[computeCallKey(call)]);
    return resolveRecallCall({ ...call, threadId: configurable?.thread_id }, savedAnswer);
  },
  // LangChain's validator mutates the schema.
  { name: RECALL_TOOL.name, description: RECALL_TOOL.description, schema: structuredClone(RECALL_TOOL.parameters) },
);

/**
 * An interrupt delays all tools of a response, and the run may resume in a process that has neither `result` nor its
 * store. So the answers go into `response`, which the graph saves. The registration serves a middleware that rebuilds it.
 */
export async function answerRecallCalls(
  response: AIMessage,
  result: Result<unknown>,
  threadId: unknown,
): Promise<void> {
  const answers: Record<string, string | undefined> = {};
  for (const { id: callId, args: query } of response.tool_calls?.filter(({ name }) => isRecallTool(name)) ?? []) {
    // After a failure, the tool tries again and reports the error.
    answers[computeCallKey({ callId, query })] = await result.recall(query).catch(() => undefined);
    response.response_metadata[ANSWERS_FIELD] = answers;
    await registerRecallCall({ callId, query, threadId }, result);
  }
}
