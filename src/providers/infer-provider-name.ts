/** The first match applies. A Bedrock id has the model's vendor as a prefix. */
const PROVIDER_PATTERNS: readonly (readonly [pattern: RegExp, name: string])[] = [
  [/^arn:aws|(?:^|\.)(?:anthropic|amazon|meta|mistral|cohere|deepseek|openai)\./, "aws.bedrock"],
  [/claude/, "anthropic"],
  [/gemini/, "gcp.gen_ai"],
  [/(?:^|[/:])(?:gpt-\d|o\d)/, "openai"],
  [/grok/, "x_ai"],
  [/deepseek/, "deepseek"],
  [/stral/, "mistral_ai"],
  [/kimi/, "moonshot_ai"],
];

/** The provider that `model` suggests, as a value of OpenTelemetry's `gen_ai.provider.name`. */
export function inferProviderName(model = ""): string {
  return PROVIDER_PATTERNS.find(([pattern]) => pattern.test(model.toLowerCase()))?.[1] ?? "unknown";
}
