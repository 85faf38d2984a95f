import { Readable } from "node:stream";
import type { UpstreamResponse } from "../model-call/http/http-call.ts";
import { sumByteLengths } from "../util/byte-chunks.ts";
import { createDispatcher } from "./create-dispatcher.ts";
import type { HeaderRecord } from "./headers.ts";

export interface ConnectionRequest {
  readonly method: string;
  /** Includes the query string. */
  readonly path: string;
  readonly headers: HeaderRecord;
  readonly body?: string | Uint8Array | Readable | readonly Uint8Array[];
  readonly signal: AbortSignal | undefined;
  /** Called for each informational (1xx) response. */
  readonly onInfo?: () => void;
}

export interface ConnectionResponse extends UpstreamResponse {
  readonly headers: HeaderRecord;
}

/** Bound to one origin and follows no redirect, so no request or response can direct it to another host. */
export interface Connection {
  sendRequest(call: ConnectionRequest): Promise<ConnectionResponse>;
  close(): Promise<void>;
}

export function openConnection(origin: string): Connection {
  const dispatcher = createDispatcher(origin);
  return {
    async sendRequest({
      method,
      path,
      headers: requestHeaders,
      body: content,
      signal,
      onInfo,
    }): Promise<ConnectionResponse> {
      const request = Array.isArray(content)
        ? {
            headers: { ...requestHeaders, "content-length": String(sumByteLengths(content)) },
            body: content.length === 1 ? content[0] : Readable.from(content),
          }
        : { headers: requestHeaders, body: content as string | Uint8Array | Readable | undefined };
      const options = { origin, method, path, signal, onInfo, ...request };
      const { statusCode: status, headers, body } = await dispatcher.request(options);
      // Canceling an unread body emits an error, which would otherwise be unhandled.
      body.on("error", () => {});
      const length = headers["content-length"];
      return {
        status,
        headers,
        body,
        contentType: headers["content-type"]?.toString(),
        retryAfter: headers["retry-after"]?.toString(),
        contentLength: length === undefined ? undefined : Number(length),
        cancelBody: () => void body.destroy(),
      };
    },
    close: () => dispatcher.destroy(),
  };
}
