import { asArray, asJsonObject, asString, type JsonObject } from "../../util/json.ts";
import { createPlainSummarizer } from "../http/create-plain-summarizer.ts";
import type { HttpProtocol } from "../http/protocol.ts";
import { parseFinishReasons, type SummaryReply } from "../summarizer.ts";

/** Keeps the client's other options, because a different `num_ctx` would reload the model. */
const buildSummaryOptions = (body: JsonObject | undefined, maxTokens: number): object => ({
  ...asJsonObject(body?.options),
  num_predict: maxTokens,
  stop: undefined,
});

function parseSummaryResponse(response: unknown): SummaryReply {
  const { message, done_reason } = asJsonObject(response);
  const { content, tool_calls } = asJsonObject(message);
  const finish = asArray(tool_calls).length > 0 ? "tool-call" : parseFinishReasons([done_reason]);
  return { text: asString(content) ?? "", finish };
}

export const ollamaProtocol: HttpProtocol<JsonObject> = {
  format: "ollama",
  pathPattern: /\/api\/chat\/?$/,
  // Web applications use the same path for their own messages. A request with no message only loads the model.
  matchesBody: ({ model, messages }) =>
    typeof model === "string" && asArray(messages).length > 0 && !asJsonObject(asArray(messages)[0]).parts,
  // `done` alone could also be one of a call's arguments, which are not escaped.
  finalEventPattern: /"done":\s*true,\s*"(?:done_reason|total_duration)"/,
  createSummarizer: (endpoint) =>
    createPlainSummarizer(
      "ollama",
      ({ model, system, prompt, maxTokens }) => ({
        model,
        messages: [
          { role: "system", content: system },
          { role: "user", content: prompt },
        ],
        options: buildSummaryOptions(endpoint.clientBody, maxTokens),
        // These replace the client's fields, which would otherwise be inherited.
        format: "",
        think: false,
        stream: false,
      }),
      parseSummaryResponse,
    )(endpoint),
  buildSummaryRequest: (body, maxTokens) =>
    body.format ? undefined : { ...body, options: buildSummaryOptions(body, maxTokens) },
  mergeStreamEvents(events): object {
    const messages = events.map(({ message }) => asJsonObject(message));
    const message = {
      content: messages.map(({ content }) => asString(content)).join(""),
      tool_calls: messages.flatMap(({ tool_calls }) => asArray(tool_calls)),
    };
    return { ...(events.findLast(({ done }) => done) ?? { done_reason: "length" }), message };
  },
  parseSummaryResponse,
  formatErrorResponse: ({ message }) => ({ error: message }),
};
