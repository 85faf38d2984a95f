import { getCurrentSpan, type Tool, tool } from "@openai/agents";
import type { Result } from "../../compactor/compactor.ts";
import { UNMATCHED_RECALL_TEXT } from "../../model-call/pending-recall-calls.ts";
import type { RecallQuery } from "../../retrieval/recall-query.ts";
import { RECALL_TOOL } from "../../retrieval/recall-tool.ts";

const resultsByRun = new WeakMap<object, Result<unknown>>();

/** Add this to an agent's `tools`. It recalls from the run whose model called it. */
export const recallTool: Tool = tool({
  name: RECALL_TOOL.name,
  description: RECALL_TOOL.description,
  // Strict mode would make every argument required.
  strict: false,
  parameters: {
    type: "object",
    properties: RECALL_TOOL.parameters.properties as Record<string, object>,
    required: [],
    additionalProperties: true,
  },
  execute: (query) =>
    resultsByRun.get(findEnclosingSpan(["agent"]) ?? {})?.recall(query as RecallQuery) ?? UNMATCHED_RECALL_TEXT,
});

export function registerRunResult(result: Result<unknown>): void {
  // A model call made by a tool or a guardrail belongs to another conversation.
  const run = findEnclosingSpan(["agent", "function", "guardrail"]);
  if (run?.type === "agent") resultsByRun.set(run, result);
}

/**
 * An agent's span is the only object that is shared by the model calls and tool calls of exactly one run; a context or
 * a trace can serve many runs. The span also exists when tracing is disabled.
 */
function findEnclosingSpan(types: readonly string[]): { readonly type: string } | undefined {
  let span = getCurrentSpan() ?? undefined;
  while (span && !types.includes(span.spanData.type)) span = span.previousSpan;
  return span?.spanData;
}
