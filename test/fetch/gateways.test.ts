import { expect, test } from "vitest";
import { createCompactor, validate } from "../../src/index.ts";
import { createFetch } from "../../src/integrations/fetch/index.ts";
import { buildToolOutput, PATHS } from "./setup.ts";

const VERTEX_PATH = "/v1/projects/a/locations/b/publishers/anthropic/models/claude-haiku-4-5@20251001";
const BEDROCK_PATH = "/model/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0";

const buildMessages = (count) =>
  Array.from({ length: 2 * count + 1 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: index % 2 ? buildToolOutput(index) : `Describe shelf ${index}.`,
  }));

/** The upstream is a function, so nothing reaches the URL. */
function createFixture(buildResponse, options = {}) {
  const [bodies, reports] = [[], []];
  const fetch = createFetch({
    summarize: false,
    onReport: (report) => reports.push(report),
    async fetch(_, { body }) {
      bodies.push(JSON.parse(body));
      return buildResponse();
    },
    ...options,
  });
  const postBody = async (path, body) =>
    (await fetch(`https://llm.invalid${path}`, { method: "POST", body: JSON.stringify(body) })).text();
  return { bodies, reports, postBody };
}

/** The checksums are zero, because the parser does not verify them. */
function encodeAwsFrame(event) {
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(JSON.stringify(event)).toString("base64") }));
  const frame = Buffer.concat([Buffer.alloc(12), payload, Buffer.alloc(4)]);
  frame.writeUInt32BE(frame.length);
  return frame;
}

const EVENTS = [
  { type: "message_start", message: { usage: { input_tokens: 4000, output_tokens: 1 } } },
  { type: "content_block_delta", delta: { type: "text_delta", text: "The shelves are being counted." } },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 7 } },
  { type: "message_stop" },
];
const SSE_BYTES = Buffer.from(
  EVENTS.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""),
);
const STREAMS = [
  [
    `${VERTEX_PATH}:streamRawPredict`,
    () => new Response(ReadableStream.from([...SSE_BYTES].map((byte) => Uint8Array.of(byte)))),
  ],
  [
    `${BEDROCK_PATH}/invoke-with-response-stream`,
    () =>
      new Response(Buffer.concat(EVENTS.map(encodeAwsFrame)), {
        headers: { "content-type": "application/vnd.amazon.eventstream" },
      }),
  ],
];

test.each(STREAMS)("usage is read from %s", async (path, buildResponse) => {
  const { reports, postBody } = createFixture(buildResponse);
  for (const count of [4, 5])
    await postBody(path, { anthropic_version: "v", max_tokens: 99, messages: buildMessages(count) });
  expect(reports[0]).toMatchObject({ window: 200_000, windowSource: "catalogue" });
  expect(reports[0].tokensAfter).toBeLessThan(3000);
  expect(reports[1].tokensAfter).toBeGreaterThan(4000);
});

test.each(STREAMS)("a summary at %s has the version and no model", async (path, buildResponse) => {
  const { bodies, postBody } = createFixture(buildResponse, {
    summarize: undefined,
    waitForSummary: true,
    budget: 8000,
  });
  await postBody(path, { anthropic_version: "v", max_tokens: 99, messages: buildMessages(30) });
  expect(Object.keys(bodies[0]).sort()).toEqual(["anthropic_version", "max_tokens", "messages", "system"]);
  expect(JSON.stringify(bodies.at(-1))).toContain("The shelves are being counted.");
});

test("another vendor's body at an inference profile passes through", async () => {
  const { bodies, reports, postBody } = createFixture(() => Response.json({}), { budget: 2000 });
  const body = { messages: buildMessages(30) };
  await postBody("/model/arn%3Aaws%3Abedrock%3Ar%3A1%3Aapplication-inference-profile%2Fx/invoke", body);
  expect([bodies, reports]).toEqual([[body], []]);
});

