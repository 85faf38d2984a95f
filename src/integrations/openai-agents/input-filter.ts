import {
  type AgentInputItem,
  type CallModelInputFilter,
  type CallModelInputFilterArgs,
  getDefaultModel,
  type ModelInputData,
} from "@openai/agents";
import { formats } from "../../providers/registry.ts";
import { buildResponsesBody } from "./body.ts";
import { type AgentsOptions, resolveAgentsOptions } from "./model.ts";
import { registerRunResult } from "./recall-tool.ts";
import { createAgentSummarizer, findModelName } from "./summarizer.ts";

export type InputFilterOptions<Context = unknown> = AgentsOptions<CallModelInputFilterArgs<Context>>;

/**
 * A `callModelInputFilter`. A filter never receives the response, so usage and overflow need `foldbackModelProvider`.
 */
export function foldbackInputFilter<Context = unknown>(
  options: InputFilterOptions<Context> = {},
): CallModelInputFilter<Context> {
  const getCallOptions = resolveAgentsOptions(options);
  const provider = options.modelProvider;

  const filterInput = async (call: CallModelInputFilterArgs<Context>): Promise<ModelInputData> => {
    const { modelData, agent } = call;
    if (continuesOnServer(modelData.input)) return modelData;
    const { tools, modelSettings } = agent;
    const name = typeof agent.model === "string" ? agent.model || getDefaultModel() : findModelName(agent.model);
    const model = typeof agent.model === "string" ? undefined : agent.model;
    // A filter cannot access the runner's provider, and a default could send the conversation to another host.
    const hasSummaryModel = model || provider || options.model;
    const defaultSummarizer = hasSummaryModel
      ? { summarize: createAgentSummarizer({ model, name, provider }, modelSettings) }
      : undefined;
    const body = buildResponsesBody({
      input: modelData.input,
      systemInstructions: modelData.instructions,
      tools,
      modelSettings,
    });
    const { compactor, ...callOptions } = getCallOptions(call);
    const result = await compactor.prepare(body, {
      ...callOptions,
      format: "openai-responses",
      model: name,
      defaultSummarizer,
      bestEffort: true,
      isResultHidden: true,
    });
    registerRunResult(result);
    return { ...modelData, input: result.request.input as AgentInputItem[] };
  };
  // No item is mutated, so the SDK need not copy the history for each call.
  return Object.assign(filterInput, { preserveInputIdentity: true });
}

/**
 * A filter does not receive `previousResponseId` or `conversationId`. With either, it receives results without calls.
 */
function continuesOnServer(input: readonly AgentInputItem[]): boolean {
  const getRole = (item: AgentInputItem): string => formats["openai-responses"].parseMessage(item).role;
  return input.every((item) => getRole(item) !== "assistant") && input.some((item) => getRole(item) === "tool");
}
