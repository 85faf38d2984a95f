import type { Route } from "../../providers/http/match-route.ts";
import { ResponseParser } from "../../providers/http/response-parser.ts";
import type { InspectedResponse, InspectOptions, UpstreamResponse } from "./http-call.ts";

/** No provider error is this long, so a longer response is not buffered. */
const MAX_BUFFERED_BYTES = 1 << 20;
const MAX_TIMEOUT_MS = 5000;

/**
 * Buffers `upstream` until its first output, a failure, its end or a timeout. Up to that point the client loses nothing
 * by waiting, and a retry is invisible to it.
 */
export async function inspectResponse<Response extends UpstreamResponse>(
  upstream: Response,
  route: Route,
  { requestTokenCount, ...parserOptions }: InspectOptions,
): Promise<InspectedResponse<Response>> {
  const parser = new ResponseParser(upstream, route, parserOptions);
  const source = upstream.body[Symbol.asyncIterator]();
  async function readChunk(): Promise<Uint8Array | undefined> {
    const { done, value } = await source.next();
    if (done) parser.endInput();
    else parser.feedChunk(value);
    return done ? undefined : value;
  }

  // A provider that rejects a request after status 200 does so once it has counted the tokens.
  const timeoutMs = upstream.status >= 400 ? MAX_TIMEOUT_MS : Math.min(MAX_TIMEOUT_MS, 50 + requestTokenCount / 50);
  const timeout = Promise.withResolvers<undefined>();
  const timer = setTimeout(timeout.resolve, timeoutMs);
  const bufferedReads: Promise<Uint8Array | undefined>[] = [];
  for (let byteCount = 0; byteCount < MAX_BUFFERED_BYTES && !(parser.hasOutput || parser.failure || parser.isFinal);) {
    const pendingRead = readChunk();
    bufferedReads.push(pendingRead);
    // A connection error is thrown later, when the client reads that part of the body.
    const chunk = await Promise.race([pendingRead.catch(() => undefined), timeout.promise]);
    if (!chunk) break;
    byteCount += chunk.length;
  }
  clearTimeout(timer);

  const takeChunk = (): Promise<Uint8Array | undefined> => bufferedReads.shift() ?? readChunk();

  async function* readBody(onFinal: () => Promise<void>): AsyncGenerator<Uint8Array> {
    let finalization: Promise<void> | undefined;
    const finalizeOnce = (): Promise<void> => (finalization ??= onFinal());
    try {
      for (let chunk = await takeChunk(); chunk; chunk = await takeChunk()) {
        if (parser.isFinal) await finalizeOnce();
        yield chunk;
      }
    } finally {
      await source.return?.();
      await finalizeOnce();
    }
  }
  return { upstream, parser, readBody };
}
