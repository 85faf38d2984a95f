import type { CallPart, Message, ResultPart } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { advancePairingState, type PairingState } from "../messages/pairing-state.ts";

export interface NumberedResult {
  readonly part: ResultPart;
  readonly number: number;
}

/** One call with its results. */
export interface ToolExecution {
  readonly call: CallPart;
  /** The index of the call's message. */
  readonly index: number;
  /** The final result, or else the newest progress update. */
  result: NumberedResult | undefined;
}

/** Above this many calls, adjacent assistant messages are separate responses, which keeps a step within its limit. */
const MAX_RESPONSE_CALLS = 1024;

/** Links the calls of `sources` to their results, in order. A late or repeated result belongs to the newest call with its id. */
export function linkToolCalls(sources: readonly NumberedMessage[]): ToolExecution[] {
  const executions: ToolExecution[] = [];
  const executionsByCall = new Map<CallPart | undefined, ToolExecution>();
  const newestById = new Map<string, ToolExecution>();
  let previous: { message: Message; pairing: PairingState } | undefined;
  for (const [index, { message, number, droppable }] of sources.entries()) {
    const callCount = (previous?.pairing.pendingCalls.length ?? 0) + message.parts.length;
    const pairing = advancePairingState(message, previous, callCount <= MAX_RESPONSE_CALLS);
    let resultIndex = 0;
    for (const part of message.parts) {
      if (part.type === "call") {
        const execution: ToolExecution = { call: part, index, result: undefined };
        executions.push(execution);
        executionsByCall.set(part, execution);
        newestById.set(part.id, execution);
      } else if (part.type === "result") {
        const execution = executionsByCall.get(pairing.answeredCalls[resultIndex++]) ?? newestById.get(part.callId);
        const hasFinalResult = execution?.result !== undefined && !execution.result.part.running;
        if (execution && !droppable && !(part.running && hasFinalResult)) execution.result = { part, number };
      }
    }
    previous = { message, pairing };
  }
  return executions;
}
