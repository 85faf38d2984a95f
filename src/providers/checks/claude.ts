import { hasPart } from "../../messages/message.ts";
import type { JsonObject } from "../../util/json.ts";
import type { Problem } from "../format.ts";
import { isEffectivelyEmpty } from "../shared/edit-content.ts";
import type { CheckContext } from "./check.ts";
import { buildError, buildWarning } from "./problem.ts";

// Claude's requirements, which apply to both the Anthropic and Bedrock formats.

const MAX_CACHE_MARKERS = 4;

/** `markers` are in the order tools, system, messages. */
export function* checkCacheMarkers(markers: readonly JsonObject[]): Iterable<Problem> {
  if (markers.length > MAX_CACHE_MARKERS) {
    yield buildError(
      "too-many-cache-markers",
      `The request has ${markers.length} cache markers and the limit is ${MAX_CACHE_MARKERS}.`,
    );
  }
  if (markers.some(({ ttl }, index) => ttl === "1h" && index > 0 && markers[index - 1]?.ttl !== "1h")) {
    yield buildError("cache-marker-order", "A one-hour cache marker must not follow a five-minute one.");
  }
}

/** Adjacent assistant messages form one turn, so one of them may contain only reasoning. */
export function* checkEmptyMessages({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, message } of messages) {
    if (message.role === "system" || !isEffectivelyEmpty(message.parts)) continue;
    const isEmptyPrefill = message.role === "assistant" && message.parts.length === 0 && index === messages.length - 1;
    const hasSameRoleNeighbor = [messages[index - 1], messages[index + 1]].some(
      (neighbor) => neighbor?.message.role === message.role,
    );
    if (isEmptyPrefill || (hasSameRoleNeighbor && hasPart(message.parts, "reasoning"))) continue;
    yield buildError("empty-message", "The message has no content, or only reasoning.", index);
  }
}

export function* checkBlankText(blocks: readonly JsonObject[], index: number): Iterable<Problem> {
  if (blocks.some(({ text }) => typeof text === "string" && text.trim() === "")) {
    yield buildError("blank-text", "A text block is blank.", index);
  }
}

export function* checkEmptyErrorResults({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, message } of messages) {
    if (message.parts.some((part) => part.type === "result" && part.isError && !part.text && !part.media)) {
      yield buildError("empty-error-result", "A result that is marked as an error must have content.", index);
    }
  }
}

export function* checkErrorResultMedia({ messages, family }: CheckContext): Iterable<Problem> {
  for (const { index, message } of family === "claude" ? messages : []) {
    if (message.parts.some((part) => part.type === "result" && part.isError && part.media)) {
      yield buildError("misplaced-media", "A result that is marked as an error must contain only text.", index);
    }
  }
}

/** For a request with `thinking.type: "enabled"`. */
export function* checkToolLoopThinking({ messages, constraints }: CheckContext): Iterable<Problem> {
  if (constraints.reasoning !== "portable" || messages.at(-1)?.message.role !== "tool") return;
  const firstResponse = messages[messages.findLastIndex(({ message }) => message.role === "user") + 1];
  if (firstResponse?.message.role !== "assistant" || firstResponse.message.parts[0]?.type === "reasoning") return;
  yield buildWarning(
    "missing-reasoning",
    "With thinking enabled, the open tool loop must start with thinking.",
    firstResponse.index,
  );
}
