import type { LanguageModel } from "ai";
import { isModelSpecificSetting, omitSettings } from "../../model-call/framework/settings.ts";
import { parseFinishReasons, type Summarize, type SummaryReply } from "../../providers/summarizer.ts";
import {
  type CallOptions,
  type GenerateResult,
  type Model,
  parseUsage,
  resolveModel,
  type StreamResult,
} from "./model.ts";

export type SummarizerSettings = Pick<CallOptions, "headers" | "providerOptions">;

/** Writes summaries with an AI SDK model. The model is called directly, so no callback or telemetry sees it. */
export function aiSdkSummarizer(model: LanguageModel, settings: SummarizerSettings = {}): Summarize {
  return async ({ system, prompt, maxTokens, signal }) =>
    parseSummaryResult(
      await resolveModel(model).doGenerate({
        ...settings,
        prompt: [
          { role: "system", content: system },
          { role: "user", content: [{ type: "text", text: prompt }] },
        ],
        maxOutputTokens: maxTokens,
        abortSignal: signal,
      }),
    );
}

/** Whether the provider option `option` lets the provider run tools itself. */
export function enablesProviderTools(option: string): boolean {
  return option === "mcpServers" || option === "container";
}

/** Summarizes with `model`, or with the model that the options name, using the call's headers and provider options. */
export function createCallSummarizer(model: Model, { headers, providerOptions = {} }: SummarizerSettings): Summarize {
  return (request) => {
    const { model: name = model.modelId } = request;
    const isSameModel = name === model.modelId;
    const retainedOptions = Object.entries(providerOptions).map(([provider, options]) => [
      provider,
      omitSettings(
        options ?? {},
        (option) => enablesProviderTools(option) || (!isSameModel && isModelSpecificSetting(option)),
      ),
    ]);
    const settings = { headers, providerOptions: Object.fromEntries(retainedOptions) };
    return aiSdkSummarizer(isSameModel ? model : copyModelWithId(model, name), settings)(request);
  };
}

/** Returns a model with the provider and settings of `model`, and `name` as its id. */
function copyModelWithId(model: Model, name: string): Model {
  // A provider's class reads `modelId` on each call. A wrapper is a plain object that delegates to the original model.
  const prototype = Object.getPrototypeOf(model);
  if (prototype === Object.prototype) {
    throw new Error(`A wrapped model cannot be changed to "${name}". Pass the summary model object as \`model\`.`);
  }
  // A copy, because the SDK's adapter for an older provider binds its methods to the original.
  return Object.assign(Object.create(prototype), model, { modelId: name });
}

/** A provider may serialize a streamed request differently, so only another stream matches its cache and signatures. */
export async function readSummaryStream({ stream }: StreamResult): Promise<SummaryReply> {
  const content: GenerateResult["content"] = [];
  for await (const part of stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta") content.push({ type: "text", text: part.delta });
    if (part.type === "tool-call") content.push(part);
    if (part.type === "finish") return parseSummaryResult({ ...part, content });
  }
  return { text: "", finish: "length" };
}

export function parseSummaryResult({
  content,
  finishReason,
  usage,
}: Pick<GenerateResult, "content" | "finishReason" | "usage">): SummaryReply {
  const finish = parseFinishReasons([finishReason.unified ?? finishReason, finishReason.raw]);
  return {
    text: content.map((part) => (part.type === "text" ? part.text : "")).join(""),
    finish: content.some(({ type }) => type === "tool-call") ? "tool-call" : finish,
    usage: parseUsage({ usage }),
  };
}
