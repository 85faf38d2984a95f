import {
  type Context,
  type Counter,
  type Histogram,
  type Meter,
  type MeterProvider,
  metrics,
  SpanKind,
  SpanStatusCode,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import type { TelemetryAttributes, TelemetryRecord } from "./build-telemetry-record.ts";

const INSTRUMENTATION_NAME = "foldback";
const CALL_BUCKETS_SECONDS = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30];
/** The convention's boundaries, from 0.01 to 81.92. */
const INFERENCE_BUCKETS_SECONDS = Array.from({ length: 14 }, (_, exponent) => 0.01 * 2 ** exponent);
/** Each is a span attribute under `gen_ai.usage`, and a counter under `gen_ai.client.inference.usage`. */
const USAGE_NAMES = ["input_tokens", "output_tokens", "cache_read.input_tokens"];

export interface TelemetryOptions {
  /** The default is the global provider. */
  readonly tracerProvider?: TracerProvider;
  /** The default is the global provider. */
  readonly meterProvider?: MeterProvider;
}

interface Instruments {
  readonly durations: Readonly<Record<"call" | "inference", Histogram>>;
  /** By the span attribute that each one sums. */
  readonly counters: ReadonlyMap<string, Counter>;
  readonly warnings: Counter;
}

function createInstruments(meter: Meter): Instruments {
  const createDuration = (name: string, explicitBucketBoundaries: number[]): Histogram =>
    meter.createHistogram(name, { unit: "s", advice: { explicitBucketBoundaries } });
  const createCounter = (attribute: string, name: string, unit = "{token}"): [string, Counter] => [
    attribute,
    meter.createCounter(name, { unit }),
  ];
  return {
    durations: {
      call: createDuration("foldback.operation.duration", CALL_BUCKETS_SECONDS),
      inference: createDuration("gen_ai.client.inference.duration", INFERENCE_BUCKETS_SECONDS),
    },
    counters: new Map([
      ...USAGE_NAMES.map((name) => createCounter(`gen_ai.usage.${name}`, `gen_ai.client.inference.usage.${name}`)),
      ...["foldback.tokens.before", "foldback.tokens.after"].map((name) => createCounter(name, name)),
      ...["foldback.cost.with_foldback", "foldback.cost.without_foldback"].map((name) =>
        createCounter(name, name, "1"),
      ),
    ]),
    warnings: meter.createCounter("foldback.warnings", { unit: "{warning}" }),
  };
}

function omitUndefined(attributes: TelemetryAttributes): TelemetryAttributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}

/** Returns a function that converts a record to a span under `parent`, and to measurements. */
export function createTelemetryRecorder({
  tracerProvider,
  meterProvider,
}: TelemetryOptions = {}): (record: TelemetryRecord, parent: Context) => void {
  const instrumentsByProvider = new WeakMap<MeterProvider, Instruments>();

  return (record, parent) => {
    // The global providers are read each time, because the SDK may be registered after this module is loaded.
    const { durations, counters, warnings } = instrumentsByProvider.getOrInsertComputed(
      meterProvider ?? metrics.getMeterProvider(),
      (provider) => createInstruments(provider.getMeter(INSTRUMENTATION_NAME)),
    );
    if (record.kind === "warning") return warnings.add(1, { "foldback.warning.code": record.code }, parent);

    const { kind, name, endTimeMs, durationMs, attributes } = record;
    const dimensions = omitUndefined(record.dimensions);
    const spanOptions = {
      kind: kind === "inference" ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: endTimeMs - durationMs,
      attributes: { ...dimensions, ...omitUndefined(attributes) },
    };
    const tracer = (tracerProvider ?? trace.getTracerProvider()).getTracer(INSTRUMENTATION_NAME);
    const span = tracer.startSpan(name, spanOptions, parent);
    if (dimensions["error.type"]) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(endTimeMs);

    durations[kind].record(durationMs / 1000, dimensions, parent);
    // The result of `compact` is usually not sent, and a retry would count its request twice.
    if (kind === "call" && dimensions["foldback.operation"] !== "prepare") return;
    const counterDimensions = omitUndefined({
      ...dimensions,
      "gen_ai.token.modality": kind === "inference" ? "unknown" : undefined,
      "foldback.cost.unit": attributes["foldback.cost.unit"],
    });
    for (const [attribute, counter] of counters) {
      const value = attributes[attribute];
      if (typeof value === "number") counter.add(value, counterDimensions, parent);
    }
  };
}
