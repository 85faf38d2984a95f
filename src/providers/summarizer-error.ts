import { getErrorMessage } from "../util/errors.ts";
import { classifyFailure } from "./classify-failure.ts";

/** An endpoint's error response. SDK errors have the same fields, and are handled identically. */
export class SummarizerError extends Error {
  readonly status: number;
  readonly headers: Headers;
  readonly responseBody: string;
  override readonly name = "SummarizerError";

  constructor(message: string, status: number, headers: Headers, responseBody = "") {
    super(message);
    this.status = status;
    this.headers = headers;
    this.responseBody = responseBody;
  }
}

interface HttpError {
  readonly status?: number;
  readonly statusCode?: number;
  readonly headers?: unknown;
  readonly responseHeaders?: unknown;
  readonly responseBody?: unknown;
}

/** Detects a request that exceeded the summarizer's input limit. `limit` is in tokens, if the error states it. */
export function findInputOverflow(error: unknown): { readonly limit?: number | undefined } | undefined {
  const { status, statusCode }: HttpError = Object(error);
  const failure = classifyFailure(status ?? statusCode, getErrorMessage(error));
  if (failure?.kind === "bytes") return {};
  return failure?.kind === "signature" ? undefined : failure;
}

/** Whether `error` is a rate limit that a different request would also hit. */
export function isThrottled(error: unknown): boolean {
  const { status, statusCode }: HttpError = Object(error);
  return (status ?? statusCode) === 429 && !findInputOverflow(error);
}

/** Reads `retry-after-ms`, `retry-after`, or the `RetryInfo.retryDelay` in the body of a Google API error. */
export function getRetryAfterMs(error: unknown): number {
  const { headers, responseHeaders, responseBody }: HttpError = Object(error);
  const fields = Object(headers ?? responseHeaders);
  const getHeader = (name: string): string => fields.get?.(name) ?? fields[name] ?? "";
  const retryAfter = getHeader("retry-after");
  const retryDelay = /retryDelay\\*"\s*:\s*\\*"([\d.]+)s/.exec(`${responseBody} ${getErrorMessage(error)}`)?.[1];
  const delaysMs = [
    Number(getHeader("retry-after-ms")),
    Number(retryAfter) * 1000,
    Date.parse(retryAfter) - Date.now(),
    Number(retryDelay) * 1000,
  ];
  return delaysMs.find((delayMs) => delayMs > 0) ?? 0;
}
