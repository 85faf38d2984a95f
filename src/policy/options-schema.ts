import * as z from "zod/mini";

function defineOption<Schema extends z.ZodMiniType>(schema: Schema, description: string): z.ZodMiniOptional<Schema> {
  return z.optional(schema).check(z.describe(description));
}

const nonNegativeInt = z.int().check(z.gte(0));
const positiveInt = z.int().check(z.gte(1));
const fraction = z.number().check(z.gte(0), z.lte(1));
const price = z.number().check(z.gte(0));
const nonEmptyString = z.string().check(z.minLength(1));
const disabled = z.literal(false);
const tokenTrigger = z.union([nonNegativeInt, disabled]);
const countTrigger = z.union([positiveInt, disabled]);

const modelEntry = z.strictObject({
  window: defineOption(positiveInt, "The context window, in tokens."),
  baseUrl: defineOption(nonEmptyString, "The entry applies only to requests for this base URL."),
  prices: defineOption(
    z.strictObject({ input: price, output: price, cacheRead: z.optional(price), cacheWrite: z.optional(price) }),
    "US dollars per million tokens. Without a cache read price, the model has no cache.",
  ),
  cacheTtlMs: defineOption(nonNegativeInt, "The idle time after which the prompt cache expires, in milliseconds."),
});

const toolEntry = z.strictObject({
  kind: z.enum(["read", "update", "delete", "search", "shell", "fetch", "plan", "skill", "other"]),
  target: defineOption(nonEmptyString, "The argument that contains the path, command, pattern or URL."),
});

/** Every option that is plain data, and can therefore come from code, a file or the environment. */
export const optionsSchema = z.strictObject({
  budget: defineOption(
    z.union([positiveInt, z.literal("auto")]),
    'The token limit of a request, capped to the window, which is the default. "auto" folds when that saves money.',
  ),
  preset: defineOption(z.enum(["forge", "compression", "headroom"]), "The base policy: another system's defaults."),
  enabled: defineOption(z.boolean(), "When false, requests are never modified."),
  window: defineOption(
    positiveInt,
    "The model's context window, in tokens. Overrides the catalogue; with the headroom preset, applies only to models that are not in the catalogue.",
  ),
  replyTokens: defineOption(nonNegativeInt, "Tokens reserved for the response. Default: the request's limit."),
  models: defineOption(z.record(nonEmptyString, modelEntry), "Catalogue entries to add or override, by model name."),

  tokenThreshold: defineOption(tokenTrigger, "Compact when the token count is at least this value."),
  tokenThresholdPercentage: defineOption(
    z.union([fraction, disabled]),
    "The token threshold as a fraction of the window. The lower of the two applies.",
  ),
  triggerTokens: defineOption(
    tokenTrigger,
    "Compact when the token count exceeds this value. If it is at least the window, half the window is used.",
  ),
  minRemaining: defineOption(tokenTrigger, "Compact when at most this many tokens remain under the ceiling."),
  turnThreshold: defineOption(countTrigger, "Compact at this many user messages."),
  messageThreshold: defineOption(countTrigger, "Compact at this many messages of any role."),
  onTurnEnd: defineOption(z.boolean(), "Compact when the last message is a user message."),

  retentionWindow: defineOption(nonNegativeInt, "The number of newest messages to retain verbatim."),
  keepRecentMessages: defineOption(nonNegativeInt, "An alias of the retention window."),
  keepRecentTokens: defineOption(nonNegativeInt, "The minimum number of newest tokens to retain verbatim."),
  keepRecentTurns: defineOption(nonNegativeInt, "The number of newest turns to retain, regardless of their size."),
  evictionWindow: defineOption(fraction, "The maximum fraction of the context's tokens that one compaction removes."),

  carryReasoning: defineOption(z.boolean(), "Carry the last folded reasoning forward. Default: true."),
  template: defineOption(nonEmptyString, "A Mustache template for the digest."),
  workingDirectory: defineOption(nonEmptyString, "The prefix that the digest strips from paths. Default: inferred."),
  tools: defineOption(z.record(nonEmptyString, toolEntry), "Custom tools' kinds, by name, for the digest."),
  retainTools: defineOption(z.array(nonEmptyString), "Names or globs of tools whose calls always stay in the digest."),
  dropTools: defineOption(z.array(nonEmptyString), "Names or globs of tools whose calls never appear in the digest."),
  retrievalTokens: defineOption(
    nonNegativeInt,
    "The most tokens of folded text to retrieve for a question. 0 disables retrieval, as presets do.",
  ),
  embeddingUrl: defineOption(
    nonEmptyString,
    "The base URL of an OpenAI-compatible embeddings endpoint, for retrieval by meaning.",
  ),
  embeddingModel: defineOption(
    nonEmptyString,
    "The embedding model. Stored embeddings are reused only under the same name.",
  ),
  embeddingKeyVariable: defineOption(
    nonEmptyString,
    "The environment variable that contains the embeddings endpoint's API key.",
  ),
  persistentTags: defineOption(
    z.array(nonEmptyString),
    "XML tags whose newest content stays verbatim through every fold.",
  ),
  ephemeralTags: defineOption(
    z.array(nonEmptyString),
    "XML tags whose content is dropped at a fold, such as a clock's.",
  ),

  model: defineOption(nonEmptyString, "The model that writes the summary. The default is the request's model."),
  maxTokens: defineOption(nonNegativeInt, "The maximum length of a summary, in tokens."),
  maxSummaryChars: defineOption(nonNegativeInt, "A summary's maximum characters. With 0, no model is called."),
  maxTranscriptChars: defineOption(positiveInt, "The maximum transcript characters in one summary request."),
  summaryUrl: defineOption(nonEmptyString, "The base URL of the summarizer's endpoint."),
  summaryApi: defineOption(
    z.enum(["openai", "anthropic"]),
    "The protocol of the summarizer's endpoint. The default is inferred from its host.",
  ),
  summaryKeyVariable: defineOption(nonEmptyString, "The environment variable with the summarizer's API key."),
  summaryPrompt: defineOption(
    nonEmptyString,
    "Instructions for the summarizer. They replace the default instructions.",
  ),
  summaryWindow: defineOption(positiveInt, "The summarizer's context window. Default: from the catalogue."),
  redactSecrets: defineOption(
    z.boolean(),
    "Remove credentials from text that is sent to a separate summarizer. The default is true.",
  ),
  summaryTimeoutMs: defineOption(positiveInt, "The timeout for a summary, in milliseconds."),
  waitForSummary: defineOption(z.boolean(), "Await the summary at a fold, for short-lived processes."),
  summarize: defineOption(disabled, "False disables summaries. In code it also accepts a function."),
});

export type PolicyOptions = z.infer<typeof optionsSchema>;
