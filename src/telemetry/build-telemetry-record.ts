// The only code that reads events for telemetry. It copies numbers, ids and enumerated values, and never a message.
// The `gen_ai.*` names are those of github.com/open-telemetry/semantic-conventions-genai, version 0.1.
import type { CallEvent, CompactorEvent, EventContext } from "../compactor/events.ts";
import type { Report } from "../compactor/report.ts";
import { inferProviderName } from "../providers/infer-provider-name.ts";
import { FoldbackError } from "../util/errors.ts";

const MAX_MODEL_NAME_LENGTH = 200;

export type TelemetryAttributes = Readonly<Record<string, string | number | boolean | string[] | undefined>>;

/** Plain data, so that a worker thread can send it. */
export type TelemetryRecord =
  | { readonly kind: "warning"; readonly code: string }
  | {
      /** `call`: a call of the compactor. `inference`: the model calls for one summary. */
      readonly kind: "call" | "inference";
      readonly name: string;
      /** Milliseconds since the epoch. */
      readonly endTimeMs: number;
      readonly durationMs: number;
      /** For the span and its metrics. They have few distinct values. */
      readonly dimensions: TelemetryAttributes;
      /** For the span only. */
      readonly attributes: TelemetryAttributes;
    };

function buildContextAttributes({ scope, requestId }: EventContext, conversationId?: string): TelemetryAttributes {
  return { "gen_ai.conversation.id": conversationId, "foldback.scope": scope, "foldback.request.id": requestId };
}

/** A summary's cost belongs to its own span, so a request's excludes it. */
function buildCostAttributes(cost: Report["cost"] | undefined): TelemetryAttributes {
  return {
    "foldback.cost.with_foldback": cost && cost.withFoldback - (cost.summaries ?? 0),
    "foldback.cost.without_foldback": cost?.withoutFoldback,
    "foldback.cost.unit": cost?.unit,
  };
}

function buildReportAttributes({ action, range, cost, warnings, ...report }: Report): TelemetryAttributes {
  return {
    // The convention has no `false`.
    "gen_ai.conversation.compacted": action === "none" ? undefined : true,
    "foldback.skipped": report.skipped,
    "foldback.tokens.before": report.tokensBefore,
    "foldback.tokens.after": report.tokensAfter,
    "foldback.messages.before": report.messagesBefore,
    "foldback.messages.after": report.messagesAfter,
    "foldback.messages.folded": range?.length,
    "foldback.window": report.window,
    "foldback.ceiling": report.ceiling,
    "foldback.retrieval.tokens": report.retrieved?.tokens,
    "foldback.summary.status": report.summary?.status,
    "foldback.warnings": warnings.length > 0 ? warnings.map(({ code }) => code) : undefined,
    ...buildCostAttributes(cost),
  };
}

/** An error's message and stack can quote the request, and a caller can give any value as the reason for an abort. */
function getErrorType(error: unknown): string {
  if (error instanceof FoldbackError) return error.code;
  return error instanceof Error && /^\w{0,40}Error$/.test(error.name) ? error.name : "_OTHER";
}

function buildCallRecord(event: CallEvent): TelemetryRecord {
  const { operation, durationMs } = event;
  const report = event.type === "request" ? event.report : undefined;
  return {
    kind: "call",
    name: `foldback.${operation}`,
    endTimeMs: Date.now(),
    durationMs,
    dimensions: {
      "gen_ai.request.model": report?.model?.slice(0, MAX_MODEL_NAME_LENGTH),
      "error.type": event.type === "request-failed" ? getErrorType(event.error) : undefined,
      "foldback.operation": operation,
      "foldback.format": report?.format,
      "foldback.action": report?.action,
      "foldback.trigger": report?.trigger,
    },
    attributes: {
      ...buildContextAttributes(event, report?.conversation),
      ...(report && buildReportAttributes(report)),
    },
  };
}

function buildInferenceRecord(event: Extract<CompactorEvent, { type: "summary" }>): TelemetryRecord {
  const model = event.model?.slice(0, MAX_MODEL_NAME_LENGTH);
  // After a failure, `summary` is an earlier one.
  const usage = event.status === "fresh" ? event.summary?.usage : event.usage;
  return {
    kind: "inference",
    name: model ? `chat ${model}` : "chat",
    endTimeMs: Date.now(),
    durationMs: event.durationMs ?? 0,
    dimensions: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": inferProviderName(model),
      "gen_ai.request.model": model,
      "error.type": event.status === "failed" ? "_OTHER" : undefined,
      "foldback.operation": "summarize",
    },
    attributes: {
      ...buildContextAttributes(event, event.conversationId),
      "gen_ai.usage.input_tokens": usage?.inputTokens,
      "gen_ai.usage.output_tokens": usage?.outputTokens,
      "gen_ai.usage.cache_read.input_tokens": usage?.cachedTokens,
      ...buildCostAttributes(event.cost),
    },
  };
}

/** Undefined for the events whose data is also in the event at the end of their call. */
export function buildTelemetryRecord(event: CompactorEvent | CallEvent): TelemetryRecord | undefined {
  if (event.type === "warning") return { kind: "warning", code: event.code };
  if (event.type === "summary") return buildInferenceRecord(event);
  return event.type === "request" || event.type === "request-failed" ? buildCallRecord(event) : undefined;
}
