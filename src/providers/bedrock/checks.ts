import { getMediaParts, hasPart } from "../../messages/message.ts";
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
  checkLastRole,
  checkResultsFirst,
  checkSplitResults,
  checkUniqueCallIds,
  omitSystemMessages,
} from "../checks/order.ts";
import { buildError, buildWarning } from "../checks/problem.ts";
import type { Problem } from "../format.ts";

export const bedrockChecks: readonly Check[] = [
  checkRoleAlternation,
  checkLastRole,
  checkSplitResults,
  checkUniqueCallIds,
  ({ messages }) => checkCallIdPattern(messages, /^[\w.:-]+$/),
  checkEmptyMessages,
  checkEmptyErrorResults,
  checkErrorResultMedia,
  ({ messages }) => messages.flatMap(({ native, index }) => [...checkBlankText(asObjects(native.content), index)]),
  (context) => (context.family === "claude" ? checkResultsFirst(context) : []),
  (context) => {
    const { type } = asJsonObject(asJsonObject(context.body.additionalModelRequestFields).thinking);
    return type === "enabled" ? checkToolLoopThinking(context) : [];
  },
  checkToolConfig,
  checkTextWithResults,
  checkMediaPlacement,
  checkCachePoints,
];

function* checkRoleAlternation({ messages }: CheckContext): Iterable<Problem> {
  let previousRole: unknown;
  for (const { index, native } of omitSystemMessages(messages)) {
    if (previousRole === undefined && native.role !== "user") {
      yield buildError("opens-with-assistant", "The conversation must start with a user message.", index);
    }
    if (native.role === previousRole)
      yield buildError("roles-not-alternating", "User and assistant roles must alternate.", index);
    previousRole = native.role;
  }
}

function* checkToolConfig({ messages, body }: CheckContext): Iterable<Problem> {
  // A request that is only a message array cannot declare tools.
  if (!body.messages || body.toolConfig || !messages.some(({ message }) => hasPart(message.parts, "call"))) return;
  yield buildError("missing-tools", "A request with calls or results requires a toolConfig.");
}

function* checkTextWithResults({ messages, constraints }: CheckContext): Iterable<Problem> {
  for (const { index, message } of constraints.responseAfterResults ? messages : []) {
    if (message.role !== "tool" || !hasPart(message.parts, "text")) continue;
    yield buildWarning("text-beside-results", "This model may reject text in a message of results.", index);
  }
}

const MAX_MEDIA_PER_MESSAGE = { image: 20, document: 5 };

function* checkMediaPlacement({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, native, message } of messages) {
    const blocks = asObjects(native.content);
    if (message.role === "assistant" && hasPart(message.parts, "media")) {
      yield buildError("misplaced-media", "Images and documents are allowed only in user messages.", index);
    }
    if (blocks.some(({ document }) => document) && !blocks.some(({ text }) => text)) {
      yield buildError("misplaced-media", "A document requires a text block in the same message.", index);
    }
    for (const [kind, limit] of Object.entries(MAX_MEDIA_PER_MESSAGE)) {
      if (getMediaParts(message).filter((media) => media.kind === kind).length <= limit) continue;
      yield buildError(`too-many-${kind}s`, `A message may have at most ${limit} ${kind}s.`, index);
    }
  }
}

function checkCachePoints({ fields, messages }: CheckContext): Iterable<Problem> {
  const blocks = [fields.tools, fields.system, ...messages.map(({ native }) => native.content)].flatMap(asObjects);
  return checkCacheMarkers(blocks.map(({ cachePoint }) => cachePoint).filter(isJsonObject));
}
