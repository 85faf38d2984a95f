import { context } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

class ManualReader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

/** The real SDK, with exporters that keep their data in memory. */
export function createTelemetrySdk() {
  const exporter = new InMemorySpanExporter();
  const reader = new ManualReader();
  const tracerProvider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
  return {
    tracerProvider,
    meterProvider: new MeterProvider({ readers: [reader] }),
    async collectSpans() {
      await tracerProvider.forceFlush();
      return exporter.getFinishedSpans().map((span) => {
        const { name, kind, attributes, status, events, duration } = span;
        const { traceId } = span.spanContext();
        return { name, kind, attributes, status, events, duration, traceId, parentId: span.parentSpanContext?.spanId };
      });
    },
    /** The data points by metric name. */
    async collectMetrics() {
      const { scopeMetrics } = (await reader.collect()).resourceMetrics;
      const metrics = scopeMetrics.flatMap(({ metrics }) => metrics);
      return Object.fromEntries(metrics.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints]));
    },
  };
}
