import { type CallPart, getParts } from "../../messages/message.ts";
import { asJsonObject, asObjects, isJsonObject } from "../../util/json.ts";
import type { Check, CheckContext } from "../checks/check.ts";
import {
  checkBlankText,
  checkCacheMarkers,
  checkEmptyErrorResults,
  checkEmptyMessages,
  checkErrorResultMedia,
  checkToolLoopThinking,
} from "../checks/claude.ts";
import {
  checkCallIdPattern,
  checkFirstRole,
  checkLastRole,
  checkResultsFirst,
  checkUniqueCallIds,
} from "../checks/order.ts";
import { buildError } from "../checks/problem.ts";
import type { Problem } from "../format.ts";

export const anthropicChecks: readonly Check[] = [
  checkFirstRole,
  checkLastRole,
  checkUniqueCallIds,
  ({ messages }) => checkCallIdPattern(messages, /^[\w-]+$/),
  checkEmptyMessages,
  checkEmptyErrorResults,
  checkErrorResultMedia,
  ({ messages }) => messages.flatMap(({ native, index }) => [...checkBlankText(asObjects(native.content), index)]),
  (context) => (asJsonObject(context.body.thinking).type === "enabled" ? checkToolLoopThinking(context) : []),
  checkResultsFirst,
  checkServerCallResults,
  checkThinkingSignatures,
  checkCacheControl,
  checkCompactionPosition,
  checkSystemMessagePosition,
];

function* checkServerCallResults({ messages }: CheckContext): Iterable<Problem> {
  const lastPairing = messages.at(-1)?.pairing;
  const pairedCalls = new Set<CallPart | undefined>([
    ...messages.flatMap(({ pairing }) => pairing.answeredCalls),
    ...(lastPairing?.pendingCalls ?? []),
  ]);
  for (const { index, message } of messages) {
    for (const call of getParts(message, "call")) {
      if (!call.byProvider || pairedCalls.has(call)) continue;
      yield buildError("unanswered-call", `The server tool call ${call.id} has no result.`, index);
    }
  }
}

function* checkThinkingSignatures({ messages, family = "claude" }: CheckContext): Iterable<Problem> {
  for (const { index, native } of family === "claude" ? messages : []) {
    if (asObjects(native.content).some(({ type, signature }) => type === "thinking" && !signature)) {
      yield buildError("missing-signature", "A thinking block has no signature.", index);
    }
  }
}

function checkCacheControl({ body, messages }: CheckContext): Iterable<Problem> {
  const blocks = messages.flatMap(({ native }) => asObjects(native.content));
  const nested = blocks.flatMap((block) => [...asObjects(block.content), block]);
  const cacheableObjects = [...asObjects(body.tools), ...asObjects(body.system), ...nested, body];
  return checkCacheMarkers(cacheableObjects.map(({ cache_control }) => cache_control).filter(isJsonObject));
}

function* checkCompactionPosition({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, native } of messages) {
    const isMisplaced = asObjects(native.content).some(
      ({ type, signature }, blockIndex) => type === "compaction" && signature && index + blockIndex > 0,
    );
    if (isMisplaced)
      yield buildError(
        "misplaced-compaction",
        "A signed compaction block must be the first block of the conversation.",
        index,
      );
  }
}

function* checkSystemMessagePosition({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, message } of messages) {
    if (message.role !== "system" || message.parts.length === 0) continue;
    const [previousRole = "assistant", nextRole] = [messages[index - 1]?.native.role, messages[index + 1]?.native.role];
    if (previousRole !== "assistant" && nextRole !== "user") continue;
    yield buildError(
      "misplaced-system",
      "A system message must follow a user turn, and no user turn may follow it.",
      index,
    );
  }
}
