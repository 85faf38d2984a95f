import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { isModelSpecificSetting, omitSettings } from "../../model-call/framework/settings.ts";

/** The field names that provider classes use for the output token limit. */
const OUTPUT_LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict"];

/** The wrapper that `withConfig` and `initChatModel` put around a chat model. */
interface ModelWrapper {
  readonly bound?: ModelWrapper;
  readonly withConfig?: (config: object) => ModelWrapper;
  readonly _getModelInstance?: () => Promise<object>;
}

interface ModelSettings {
  readonly fields?: object;
  readonly defaultOptions?: object;
  readonly thinking?: { readonly budget_tokens?: number };
  readonly additionalModelRequestFields?: Pick<ModelSettings, "thinking">;
}

/** Returns the chat model that a run calls. `configurable` may select the model, the key and the host. */
export async function unwrapModel(model: object, configurable: object | undefined): Promise<BaseChatModel> {
  const wrapper: ModelWrapper = model;
  const inner = wrapper._getModelInstance
    ? await wrapper.withConfig?.({ configurable }).bound?._getModelInstance?.()
    : wrapper.bound;
  return inner ? unwrapModel(inner, configurable) : (model as BaseChatModel);
}

export function findModelName(model: object): string | undefined {
  const fields: { model?: unknown; modelName?: unknown } = model;
  return [fields.model, fields.modelName].find((name) => typeof name === "string");
}

/** Returns the same provider's model `requestedName`, which may have a prefix as in `openai:gpt-5-mini`. */
export function withModelName(model: BaseChatModel, requestedName: string | undefined): BaseChatModel {
  const prefix = `${model.lc_namespace.at(-1)}:`;
  const name = requestedName?.startsWith(prefix) ? requestedName.slice(prefix.length) : requestedName;
  if (name === findModelName(model)) return model;
  if (!isCopyable(model)) {
    throw new Error(`This model class cannot be changed to "${name}". Pass the summary model object as \`model\`.`);
  }
  return copyModel(model, {
    ...omitSettings(getConstructorFields(model), isModelSpecificSetting),
    model: name,
    modelName: name,
  });
}

/** Returns `model` with an output limit, if it is copyable. LangChain has no per-call setting for that. */
export function withOutputLimit<Model extends object>(model: Model, maxTokens: number): Model | BaseChatModel {
  const limitField = OUTPUT_LIMIT_FIELDS.find((name) => name in model);
  if (!limitField || !isCopyable(model)) return model;
  const { additionalModelRequestFields, thinking = additionalModelRequestFields?.thinking } = model as ModelSettings;
  const fields = { ...getConstructorFields(model), maxCompletionTokens: undefined };
  return copyModel(model, { ...fields, [limitField]: maxTokens + (thinking?.budget_tokens ?? 0) });
}

/**
 * A provider's class declares its name and can be rebuilt from its fields. A subclass's copy might call another host.
 */
function isCopyable(model: object): model is BaseChatModel {
  const Model = model.constructor as typeof BaseChatModel;
  const declaresName = "_llmType" in model && Model.lc_name !== BaseChatModel.lc_name;
  return declaresName && Model.name.replace(/^Azure/, "").startsWith(Model.lc_name().replace(/^Azure/, ""));
}

function getConstructorFields(model: BaseChatModel): object {
  return (model as ModelSettings).fields ?? model.lc_kwargs;
}

function copyModel(model: BaseChatModel, fields: object): BaseChatModel {
  const Model = model.constructor as new (fields: object) => BaseChatModel;
  const { defaultOptions } = model as ModelSettings;
  const options = defaultOptions && { defaultOptions: { ...defaultOptions, callbacks: undefined } };
  return Object.assign(new Model(fields), options);
}
