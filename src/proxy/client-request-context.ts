import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Route } from "../providers/http/match-route.ts";
import type { ConnectionRequest, ConnectionResponse } from "./connection.ts";
import { describeError, type RequestEvent } from "./events.ts";
import { filterEndToEndHeaders, type HeaderRecord } from "./headers.ts";
import { HttpError, writeErrorResponse } from "./http-error.ts";
import type { ActiveRequest } from "./summary-scheduler.ts";
import type { Destination } from "./upstreams.ts";

/** The status that nginx logs when the client disconnects. */
const CLIENT_CLOSED_STATUS = 499;

/** The state of one client request, from its headers to the end of its response. */
export class ClientRequestContext {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Aborts when the client disconnects. */
  readonly signal: AbortSignal;
  readonly requestId: string = crypto.randomUUID();
  /** The fields of the log line other than the method, the path and the status. */
  readonly logFields: { -readonly [Key in keyof RequestEvent]?: RequestEvent[Key] } = {
    requestId: this.requestId,
  };
  /** Set for a request that contains a conversation. */
  route: Route | undefined;
  /** The upstream may have received the request, so a failure must not send it again. */
  isForwarded = false;
  private readonly startedAt = performance.now();
  private activeRequest: ActiveRequest | undefined;

  constructor(request: IncomingMessage, response: ServerResponse) {
    this.request = request;
    this.response = response;
    const abortController = new AbortController();
    this.signal = abortController.signal;
    response.once("close", () => {
      if (!response.writableEnded) abortController.abort();
      this.activeRequest?.markEnded();
    });
  }

  readonly getHeader = (name: string): string | undefined => this.request.headers[name]?.toString();

  /** Gives this request priority over summaries until its response ends. */
  beginRequest({ upstream }: Destination): void {
    this.signal.throwIfAborted();
    const runsModel = this.route !== undefined && !this.route.countsOnly;
    if (this.request.method === "POST") this.activeRequest ??= upstream.scheduler.beginRequest({ runsModel });
  }

  /** Forwards the client's request upstream, unchanged except for `overrides`. */
  sendRequest(destination: Destination, overrides: Partial<ConnectionRequest>): Promise<ConnectionResponse> {
    const { method = "GET", headers } = this.request;
    const upstreamRequest = {
      method,
      path: destination.path,
      headers: filterEndToEndHeaders(headers),
      signal: this.signal,
      ...overrides,
    };
    this.beginRequest(destination);
    this.isForwarded = true;
    return destination.upstream.connection.sendRequest(upstreamRequest);
  }

  /** Writes each chunk on arrival, and propagates the client's backpressure to `body`. */
  async writeResponse(
    { status, headers, body }: Pick<ConnectionResponse, "status" | "headers" | "body">,
    addedHeaders?: HeaderRecord,
  ): Promise<void> {
    const { response, signal } = this;
    const { "content-length": length, ...forwardedHeaders } = filterEndToEndHeaders(headers);
    // Node corrupts non-ASCII headers in `flushHeaders`, and a content-disposition that follows content-length.
    response.writeHead(status, {
      ...forwardedHeaders,
      ...addedHeaders,
      ...(length !== undefined && { "content-length": length.toString() }),
    });
    if (length === undefined) response.write("", "latin1");
    for await (const chunk of body) {
      this.activeRequest?.markResponding();
      if (!response.write(chunk)) await once(response, "drain", { signal });
    }
    response.end();
  }

  /** Any error other than an `HttpError` is reported as an upstream failure. */
  writeError(error: unknown): void {
    const { request, response } = this;
    if (response.destroyed || request.socket?.destroyed) return;
    const cause = error instanceof HttpError ? error.code : describeError(error);
    const httpError =
      error instanceof HttpError
        ? error
        : new HttpError(502, "upstream_failed", `no response from the upstream (${cause}).`);
    this.logFields.error = cause;
    // A failed stream must not appear complete.
    if (response.headersSent) response.destroy();
    else writeErrorResponse(response, httpError, this.route?.protocol);
  }

  buildEvent(): RequestEvent {
    const { method = "", url = "" } = this.request;
    return {
      event: "request",
      method,
      path: /^\/[^?]*/.exec(url)?.[0] ?? "",
      status: this.response.headersSent ? this.response.statusCode : CLIENT_CLOSED_STATUS,
      ms: Math.round(performance.now() - this.startedAt),
      format: this.route?.format,
      ...this.logFields,
    };
  }
}
