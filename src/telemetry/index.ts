import { context } from "@opentelemetry/api";
import type { Compactor } from "../compactor/compactor.ts";
import { buildTelemetryRecord } from "./build-telemetry-record.ts";
import { createTelemetryRecorder, type TelemetryOptions } from "./create-telemetry-recorder.ts";

export type { TelemetryOptions };

/** Reports the calls and summaries of `compactor` to OpenTelemetry, under the caller's span. Returns a function that stops it. */
export function instrumentCompactor(compactor: Compactor, options?: TelemetryOptions): () => void {
  const recordTelemetry = createTelemetryRecorder(options);
  return compactor.subscribe((event) => {
    const record = buildTelemetryRecord(event);
    if (record) recordTelemetry(record, context.active());
  });
}
