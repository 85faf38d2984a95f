import { type CallPart, getMediaParts, getParts, type Part } from "../../messages/message.ts";
import type { Problem } from "../format.ts";
import type { Check, CheckContext } from "./check.ts";
import { buildError } from "./problem.ts";

export const commonChecks: readonly Check[] = [
  checkMessagesPresent,
  checkOrphanResults,
  checkUnansweredCalls,
  checkSurrogates,
  checkSizeLimits,
];

function* checkMessagesPresent({ messages, fields }: CheckContext): Iterable<Problem> {
  if (messages.length === 0 && !fields.isServerHeld) yield buildError("no-messages", "The request has no messages.");
}

function* checkOrphanResults({ messages, fields, constraints }: CheckContext): Iterable<Problem> {
  if (fields.isServerHeld) return;
  for (const { index, message, pairing } of messages) {
    for (const [resultIndex, { callId }] of getParts(message, "result").entries()) {
      if (pairing.answeredCalls[resultIndex]) continue;
      yield buildError("orphan-result", `The result for ${callId} matches no pending call.`, index);
    }
    for (const { call } of constraints.requiresAdjacentResults ? pairing.lateResults : []) {
      if (call.isAsync) continue;
      yield buildError("orphan-result", `The result for ${call.id} must directly follow its call.`, index);
    }
  }
}

function* checkUnansweredCalls({ messages }: CheckContext): Iterable<Problem> {
  const pendingCalls = messages.at(-1)?.pairing.pendingCalls.filter((call) => !call.byProvider) ?? [];
  const unanswered = new Set<CallPart>([
    ...messages.flatMap(({ pairing }) => pairing.interruptedCalls),
    ...pendingCalls,
  ]);
  for (const { call } of messages.flatMap(({ pairing }) => pairing.lateResults)) unanswered.delete(call);
  for (const { index, message } of messages) {
    for (const call of getParts(message, "call")) {
      if (unanswered.has(call))
        yield buildError("unanswered-call", `The call ${call.id} of ${call.name} has no result.`, index);
    }
  }
}

/** JSON.stringify escapes a surrogate only if it is unpaired. */
const ESCAPED_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89ab][\da-f]{2}(?!\\ud[c-f])/;

function* checkSurrogates({ messages }: CheckContext): Iterable<Problem> {
  const isMalformed = (part: Part): boolean =>
    part.type === "call"
      ? !part.arguments.isWellFormed() || ESCAPED_SURROGATE.test(part.arguments)
      : "text" in part && !part.text.isWellFormed();
  for (const { index, message } of messages) {
    if (message.parts.some(isMalformed))
      yield buildError("lone-surrogate", "The text contains an unpaired surrogate.", index);
  }
}

function* checkSizeLimits({ messages, constraints: { maxBytes, maxImages } }: CheckContext): Iterable<Problem> {
  const media = messages.flatMap(({ message }) => getMediaParts(message));
  const imageCount = media.filter(({ kind }) => kind === "image").length;
  if (maxImages !== undefined && imageCount > maxImages) {
    yield buildError("too-many-images", `The request has ${imageCount} images and the limit is ${maxImages}.`);
  }
  // A lower bound: it counts one byte per character and excludes the JSON syntax around the content.
  let byteCount = 0;
  for (const { data = "" } of media)
    byteCount += typeof data === "string" ? data.length : Math.ceil((data.length * 4) / 3);
  for (const part of messages.flatMap(({ message }) => message.parts))
    byteCount += "text" in part ? part.text.length : 0;
  if (maxBytes !== undefined && byteCount > maxBytes) {
    yield buildError("too-many-bytes", `The request has at least ${byteCount} bytes and the limit is ${maxBytes}.`);
  }
}
