import { hasPart } from "../../messages/message.ts";
import type { Problem } from "../format.ts";
import type { Check, CheckContext } from "./check.ts";
import { checkLastRole, omitSystemMessages } from "./order.ts";
import { buildError, buildWarning } from "./problem.ts";

/** The requirements of the model's server or chat template, for formats that serve several providers. */
export const backendChecks: readonly Check[] = [
  checkLastRole,
  checkRoleAlternation,
  checkSystemMessagePosition,
  checkUserMessagePresent,
  checkMistralRoleOrder,
];

/** Chat templates count only user messages and responses without tool calls. */
function* checkRoleAlternation({ messages, family }: CheckContext): Iterable<Problem> {
  if (family !== "gemma" && family !== "mistral") return;
  // Mistral's API is less strict than its chat template.
  const buildProblem = family === "gemma" ? buildError : buildWarning;
  let previousRole = "assistant";
  for (const { index, message } of omitSystemMessages(messages)) {
    if (message.role === "tool" || hasPart(message.parts, "call")) continue;
    if (message.role === previousRole) {
      yield buildProblem("roles-not-alternating", "User and assistant roles must alternate for this model.", index);
    }
    previousRole = message.role;
  }
}

function* checkSystemMessagePosition({ messages, family }: CheckContext): Iterable<Problem> {
  for (const { index, message } of family === "gemma" || family === "qwen" ? messages.slice(1) : []) {
    if (message.role === "system")
      yield buildError("misplaced-system", "This model accepts a system message only at index 0.", index);
  }
}

function* checkUserMessagePresent({ messages, family, fields }: CheckContext): Iterable<Problem> {
  if (family !== "qwen" || fields.isServerHeld || messages.some(({ message }) => message.role === "user")) return;
  yield buildError("no-user-message", "This model requires at least one user message.");
}

function* checkMistralRoleOrder({ messages, family }: CheckContext): Iterable<Problem> {
  for (const { index, message } of family === "mistral" ? messages : []) {
    const previousRole = messages[index - 1]?.message.role;
    const isRejected =
      message.role === "user"
        ? previousRole === "tool"
        : message.role === "system" && (previousRole === "tool" || previousRole === "assistant");
    if (isRejected)
      yield buildError(
        "role-order",
        `Mistral rejects a ${message.role} message after a ${previousRole} message.`,
        index,
      );
  }
}
