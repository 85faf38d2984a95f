import { createDigestBuilder } from "../../src/digest/create-digest-builder.ts";
import { formats } from "../../src/providers/registry.ts";
import { estimateTokens } from "../../src/tokens/estimate-tokens.ts";
import { runToCompletion } from "../../src/util/yield-to-event-loop.ts";
import { buildCallMessage, buildToolCall, buildToolResult, generateText } from "../support/chat.ts";

export const countTokens = estimateTokens;

let callCount = 0;

/** One call and its result. */
export function buildStep(name, input, output = "done") {
  const id = `call_${++callCount}`;
  return [buildCallMessage(buildToolCall(id, name, input)), buildToolResult(id, output)];
}

/** Steps that each read a file of about `tokenCount` tokens. */
export const buildReadSteps = (stepCount, tokenCount = 300) =>
  Array.from({ length: stepCount }, (_, index) =>
    buildStep(
      "read",
      { path: `src/part_${index}.ts` },
      generateText(`export const part_${index} = ${index};`, tokenCount),
    ),
  ).flat();

const numberMessages = (messages, firstNumber) =>
  messages.map((native, index) => ({
    number: firstNumber + index,
    message: native.parts ? native : formats["openai-chat"].parseMessage(native),
    hash: `${firstNumber + index}`,
    prefixHash: `${firstNumber + index}`,
    tokenCount: countTokens(JSON.stringify(native)),
    droppable: native.droppable,
  }));

export function buildInput(messages, { tail = [], tokenBudget = 4000, firstNumber = 0, ...overrides } = {}) {
  return {
    foldedMessages: numberMessages(messages, firstNumber),
    retainedMessages: numberMessages(tail, firstNumber + messages.length),
    tokenBudget,
    maxTokenBudget: tokenBudget,
    maxOpenRequestTokens: tokenBudget,
    ...overrides,
  };
}

/** The digest of `messages`, with `tail` retained in the request. */
export function buildDigest(messages, { options = {}, ...input } = {}) {
  return runToCompletion(createDigestBuilder({ countTokens, ...options }).buildDigest(buildInput(messages, input)));
}

/** Whether the first occurrences of `substrings` in `text` are in this order. */
export function containsInOrder(text, substrings) {
  const offsets = substrings.map((substring) => text.indexOf(substring));
  return offsets.every((offset, index) => offset > (offsets[index - 1] ?? -1));
}
