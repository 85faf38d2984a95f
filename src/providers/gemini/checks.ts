import { hasPart } from "../../messages/message.ts";
import { asJsonObject, asObjects, isJsonObject } from "../../util/json.ts";
import type { Check, CheckContext } from "../checks/check.ts";
import { checkLastRole, checkSplitResults } from "../checks/order.ts";
import { buildError, buildWarning } from "../checks/problem.ts";
import type { Problem } from "../format.ts";
import { getModelVersion } from "../shared/model-family.ts";
import { findSignatureField, getFunctionCall, getFunctionResponse, normalizeContent } from "./parts.ts";

export const geminiChecks: readonly Check[] = [
  checkLastRole,
  checkSplitResults,
  checkCallPosition,
  checkParts,
  checkCallSignatures,
];

function* checkCallPosition({ messages, fields }: CheckContext): Iterable<Problem> {
  for (const { index, message } of messages) {
    const previousRole = messages[index - 1]?.message.role ?? (fields.isServerHeld ? "user" : undefined);
    if (!hasPart(message.parts, "call") || previousRole === "user" || previousRole === "tool") continue;
    yield buildError("role-order", "A function call must follow a user turn or a function response.", index);
  }
}

function* checkParts({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, native, message } of messages) {
    const parts = asObjects(normalizeContent(native).parts);
    if (parts.length === 0 || parts.some((part) => Object.keys(part).length === 0)) {
      yield buildError("empty-message", "A content requires parts, and none of them may be empty.", index);
    }
    if (
      parts.some((part) => getFunctionResponse(part) && !isJsonObject(asJsonObject(getFunctionResponse(part)).response))
    ) {
      yield buildError("bad-result", "A function's response must be an object.", index);
    }
    if (index === messages.length - 1 && message.role === "tool" && !getFunctionResponse(parts.at(-1) ?? {})) {
      yield buildWarning(
        "text-beside-results",
        "Vertex AI rejects other parts after the last function response.",
        index,
      );
    }
  }
}

const FIRST_VERSION_WITH_SIGNATURES = 3;

/** Checks only the current turn: the messages after the last user message. */
function* checkCallSignatures({ messages, family, model }: CheckContext): Iterable<Problem> {
  if (family !== "gemini" || getModelVersion(model) < FIRST_VERSION_WITH_SIGNATURES) return;
  for (const { index, native } of messages.slice(
    messages.findLastIndex(({ message }) => message.role === "user") + 1,
  )) {
    const firstCall = asObjects(normalizeContent(native).parts).find(getFunctionCall);
    if (!firstCall || findSignatureField(firstCall)) continue;
    yield buildError("missing-signature", "The first call of each step requires a thoughtSignature.", index);
  }
}
