import { expect, test } from "vitest";
import { matchRoute } from "../../src/providers/http/match-route.ts";
import { ResponseParser } from "../../src/providers/http/response-parser.ts";

const IMAGE = "iVBORw0K+/".repeat(100_000);
const USAGE = { prompt_tokens: 1_234, completion_tokens: 5 };
const formatEvent = (payload) => `data: ${JSON.stringify(payload)}\n\n`;

function parseResponse(text, contentType, chunkBytes) {
  const route = matchRoute("POST", new URL("http://127.0.0.1/v1/chat/completions"), () => undefined);
  const parser = new ResponseParser({ status: 200, contentType }, route, { maxPayloadBytes: 100_000 });
  const bytes = Buffer.from(text);
  for (let offset = 0; offset < bytes.length; offset += chunkBytes)
    parser.feedChunk(bytes.subarray(offset, offset + chunkBytes));
  return parser;
}

test.each([1_369, 16_384])(
  "the usage is read from a response with large images, in chunks of %i bytes",
  (chunkBytes) => {
    const body = { choices: [{ message: { images: [IMAGE, IMAGE] } }], usage: USAGE };
    const parser = parseResponse(JSON.stringify(body), "application/json", chunkBytes);
    parser.endInput();
    expect(parser.usage?.inputTokens).toBe(1_234);
    expect(parseResponse(formatEvent(body), "text/event-stream", chunkBytes).usage?.inputTokens).toBe(1_234);
  },
);

test.each([100, 16_384])("parsing continues after an oversized event, in chunks of %i bytes", (chunkBytes) => {
  const oversized = { choices: [{ delta: { content: "word ".repeat(50_000) } }] };
  const text = `${formatEvent(oversized)}${formatEvent({ choices: [], usage: USAGE })}data: [DONE]\n\n`;
  expect(parseResponse(text, "text/event-stream", chunkBytes)).toMatchObject({
    usage: { inputTokens: 1_234 },
    isFinal: true,
  });
});
