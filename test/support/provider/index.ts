import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createZstdDecompress } from "node:zlib";
import { createRequestHandler } from "./create-request-handler.ts";

export { findValidationError } from "./enforce-rules.ts";

/**
 * Starts a strict mock provider for five request formats, on loopback. It shares no code with `src/`. The model name
 * selects the rules: `claude-opus-5-5` binds thinking, `gemini-3-pro` signs calls, `gpt-5` encrypts reasoning, and
 * `mistral`, `gemma`, `qwen`, `deepseek` and `claude` each have additional rules in Chat Completions.
 *
 * Options:
 * - `reply(request)`, which may be async, returns `{ text, calls: [{ name, input }], reasoning, finish, extra }`.
 *   `finish` is `stop`, `length` or `window`; `extra` lists raw Anthropic blocks. It may instead return a raw HTTP
 *   response as `{ status, headers, chunks }`, where `chunks` may be an async iterable.
 * - `window` and `quota` (in input tokens), `maxBytes`, `maxImages`. They are mutable in the returned `limits`.
 * - `countTokens(text)`: the default is a quarter of the length.
 * - `keep`: the maximum length of `requests`; the oldest entries are dropped.
 *
 * `requests` logs `{ format, model, url, headers, raw, body, stream, tokens, cachedTokens, lastText, isSummary,
 * rejection, closed }`, where `closed` resolves to whether the response was sent completely. `rejections` logs `{ kind,
 * status, message }`. `throttle(count)` rejects the next `count` requests with a 429. Any path prefix is accepted.
 */
export async function startProvider(options = {}) {
  const { handleRequest, ...state } = createRequestHandler(options);
  const server = createServer(async (request, response) => {
    const closed = new Promise((resolve) => response.on("close", () => resolve(response.writableFinished)));
    const { method, headers } = request;
    try {
      const raw = await text(headers["content-encoding"] === "zstd" ? request.pipe(createZstdDecompress()) : request);
      const reply = await handleRequest({ method, url: new URL(request.url, url), headers, raw, closed });
      const isSingleChunk = reply.chunks.length === 1;
      const lengthHeader = isSingleChunk && { "content-length": Buffer.byteLength(reply.chunks[0]) };
      response.writeHead(reply.status, { ...lengthHeader, ...reply.headers }).flushHeaders();
      await pipeline(Readable.from(reply.chunks), response);
    } catch (error) {
      if (response.headersSent || response.destroyed) return;
      state.rejections.push({ kind: "crash", status: 500, message: error.stack });
      response.writeHead(500).end(error.stack);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const closeServer = async () => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
  return { url, ...state, close: closeServer };
}
