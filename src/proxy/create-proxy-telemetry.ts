// Imported on demand, because @opentelemetry/api is an optional peer dependency.
import type { IncomingHttpHeaders } from "node:http";
import { type Context, context, propagation, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import type { TelemetryRecord } from "../telemetry/build-telemetry-record.ts";
import { createTelemetryRecorder } from "../telemetry/create-telemetry-recorder.ts";

/** A request's parent span is needed until its background summary ends. */
const MAX_TRACKED_REQUESTS = 10_000;

/** Runs on the main thread, where the SDK is registered. The workers send it their records. */
export interface ProxyTelemetry {
  trackRequest(requestId: string, headers: IncomingHttpHeaders): void;
  recordTelemetry(requestId: string, record: TelemetryRecord): void;
}

export function createProxyTelemetry(): ProxyTelemetry {
  const recordTelemetry = createTelemetryRecorder();
  const parentsByRequest = new LRUCache<string, Context>({ max: MAX_TRACKED_REQUESTS });
  return {
    trackRequest(requestId, headers): void {
      // If the HTTP server is instrumented, its span has already continued the client's trace.
      const parent = trace.getActiveSpan() ? context.active() : propagation.extract(ROOT_CONTEXT, headers);
      const spanContext = trace.getSpanContext(parent);
      if (spanContext) parentsByRequest.set(requestId, trace.setSpanContext(ROOT_CONTEXT, spanContext));
    },
    recordTelemetry: (requestId, record) => recordTelemetry(record, parentsByRequest.get(requestId) ?? ROOT_CONTEXT),
  };
}
