import { getParts, hasPart } from "../../messages/message.ts";
import { tryParseJson } from "../../util/json.ts";
import type { Problem } from "../format.ts";
import { getModelVersion } from "../shared/model-family.ts";
import type { CheckContext, CheckedMessage } from "./check.ts";
import { buildError, buildWarning } from "./problem.ts";

// Checks that several formats share, because they depend only on parsed messages.

export function omitSystemMessages(messages: readonly CheckedMessage[]): CheckedMessage[] {
  return messages.filter(({ message }) => message.role !== "system");
}

const FIRST_VERSION_WITHOUT_PREFILL = { claude: 4.6, gemini: 3.6 };

export function* checkLastRole({ messages, family, model, body }: CheckContext): Iterable<Problem> {
  // Anthropic accepts one prefill when it continues a refused response.
  if (body.fallback_credit_token) return;
  const last = omitSystemMessages(messages).at(-1);
  // A trailing call is either reported as unanswered, or is a server tool call in a turn that the provider resumes.
  if (last?.message.role !== "assistant" || hasPart(last.message.parts, "call") || last.message.providerCompaction)
    return;
  const isRejected =
    family === "mistral"
      ? last.native.prefix !== true
      : (family === "claude" || family === "gemini") && getModelVersion(model) >= FIRST_VERSION_WITHOUT_PREFILL[family];
  if (isRejected)
    yield buildError("ends-with-assistant", "This model requires a user message or a result last.", last.index);
}

export function* checkFirstRole({ messages, fields }: CheckContext): Iterable<Problem> {
  const [first] = omitSystemMessages(messages);
  if (first?.message.role !== "assistant" || first.message.providerCompaction || fields.isServerHeld) return;
  yield buildWarning("opens-with-assistant", "The conversation should start with a user message.", first.index);
}

export function* checkUniqueCallIds({ messages }: CheckContext): Iterable<Problem> {
  const seenIds = new Set<string>();
  for (const { index, message } of messages) {
    for (const { id } of getParts(message, "call")) {
      if (seenIds.has(id)) yield buildError("duplicate-id", `The call id ${id} is used twice.`, index);
      seenIds.add(id);
    }
  }
}

export function* checkCallIdPattern(messages: readonly CheckedMessage[], pattern: RegExp): Iterable<Problem> {
  for (const { index, message } of messages) {
    for (const { id } of getParts(message, "call")) {
      if (!pattern.test(id)) yield buildError("bad-call-id", `The call id "${id}" does not match ${pattern}.`, index);
    }
  }
}

export function* checkArgumentsJson(callArguments: unknown, index: number): Iterable<Problem> {
  if (typeof callArguments === "string" && tryParseJson(callArguments) !== undefined) return;
  yield buildError("bad-arguments", "A call's arguments must be a JSON string.", index);
}

/** For formats in which one message must contain all results of a response. */
export function* checkSplitResults({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, message } of messages) {
    if (message.role !== "tool" || messages[index - 1]?.message.role !== "tool") continue;
    yield buildError("split-results", "All the results of one response must be in one message.", index);
  }
}

/** Required by Claude. Adjacent user messages form one turn. */
export function* checkResultsFirst({ messages }: CheckContext): Iterable<Problem> {
  let followsContent = false;
  for (const { index, message } of messages) {
    if (message.role !== "user" && message.role !== "tool") {
      followsContent = false;
      continue;
    }
    for (const { type } of message.parts) {
      if (type === "text" || type === "media") followsContent = true;
      if (type !== "result" || !followsContent) continue;
      yield buildError("results-not-first", "Results must come before any other content of their turn.", index);
    }
  }
}
