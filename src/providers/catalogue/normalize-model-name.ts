/** The prefixes and suffixes that routers, cloud platforms and snapshots add to a model name, in removal order. */
const AFFIX_PATTERNS: readonly RegExp[] = [
  /^.*\//, // openai/…, models/…, an ARN
  /^(?:ft|openai|azure_openai|anthropic|google[-_]\w+|bedrock\w*|mistralai|deepseek|xai|groq):/,
  /^(?:[a-z-]+\.){1,2}(?=[a-z])/, // us.anthropic.…
  /[:@[].*$/, // …:0, …:free, …@20250929, …[1m]
  /(?<=^(?:claude|nova|llama|palmyra|pixtral|qwen).*)-v\d$/,
  /-20\d\d-?\d\d-?\d\d$/,
];

/** Converts any provider's id for `model` to its catalogue key. */
export function normalizeModelName(model: string): string {
  // The longest real ids are ARNs of about 150 characters.
  const id = model.slice(-256).toLowerCase();
  return AFFIX_PATTERNS.reduce((name, pattern) => name.replace(pattern, ""), id).replaceAll(".", "-");
}
