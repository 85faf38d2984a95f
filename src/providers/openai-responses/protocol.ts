import { asJsonObject } from "../../util/json.ts";
import { createPlainSummarizer } from "../http/create-plain-summarizer.ts";
import type { HttpProtocol } from "../http/protocol.ts";
import { isToolUseOptional, openaiChatProtocol } from "../openai-chat/protocol.ts";
import { parseIncompleteReasons, type SummaryReply } from "../summarizer.ts";

interface ResponsesBody {
  readonly tool_choice?: unknown;
  readonly prompt_cache_options?: { readonly prewarm?: boolean };
  readonly tools?: readonly { readonly type?: string }[];
  readonly text?: { readonly format?: { readonly type?: string } };
}

interface ResponsesResponse {
  readonly status?: string;
  readonly incomplete_details?: { readonly reason?: string } | null;
  readonly output?: readonly {
    readonly type: string;
    readonly content?: readonly { readonly type?: string; readonly text?: string }[];
  }[];
}

function parseSummaryResponse(response: unknown): SummaryReply {
  const { status = "completed", incomplete_details: details, output = [] } = response as ResponsesResponse;
  const parts = output.flatMap(({ type, content = [] }) => (type === "message" ? content : []));
  const callsTool = output.some(({ type }) => type.endsWith("_call"));
  const text = parts.map((part) => part.text).join("");
  if (callsTool) return { text, finish: "tool-call" };
  if (parts.some(({ type }) => type === "refusal")) return { text, finish: "refusal" };
  return { text, finish: status === "completed" ? "stop" : parseIncompleteReasons([details?.reason ?? status]) };
}

export const openaiResponsesProtocol: HttpProtocol<ResponsesBody> = {
  format: "openai-responses",
  pathPattern: /\/responses\/?$/,
  preambleEventPattern: /"response\.(?:created|queued|in_progress)"/,
  finalEventPattern: /"type":\s*"response\.(?:completed|incomplete|failed)"/,
  createSummarizer: createPlainSummarizer(
    "openai-responses",
    ({ system, prompt, model, maxTokens }) => ({
      model,
      instructions: system,
      input: [{ role: "user", content: prompt }],
      max_output_tokens: maxTokens,
      store: false,
    }),
    parseSummaryResponse,
  ),
  buildSummaryRequest(body, maxTokens): object | undefined {
    if (!isToolUseOptional(body.tool_choice) || (body.text?.format?.type ?? "text") !== "text") return undefined;
    if (body.prompt_cache_options?.prewarm) return undefined;
    // `tool_choice: "none"` preserves OpenAI's cache. It may invalidate that of other servers, which host no tools.
    const hasHostedTools = body.tools?.some(({ type }) => type !== "function" && type !== "custom");
    return {
      ...body,
      ...(hasHostedTools && { tool_choice: "none" }),
      max_output_tokens: maxTokens,
      background: undefined,
      background_options: undefined,
    };
  },
  findUnsupportedField: (errorText) => /Unsupported parameter: (max_output_tokens)/.exec(errorText)?.[1],
  mergeStreamEvents(events): object {
    const last = asJsonObject(events.findLast(({ response }) => response)?.response);
    // Some servers omit `output` from the last event.
    const items = events.flatMap(({ type, item }) => (type === "response.output_item.done" ? [item] : []));
    return { status: "incomplete", ...last, ...(items.length > 0 && { output: items }) };
  },
  parseSummaryResponse,
  formatErrorResponse: openaiChatProtocol.formatErrorResponse,
};
