import { jsonSchema, type Tool } from "ai";
import type { Result } from "../../compactor/compactor.ts";
import { isRecallTool } from "../../messages/recall-tool-name.ts";
import { registerRecallCall, resolveRecallCall } from "../../model-call/pending-recall-calls.ts";
import type { RecallQuery } from "../../retrieval/recall-query.ts";
import { RECALL_TOOL } from "../../retrieval/recall-tool.ts";
import type { GenerateResult, StreamPart } from "./model.ts";

/** Spread this into `tools`. It recalls from the conversation whose model called it. */
export const recallTools: Readonly<Record<typeof RECALL_TOOL.name, Tool<RecallQuery, string>>> = {
  [RECALL_TOOL.name]: {
    description: RECALL_TOOL.description,
    inputSchema: jsonSchema(RECALL_TOOL.parameters),
    // Strict mode would make every argument required.
    strict: false,
    execute: (query, { toolCallId }) => resolveRecallCall({ callId: toolCallId, query }),
  },
};

export async function registerRecallPart(
  part: GenerateResult["content"][number] | StreamPart,
  result: Result<unknown>,
): Promise<void> {
  if (part.type !== "tool-call" || !isRecallTool(part.toolName)) return;
  let query: RecallQuery;
  try {
    query = { ...JSON.parse(part.input.trim() || "{}") };
  } catch {
    // The SDK reports unparsable arguments to the model, and runs no tool.
    return;
  }
  await registerRecallCall({ callId: part.toolCallId, query }, result);
}
