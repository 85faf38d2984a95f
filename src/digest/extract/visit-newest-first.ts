import { linkToolCalls, type ToolExecution } from "../../history/link-tool-calls.ts";
import { hasPart } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import { isExcluded } from "../../messages/numbered-message.ts";
import type { Interruptible } from "../../util/yield-to-event-loop.ts";

interface Visitor {
  /** Returns false to stop before the calls of `source`. */
  visitMessage(source: NumberedMessage, index: number): boolean;
  visitCall(execution: ToolExecution, source: NumberedMessage): void;
}

export const hasText = ({ message }: NumberedMessage): boolean => hasPart(message.parts, "text");

/** Visits at most the last `maxCount` of `sources` and their calls in reverse, except droppable and system messages. */
export function* visitNewestFirst(
  sources: readonly NumberedMessage[],
  maxCount: number,
  visitor: Visitor,
): Interruptible<void> {
  let startIndex = Math.max(0, sources.length - maxCount);
  while (startIndex > 0 && sources[startIndex]?.message.role === "tool") startIndex--;
  const executions = Map.groupBy(linkToolCalls(sources.slice(startIndex)), ({ index }) => startIndex + index);
  for (let index = sources.length - 1; index >= startIndex; index--) {
    const source = sources[index] as NumberedMessage;
    if (isExcluded(source)) continue;
    if (!visitor.visitMessage(source, index)) return;
    for (const execution of executions.get(index)?.reverse() ?? []) {
      visitor.visitCall(execution, source);
      yield;
    }
    yield;
  }
}
