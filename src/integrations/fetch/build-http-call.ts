import type { HttpCall, UpstreamRequest, UpstreamResponse } from "../../model-call/http/http-call.ts";
import type { HttpModelCall } from "../../model-call/http/run-http-model-call.ts";
import { isBodySigned, matchEndpoint } from "../../providers/http/match-route.ts";
import { copyChunks, sumByteLengths } from "../../util/byte-chunks.ts";
import { raceWithSignal } from "../../util/race-with-signal.ts";

type Fetch = typeof fetch;

export interface FetchResponse extends UpstreamResponse {
  readonly response: Response;
}

/** Headers that are valid only for the client's original body. */
const BODY_HEADERS = ["content-length", "content-md5", "content-digest"];
/** Headers that identify the client's request, and must not be reused for a summary. */
const REQUEST_HEADERS = ["idempotency-key", "x-client-request-id"];

const SIGNED_BODY_TEXT =
  "A body with a SigV4 signature cannot be compacted. Use a Bedrock API key, or call compactor.prepare before the SDK signs.";
const COMPRESSED_BODY_TEXT =
  "A body with a content-encoding cannot be compacted. Disable the SDK's request compression.";

/** Returns undefined unless the call is a model request, and the reason if its body cannot be changed. */
export async function buildHttpCall(
  upstreamFetch: Fetch,
  ...[input, init]: Parameters<Fetch>
): Promise<(HttpCall<FetchResponse> & { readonly headers: Headers }) | string | undefined> {
  const request = typeof input === "object" && "url" in input ? input : undefined;
  const urlText = request?.url ?? String(input);
  const base = globalThis.location?.href;
  if (!URL.canParse(urlText, base)) return undefined;
  const headers = new Headers(init?.headers ?? request?.headers);
  const getHeader = (name: string): string | null => headers.get(name);
  const route = matchEndpoint(init?.method ?? request?.method ?? "GET", new URL(urlText, base));
  const clientBody = init?.body ?? request?.body;
  const isForm = clientBody instanceof FormData || clientBody instanceof URLSearchParams;
  if (!route || !clientBody || isForm) return undefined;
  if (isBodySigned(route.url, getHeader)) return SIGNED_BODY_TEXT;
  if (headers.has("content-encoding")) return COMPRESSED_BODY_TEXT;
  const signal = init?.signal ?? request?.signal;
  const body = typeof clientBody === "string" ? clientBody : await raceWithSignal(readBytes(clientBody), signal);

  async function sendRequest({ purpose, url, body: changedBody, signal }: UpstreamRequest): Promise<FetchResponse> {
    if (changedBody === undefined)
      return wrapResponse(await upstreamFetch(input, typeof clientBody === "string" ? init : { ...init, body }));
    const sentHeaders = new Headers(headers);
    for (const name of BODY_HEADERS) sentHeaders.delete(name);
    if (purpose === "client") {
      return wrapResponse(await upstreamFetch(input, { ...init, headers: sentHeaders, body: changedBody }));
    }
    for (const name of REQUEST_HEADERS) sentHeaders.delete(name);
    return wrapResponse(
      await upstreamFetch(url.href, {
        ...init,
        method: "POST",
        headers: sentHeaders,
        body: changedBody,
        redirect: "manual",
        signal,
      }),
    );
  }
  return { route, headers, getHeader, body, sendRequest, signal };
}

/** `Response.bytes` would copy a large body several times without yielding to the event loop. */
async function readBytes(body: NonNullable<RequestInit["body"]>): Promise<Uint8Array<ArrayBuffer>> {
  // Like `fetch`, this copies a buffer at once, because the caller may reuse it.
  if (body instanceof Uint8Array) return new Uint8Array(body);
  const chunks = await Array.fromAsync(readChunks(new Response(body).body?.getReader()));
  return copyChunks(chunks, new Uint8Array(sumByteLengths(chunks)));
}

async function* readChunks(reader: ReadableStreamDefaultReader<Uint8Array> | undefined): AsyncGenerator<Uint8Array> {
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) yield read.value;
}

function wrapResponse(response: Response): FetchResponse {
  const reader = response.body?.getReader();
  const cancelBody = (): void => void reader?.cancel().catch(() => {});
  const { status, headers } = response;
  const contentType = headers.get("content-type") ?? undefined;
  const retryAfter = headers.get("retry-after") ?? undefined;
  return { response, status, contentType, retryAfter, body: readChunks(reader), cancelBody };
}

/** Returns the upstream response with a body that propagates the client's backpressure. */
export function buildClientResponse({ response: upstream, body }: HttpModelCall<FetchResponse>): Response {
  const { response, cancelBody } = upstream;
  if (!response.body) return response;
  const chunks = body[Symbol.asyncIterator]();
  let isCanceled = false;
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const { done, value } = await chunks.next();
      if (isCanceled) return;
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel(): Promise<void> {
      isCanceled = true;
      cancelBody();
      await chunks.return?.();
    },
  });
  const { status, statusText, headers, url, redirected } = response;
  return Object.defineProperties(new Response(stream, { status, statusText, headers }), {
    url: { value: url },
    redirected: { value: redirected },
  });
}
