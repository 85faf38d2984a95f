import { Readable } from "node:stream";
import type { Report } from "../compactor/report.ts";
import type {
  HttpCall,
  InspectedResponse,
  InspectOptions,
  ResponseOutcome,
  UpstreamRequest,
  UpstreamResponse,
} from "../model-call/http/http-call.ts";
import type { JsonText } from "../util/json-body.ts";
import { buildReportHeaders, type HeaderRecord } from "./headers.ts";
import type { RpcClient } from "./rpc.ts";
import type { MainThreadMethods, ModelRequest } from "./worker-protocol.ts";

/** Sends a worker's requests through the main thread. A client response's bytes stay there, so its `body` is empty. */
export interface RemoteTransport extends Required<Pick<HttpCall, "sendRequest" | "sendInspectedRequest">> {
  /** Streams the last response to the client. `body` is what `runHttpModelCall` returned: reading it saves the usage. */
  writeResponse(body: AsyncIterable<Uint8Array>, addedHeaders: HeaderRecord): Promise<void>;
}

const encoder = new TextEncoder();
const encodeBody = (body: JsonText): Uint8Array => (typeof body === "string" ? encoder.encode(body) : body);

async function* iterateEmptyBody(onFinal?: () => Promise<void>): AsyncGenerator<Uint8Array> {
  await onFinal?.();
  yield* [];
}

export function createRemoteTransport(
  mainThread: RpcClient<MainThreadMethods>,
  { requestId, upstreamIndex, headers }: Pick<ModelRequest, "requestId" | "upstreamIndex" | "headers">,
): RemoteTransport {
  let lastOutcome: ResponseOutcome = {};
  let isWriting = false;

  async function sendInspectedRequest(
    text: JsonText | undefined,
    inspectOptions?: InspectOptions,
    report?: Report,
  ): Promise<InspectedResponse<UpstreamResponse>> {
    const body = text === undefined ? undefined : encodeBody(text);
    const addedHeaders = report && buildReportHeaders({ report, shadow: false });
    const argument = { requestId, body, inspectOptions, addedHeaders };
    const response = await mainThread.call("sendClientRequest", argument, { transfer: body });
    ({ outcome: lastOutcome, isWriting } = response);
    const cancelBody = (): void => mainThread.notify("cancelResponse", { requestId });
    return {
      upstream: { ...response.fields, body: iterateEmptyBody(), cancelBody },
      parser: lastOutcome,
      readBody: iterateEmptyBody,
    };
  }

  async function sendSummaryRequest({ url, body: text = "", signal }: UpstreamRequest): Promise<UpstreamResponse> {
    const request = { upstreamIndex, headers, path: url.pathname + url.search, body: encodeBody(text) };
    const { fields, bytes } = await mainThread.call("sendSummaryRequest", request, { signal, transfer: request.body });
    return { ...fields, body: Readable.from([bytes]), cancelBody: () => {} };
  }

  return {
    sendInspectedRequest,
    sendRequest: async (request) =>
      request.purpose === "summary" ? sendSummaryRequest(request) : (await sendInspectedRequest(request.body)).upstream,
    async writeResponse(body, addedHeaders): Promise<void> {
      // A response that is already complete needs no further round trip.
      if (lastOutcome.isFinal) {
        await Array.fromAsync(body);
        if (!isWriting) mainThread.notify("writeResponse", { requestId, addedHeaders });
        return;
      }
      const { usage, failure } = await mainThread.call("writeResponse", { requestId, addedHeaders });
      // `runModelCall` recognizes by identity a failure that it has already handled.
      Object.assign(lastOutcome, { usage, failure: lastOutcome.failure ?? failure });
      await Array.fromAsync(body);
    },
  };
}
