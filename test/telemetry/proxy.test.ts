import { resolve } from "node:path";
import { metrics, propagation, trace } from "@opentelemetry/api";
import { expect, test } from "vitest";
import { CHAT, spawnCli, startMockProvider, startTestProxy, waitUntil } from "../proxy/support.ts";
import { buildChatRequest } from "../support/chat.ts";
import { generateTurns } from "../support/simulate-client.ts";
import { createTelemetrySdk } from "./support.ts";

const [TRACE_ID, PARENT_ID] = ["ab".repeat(16), "cd".repeat(8)];

test("the proxy's spans continue the client's trace, and contain no text and no credential", async () => {
  const { tracerProvider, meterProvider, collectSpans, collectMetrics } = createTelemetrySdk();
  trace.setGlobalTracerProvider(tracerProvider);
  metrics.setGlobalMeterProvider(meterProvider);
  propagation.setGlobalPropagator({
    extract(context, { traceparent }) {
      const [, traceId, spanId] = traceparent.split("-");
      return trace.setSpanContext(context, { traceId, spanId, traceFlags: 1, isRemote: true });
    },
  });
  const provider = await startMockProvider({ reply: () => ({ text: "Notes on zanzibar." }) });
  const proxy = await startTestProxy(provider.url, { budget: 4000, summarize: undefined, telemetry: true });
  const response = await fetch(proxy.url + CHAT, {
    method: "POST",
    headers: {
      authorization: "Bearer key-of-zanzibar",
      "content-type": "application/json",
      traceparent: `00-${TRACE_ID}-${PARENT_ID}-01`,
    },
    body: JSON.stringify(buildChatRequest(generateTurns("zanzibar", 40).slice(0, -1))),
  });
  await response.text();
  await waitUntil(async () => expect(await collectSpans()).toHaveLength(2));

  const { scope, conversation, requestId } = proxy.events.find(({ event }) => event === "summary");
  expect(scope).toMatch(/^credential-/);
  expect(JSON.stringify([proxy.events, await collectSpans()])).not.toMatch(/[\da-f]{64}/);
  const attributes = {
    "foldback.scope": scope,
    "gen_ai.conversation.id": conversation,
    "foldback.request.id": requestId,
  };
  const spans = await collectSpans();
  expect(spans).toMatchObject(
    ["foldback.prepare", "chat gpt-5"].map((name) => ({ name, attributes, traceId: TRACE_ID, parentId: PARENT_ID })),
  );
  const measurements = await collectMetrics();
  expect(measurements).toHaveProperty(["foldback.tokens.after"]);
  expect(JSON.stringify([spans, measurements, proxy.events])).not.toContain("zanzibar");
});

test("with the example's SDK, the proxy continues the client's trace and exports its metrics on SIGTERM", async () => {
  const provider = await startMockProvider();
  const env = { NODE_OPTIONS: `--import "${resolve("examples/chat-service/telemetry.ts")}"` };
  const proxy = spawnCli(["serve", "--port", "0", "--upstream", provider.url, "--telemetry"], { env });
  await waitUntil(() => expect(proxy.output.stdout).toContain("http:"));
  const response = await fetch(proxy.output.stdout.match(/http:\S+/)[0] + CHAT, {
    method: "POST",
    headers: { "content-type": "application/json", traceparent: `00-${TRACE_ID}-${PARENT_ID}-01` },
    body: JSON.stringify(buildChatRequest(generateTurns("zanzibar", 2).slice(0, -1))),
  });
  await response.text();
  expect(await proxy.kill("SIGTERM")).toBe(0);
  expect(proxy.output.stdout).toContain("foldback.operation.duration");
  expect(proxy.output.stdout).toContain(TRACE_ID);
});
