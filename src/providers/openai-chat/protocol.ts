import { asArray, asJsonObject, asObjects, asString } from "../../util/json.ts";
import type { HttpProtocol } from "../http/protocol.ts";
import { getContentBlocks } from "../shared/content.ts";
import { chatCodec } from "./blocks.ts";
import { openAiSummarizer, parseChatSummary } from "./summarizer.ts";

interface ChatBody {
  readonly tool_choice?: unknown;
  readonly function_call?: unknown;
  readonly audio?: unknown;
  readonly response_format?: { readonly type?: string };
  readonly max_tokens?: number | null;
  readonly max_completion_tokens?: number | null;
  readonly model?: string;
}

export const isToolUseOptional = (toolChoice: unknown): boolean =>
  !toolChoice || toolChoice === "auto" || toolChoice === "none";

export const openaiChatProtocol: HttpProtocol<ChatBody> = {
  format: "openai-chat",
  pathPattern: /\/chat\/completions\/?$/,
  lengthStopPattern: /"finish_reason":\s*"length"/,
  finalEventPattern: /^\[DONE\]/,
  createSummarizer: openAiSummarizer,
  buildSummaryRequest(body, maxTokens): object | undefined {
    if (!isToolUseOptional(body.tool_choice) || (body.response_format?.type ?? "text") !== "text") return undefined;
    if (!isToolUseOptional(body.function_call) || body.audio) return undefined;
    const usesMaxCompletionTokens =
      body.max_completion_tokens || (!body.max_tokens && /^(?:o\d|gpt-)/.test(body.model ?? ""));
    const limitField = { [usesMaxCompletionTokens ? "max_completion_tokens" : "max_tokens"]: maxTokens };
    return { ...body, ...limitField, stop: undefined, n: undefined, prediction: undefined };
  },
  mergeStreamEvents(events): object {
    const choices = events.flatMap((event) => asObjects(event.choices));
    const deltas = choices.map(({ delta }) => asJsonObject(delta));
    const joinDeltas = (field: string): string => deltas.map((delta) => asString(delta[field])).join("");
    const message = {
      // Mistral's reasoning models stream arrays of blocks as well as strings.
      content: deltas.flatMap(({ content }) => getContentBlocks(content, chatCodec)),
      refusal: joinDeltas("refusal"),
      function_call: deltas.find((delta) => delta.function_call)?.function_call,
      reasoning_content: joinDeltas("reasoning_content"),
      tool_calls: deltas.flatMap((delta) => asArray(delta.tool_calls)),
    };
    const reason = choices.findLast((choice) => choice.finish_reason)?.finish_reason ?? "length";
    return {
      ...(events.findLast(({ usage }) => usage) ?? events.at(-1)),
      choices: [{ message, finish_reason: reason }],
    };
  },
  parseSummaryResponse: parseChatSummary,
  formatErrorResponse: ({ status, code, message }) => ({
    error: { message, type: status < 500 ? "invalid_request_error" : "server_error", param: null, code },
  }),
};
