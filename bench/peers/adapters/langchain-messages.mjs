import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { extractText } from "../../support/transcripts.mjs";

const ROLES_BY_TYPE = { ai: "assistant", human: "user", system: "system", tool: "tool" };

export function toLangChainMessage({ role, text: content, calls, callId, toolName, usage }) {
  // LangGraph's state assigns an id to each message.
  const fields = { id: crypto.randomUUID(), content };
  if (role === "tool") return new ToolMessage({ ...fields, tool_call_id: callId, name: toolName });
  if (role !== "assistant") return role === "user" ? new HumanMessage(fields) : new SystemMessage(fields);
  return new AIMessage({
    ...fields,
    tool_calls: calls.map(({ id, name, input }) => ({ type: "tool_call", id, name, args: input })),
    usage_metadata: usage && {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  });
}

export const fromLangChainMessage = ({ type, content, tool_calls, tool_call_id }) => ({
  role: ROLES_BY_TYPE[type],
  text: extractText(content),
  calls: tool_calls?.map(({ id, name, args }) => ({ id, name, input: args })),
  callId: tool_call_id,
});

export const createStubModel = ({ window, summarize }) => ({
  profile: { maxInputTokens: window },
  async invoke(input) {
    const prompt = typeof input === "string" ? input : input.map(({ content }) => extractText(content)).join("\n");
    return new AIMessage(await summarize(prompt));
  },
});
