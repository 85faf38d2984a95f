import { asJsonObject, tryParseJson } from "../util/json.ts";
import type { Failure } from "./failure.ts";
import { extractErrorText, getEmbeddedErrors } from "./failures/error-text.ts";
import { extractNumber, matchesError } from "./failures/match-error.ts";
import { providers } from "./registry.ts";

/**
 * Classifies a provider error that a modified request can resolve. `body` is the response's text or JSON, one stream
 * event, or an SDK's error. With a success `status`, only error fields and stop reasons are inspected.
 */
export function classifyFailure(status: number | undefined, body: unknown): Failure | undefined {
  const payload = asJsonObject(typeof body === "string" ? tryParseJson(body) : body);
  if (Object.values(providers).some((provider) => provider.hasWindowStopReason?.(payload))) return { kind: "tokens" };
  const isSuccess = status !== undefined && status < 300;
  const errors = isSuccess ? getEmbeddedErrors(payload).filter(Boolean) : [body];
  if (errors.length === 0) return undefined;
  const text = extractErrorText(errors);
  // Rate limit errors also mention tokens and limits, so they are tested first.
  if (status === 429 || status === 402 || matchesError(text, "rateLimit")) return parseQuotaOverflow(text);
  if (matchesError(text, "invalidSignature")) return { kind: "signature" };
  return parseTokenOverflow(text) ?? parseByteOverflow(status, text);
}

function parseQuotaOverflow(text: string): Failure | undefined {
  const limit = extractNumber(text, "quotaLimit");
  const sent = extractNumber(text, "quotaRequested");
  return limit && sent && sent > limit ? { kind: "quota", limit, sent } : undefined;
}

function parseTokenOverflow(text: string): Failure | undefined {
  if (!matchesError(text, "tokenOverflow")) return undefined;
  const outputTokens = extractNumber(text, "outputTokens") ?? 0;
  const window = extractNumber(text, "windowTokens");
  // The output token limit alone fills the window, so a smaller history would also be rejected.
  if (window !== undefined && window <= outputTokens) return undefined;
  const totalTokens = extractNumber(text, "totalTokens");
  const statedTokens = totalTokens === undefined ? extractNumber(text, "inputTokens") : totalTokens - outputTokens;
  // vLLM stops counting at the first token over the limit, so that count is only a lower bound.
  const isLowerBound = /you passed \d/i.test(text) && statedTokens === Number(window) - outputTokens + 1;
  const sent = isLowerBound ? undefined : statedTokens;
  return {
    kind: "tokens",
    ...(window && { limit: window - outputTokens }),
    ...(window && outputTokens > 0 && { window }),
    ...(sent && { sent }),
  };
}

function parseByteOverflow(status: number | undefined, text: string): Failure | undefined {
  if (status !== 413 && !matchesError(text, "byteOverflow")) return undefined;
  const limit = extractNumber(text, "byteLimit");
  return { kind: "bytes", ...(limit && { limit }) };
}
