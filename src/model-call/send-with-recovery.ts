import type { Result } from "../compactor/compactor.ts";
import { classifyFailure } from "../providers/classify-failure.ts";
import type { Failure } from "../providers/failure.ts";
import { raceWithSignal } from "../util/race-with-signal.ts";

/** An error that states no limit shrinks the request by a fixed fraction, so one retry may not be enough. */
const MAX_RETRIES = 4;

export interface RecoveryOptions<Request, Reply> {
  /** The return value of `prepare`. */
  readonly result: Result<Request>;
  /** Sends `result.request` once. It may throw the provider's error, as SDKs do. */
  readonly send: (result: Result<Request>) => PromiseLike<Reply>;
  /** Finds a provider error in a reply that `send` returned. */
  readonly findFailure?: (reply: Reply) => Failure | undefined;
  /** Releases a failed reply that a retry replaces. */
  readonly cancelReply?: (reply: Reply) => void;
  readonly signal?: AbortSignal;
}

export interface RecoveryResult<Request, Reply> {
  readonly reply: Reply;
  /** The prepared request that produced `reply`. Record the usage on this result. */
  readonly result: Result<Request>;
}

/**
 * Sends a prepared request, and retries with a smaller or repaired one while that can fix the provider's error. Any
 * other error, and the error of the last attempt, reaches the caller unchanged.
 */
export async function sendWithRecovery<Request, Reply>(
  options: RecoveryOptions<Request, Reply>,
): Promise<RecoveryResult<Request, Reply>> {
  const { send, findFailure, cancelReply, signal } = options;
  let { result } = options;
  for (let retryCount = 0; ; retryCount++) {
    signal?.throwIfAborted();
    const [outcome] = await Promise.allSettled([send(result)]);
    const failure = outcome.status === "fulfilled" ? findFailure?.(outcome.value) : classifyError(outcome.reason);
    // The last failure also corrects the limits, for the caller's next request.
    const retryResult = failure && (await raceWithSignal(tryRecover(result, failure), signal));
    if (!retryResult || retryCount === MAX_RETRIES) {
      if (outcome.status === "rejected") throw outcome.reason;
      return { reply: outcome.value, result };
    }
    if (outcome.status === "fulfilled") cancelReply?.(outcome.value);
    result = retryResult;
  }
}

/** Calls `result.recover` and suppresses its errors, so that the caller sees the provider's error. */
export function tryRecover<Request>(result: Result<Request>, failure: Failure): Promise<Result<Request> | undefined> {
  return result.recover(failure).catch(() => undefined);
}

/** The fields in which SDKs and frameworks store a response's status and body. */
interface ThrownError {
  readonly status?: unknown;
  readonly statusCode?: unknown;
  readonly $metadata?: { readonly httpStatusCode?: unknown };
  readonly responseBody?: unknown;
  readonly error?: unknown;
  readonly message?: unknown;
  readonly lastError?: unknown;
  readonly cause?: unknown;
}

/** Classifies an SDK's error, which a framework may have wrapped in its own. */
export function classifyError(thrown: unknown): Failure | undefined {
  const chain = new Set<ThrownError>();
  for (let current = thrown; typeof current === "object" && current && !chain.has(current);) {
    const error: ThrownError = current;
    const status = error.status ?? error.statusCode ?? error.$metadata?.httpStatusCode;
    if (typeof status === "number") return classifyFailure(status, getErrorBody(error));
    chain.add(error);
    current = error.lastError ?? error.cause;
  }
  const innermost = [...chain].at(-1);
  return classifyFailure(undefined, innermost ? getErrorBody(innermost) : thrown);
}

function getErrorBody({ responseBody, error, message }: ThrownError): unknown {
  return responseBody ?? (error ? { error } : message);
}
