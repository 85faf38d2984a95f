import type { Usage } from "../../messages/message.ts";
import { asJsonObject, asObjects, type JsonObject } from "../../util/json.ts";
import { buildUsage, sumCounts } from "../shared/usage.ts";

/** The raw counts of each Usage. A later event overwrites only some counts, and the sum needs the others. */
const rawCountsByUsage = new WeakMap<Usage, JsonObject>();

export function parseUsage(payload: unknown, previousUsage?: Usage): Usage | undefined {
  const body = asJsonObject(payload);
  const reported = body.usage ?? asJsonObject(body.message).usage;
  if (!reported) return previousUsage;
  // The totals sum all iterations of a server-side loop. Only the last iteration measures the whole context.
  const lastIteration = asObjects(asJsonObject(reported).iterations).findLast(
    ({ type }) => type === "message" || type === "fallback_message",
  );
  // In a stream, null means "unchanged", as does 0 from some gateways.
  const updatedCounts = Object.fromEntries(Object.entries(asJsonObject(reported)).filter(([, count]) => count));
  const counts =
    lastIteration ?? (previousUsage ? { ...getRawCounts(previousUsage), ...updatedCounts } : asJsonObject(reported));
  const usage = buildUsage({
    inputTokens: sumCounts(counts.input_tokens, counts.cache_creation_input_tokens, counts.cache_read_input_tokens),
    outputTokens: counts.output_tokens,
    cachedTokens: counts.cache_read_input_tokens,
    cost: counts.cost,
  });
  if (usage) rawCountsByUsage.set(usage, counts);
  return usage ?? previousUsage;
}

function getRawCounts(usage: Usage): JsonObject {
  const { inputTokens, cachedTokens } = usage;
  return (
    rawCountsByUsage.get(usage) ?? {
      input_tokens: inputTokens - (cachedTokens ?? 0),
      cache_read_input_tokens: cachedTokens,
    }
  );
}
