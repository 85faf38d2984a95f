import { asJsonObject, asString } from "../../util/json.ts";
import type { HttpProtocol } from "../http/protocol.ts";
import { anthropicSummarizer, parseAnthropicSummary } from "./summarizer.ts";

export interface Thinking {
  readonly budget_tokens?: number;
}

interface AnthropicBody {
  readonly tool_choice?: { readonly type?: string };
  readonly output_config?: { readonly format?: unknown };
  readonly output_format?: unknown;
  readonly compaction?: unknown;
  readonly mcp_servers?: readonly unknown[];
  readonly thinking?: Thinking;
}

/** The output limit must exceed the thinking budget, and changing that budget would invalidate the cache. */
export const addThinkingBudget = (thinking: Thinking | undefined, maxTokens: number): number =>
  maxTokens + (thinking?.budget_tokens ?? 0);

const ERROR_TYPES = {
  400: "invalid_request_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  426: "invalid_request_error",
  502: "api_error",
};

const PATH_PATTERNS = [
  // OpenAI's threads also have a `messages` path.
  /(?<!\/threads\/[^/]+)\/messages(?<count>\/count_tokens)?\/?/,
  // Vertex AI.
  /\/publishers\/anthropic\/models\/(?:(?<count>count-tokens)|(?<model>[^/:]+))(?::|%3A)(?:raw|streamRaw)Predict/,
  // Bedrock.
  /\/model\/(?=[^/]*(?:claude|-profile))(?<model>[^/]+)\/invoke(?:-with-response-stream)?/,
];

export const anthropicProtocol: HttpProtocol<AnthropicBody> = {
  format: "anthropic",
  pathPattern: new RegExp(`(?:${PATH_PATTERNS.map(({ source }) => source).join("|")})$`, "d"),
  // Bedrock's `invoke` route has the body of whichever model an inference profile names.
  matchesBody: (body, { pathname }) => !pathname.includes("-profile") || "anthropic_version" in body,
  finalEventPattern: /"type":\s*"message_stop"/,
  createSummarizer: anthropicSummarizer,
  buildSummaryRequest(body, maxTokens): object | undefined {
    const forcesTool = body.tool_choice?.type === "any" || body.tool_choice?.type === "tool";
    if (forcesTool || body.output_config?.format || body.output_format || body.mcp_servers?.length) return undefined;
    // The response to a compaction request has only a compaction block.
    if (body.compaction) return undefined;
    return {
      ...body,
      max_tokens: addThinkingBudget(body.thinking, maxTokens),
      stop_sequences: undefined,
      // The token is valid only with the body of the refused request.
      fallback_credit_token: undefined,
    };
  },
  mergeStreamEvents(events): object {
    const deltas = events.map(({ delta }) => asJsonObject(delta));
    const text = deltas.map((delta) => asString(delta.text)).join("");
    const calls = events.map((event) => asJsonObject(event.content_block)).filter(({ type }) => type === "tool_use");
    const counts = events.flatMap(({ message, usage }) =>
      Object.entries(asJsonObject(usage ?? asJsonObject(message).usage)),
    );
    return {
      content: [{ type: "text", text }, ...calls],
      stop_reason: deltas.findLast((delta) => delta.stop_reason)?.stop_reason ?? "max_tokens",
      usage: Object.fromEntries(counts.filter(([, count]) => count)),
    };
  },
  parseSummaryResponse: parseAnthropicSummary,
  formatErrorResponse: ({ status, message }) => ({ type: "error", error: { type: ERROR_TYPES[status], message } }),
};
