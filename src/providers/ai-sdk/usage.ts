import type { Usage } from "../../messages/message.ts";
import { asJsonObject } from "../../util/json.ts";
import { buildUsage } from "../shared/usage.ts";

/** Parses one step's usage, in the model's or the SDK's shape. A total over several steps is not a context size. */
export function parseUsage(payload: unknown, previousUsage?: Usage): Usage | undefined {
  const usage = asJsonObject(asJsonObject(payload).usage);
  const input = asJsonObject(usage.inputTokens);
  return (
    buildUsage({
      inputTokens: input.total ?? usage.inputTokens,
      outputTokens: asJsonObject(usage.outputTokens).total ?? usage.outputTokens,
      totalTokens: usage.totalTokens,
      cachedTokens: input.cacheRead ?? asJsonObject(usage.inputTokenDetails).cacheReadTokens ?? usage.cachedInputTokens,
    }) ?? previousUsage
  );
}
