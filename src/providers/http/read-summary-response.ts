import { asJsonObject, asString, isJsonObject, type JsonObject, tryParseJson } from "../../util/json.ts";
import { createPayloadSplitter, type ResponseHead } from "./payload-splitter.ts";
import type { HttpProtocol } from "./protocol.ts";

/** The status given to an error inside a 200 stream. The summarizer reads the cause from the body. */
const STREAM_ERROR_STATUS = 500;

interface SummaryResponse extends ResponseHead {
  readonly retryAfter?: string | undefined;
  /** Set by the proxy's HTTP client. */
  readonly headers?: Readonly<Record<string, unknown>>;
  /** Set by the fetch wrapper. */
  readonly response?: Pick<Response, "headers">;
  readonly body: AsyncIterable<Uint8Array>;
}

function getRetryHeaders({ retryAfter, headers, response }: SummaryResponse): Record<string, string> {
  const retryAfterMs = response?.headers.get("retry-after-ms") ?? asString(headers?.["retry-after-ms"]);
  return { ...(retryAfter && { "retry-after": retryAfter }), ...(retryAfterMs && { "retry-after-ms": retryAfterMs }) };
}

/** Reads `response` to its end. A streamed response is converted to its non-streamed form. */
export async function readSummaryResponse(response: SummaryResponse, protocol: HttpProtocol): Promise<Response> {
  const texts: string[] = [];
  const appendText = (text: string): number => texts.push(text);
  const splitter = createPayloadSplitter(response, { onEvent: appendText, onBody: appendText });
  for await (const chunk of response.body) splitter.feedChunk(chunk);
  splitter.endInput();

  const { status } = response;
  if (status >= 300) return new Response(texts[0] || null, { status, headers: getRetryHeaders(response) });
  const payloads = texts.map(tryParseJson);
  // Without `alt=sse`, Gemini streams one JSON array.
  if (!splitter.isEventStream() && !Array.isArray(payloads[0])) return new Response(texts[0]);
  const events = payloads.flat().filter(isJsonObject);
  // Bedrock ends a failed stream with an exception, whose payload has only a `message`.
  const errorEvent = events.find(isErrorEvent) ?? events.slice(-1).find(({ message }) => asString(message));
  if (errorEvent) return Response.json(errorEvent, { status: STREAM_ERROR_STATUS });
  return Response.json(protocol.mergeStreamEvents(events));
}

const isErrorEvent = ({ type, error, response }: JsonObject): boolean =>
  Boolean(type === "error" || error || asJsonObject(response).error);
