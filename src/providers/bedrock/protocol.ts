import { asJsonObject } from "../../util/json.ts";
import { addThinkingBudget, type Thinking } from "../anthropic/protocol.ts";
import { createPlainSummarizer } from "../http/create-plain-summarizer.ts";
import type { HttpProtocol } from "../http/protocol.ts";
import { parseIncompleteReasons, type SummaryReply } from "../summarizer.ts";

interface ConverseBody {
  readonly toolConfig?: { readonly toolChoice?: { readonly auto?: unknown } };
  readonly outputConfig?: { readonly textFormat?: unknown };
  readonly inferenceConfig?: object;
  readonly additionalModelRequestFields?: { readonly thinking?: Thinking };
}

interface ConverseResponse {
  readonly stopReason?: string;
  readonly output?: { readonly message?: { readonly content?: readonly { readonly text?: string }[] } };
}

function parseSummaryResponse(response: unknown): SummaryReply {
  const { output, stopReason } = response as ConverseResponse;
  return {
    text: (output?.message?.content ?? []).map(({ text }) => text).join(""),
    finish:
      stopReason === "tool_use"
        ? "tool-call"
        : stopReason === "end_turn"
          ? "stop"
          : parseIncompleteReasons([stopReason]),
  };
}

export const bedrockProtocol: HttpProtocol<ConverseBody> = {
  format: "bedrock",
  pathPattern: /\/model\/(?<model>[^/]+)\/converse(?:-stream)?$/d,
  finalEventPattern: /"usage":/,
  requiresCacheMarker: true,
  createSummarizer: createPlainSummarizer(
    "bedrock",
    ({ system, prompt, maxTokens }) => ({
      // Several Bedrock models reject a system prompt.
      messages: [{ role: "user", content: [{ text: `${system}\n\n${prompt}` }] }],
      inferenceConfig: { maxTokens },
    }),
    parseSummaryResponse,
  ),
  buildSummaryRequest(body, maxTokens): object | undefined {
    const choice = body.toolConfig?.toolChoice;
    if ((choice && !choice.auto) || body.outputConfig?.textFormat) return undefined;
    const outputLimit = addThinkingBudget(body.additionalModelRequestFields?.thinking, maxTokens);
    return { ...body, inferenceConfig: { ...body.inferenceConfig, maxTokens: outputLimit, stopSequences: undefined } };
  },
  mergeStreamEvents: (events) => ({
    output: { message: { content: events.map(({ delta }) => asJsonObject(delta)) } },
    stopReason: events.findLast((event) => event.stopReason)?.stopReason,
    usage: events.findLast((event) => event.usage)?.usage,
  }),
  parseSummaryResponse,
  formatErrorResponse: ({ message }) => ({ message }),
};
