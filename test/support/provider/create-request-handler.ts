import { enforceLimits } from "./enforce-limits.ts";
import { enforceRules, protocols } from "./enforce-rules.ts";
import { accessPromptCache, computePrefixes } from "./prompt.ts";
import { assertValid, isJson, listDescendants, RejectionError } from "./validation.ts";

const ROUTES = [
  ["openai-chat", /\/chat\/completions$/],
  ["openai-responses", /\/responses$/],
  ["anthropic", /\/messages(?<count>\/count_tokens)?$/],
  ["gemini", /\/models\/(?<model>[^/:]+):(generateContent|(?<stream>streamGenerateContent))$/],
  ["bedrock", /\/model\/(?<model>.+)\/converse(?<stream>-stream)?$/],
];

const buildJsonResponse = (status, value, headers = {}) => ({
  status,
  headers: { "content-type": "application/json", ...headers },
  chunks: [JSON.stringify(value)],
});

function buildStreamResponse(protocol, url, chunks) {
  return {
    status: 200,
    headers: { "content-type": protocol.getStreamContentType?.(url) ?? "text/event-stream" },
    chunks,
  };
}

const getBlockText = ({ content }) =>
  listDescendants(content)
    .filter((value) => typeof value === "string")
    .join("\n");

/** The mock provider without its HTTP server. `handleRequest` maps a request to `{ status, headers, chunks }`. */
export function createRequestHandler(options) {
  const { reply = () => ({ text: "Done." }), countTokens = (text) => Math.ceil(text.length / 4) } = options;
  const limits = { ...options };
  const requests = [];
  const rejections = [];
  const cache = new Set();
  let throttledCount = 0;
  let responseCount = 0;

  async function generateResponse(protocol, request) {
    const { body, model, headers, raw, url } = request;
    assertValid(body, "Invalid body: failed to parse JSON value");
    const isThrottled = throttledCount > 0;
    if (isThrottled) throttledCount--;
    assertValid(!isThrottled, protocol.rateLimitMessage, { kind: "throttled", status: 429 });
    const signThinking = enforceRules(request);
    const listPromptBlocks = protocol.listPromptBlocks(body);
    // Only the key id at the start of a SigV4 header is constant across requests.
    const salt = [model, headers.authorization?.split("/")[0], headers["x-api-key"], headers["x-goog-api-key"]].join();
    const prefixes = computePrefixes(listPromptBlocks, { salt, countTokens });
    const tokens = prefixes.at(-1).tokens;
    const lastText = getBlockText(listPromptBlocks.at(-1));
    Object.assign(request, { tokens, lastText, isSummary: lastText.includes("Reply with the notes alone") });
    if (request.isTokenCountRequest) return buildJsonResponse(200, { input_tokens: tokens });
    enforceLimits(protocol, { body, bytes: Buffer.byteLength(raw), tokens, model }, limits);
    const { cached, written } = accessPromptCache(cache, prefixes, protocol);
    request.cachedTokens = cached;

    const scripted = await reply(request);
    if (scripted.chunks) return { status: 200, ...scripted };
    const id = ++responseCount;
    const { text = "", reasoning = `Thinking about response ${id}.`, finish = "stop", extra } = scripted;
    // An id of 9 alphanumeric characters is valid for every provider.
    const calls = (scripted.calls ?? []).map((call, index) => ({
      id: `c${String(id * 100 + index).padStart(8, "0")}`,
      input: {},
      ...call,
    }));
    const usage = { input: tokens, cached, written, output: countTokens(text + JSON.stringify(calls)) };
    const generation = { id, url, body, model, text, reasoning, calls, extra, finish, usage, signThinking };
    return request.stream
      ? buildStreamResponse(protocol, url, protocol.buildStream(generation))
      : buildJsonResponse(200, protocol.buildResponse(generation));
  }

  async function handleRequest({ method, url, headers, raw, closed }) {
    const [format, pattern] = ROUTES.find(([, pattern]) => pattern.test(url.pathname)) ?? [];
    if (!format || method !== "POST")
      return buildJsonResponse(404, { error: { message: `No route ${method} ${url.pathname}` } });
    const { model, stream, count } = pattern.exec(url.pathname).groups ?? {};
    const body = isJson(raw) ? JSON.parse(raw) : undefined;
    const request = {
      format,
      url,
      headers,
      raw,
      body,
      closed,
      model: model ? decodeURIComponent(model) : (body?.model ?? ""),
      stream: !!(stream ?? body?.stream),
      isTokenCountRequest: !!count,
    };
    requests.push(request);
    if (requests.length > options.keep) requests.shift();
    const protocol = protocols[format];
    try {
      return await generateResponse(protocol, request);
    } catch (rejection) {
      if (!(rejection instanceof RejectionError)) throw rejection;
      request.rejection = { kind: rejection.kind, status: rejection.status, message: rejection.message };
      rejections.push(request.rejection);
      return rejection.kind === "tokens" && request.stream && protocol.buildOverflowEvents
        ? buildStreamResponse(protocol, url, protocol.buildOverflowEvents(rejection))
        : buildJsonResponse(rejection.status, protocol.error(rejection), protocol.buildErrorHeaders?.(rejection));
    }
  }

  const throttleRequests = (count = 1) => {
    throttledCount = count;
  };
  return { handleRequest, requests, rejections, limits, throttle: throttleRequests };
}
