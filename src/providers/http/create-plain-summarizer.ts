import { formats } from "../registry.ts";
import type { SummaryReply, SummaryRequest } from "../summarizer.ts";
import type { HttpFormatName, HttpProtocol } from "./protocol.ts";
import { postJson } from "./summary-endpoint.ts";

export function createPlainSummarizer(
  format: HttpFormatName,
  buildBody: (request: SummaryRequest) => object,
  parseSummaryResponse: (response: unknown) => SummaryReply,
): HttpProtocol["createSummarizer"] {
  return (endpoint) => async (request) => {
    const url = new URL(endpoint.baseUrl);
    const response = await postJson(endpoint, { url, headers: {}, body: buildBody(request), signal: request.signal });
    return { ...parseSummaryResponse(response), usage: formats[format].parseUsage(response) };
  };
}
