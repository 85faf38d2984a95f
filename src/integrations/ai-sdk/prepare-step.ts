import { type LanguageModel, wrapLanguageModel } from "ai";
import { type AiSdkOptions, foldbackMiddleware } from "./middleware.ts";
import { resolveModel } from "./model.ts";

/**
 * A `prepareStep` callback. It replaces the step's model, not its messages: only the model receives the system prompt,
 * the tools, the usage and provider errors, and the run's history stays complete.
 */
export function foldbackPrepareStep(
  options: AiSdkOptions = {},
): (step: { readonly model: LanguageModel }) => { model: LanguageModel } {
  const middleware = foldbackMiddleware(options);
  return ({ model }) => ({ model: wrapLanguageModel({ model: resolveModel(model), middleware }) });
}
