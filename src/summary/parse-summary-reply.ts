import type { Usage } from "../messages/message.ts";
import { sumUsage } from "../messages/sum-usage.ts";
import type { SummaryReply } from "../providers/summarizer.ts";
import { asJsonObject } from "../util/json.ts";
import { extractSummaryText } from "./extract-summary-text.ts";

const FINISH_ERRORS = new Map<unknown, string>([
  ["length", "The summarizer's response was truncated."],
  ["tool-call", "The summarizer called a tool."],
  ["refusal", "The summarizer refused the request."],
]);

/** A user's function may return any value. */
export function normalizeSummaryReply(response: string | SummaryReply | undefined): SummaryReply {
  const { text, finish, usage }: Partial<SummaryReply> =
    typeof response === "string" ? { text: response } : { ...response };
  return { text: typeof text === "string" ? text : "", finish, usage: parseUsage(usage) };
}

/** Returns the summary in `reply`. Throws if it has none. */
export function parseSummaryReply({ text, finish = "stop" }: SummaryReply): string {
  if (finish !== "stop") {
    throw new Error(FINISH_ERRORS.get(finish) ?? `The summarizer's response ended with finish reason "${finish}".`);
  }
  return extractSummaryText(text);
}

/** Omits each field that is not a finite, non-negative number, because the usage is stored with the summary. */
function parseUsage(usage: unknown): Usage | undefined {
  const entries = Object.entries(asJsonObject(usage)).filter(
    ([, value]) => typeof value === "number" && Number.isFinite(value) && value >= 0,
  );
  const knownFields = sumUsage([{ inputTokens: 0, ...Object.fromEntries(entries) }]);
  return Object.values(knownFields ?? {}).some((value) => value > 0) ? knownFields : undefined;
}
