// Prints spans and metrics. In production, register @opentelemetry/sdk-node with your collector's exporter instead.
import { context, metrics, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { ConsoleMetricExporter, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { ConsoleSpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";

const spanProcessor = new SimpleSpanProcessor({ exporter: new ConsoleSpanExporter() });
const metricReader = new PeriodicExportingMetricReader({ exporter: new ConsoleMetricExporter() });

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
propagation.setGlobalPropagator(new W3CTraceContextPropagator());
trace.setGlobalTracerProvider(new TracerProvider({ spanProcessors: [spanProcessor] }));
metrics.setGlobalMeterProvider(new MeterProvider({ readers: [metricReader] }));

// Otherwise the measurements since the last periodic export are lost.
process.once("beforeExit", () => Promise.allSettled([spanProcessor.shutdown(), metricReader.forceFlush()]));
