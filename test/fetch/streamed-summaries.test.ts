import { expect, test } from "vitest";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { formatDataEvent } from "../support/provider/streams.ts";
import { buildChatBody, buildEventStream, PATHS, startFetchFixture } from "./setup.ts";

const SUMMARY_TEXT = "Goal: count the inventory.";
const GEMINI = "/v1beta/models/gemini-2.5-pro:streamGenerateContent";
const CHAT = { format: "openai-chat", fields: { stream: true, stream_options: { include_usage: true } } };
const RESPONSES = { format: "openai-responses", fields: { stream: true } };
const STREAMS = [
  CHAT,
  RESPONSES,
  { format: "anthropic", fields: { stream: true } },
  { format: "gemini", path: `${GEMINI}?alt=sse` },
  { format: "gemini", path: GEMINI },
  { format: "bedrock", path: `${PATHS.bedrock}-stream` },
];

/** Runs a streaming client past a fold. `summary` builds the provider's response to a summary request. */
async function runStreamingClient({ format, fields, path }, summary, options = {}) {
  const outcomes = [];
  const { provider, fetch, postRequest } = await startFetchFixture(
    { reply: (request) => (request.isSummary ? summary(request) : { text: "Done." }) },
    {
      budget: 24_000,
      summarize: undefined,
      onEvent: (event) => event.type === "summary" && outcomes.push(event),
      ...options,
    },
  );
  for (let steps = 4; steps <= 80; steps += 4) {
    await (
      await postRequest({ ...convertChatRequest(buildChatBody(steps), format), ...fields }, { format, path })
    ).arrayBuffer();
    await fetch.idle();
  }
  expect(provider.rejections).toEqual([]);
  return { requests: provider.requests, outcome: outcomes[0] };
}

test.each(STREAMS.flatMap((stream) => [stream, { ...stream, model: "cheap-model" }]))(
  "an endpoint that only streams writes the summary: $format $path $model",
  async ({ model, ...stream }) => {
    const { requests, outcome } = await runStreamingClient(stream, () => ({ text: SUMMARY_TEXT }), { model });
    expect(requests.filter((request) => !request.stream)).toEqual([]);
    expect(requests.find(({ isSummary }) => isSummary).model).toBe(model ?? requests[0].model);
    expect(outcome).toMatchObject({ status: "fresh", summary: { text: SUMMARY_TEXT } });
    expect(outcome.summary.usage.inputTokens).toBeGreaterThan(1000);
  },
);

test.each(
  STREAMS.flatMap((stream) => [
    { ...stream, summaryResponse: { text: SUMMARY_TEXT, finish: "length" } },
    { ...stream, summaryResponse: { text: SUMMARY_TEXT, calls: [{ name: "read", input: {} }] } },
  ]),
)("a streamed $format response $summaryResponse is rejected as a summary", async ({ summaryResponse, ...stream }) => {
  expect((await runStreamingClient(stream, () => summaryResponse)).outcome.status).toBe("failed");
});

test.each([
  [[], /./],
  [[{ error: { message: "The model fell over." } }], /fell over/],
])("a stream that ends early with %j is rejected as a summary", async (ending, error) => {
  const events = [{ choices: [{ delta: { content: SUMMARY_TEXT } }] }, ...ending];
  const { outcome } = await runStreamingClient(CHAT, () => ({
    status: 200,
    ...buildEventStream(events.map(formatDataEvent)),
  }));
  expect(outcome).toMatchObject({ status: "failed", error: expect.stringMatching(error) });
});

test("the summary is retried without max_output_tokens when a Responses server rejects that field", async () => {
  const errorResponse = { status: 400, chunks: ['{"detail":"Unsupported parameter: max_output_tokens"}'] };
  const { outcome } = await runStreamingClient(RESPONSES, ({ body }) =>
    body.max_output_tokens ? errorResponse : { text: SUMMARY_TEXT },
  );
  expect(outcome.summary.text).toBe(SUMMARY_TEXT);
});