const MESSAGES = buildMessages(30);
test.each([
  [
    "openai-chat",
    { messages: MESSAGES, response_format: { type: "json_object" } },
    { provider: { zdr: true }, store: false },
  ],
  ["openai-responses", { input: MESSAGES, include: [] }, { safety_identifier: "u1", house_route: "eu" }],
  ["anthropic", { messages: MESSAGES, stop_sequences: ["."] }, { inference_geo: "us", metadata: { user_id: "u1" } }],
  [
    "gemini",
    {
      contents: MESSAGES.map(({ role, content }) => ({
        role: role === "user" ? role : "model",
        parts: [{ text: content }],
      })),
    },
    { labels: { team: "a" } },
  ],
  [
    "bedrock",
    { messages: MESSAGES.map(({ role, content }) => ({ role, content: [{ text: content }] })) },
    { guardrailConfig: { guardrailIdentifier: "g" } },
  ],
])("a transcript summary in %s inherits routing and privacy fields", async (format, body, fields) => {
  const options = { summarize: undefined, waitForSummary: true, budget: 8000 };
  const { bodies, postBody } = createFixture(() => Response.json({}), options);
  await postBody(PATHS[format], { ...body, ...fields });
  expect(bodies.length).toBeGreaterThan(1);
  expect(bodies[0]).toMatchObject(fields);
  for (const field of ["response_format", "include", "stop_sequences"]) expect(bodies[0]).not.toHaveProperty(field);
});

test.each(["gpt-4.1", "unlisted"])(
  "an empty response of %s that reached its own limit is not retried",
  async (model) => {
    const completion = {
      choices: [{ message: { content: "" }, finish_reason: "length" }],
      usage: { completion_tokens: 0 },
    };
    const { bodies, postBody } = createFixture(() => Response.json(completion));
    await postBody(PATHS["openai-chat"], { model, max_tokens: 50, messages: MESSAGES });
    expect(bodies).toHaveLength(1);
  },
);

const INPUT = { path: "big.txt", text: buildToolOutput(5, 600) };
const OPENING = { role: "user", content: "Write the file." };
test.each([
  [
    "anthropic",
    [
      OPENING,
      { role: "assistant", content: [{ type: "tool_use", id: "a", name: "write", input: INPUT }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "Saved." }] },
    ],
  ],
  [
    "openai-responses",
    [
      OPENING,
      { type: "custom_tool_call", call_id: "a", name: "write", input: INPUT.text },
      { type: "custom_tool_call_output", call_id: "a", output: "Saved." },
    ],
  ],
  [
    "gemini",
    [
      { role: "user", parts: [{ text: OPENING.content }] },
      { role: "model", parts: [{ functionCall: { name: "write", args: { lines: INPUT.text.split("\n") } } }] },
      { role: "user", parts: [{ functionResponse: { name: "write", response: { output: "Saved." } } }] },
    ],
  ],
  [
    "bedrock",
    [
      { role: "user", content: [{ text: OPENING.content }] },
      { role: "assistant", content: [{ toolUse: { toolUseId: "a", name: "write", input: INPUT } }] },
      { role: "user", content: [{ toolResult: { toolUseId: "a", content: [{ text: "Saved." }] } }] },
    ],
  ],
  [
    "ai-sdk",
    [
      OPENING,
      { role: "assistant", content: [{ type: "tool-call", toolCallId: "a", toolName: "write", input: INPUT }] },
      {
        role: "tool",
        content: [
          { type: "tool-result", toolCallId: "a", toolName: "write", output: { type: "text", value: "Saved." } },
        ],
      },
    ],
  ],
])("clipped arguments in %s are valid and can be recalled", async (format, messages) => {
  const compactor = createCompactor({ window: 4000 });
  const { request, report, recall } = await compactor.prepare(messages, { format });
  expect(report.clipped).toMatchObject([{ index: 1, what: "message" }]);
  expect(request.at(-1)).toBe(messages.at(-1));
  expect(validate(request, { format })).toEqual(validate(messages, { format }));
  expect(JSON.stringify(request)).not.toContain("entry 5-300 ");
  expect(await recall({ query: "entry 5-300" })).toContain("entry 5-300 ");
  // A caller that replaces its history has only the marker.
  expect(await compactor.recall(request, { query: "entry 5-300" }, { format })).toContain("entry 5-300 ");
});

test("a gateway's stream without a content type reports its usage", async () => {
  const event = { choices: [], usage: { prompt_tokens: 9000, completion_tokens: 3 } };
  const { reports, postBody } = createFixture(() => new Response(Buffer.from(`data: ${JSON.stringify(event)}\n\n`)));
  const messages = buildMessages(9);
  await postBody("/v1/chat/completions", { model: "gpt-5", stream: true, messages: messages.slice(0, -2) });
  await postBody("/v1/chat/completions", { model: "gpt-5", stream: true, messages });
  expect(reports.map(({ tokensAfter }) => tokensAfter > 9000)).toEqual([false, true]);
});
