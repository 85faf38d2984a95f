import type { CompactorEvent } from "../compactor/events.ts";
import type { Report } from "../compactor/report.ts";
import type { Failure } from "../providers/failure.ts";
import { FoldbackError, InputError } from "../util/errors.ts";

/** Identifies the client request that caused an event. Events of the process itself have none of these fields. */
interface ProxyEventContext {
  /** The value of `scopeHeader`, or a random label for the request's credentials. */
  readonly scope?: string;
  readonly conversation?: string;
  readonly requestId?: string;
}

export interface RequestEvent
  extends ProxyEventContext,
    Partial<Pick<Report, "format" | "model" | "action" | "tokensBefore" | "tokensAfter" | "yielded" | "cost">> {
  readonly event: "request";
  readonly method: string;
  /** Excludes the query string, which may contain a key. */
  readonly path: string;
  /** 499 when the client disconnected before the response started. */
  readonly status: number;
  readonly ms: number;
  /** The time from the body's last byte to the first upstream request. */
  readonly addedMs?: number;
  readonly error?: string;
}

/** Every event that is logged and counted. It is plain data, with no field for a header or for message text. */
export type ProxyEvent = ProxyEventContext &
  (
    | RequestEvent
    | { readonly event: "listening"; readonly url: string }
    | { readonly event: "compaction-failed"; readonly error: string }
    | { readonly event: "retry"; readonly kind: Failure["kind"] }
    | { readonly event: "truncation"; readonly model?: string; readonly predicted: number; readonly window: number }
    | {
        readonly event: "summary";
        readonly status: string;
        readonly tokens: number;
        readonly cost?: Report["cost"];
        readonly error?: string;
      }
    | { readonly event: "warning"; readonly code: string; readonly message: string }
  );

export type EmitEvent = (event: ProxyEvent) => void;

/**
 * Parser and provider errors quote their input, so this returns only Foldback's own message, a code or a stack frame.
 */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return "unknown error";
  if (error instanceof FoldbackError && !(error instanceof InputError)) return error.message;
  const { code } = error as NodeJS.ErrnoException;
  if (typeof code === "string") return code;
  const stackFrame = error.stack
    ?.split(error.message)
    .at(-1)
    ?.match(/^\s+(at .*)/m)?.[1];
  return stackFrame ? `${error.name} ${stackFrame}` : error.name;
}

export function convertCompactorEvent(event: CompactorEvent): ProxyEvent | undefined {
  const context = { scope: event.scope, conversation: event.conversationId, requestId: event.requestId };
  if (event.type === "warning") return { event: "warning", code: event.code, message: event.message, ...context };
  if (event.type !== "summary") return undefined;
  const { status, cost } = event;
  const { inputTokens = 0, outputTokens = 0 } = (status === "fresh" ? event.summary?.usage : event.usage) ?? {};
  const tokens = inputTokens + outputTokens;
  // Text after a colon or a quotation mark comes from the provider, and may contain a key or a message.
  return { event: "summary", status, tokens, cost, error: event.error?.split(/: |["'`]/)[0], ...context };
}
