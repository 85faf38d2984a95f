import { expect, it } from "vitest";
import { convertChatRequest } from "../support/convert-chat-request.ts";
import { startLlama } from "../support/start-llama.ts";
import { buildChatBody, CHAT, fetchResponse, spawnProxy } from "./support.ts";

const WINDOW = 8_192;

/** Finds the last value of the numeric field `name` in a response, streamed or not. */
const findLastNumber = (text, name) => Number([...text.matchAll(new RegExp(`"${name}":(\\d+)`, "g"))].at(-1)?.[1] ?? 0);

it.each([
  ["openai-chat", CHAT, (text) => [findLastNumber(text, "prompt_tokens"), findLastNumber(text, "cached_tokens")]],
  [
    "openai-responses",
    "/v1/responses",
    (text) => [findLastNumber(text, "input_tokens"), findLastNumber(text, "cached_tokens")],
  ],
  [
    "anthropic",
    "/v1/messages",
    (text) => [
      findLastNumber(text, "input_tokens") + findLastNumber(text, "cache_read_input_tokens"),
      findLastNumber(text, "cache_read_input_tokens"),
    ],
  ],
])("runs twenty windows of %s through llama-server, with no option set", async (format, path, parseTokenCounts) => {
  const llama = await startLlama(WINDOW);
  const proxy = await spawnProxy("--upstream", llama.url);
  const totals = { history: 0, folds: 0, reused: 0 };
  let previous = 0;
  for (let steps = 0; totals.history < 20 * WINDOW; steps++) {
    const stream = steps % 2 === 1;
    const body = { ...convertChatRequest(buildChatBody(steps, { max_tokens: 4 }), format), stream };
    if (stream && format === "openai-chat") body.stream_options = { include_usage: true };
    const { status, headers, text } = await fetchResponse(proxy, path, { body });
    expect(status, text).toBe(200);
    expect(text).not.toContain('"error":{');

    const [input, cached] = parseTokenCounts(text);
    expect(input).toBeGreaterThan(0);
    if (headers["x-foldback-action"] === "folded") totals.folds++;
    else if (previous > 0) {
      // The previous request ended with the few tokens that open a reply.
      expect(cached, `step ${steps}`).toBeGreaterThan(previous - 32);
      totals.history += input - previous;
      totals.reused++;
    }
    previous = input;
  }
  expect(totals.reused).toBeGreaterThan(2 * totals.folds);
  expect(proxy.output.stderr).not.toMatch(/compaction-failed|truncation/);
});
