import { gateway, type LanguageModel, type wrapLanguageModel } from "ai";
import type { Usage } from "../../messages/message.ts";
import { formats } from "../../providers/registry.ts";

// Derived from `ai`, so that the types match the installed major version.
export type Model = ReturnType<typeof wrapLanguageModel>;
export type CallOptions = Parameters<Model["doGenerate"]>[0];
export type GenerateResult = Awaited<ReturnType<Model["doGenerate"]>>;
export type StreamResult = Awaited<ReturnType<Model["doStream"]>>;
export type StreamPart = StreamResult["stream"] extends ReadableStream<infer Part> ? Part : never;

/** The casts are safe because the SDK adapts a model of an older specification before a middleware receives it. */
export function resolveModel(model: LanguageModel): Model {
  return typeof model === "string"
    ? ((globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) as Model)
    : (model as Model);
}

export const parseUsage = (response: Pick<GenerateResult, "usage">): Usage | undefined =>
  formats["ai-sdk"].parseUsage(response);
