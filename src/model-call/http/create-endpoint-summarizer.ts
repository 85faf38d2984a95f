import { buildModelUrl } from "../../providers/http/match-route.ts";
import { pickInheritedFields } from "../../providers/http/pick-inherited-fields.ts";
import { readSummaryResponse } from "../../providers/http/read-summary-response.ts";
import { type EndpointOptions, postJson } from "../../providers/http/summary-endpoint.ts";
import { formats } from "../../providers/registry.ts";
import type { Summarize, SummaryReply } from "../../providers/summarizer.ts";
import { asJsonObject, type JsonObject, omitFields, pickFields } from "../../util/json.ts";
import type { JsonBody } from "../../util/json-body.ts";
import type { ModelTransport } from "../run-model-call.ts";
import type { HttpCall } from "./http-call.ts";

const STREAM_FIELDS = ["stream", "stream_options"];

/** Sends summary requests to the endpoint of the client's request, with the client's credentials. */
export function createEndpointSummarizer(
  { route, sendRequest }: HttpCall,
  json: JsonBody,
): Pick<ModelTransport<unknown, unknown>, "summarize" | "sendSummaryRequest"> {
  const { protocol } = route;
  const format = formats[route.format];
  const clientBody = asJsonObject(json.value);
  // Some endpoints only stream, so a summary streams when the client's request does.
  const streamFields = clientBody.stream === true ? pickFields(clientBody, STREAM_FIELDS) : {};

  async function fetchSummary(
    url: URL,
    { signal }: RequestInit,
    body: JsonObject,
    serializeBody: JsonBody["serializeRequest"],
  ): Promise<Response> {
    async function postBody(fields: JsonObject): Promise<Response> {
      const body = await serializeBody({ ...fields, ...streamFields });
      const response = await sendRequest({ purpose: "summary", url, body, signal: signal ?? undefined });
      return readSummaryResponse(response, protocol);
    }
    const response = await postBody(body);
    const field = response.status === 400 && protocol.findUnsupportedField?.(await response.clone().text());
    return field ? postBody(omitFields(body, [field])) : response;
  }

  return {
    summarize(request): ReturnType<Summarize> {
      // The body and the path may spell the same model differently.
      const isSameModel = request.model === format.getRequestFields(json.value).model;
      const url = isSameModel ? route.url : buildModelUrl(route, request.model);
      // An endpoint whose path names the model rejects one in the body.
      const omittedFields = route.model === undefined ? [] : ["model"];
      const fetch: EndpointOptions["fetch"] = (_, init) => {
        const body = {
          ...pickInheritedFields(clientBody),
          ...omitFields(JSON.parse(String(init.body)), omittedFields),
        };
        return fetchSummary(url, init, body, json.serializeRequest);
      };
      return protocol.createSummarizer({ baseUrl: url.href, fetch, clientBody })(request);
    },
    async sendSummaryRequest(request, { maxTokens, signal }): Promise<SummaryReply> {
      const body = protocol.buildSummaryRequest(Object(request), maxTokens);
      if (!body) throw new Error("The request's settings do not allow an in-context summary.");
      const { url } = route;
      const fetch: EndpointOptions["fetch"] = (_, init) =>
        fetchSummary(url, init, asJsonObject(body), json.serializeRequest);
      const response = await postJson({ fetch }, { url, headers: {}, body: undefined, signal });
      return { ...protocol.parseSummaryResponse(response), usage: format.parseUsage(response) };
    },
  };
}
