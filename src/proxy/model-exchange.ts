import { buffer } from "node:stream/consumers";
import { CREDENTIAL_HEADERS } from "../model-call/http/credential-scope.ts";
import type { InspectedResponse, ResponseOutcome } from "../model-call/http/http-call.ts";
import { inspectResponse } from "../model-call/http/inspect-response.ts";
import type { Route } from "../providers/http/match-route.ts";
import { splitBytes } from "../util/byte-chunks.ts";
import type { ClientRequestContext } from "./client-request-context.ts";
import type { ConnectionResponse } from "./connection.ts";
import { filterEndToEndHeaders, type HeaderRecord } from "./headers.ts";
import { answerRecallCalls, type RecallExchange } from "./recall-exchange.ts";
import { joinSmallChunks } from "./request-body.ts";
import type { ServerCapabilities } from "./server-capabilities.ts";
import type { Destination } from "./upstreams.ts";
import type { ClientAttempt, MainThreadMethods, ResponseFields, SummaryRequest } from "./worker-protocol.ts";

/** A model request whose body has been read completely. */
export interface BufferedRequest {
  readonly context: ClientRequestContext;
  readonly destination: Destination;
  readonly route: Route;
  /** The body as the client sent it, with its content encoding. */
  readonly chunks: readonly Uint8Array[];
  /** The arrival time of the last chunk, from `performance.now()`. */
  readonly arrivedAt: number;
}

/** The socket operations of one model request, which a worker directs through `MainThreadMethods`. */
export interface ModelExchange {
  readonly context: ClientRequestContext;
  loadCapabilities(model: string): Promise<ServerCapabilities>;
  sendRequest(attempt: ClientAttempt): ReturnType<MainThreadMethods["sendClientRequest"]>;
  cancelResponse(): void;
  writeResponse(addedHeaders: HeaderRecord): Promise<ResponseOutcome>;
  /** Call when the worker is done. Ends the response that `writeResponse` started, or cancels an unwritten one. */
  finish(): Promise<void>;
  /**
   * Call when the worker has failed. Starts writing the last attempt's response, or resolves to false if there is no
   * such attempt. Rejects with the upstream's error.
   */
  resumeResponse(defaultHeaders: HeaderRecord): Promise<boolean>;
}

/** Parsing a larger response or event would block the event loop, so its usage is not read. Base64 data does not count. */
const MAX_PAYLOAD_BYTES = 1_500_000;
const BODY_HEADERS = ["content-length", "content-encoding", "content-md5", "content-digest", "digest"];
const REQUEST_HEADERS = [...BODY_HEADERS, "accept", "idempotency-key"];

/** Requests an uncompressed response, because the usage is parsed from it in transit. */
const buildUpstreamHeaders = (headers: HeaderRecord, omittedNames: readonly string[]): HeaderRecord => ({
  ...filterEndToEndHeaders(headers, omittedNames),
  "accept-encoding": "identity",
});

const getResponseFields = ({ body, cancelBody, ...fields }: ConnectionResponse): ResponseFields => fields;

/** With `recallExchange`, the recall calls in the response are answered as they pass. */
export function createModelExchange(
  { context, destination, route, chunks, arrivedAt }: BufferedRequest,
  recallExchange?: RecallExchange,
): ModelExchange {
  const workerCompletion = Promise.withResolvers<void>();
  const finalChunk = Promise.withResolvers<void>();
  let lastHeaders: HeaderRecord | undefined;
  let sending: ReturnType<ModelExchange["sendRequest"]> | undefined;
  let response: ConnectionResponse | undefined;
  let inspection: InspectedResponse<ConnectionResponse> | undefined;
  let writing: Promise<void> | undefined;
  function getOutcome(): ResponseOutcome {
    const { usage, failure, isFinal } = inspection?.parser ?? {};
    return { usage, failure, isFinal };
  }

  /** Later calls return the same promise. `finish` reports its rejection. */
  function startWriting(addedHeaders: HeaderRecord | undefined): Promise<void> {
    if (writing) return writing;
    if (!response) throw new Error("writeResponse was called before sendRequest.");
    const body =
      inspection?.readBody(() => {
        finalChunk.resolve();
        return workerCompletion.promise;
      }) ?? response.body;
    // A request that could not be compacted gets empty answers, so that its calls take no other branch's.
    const answeredBody =
      recallExchange && answerRecallCalls(body, { ...response, maxPayloadBytes: MAX_PAYLOAD_BYTES }, recallExchange);
    writing = context.writeResponse({ ...response, body: answeredBody ?? body }, addedHeaders);
    writing.catch(() => {});
    return writing;
  }

  async function sendAttempt({
    body,
    inspectOptions,
    addedHeaders,
  }: ClientAttempt): ReturnType<ModelExchange["sendRequest"]> {
    context.logFields.addedMs ??= Number((performance.now() - arrivedAt).toFixed(2));
    response = await context.sendRequest(destination, {
      headers: buildUpstreamHeaders(context.request.headers, body ? BODY_HEADERS : []),
      body: body ? splitBytes(body) : joinSmallChunks(chunks),
    });
    inspection =
      inspectOptions &&
      (await inspectResponse(response, route, { ...inspectOptions, maxPayloadBytes: MAX_PAYLOAD_BYTES }));
    const outcome = getOutcome();
    // Only a failure is retried. With `recallExchange`, the worker must first register the recall function.
    const isWriting = inspection !== undefined && !outcome.failure && !recallExchange;
    if (isWriting) startWriting(addedHeaders);
    return { fields: getResponseFields(response), outcome, isWriting };
  }

  return {
    context,
    async loadCapabilities(model): Promise<ServerCapabilities> {
      const headers = Object.fromEntries(CREDENTIAL_HEADERS.map((name) => [name, context.getHeader(name)]));
      const capabilities = await destination.upstream.loadCapabilities({ model, headers });
      if (capabilities.slotCount) destination.upstream.scheduler.setSlotCount(capabilities.slotCount);
      return capabilities;
    },
    sendRequest(attempt): ReturnType<ModelExchange["sendRequest"]> {
      lastHeaders = attempt.addedHeaders;
      sending = sendAttempt(attempt);
      return sending;
    },
    cancelResponse(): void {
      // The upstream rejected the attempt, so the request may be sent again.
      context.isForwarded = false;
      sending = undefined;
      response?.cancelBody();
    },
    async writeResponse(addedHeaders): Promise<ResponseOutcome> {
      await Promise.race([finalChunk.promise, startWriting(addedHeaders).catch(() => {})]);
      return getOutcome();
    },
    async finish(): Promise<void> {
      workerCompletion.resolve();
      if (writing) await writing;
      else response?.cancelBody();
    },
    async resumeResponse(defaultHeaders): Promise<boolean> {
      if (!sending) return false;
      await sending;
      startWriting(lastHeaders ?? defaultHeaders);
      return true;
    },
  };
}

export function sendSummaryRequest(
  { connection, scheduler }: Destination["upstream"],
  { path, headers, body }: SummaryRequest,
  signal: AbortSignal,
): ReturnType<MainThreadMethods["sendSummaryRequest"]> {
  const request = {
    method: "POST",
    path,
    headers: buildUpstreamHeaders(headers, REQUEST_HEADERS),
    body: splitBytes(body),
  };
  return scheduler.runWhenIdle(async (attemptSignal) => {
    const response = await connection.sendRequest({ ...request, signal: attemptSignal });
    // The server's slot is occupied until the last byte.
    return { fields: getResponseFields(response), bytes: await buffer(response.body) };
  }, signal);
}
