import { hash } from "node:crypto";
import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { expect, test } from "vitest";
import { createCompactor, createMemoryStore } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { buildTelemetryRecord } from "../../src/telemetry/build-telemetry-record.ts";
import { instrumentCompactor } from "../../src/telemetry/index.ts";
import { buildChatRequest } from "../support/chat.ts";
import { generateTurns, listRequests } from "../support/simulate-client.ts";
import { createTelemetrySdk } from "./support.ts";

const PRIVATE = "zanzibar";
const requests = listRequests(generateTurns(PRIVATE, 30)).map((messages) => buildChatRequest(messages));
const usage = { inputTokens: 900, outputTokens: 40, cachedTokens: 800 };
const sumValues = (points) => points.reduce((sum, { value }) => sum + value, 0);

function createInstrumented(options) {
  const sdk = createTelemetrySdk();
  const compactor = createCompactor({ budget: 4000, store: createMemoryStore(), onEvent() {}, ...options });
  instrumentCompactor(compactor, sdk);
  return { ...sdk, compactor };
}

test("calls and background summaries are spans under their caller's span, with matching metrics", async () => {
  const { compactor, tracerProvider, collectSpans, collectMetrics } = createInstrumented();
  const defaultSummarizer = { summarize: async () => ({ text: `Notes on ${PRIVATE}.`, usage }) };
  const reports = [];
  const runTenant = async (scope) => {
    for (const request of requests) {
      await tracerProvider.getTracer("app").startActiveSpan("handler", async (span) => {
        const options = { scope, defaultSummarizer, requestId: span.spanContext().spanId };
        reports.push((await compactor.prepare(request, options)).report);
        span.end();
      });
      await compactor.idle();
    }
  };
  await Promise.all(["north", "south"].map(runTenant));
  const [spans, metrics] = [await collectSpans(), await collectMetrics()];
  const { "foldback.prepare": calls, "chat gpt-5": summaries } = Object.groupBy(spans, ({ name }) => name);

  expect(calls).toHaveLength(reports.length);
  for (const { parentId, attributes } of [...calls, ...summaries])
    expect(parentId).toBe(attributes["foldback.request.id"]);
  expect(calls[0].attributes).not.toHaveProperty(["gen_ai.conversation.compacted"]);
  const fold = reports.find(({ action }) => action === "folded");
  expect(calls.find(({ attributes }) => attributes["foldback.action"] === "folded").attributes).toMatchObject({
    "gen_ai.conversation.compacted": true,
    "gen_ai.conversation.id": fold.conversation,
    "foldback.tokens.after": fold.tokensAfter,
    "foldback.scope": expect.stringMatching(/north|south/),
  });
  expect(summaries[0]).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.usage.input_tokens": 900,
      "gen_ai.usage.cache_read.input_tokens": 800,
    },
  });
  expect(sumValues(metrics["gen_ai.client.inference.usage.output_tokens"])).toBe(40 * summaries.length);
  expect(metrics["gen_ai.client.inference.duration"][0].value.count).toBe(summaries.length);
  expect(sumValues(metrics["foldback.tokens.after"])).toBe(
    reports.reduce((sum, { tokensAfter }) => sum + tokensAfter, 0),
  );
  expect(JSON.stringify(metrics)).not.toMatch(/north|south/);
  expect(JSON.stringify([spans, metrics])).not.toContain(PRIVATE);
});

test("no error message reaches a span or a metric", async () => {
  const throwPrivateError = () => Promise.reject(new Error(`Cannot process ${PRIVATE}.`));
  const store = { ...createMemoryStore(), put: throwPrivateError };
  const { compactor, collectSpans, collectMetrics } = createInstrumented({ store, summarize: throwPrivateError });
  await compactor.compact(requests.at(-1));
  await compactor.prepare({ messages: [{ role: PRIVATE, content: "" }] }).catch(() => {});
  await compactor.prepare(requests[0], { signal: AbortSignal.abort(PRIVATE) }).catch(() => {});
  const [spans, metrics] = [await collectSpans(), await collectMetrics()];

  expect(spans.map(({ name, status, attributes }) => [name, status.code, attributes["error.type"]])).toEqual([
    ["chat", SpanStatusCode.ERROR, "_OTHER"],
    ["foldback.compact", SpanStatusCode.UNSET, undefined],
    ["foldback.prepare", SpanStatusCode.ERROR, "bad-input"],
    ["foldback.prepare", SpanStatusCode.ERROR, "_OTHER"],
  ]);
  expect(metrics["foldback.warnings"][0].attributes).toEqual({ "foldback.warning.code": "store-failed" });
  expect(JSON.stringify([spans, metrics])).not.toContain(PRIVATE);
});

test("a scope that the fetch wrapper derives is a random label, not a hash of the credential", async () => {
  const { compactor, collectSpans } = createInstrumented();
  const fetch = createFetch({ compactor, fetch: async () => Response.json({ choices: [] }) });
  const init = { method: "POST", headers: { authorization: `Bearer ${PRIVATE}` }, body: JSON.stringify(requests[0]) };
  for (const key of [PRIVATE, PRIVATE, "other"]) await fetch(`http://localhost/v1/chat/completions?key=${key}`, init);
  const spans = await collectSpans();
  const [first, second, other] = spans.map(({ attributes }) => attributes["foldback.scope"]);
  expect(first).toMatch(/^credential-\w{24}$/);
  expect([second === first, other === first]).toEqual([true, false]);
  expect(JSON.stringify(spans)).not.toContain(hash("sha256", PRIVATE));
  expect(JSON.stringify(spans)).not.toContain(PRIVATE);
});

test("a report's cost becomes span attributes", async () => {
  const { report } = await createCompactor().prepare(requests[0]);
  const cost = { withFoldback: 0.25, withoutFoldback: 0.5, unit: "usd" };
  expect(buildTelemetryRecord({ type: "request", report: { ...report, cost } }).attributes).toMatchObject({
    "foldback.cost.with_foldback": 0.25,
    "foldback.cost.without_foldback": 0.5,
    "foldback.cost.unit": "usd",
  });
});
