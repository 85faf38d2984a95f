import {
  type Model,
  type ModelProvider,
  type ModelRequest,
  type ModelResponse,
  type ModelSettings,
  NoopTrace,
  withTrace,
} from "@openai/agents";
import type { Usage } from "../../messages/message.ts";
import { pickInheritedFields } from "../../providers/http/pick-inherited-fields.ts";
import { isOpenAiReasoningModel } from "../../providers/openai-chat/summarizer.ts";
import {
  parseFinishReasons,
  type Summarize,
  type SummaryReply,
  type SummaryRequest,
} from "../../providers/summarizer.ts";
import { getErrorMessage } from "../../util/errors.ts";

export interface NamedModel {
  readonly model: Model;
  readonly name: string | undefined;
  /** Resolves other model names. */
  readonly provider?: ModelProvider | undefined;
}

type SummaryModelRequest = Omit<ModelRequest, "outputType" | "tracing"> & { readonly maxTokens: number };

/** Writes summaries with an Agents SDK model. */
export function agentsSummarizer(model: Model): Summarize {
  return (request) => summarizeTranscript({ model, name: findModelName(model) }, request);
}

/** Summarizes with the agent's model, unless the options name another. Its headers and query may contain its key. */
export function createAgentSummarizer(
  { model, name, provider }: Partial<NamedModel>,
  settings: ModelSettings,
): Summarize {
  const providerData = pickInheritedFields(settings.providerData ?? {});
  return async (request) => {
    const summaryModel = (request.model === name && model) || (await provider?.getModel(request.model));
    if (summaryModel) return summarizeTranscript({ model: summaryModel, name: request.model }, request, providerData);
    throw new Error(
      `"${request.model}" cannot be resolved. Pass a \`modelProvider\`, or the model object as \`model\`.`,
    );
  };
}

function summarizeTranscript(
  namedModel: NamedModel,
  { system, prompt, maxTokens, signal }: SummaryRequest,
  providerData?: ModelSettings["providerData"],
): Promise<SummaryReply> {
  return requestSummary(namedModel, {
    systemInstructions: system,
    input: [{ role: "user", content: prompt }],
    modelSettings: { store: false, providerData },
    tools: [],
    handoffs: [],
    maxTokens,
    signal,
  });
}

/** On Chat Completions the SDK sends the output limit as `max_tokens`, which OpenAI's reasoning models reject. */
export async function requestSummary(
  { model, name }: NamedModel,
  { maxTokens, ...request }: SummaryModelRequest,
): Promise<SummaryReply> {
  const requestWithLimit = (limitSettings: ModelSettings): Promise<SummaryReply> =>
    requestUntracedSummary(model, { ...request, modelSettings: { ...request.modelSettings, ...limitSettings } });
  const mayRejectMaxTokens =
    model.constructor.name.includes("ChatCompletions") && (!name || isOpenAiReasoningModel(name));
  if (!mayRejectMaxTokens) return requestWithLimit({ maxTokens });
  const providerData = { ...request.modelSettings.providerData, max_completion_tokens: maxTokens };
  return requestWithLimit({ maxTokens: undefined, providerData }).catch((error: unknown) => {
    if (!getErrorMessage(error).includes("max_completion_tokens")) throw error;
    return requestWithLimit({ maxTokens });
  });
}

async function requestUntracedSummary(
  model: Model,
  request: Omit<SummaryModelRequest, "maxTokens">,
): Promise<SummaryReply> {
  const { output, usage, providerData } = await withTrace(new NoopTrace(), () =>
    model.getResponse({ ...request, outputType: "text", tracing: false }),
  );
  const messages = output.flatMap((item) => ("role" in item && item.role === "assistant" ? item : []));
  const finish = parseFinishReasons([
    providerData?.status,
    providerData?.choices?.[0]?.finish_reason,
    ...messages.flatMap(({ status, content }) => [status, ...content.map(({ type }) => type)]),
  ]);
  return {
    text: messages
      .flatMap(({ content }) => content.map((part) => (part.type === "output_text" ? part.text : "")))
      .join(""),
    finish: output.some((item) => "callId" in item) ? "tool-call" : finish,
    usage: parseUsage(usage),
  };
}

type TokenCounts = Pick<ModelResponse["usage"], "inputTokens" | "outputTokens"> & {
  readonly inputTokensDetails?: Record<string, number> | Record<string, number>[];
};

export function parseUsage({ inputTokens, outputTokens, inputTokensDetails = [] }: TokenCounts): Usage {
  return { inputTokens, outputTokens, cachedTokens: [inputTokensDetails].flat()[0]?.cached_tokens };
}

/** Only some of the SDK's models expose their name. */
export function findModelName(model: object): string | undefined {
  const { _model: name }: { _model?: unknown } = model;
  return typeof name === "string" ? name : undefined;
}
