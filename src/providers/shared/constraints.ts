import type { ProviderConstraints } from "../format.ts";
import { findModelFamily, getModelVersion } from "./model-family.ts";

const MEGABYTE = 1_000_000;
const LAST_UNBOUND_CLAUDE_VERSION = 5;
const FIRST_MILLION_TOKEN_CLAUDE_VERSION = 4.6;
/** The number of newest messages searched for Claude's thinking blocks if the model family is unknown. */
const MAX_SEARCHED_MESSAGES = 64;

const OPENAI_CONSTRAINTS: ProviderConstraints = {
  requiresAlternatingRoles: false,
  reasoning: "fixed",
  maxBytes: 50 * MEGABYTE,
  maxImages: 1500,
};
/** Many chat templates reject consecutive user messages. */
const TEMPLATE_CONSTRAINTS: ProviderConstraints = { requiresAlternatingRoles: true, reasoning: "fixed" };

export function getHostname(baseUrl: string | undefined): string {
  return (baseUrl && URL.parse(baseUrl)?.hostname) || "";
}

export function getGeminiConstraints(baseUrl: string | undefined): ProviderConstraints {
  const maxBytes = getHostname(baseUrl).startsWith("firebase") ? 20 * 2 ** 20 : 100 * MEGABYTE;
  return { requiresAlternatingRoles: true, reasoning: "fixed", maxBytes };
}

/** `host` is any string that may contain the name of the cloud platform that serves `model`. */
function getClaudeConstraints(model: string | undefined, host: string): ProviderConstraints {
  const version = getModelVersion(model);
  const hasLargeWindow = version >= FIRST_MILLION_TOKEN_CLAUDE_VERSION && Number.isFinite(version);
  return {
    requiresAlternatingRoles: false,
    reasoning: version <= LAST_UNBOUND_CLAUDE_VERSION ? "portable" : "bound",
    maxBytes: (/bedrock|anthropic\.claude/.test(host) ? 20 : /vertex|aiplatform|@/.test(host) ? 30 : 32) * MEGABYTE,
    maxImages: hasLargeWindow ? 600 : 100,
    manyImages: { count: 20, maxSide: 2000 },
  };
}

/** The constraints of the model's family, for formats that serve several providers. */
export function getModelConstraints(model: string | undefined, baseUrl?: string): ProviderConstraints {
  const family = findModelFamily(model);
  if (family === "claude") return getClaudeConstraints(model, `${getHostname(baseUrl)} ${model}`);
  if (family === "gemini") return getGeminiConstraints(baseUrl);
  return family === "openai" ? OPENAI_CONSTRAINTS : TEMPLATE_CONSTRAINTS;
}

/** For formats in which a model of unknown family is assumed to be Claude. */
export function getConstraintsAssumingClaude(model: string | undefined, host: string): ProviderConstraints {
  return (findModelFamily(model) ?? "claude") === "claude"
    ? getClaudeConstraints(model, `${host} ${model}`)
    : getModelConstraints(model);
}

interface InferenceInput<Native> {
  readonly model: string | undefined;
  readonly baseUrl: string | undefined;
  readonly messages: readonly Native[];
  hasClaudeThinking(native: Native): boolean;
}

/** For formats in which Claude may have any alias: signed thinking in `messages` identifies it. */
export function inferConstraints<Native>({
  model,
  baseUrl,
  messages,
  hasClaudeThinking,
}: InferenceInput<Native>): ProviderConstraints {
  const isClaude =
    findModelFamily(model) === undefined && messages.slice(-MAX_SEARCHED_MESSAGES).some(hasClaudeThinking);
  return isClaude ? { ...TEMPLATE_CONSTRAINTS, reasoning: "bound" } : getModelConstraints(model, baseUrl);
}

/** Gemini accepts this placeholder instead of a call's required signature. */
export const PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator";

/** Mistral's API, chat templates that count roles, and Llama on Bedrock reject user text directly after results. */
export function getResponseAfterResults(
  model: string | undefined,
  buildResponse: (text: string) => unknown,
): Pick<ProviderConstraints, "responseAfterResults"> {
  const family = findModelFamily(model);
  const isRequired = family === "mistral" || family === "gemma" || model?.includes("meta.llama");
  return isRequired ? { responseAfterResults: buildResponse("Noted.") } : {};
}
