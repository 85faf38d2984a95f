import { asJsonObject, asObjects } from "../../util/json.ts";
import { createPlainSummarizer } from "../http/create-plain-summarizer.ts";
import type { HttpProtocol } from "../http/protocol.ts";
import { parseIncompleteReasons, type SummaryReply } from "../summarizer.ts";

interface GeminiBody {
  readonly toolConfig?: { readonly functionCallingConfig?: { readonly mode?: string } };
  readonly generationConfig?: { readonly responseMimeType?: string; readonly responseFormat?: unknown };
  readonly generation_config?: unknown;
  readonly tool_config?: unknown;
}

interface GeminiResponse {
  readonly promptFeedback?: { readonly blockReason?: string };
  readonly candidates?: readonly {
    readonly finishReason?: string;
    readonly content?: {
      readonly parts?: readonly {
        readonly text?: string;
        readonly thought?: boolean;
        readonly functionCall?: unknown;
      }[];
    };
  }[];
}

function parseSummaryResponse(response: unknown): SummaryReply {
  const { candidates, promptFeedback } = response as GeminiResponse;
  if (promptFeedback?.blockReason) return { text: "", finish: "refusal" };
  const { content, finishReason = "STOP" } = candidates?.[0] ?? {};
  const finish = finishReason === "STOP" ? "stop" : parseIncompleteReasons([finishReason]);
  const parts = content?.parts ?? [];
  return {
    text: parts.map(({ text, thought }) => (thought ? "" : text)).join(""),
    finish: parts.some(({ functionCall }) => functionCall) ? "tool-call" : finish,
  };
}

const ERROR_STATUSES = {
  400: "INVALID_ARGUMENT",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  413: "INVALID_ARGUMENT",
  426: "FAILED_PRECONDITION",
  502: "UNAVAILABLE",
};

export const geminiProtocol: HttpProtocol<GeminiBody> = {
  format: "gemini",
  pathPattern:
    /\/(?:models|tunedModels)\/(?<model>[^/:]+)(?::|%3A)(?:generateContent|(?<arrayStream>streamGenerateContent))$/d,
  finalEventPattern: /"finishReason":\s*"/,
  createSummarizer: createPlainSummarizer(
    "gemini",
    ({ system, prompt, maxTokens }) => ({
      systemInstruction: { parts: [{ text: system }] },
      contents: [{ role: "user", parts: [{ text: prompt }] }],
      generationConfig: { maxOutputTokens: maxTokens },
    }),
    parseSummaryResponse,
  ),
  buildSummaryRequest(body, maxTokens): object | undefined {
    const { toolConfig, generationConfig: config } = body;
    const isPlainText = (config?.responseMimeType ?? "text/plain") === "text/plain" && !config?.responseFormat;
    const isSnakeCase = body.generation_config || body.tool_config;
    if (toolConfig?.functionCallingConfig?.mode === "ANY" || !isPlainText || isSnakeCase) return undefined;
    return {
      ...body,
      continuationToken: undefined,
      generationConfig: { ...config, maxOutputTokens: maxTokens, stopSequences: undefined, candidateCount: undefined },
    };
  },
  mergeStreamEvents(events): object {
    const candidates = events.flatMap((event) => asObjects(event.candidates));
    const parts = candidates.flatMap(({ content }) => asObjects(asJsonObject(content).parts));
    const finishReason = candidates.findLast((candidate) => candidate.finishReason)?.finishReason ?? "OTHER";
    return {
      ...events.findLast((event) => event.usageMetadata),
      promptFeedback: events[0]?.promptFeedback,
      candidates: [{ content: { parts }, finishReason }],
    };
  },
  parseSummaryResponse,
  formatErrorResponse: ({ status, message }) => ({ error: { code: status, message, status: ERROR_STATUSES[status] } }),
};
