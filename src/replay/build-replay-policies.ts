import type { PolicyOptions } from "../policy/options-schema.ts";
import { createTokenCounter } from "../providers/catalogue/create-token-counter.ts";
import { detectFormat } from "../providers/detect-format.ts";
import { measureMessage } from "../tokens/measure-message.ts";
import type { Transcript } from "./recording.ts";

export type Budget = NonNullable<PolicyOptions["budget"]>;
export type PresetChoice = NonNullable<PolicyOptions["preset"]> | "default";

export interface PolicyChoices {
  /** The base options of every policy. */
  readonly options: PolicyOptions;
  readonly budgets?: readonly Budget[] | undefined;
  readonly presets?: readonly PresetChoice[] | undefined;
}

const DEFAULT_BUDGETS = [4_000, 8_000, 16_000, 32_000, 64_000, 128_000];
/** Above this total, each budget takes seconds to replay, so the middle one, the least informative, is skipped. */
const LARGE_INPUT_TOKENS = 2_000_000;

function estimateTranscriptTokens({ request, format: name, model }: Transcript): number {
  const format = detectFormat(request, name);
  const sizes = format
    .getRequestFields(request)
    .messages.map((native) => measureMessage(format.parseMessage(native), createTokenCounter({ model })));
  return sizes.reduce((sum, { tokens }) => sum + tokens, 0);
}

/** Returns the three largest default budgets that the longest transcript exceeds. */
function selectDefaultBudgets(transcripts: readonly Transcript[]): number[] {
  const sizes = transcripts.map(estimateTranscriptTokens);
  const budgets = DEFAULT_BUDGETS.filter((budget, index) => index === 0 || sizes.some((size) => size > budget)).slice(
    -3,
  );
  const isLargeInput = sizes.reduce((sum, size) => sum + size, 0) > LARGE_INPUT_TOKENS;
  return isLargeInput && budgets.length === 3 ? budgets.toSpliced(1, 1) : budgets;
}

function formatPolicyName(preset: string | undefined, budget: Budget | undefined): string {
  const size = typeof budget === "number" && budget % 1_000 === 0 ? `${budget / 1_000}k` : budget;
  return [preset, size].filter(Boolean).join(" ") || "your options";
}

/** Returns each preset at each budget. With no policy option set, the budgets depend on the transcripts' sizes. */
export function buildReplayPolicies(
  { options, budgets, presets }: PolicyChoices,
  transcripts: readonly Transcript[],
): { name: string; options: PolicyOptions }[] {
  const hasPolicy = presets !== undefined || Object.keys(options).some((key) => key !== "models");
  const selectedBudgets =
    budgets ?? (hasPolicy ? [options.budget] : (["auto", ...selectDefaultBudgets(transcripts)] as const));
  return (presets ?? [options.preset]).flatMap((preset) =>
    selectedBudgets.map((budget) => ({
      name: formatPolicyName(preset, budget),
      options: { ...options, budget, preset: preset === "default" ? undefined : preset },
    })),
  );
}
