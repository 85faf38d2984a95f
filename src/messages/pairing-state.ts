import { InputError } from "../util/errors.ts";
import { trimCapacity } from "../util/json.ts";
import type { CallPart, Message, ResultPart } from "./message.ts";

/** A call and the index of its message, as a node of a list of all calls, newest first. */
interface CallNode {
  readonly call: CallPart;
  readonly callIndex: number;
  readonly previous: CallNode | undefined;
}

/** A result whose call may be in an earlier step. */
interface LateResult extends Omit<CallNode, "previous"> {
  readonly result: ResultPart;
}

/** The state of call/result pairing after one message. */
export interface PairingState {
  readonly messageIndex: number;
  /** A cut before this message splits no response, and separates no call from the results that directly follow it. */
  readonly startsStep: boolean;
  /** Calls of the current step that have no result yet. */
  readonly pendingCalls: readonly CallPart[];
  /** Calls that are asynchronous or have a partial result. Other turns may precede their final result. */
  readonly runningCalls: readonly CallNode[];
  /** Calls that had no result when this message started another turn. Only a `LateResult` can still answer them. */
  readonly interruptedCalls: readonly CallPart[];
  /** The call of each result in this message, or undefined for an orphan result. */
  readonly answeredCalls: readonly (CallPart | undefined)[];
  readonly lateResults: readonly LateResult[];
  readonly newestCall: CallNode | undefined;
}

/** Each result copies or searches lists of this length, so the cost is quadratic in this limit. */
const MAX_PENDING_CALLS = 2048;

/** Searches the newest `MAX_PENDING_CALLS` calls. */
function findCallNode(newestCall: CallNode | undefined, isMatch: (call: CallPart) => boolean): CallNode | undefined {
  for (let node = newestCall, count = 0; node && count < MAX_PENDING_CALLS; node = node.previous, count++) {
    if (isMatch(node.call)) return node;
  }
  return undefined;
}

function findCall(
  result: ResultPart,
  { pendingCalls, runningCalls, newestCall }: Pick<PairingState, "pendingCalls" | "runningCalls" | "newestCall">,
): CallPart | undefined {
  const matchesId = ({ id }: CallPart): boolean => id === result.callId;
  const matchesName = ({ id, name }: CallPart): boolean =>
    name === result.name && (id === name || result.callId === name);
  return (
    pendingCalls.find(matchesId) ??
    runningCalls.find(({ call }) => matchesId(call))?.call ??
    pendingCalls.find(matchesName) ??
    (result.pairing === "by-order" ? pendingCalls[0] : undefined) ??
    (result.pairing === "by-id" ? findCallNode(newestCall, matchesId)?.call : undefined)
  );
}

/**
 * Pairs by position first and by id second, because real histories reuse ids across turns.
 * With `splitsResponses`, adjacent assistant messages are one response.
 */
export function advancePairingState(
  message: Message,
  previous: { readonly message: Message; readonly pairing: PairingState } | undefined,
  splitsResponses: boolean,
): PairingState {
  const messageIndex = (previous?.pairing.messageIndex ?? -1) + 1;
  let { pendingCalls = [], runningCalls = [], newestCall } = previous?.pairing ?? {};
  let interruptedCalls: readonly CallPart[] = [];
  const answeredCalls: (CallPart | undefined)[] = [];
  const lateResults: LateResult[] = [];
  const isInProgram = runningCalls.some(({ call }) => call.byProvider);
  const isResponse = message.role === "assistant";
  const continuesStep =
    message.role === "tool" || (splitsResponses && isResponse && previous?.message.role === "assistant");

  if (!continuesStep) {
    interruptedCalls = pendingCalls.filter((call) => !call.byProvider);
    pendingCalls = isResponse ? pendingCalls.filter((call) => call.byProvider) : [];
  }
  const inheritedCalls = pendingCalls;
  let answersInheritedCall = false;
  for (const part of message.parts) {
    if (part.type === "call") {
      newestCall = { call: part, callIndex: messageIndex, previous: newestCall };
      if (part.isAsync) runningCalls = [...runningCalls.slice(-MAX_PENDING_CALLS), newestCall];
      else pendingCalls = pendingCalls.toSpliced(pendingCalls.length, 0, part);
    }
    if (Math.max(pendingCalls.length, answeredCalls.length) > MAX_PENDING_CALLS) {
      throw new InputError(`A step has more than ${MAX_PENDING_CALLS} calls or results, which is the limit.`);
    }
    if (part.type !== "result") continue;
    if (part.pairing === "none" || (part.pairing === "by-order" && pendingCalls.length === 0)) {
      answeredCalls.push({ type: "call", id: part.callId, name: part.name ?? "", arguments: "" });
      continue;
    }
    const call = findCall(part, { pendingCalls, runningCalls, newestCall });
    answeredCalls.push(call);
    if (!call) continue;
    const pendingIndex = pendingCalls.indexOf(call);
    // The final result of a pending call needs no node, and so no search of the list.
    const node =
      pendingIndex < 0 || part.running
        ? (runningCalls.find((other) => other.call === call) ?? findCallNode(newestCall, (other) => other === call))
        : undefined;
    if (node && !call.byProvider && pendingIndex < 0)
      lateResults.push({ result: part, call, callIndex: node.callIndex });
    answersInheritedCall ||= inheritedCalls.includes(call);
    if (pendingIndex >= 0) pendingCalls = pendingCalls.toSpliced(pendingIndex, 1);
    runningCalls = runningCalls.filter((other) => other !== node);
    if (node && part.running) runningCalls = [...runningCalls.slice(-MAX_PENDING_CALLS), node];
  }
  // A provider-executed call gets its result in the next response or never.
  if (!continuesStep) pendingCalls = pendingCalls.filter((call) => !inheritedCalls.includes(call));
  // A client may insert system messages between a call and its result.
  const mayPrecedeResult =
    message.role === "system" &&
    (interruptedCalls.length > 0 || (previous?.message.role === "system" && !previous.pairing.startsStep));
  const startsStep = !continuesStep && !answersInheritedCall && !isInProgram && !mayPrecedeResult;
  return {
    messageIndex,
    startsStep,
    // Only `filter` leaves spare capacity in this list.
    pendingCalls: continuesStep && pendingCalls.length > 0 ? pendingCalls : trimCapacity(pendingCalls),
    // An unchanged list is shared with the previous state.
    runningCalls: runningCalls === previous?.pairing.runningCalls ? runningCalls : trimCapacity(runningCalls),
    interruptedCalls: trimCapacity(interruptedCalls),
    answeredCalls: trimCapacity(answeredCalls),
    lateResults: trimCapacity(lateResults),
    newestCall,
  };
}
