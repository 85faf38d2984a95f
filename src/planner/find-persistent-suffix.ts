import { describeToolCall } from "../digest/extract/describe-tool-call.ts";
import { findExecutionText } from "../digest/extract/scan-text-facts.ts";
import { attributeText } from "../history/attribute-text.ts";
import type { AttributionOptions } from "../history/text-rules.ts";
import type { CallPart, Message, ResultPart } from "../messages/message.ts";

/**
 * The end of `result` that a digest would retain: all of a skill, a plan or a reply of the user, or else the trailing
 * reminders if one of them has rules, a mode or the user's words. Empty if there is none.
 */
export function findPersistentSuffix(
  message: Message,
  call: CallPart,
  result: ResultPart,
  options: AttributionOptions,
): string {
  if (findExecutionText(call, result, describeToolCall(call, undefined))) return result.text;
  const ranges = attributeText(message, options).filter(({ partIndex }) => message.parts[partIndex] === result);
  const isPersistent = ranges.some(({ author, replacementKey }) => author === "human" || replacementKey !== undefined);
  return isPersistent ? result.text.slice(ranges.find(({ isRelayed }) => isRelayed)?.start) : "";
}
