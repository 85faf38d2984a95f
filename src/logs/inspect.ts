import { createCompactor } from "../compactor/create-compactor.ts";
import type { Report } from "../compactor/report.ts";
import { describeToolCall } from "../digest/extract/describe-tool-call.ts";
import type { PolicyOptions } from "../policy/options-schema.ts";
import { detectFormat } from "../providers/detect-format.ts";
import type { Format, FormatName, Problem } from "../providers/format.ts";
import type { ValidateOptions } from "../providers/validate.ts";
import { CannotFitError, type RequiredTokenBreakdown } from "../util/errors.ts";
import { measureTokenUsage, type TokenUsageItem, type TokenUsageKind } from "./measure-token-usage.ts";

export interface InspectOptions extends ValidateOptions {
  readonly policy?: PolicyOptions;
}

interface ToolResultUsage {
  readonly tool: string;
  readonly results: number;
  readonly tokens: number;
}

export interface Inspection {
  readonly format: FormatName;
  readonly model: string | undefined;
  readonly messages: number;
  readonly tokens: Readonly<Record<TokenUsageKind | "total", number>>;
  /** Sorted by `tokens`, descending. */
  readonly resultsByTool: readonly ToolResultUsage[];
  readonly largest: readonly TokenUsageItem[];
  readonly problems: readonly Problem[];
  /** The report that `prepare` would return, or the error that it would throw. */
  readonly policy:
    | Report
    | { readonly action: "cannot-fit"; readonly message: string; readonly sizes: RequiredTokenBreakdown };
}

const KINDS: readonly TokenUsageKind[] = [
  "system",
  "tools",
  "user",
  "assistant",
  "reasoning",
  "calls",
  "results",
  "media",
  "other",
];
const MAX_LARGEST_ITEMS = 10;
const MAX_LABEL_LENGTH = 200;

/** Reports a request's token usage, its problems and a policy's effect. It calls no model and stores nothing. */
export async function inspect(request: unknown, options: InspectOptions = {}): Promise<Inspection> {
  const format = detectFormat(request, options.format);
  // A separate function, so that its data for each message is released before the simulation.
  const usage = summarizeRequest(request, format, options);
  return { ...usage, policy: await simulatePolicy(request, { ...options, format: format.name }) };
}

function summarizeRequest(request: unknown, format: Format, options: InspectOptions): Omit<Inspection, "policy"> {
  const { messages, model = options.model } = format.getRequestFields(request);
  const items = measureTokenUsage(request, { format, model });
  const tokensByKind = KINDS.map((kind) => [kind, sumTokens(items.filter((item) => item.kind === kind))] as const);
  return {
    format: format.name,
    model,
    messages: messages.length,
    tokens: {
      total: tokensByKind.reduce((sum, [, tokens]) => sum + tokens, 0),
      ...(Object.fromEntries(tokensByKind) as Record<TokenUsageKind, number>),
    },
    resultsByTool: groupResultsByTool(items),
    largest: items
      .filter(({ label, kind, tokens }) => tokens > 0 && (label || kind !== "other"))
      .sort(compareByTokensDescending)
      .slice(0, MAX_LARGEST_ITEMS)
      .map(({ call, ...item }) => ({
        ...item,
        tokens: Math.round(item.tokens),
        label: ((call && describeToolCall(call, options.policy?.tools).target) || item.label)
          .slice(0, MAX_LABEL_LENGTH)
          .toWellFormed(),
      })),
    problems: format.validateRequest(request, model),
  };
}

const sumTokens = (items: readonly TokenUsageItem[]): number =>
  Math.round(items.reduce((sum, { tokens }) => sum + tokens, 0));

const compareByTokensDescending = (a: { tokens: number }, b: { tokens: number }): number => b.tokens - a.tokens;

function groupResultsByTool(items: readonly TokenUsageItem[]): ToolResultUsage[] {
  const results = items.filter(({ kind }) => kind === "results");
  return [...Map.groupBy(results, ({ tool = "" }) => tool)]
    .map(([tool, group]) => ({ tool, results: group.length, tokens: sumTokens(group) }))
    .sort(compareByTokensDescending);
}

async function simulatePolicy(request: unknown, { policy, ...options }: InspectOptions): Promise<Inspection["policy"]> {
  try {
    const compactor = createCompactor({ ...policy, summarize: false, onEvent: () => {} });
    const { report } = await compactor.prepare(request, { ...options, fresh: true });
    return { ...report, conversation: undefined };
  } catch (error) {
    if (!(error instanceof CannotFitError)) throw error;
    return { action: "cannot-fit", message: error.message, sizes: error.sizes };
  }
}
