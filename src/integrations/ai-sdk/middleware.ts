import type { LanguageModel, LanguageModelMiddleware } from "ai";
import type { Result } from "../../compactor/compactor.ts";
import { buildReportMetadata } from "../../model-call/framework/build-report-metadata.ts";
import {
  closeEventStream,
  type EventParser,
  type EventStream,
  forwardEvents,
  openEventStream,
} from "../../model-call/framework/event-stream.ts";
import {
  type FrameworkOptions,
  resolveFrameworkOptions,
} from "../../model-call/framework/resolve-framework-options.ts";
import { type ModelCall, type ModelTransport, runModelCall } from "../../model-call/run-model-call.ts";
import { classifyError } from "../../model-call/send-with-recovery.ts";
import type { SummaryReply } from "../../providers/summarizer.ts";
import {
  type CallOptions,
  type GenerateResult,
  type Model,
  parseUsage,
  type StreamPart,
  type StreamResult,
} from "./model.ts";
import { registerRecallPart } from "./recall-tools.ts";
import {
  aiSdkSummarizer,
  createCallSummarizer,
  enablesProviderTools,
  parseSummaryResult,
  readSummaryStream,
} from "./summarizer.ts";

export type AiSdkOptions = FrameworkOptions<CallOptions, Exclude<LanguageModel, string>>;

const PART_PARSER: EventParser<StreamPart> = {
  isPreamble: ({ type }) => type === "stream-start" || type === "response-metadata" || type === "raw",
  findFailure: (part) => (part.type === "error" ? classifyError(part.error) : undefined),
  findUsage: (part) => (part.type === "finish" ? parseUsage(part) : undefined),
};

/** Middleware for `wrapLanguageModel`. One instance serves any number of conversations. */
export function foldbackMiddleware(options: AiSdkOptions = {}): LanguageModelMiddleware {
  const getCallOptions = resolveFrameworkOptions(options, aiSdkSummarizer);

  function callModel<Response>(
    model: Model,
    params: CallOptions,
    sendRequest: ModelTransport<CallOptions, Response>["sendRequest"],
    requestSummary: (request: CallOptions) => Promise<SummaryReply>,
  ): Promise<ModelCall<CallOptions, Response>> {
    const transport: ModelTransport<CallOptions, Response> = {
      sendRequest,
      summarize: createCallSummarizer(model, params),
      sendSummaryRequest: allowsTextResponse(params)
        ? (request, { maxTokens, signal }) =>
            requestSummary({ ...request, maxOutputTokens: maxTokens, stopSequences: undefined, abortSignal: signal })
        : undefined,
    };
    const signal = params.abortSignal;
    return runModelCall(params, {
      ...getCallOptions(params),
      format: "ai-sdk",
      model: model.modelId,
      signal,
      transport,
    });
  }

  return {
    specificationVersion: "v3",

    async wrapGenerate({ model, params }): Promise<GenerateResult> {
      const { response, result, recordCompletion } = await callModel(
        model,
        params,
        async (request) => ({ response: await model.doGenerate(request) }),
        async (request) => parseSummaryResult(await model.doGenerate(request)),
      );
      await recordCompletion({ usage: parseUsage(response) });
      for (const part of response.content) await registerRecallPart(part, result);
      return withReport(response, result);
    },

    async wrapStream({ model, params }): Promise<StreamResult> {
      const modelCall = await callModel(
        model,
        params,
        async (request) => {
          const streamResult = await model.doStream(request);
          const attempt = await openEventStream(createPartIterator(streamResult.stream), PART_PARSER);
          return { ...attempt, response: { ...attempt.response, streamResult } };
        },
        async (request) => readSummaryStream(await model.doStream(request)),
      );
      return { ...modelCall.response.streamResult, stream: createPartStream(modelCall) };
    },
  };
}

/** The SDK sends a content part's metadata back to the provider, but not a response's. */
function withReport<Response extends Pick<GenerateResult, "providerMetadata">>(
  response: Response,
  result: Result<unknown>,
): Response {
  return { ...response, providerMetadata: { ...response.providerMetadata, foldback: buildReportMetadata(result) } };
}

function allowsTextResponse({ providerOptions = {}, toolChoice, responseFormat, tools = [] }: CallOptions): boolean {
  return (
    responseFormat?.type !== "json" &&
    (toolChoice === undefined || toolChoice.type === "auto" || toolChoice.type === "none") &&
    tools.every(({ type }) => type === "function") &&
    !Object.values(providerOptions).some((options) => Object.keys(options ?? {}).some(enablesProviderTools))
  );
}

/** Unlike the stream's own iterator, this one can be closed while a read is pending. */
function createPartIterator(stream: ReadableStream<StreamPart>): AsyncIterator<StreamPart> {
  const reader = stream.getReader();
  return {
    next: () => reader.read() as Promise<IteratorResult<StreamPart>>,
    return: () => reader.cancel().then(() => ({ done: true, value: undefined })),
  };
}

function createPartStream(modelCall: ModelCall<unknown, EventStream<StreamPart>>): ReadableStream<StreamPart> {
  const parts = forwardEvents(modelCall, PART_PARSER);
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const next = await parts.next();
      if (next.done) return controller.close();
      await registerRecallPart(next.value, modelCall.result);
      controller.enqueue(next.value.type === "finish" ? withReport(next.value, modelCall.result) : next.value);
    },
    async cancel(): Promise<void> {
      closeEventStream(modelCall.response);
      await modelCall.recordCompletion();
    },
  });
}
