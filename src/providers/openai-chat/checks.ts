import { getMediaParts, getMessageText, hasPart } from "../../messages/message.ts";
import { asJsonObject, asObjects } from "../../util/json.ts";
import { backendChecks } from "../checks/backends.ts";
import type { Check, CheckContext } from "../checks/check.ts";
import { checkArgumentsJson, checkCallIdPattern, checkUniqueCallIds } from "../checks/order.ts";
import { buildError, buildWarning } from "../checks/problem.ts";
import type { Problem } from "../format.ts";

export const chatChecks: readonly Check[] = [
  ...backendChecks,
  (context) => (context.family === "claude" ? checkUniqueCallIds(context) : []),
  ({ family, messages }) => (family === "mistral" ? checkCallIdPattern(messages, /^[a-zA-Z0-9]{9}$/) : []),
  checkAssistantMessages,
  checkToolMessages,
  checkDeepSeekReasoning,
];

const MAX_OPENAI_ID_LENGTH = 40;

function* checkAssistantMessages({ messages, family }: CheckContext): Iterable<Problem> {
  for (const { index, native, message } of messages) {
    if (message.role !== "assistant") continue;
    const calls = asObjects(native.tool_calls);
    if (native.tool_calls && calls.length === 0)
      yield buildError("empty-calls", "An empty tool_calls must be omitted.", index);
    if (!hasPart(message.parts, "call") && (native.content ?? native.refusal ?? native.audio) == null) {
      yield buildError("empty-message", "An assistant message requires content or calls.", index);
    }
    for (const call of calls) {
      if (!call.custom) yield* checkArgumentsJson(asJsonObject(call.function).arguments, index);
      if (typeof call.id !== "string") yield buildError("bad-call-id", "A call has no id.", index);
      else if (family === "openai" && call.id.length > MAX_OPENAI_ID_LENGTH) {
        yield buildWarning(
          "bad-call-id",
          `The call id ${call.id} is longer than ${MAX_OPENAI_ID_LENGTH} characters.`,
          index,
        );
      }
    }
    if (family === "mistral" && calls.length > 0 && getMessageText(message) !== "") {
      yield buildWarning(
        "text-beside-calls",
        "Older Mistral models accept content or calls in a message, not both.",
        index,
      );
    }
  }
}

function* checkToolMessages({ messages, family }: CheckContext): Iterable<Problem> {
  for (const { index, native, message } of messages) {
    if (native.role !== "tool") continue;
    if (native.tool_call_id == null) yield buildError("bad-call-id", "A tool message requires a tool_call_id.", index);
    if (getMediaParts(message).length > 0) {
      yield (family === "openai" ? buildError : buildWarning)(
        "misplaced-media",
        "OpenAI accepts only text in a tool message.",
        index,
      );
    }
  }
}

function* checkDeepSeekReasoning({ messages, family, body }: CheckContext): Iterable<Problem> {
  if (family !== "deepseek" || asJsonObject(body.thinking).type === "disabled") return;
  // Other hosts of these models do not require the field; with them, no message has it.
  const buildProblem = messages.some(({ native }) => "reasoning_content" in native) ? buildError : buildWarning;
  for (const { index, native, message } of messages) {
    if (!hasPart(message.parts, "call") || typeof native.reasoning_content === "string") continue;
    yield buildProblem("missing-reasoning", "DeepSeek requires reasoning_content on a message with calls.", index);
  }
}
