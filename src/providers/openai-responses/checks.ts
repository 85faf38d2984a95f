import { asJsonObject, asString } from "../../util/json.ts";
import { backendChecks } from "../checks/backends.ts";
import type { Check, CheckContext } from "../checks/check.ts";
import { checkArgumentsJson } from "../checks/order.ts";
import { buildError } from "../checks/problem.ts";
import type { Problem } from "../format.ts";
import { getItemType } from "./parse-message.ts";

export const responsesChecks: readonly Check[] = [
  ...backendChecks,
  checkHistoryFields,
  checkItems,
  checkUniqueItemIds,
  checkReasoningItems,
  checkUnstoredItems,
];

const MAX_ITEMS = 16_384;

function* checkHistoryFields({ body, messages }: CheckContext): Iterable<Problem> {
  if (body.previous_response_id && body.conversation) {
    yield buildError("conflicting-history", "previous_response_id and conversation are mutually exclusive.");
  }
  if (messages.length > MAX_ITEMS)
    yield buildError("too-many-messages", `The input has ${messages.length} items and the limit is ${MAX_ITEMS}.`);
}

function* checkItems({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, native } of messages) {
    if (native.type === "function_call") yield* checkArgumentsJson(native.arguments, index);
    if (native.type === "computer_call_output" && asJsonObject(native.output).type !== "computer_screenshot") {
      yield buildError("bad-result", "A computer call's output must be a screenshot.", index);
    }
    if (native.type === "compaction_trigger" && index < messages.length - 1) {
      yield buildError("misplaced-compaction", "A compaction trigger must be the last item.", index);
    }
  }
}

function* checkUniqueItemIds({ messages }: CheckContext): Iterable<Problem> {
  const seenIds = new Set<string>();
  for (const { index, native } of messages) {
    const id = asString(native.id);
    if (id && seenIds.has(id)) yield buildError("duplicate-id", `The item id ${id} is used twice.`, index);
    if (id) seenIds.add(id);
  }
}

function* checkReasoningItems({ messages }: CheckContext): Iterable<Problem> {
  for (const { index, native } of messages) {
    if (native.type !== "reasoning") continue;
    // The Agents SDK has the summary in `content`.
    if (!Array.isArray(native.summary ?? native.content)) {
      yield buildError("bad-reasoning", "A reasoning item requires a summary, even an empty one.", index);
    }
    if (native.id && messages[index + 1]?.message.role !== "assistant") {
      yield buildError(
        "dangling-reasoning",
        "A reasoning item must be followed by the assistant item that was generated with it.",
        index,
      );
    }
  }
}

function* checkUnstoredItems({ messages, body }: CheckContext): Iterable<Problem> {
  for (const { index, native } of body.store === false ? messages : []) {
    const isReference =
      getItemType(native) === "item_reference" ||
      (native.type === "reasoning" && native.id && !native.encrypted_content);
    if (isReference)
      yield buildError("unstored-item", "With store: false, the server cannot resolve this item.", index);
  }
}
