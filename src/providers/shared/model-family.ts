export type ModelFamily = "claude" | "openai" | "gemini" | "mistral" | "deepseek" | "gemma" | "qwen" | "other";

/** The patterns are unanchored, because gateways and cloud platforms add prefixes and suffixes to model names. */
const FAMILIES: readonly (readonly [ModelFamily, RegExp])[] = [
  ["deepseek", /deepseek/i],
  ["gemma", /gemma/i],
  ["qwen", /qwen|qwq/i],
  ["mistral", /mi[sx]tral|magistral|ministral|codestral|devstral|pixtral/i],
  ["other", /gpt-oss|llama|kimi|glm|minimax|grok|mimo|\bnova\b|\bphi|command-|nemotron/i],
  ["claude", /claude|\b(opus|sonnet|haiku|fable|mythos)\b/i],
  ["gemini", /gemini/i],
  ["openai", /(^|[/:.])((chat)?gpt-\d|o\d\b|codex-)/i],
];

const VERSION = /(?:claude|opus|sonnet|haiku|fable|mythos|gemini)-v?(\d{1,2})(?!\d)(?:[-.](\d)(?!\d))?/i;

/** Returns undefined for an unrecognized name, such as a deployment alias. */
export function findModelFamily(model = ""): ModelFamily | undefined {
  return FAMILIES.find(([, pattern]) => pattern.test(model))?.[0];
}

/** Returns 4.5 for `claude-opus-4-5-20251101`, and Infinity (the newest) for a name without a version. */
export function getModelVersion(model = ""): number {
  const [, major, minor = "0"] = VERSION.exec(model) ?? [];
  return major === undefined ? Number.POSITIVE_INFINITY : Number(`${major}.${minor}`);
}
