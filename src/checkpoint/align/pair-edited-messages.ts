import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import type { ClientMessage, KnownMessage } from "./match-messages.ts";

export type MessagePair = readonly [client: ClientMessage, known: KnownMessage];

type IsMarked = (pair: MessagePair) => boolean;

export interface PairedMessages {
  /** Two messages with different anchors are paired only between equal ones, or if `isMarked` accepts them. */
  readonly pairs: readonly MessagePair[];
  /** The pairs whose anchor is equal, and occurs once on each side. */
  readonly distinctPairs: readonly MessagePair[];
}

export const hasEqualAnchors = ([client, known]: MessagePair): boolean => client.anchorHash === known.anchorHash;

function hasEqualRoles([{ message }, { original, unfolded }]: MessagePair): boolean {
  return (message.role === "assistant") === ((original?.message ?? unfolded)?.role === "assistant");
}

function pairByPosition(messages: readonly ClientMessage[], known: readonly KnownMessage[]): MessagePair[] {
  return messages.slice(0, known.length).map((client, position) => [client, known[position] as KnownMessage]);
}

function* pairLeading(
  messages: readonly ClientMessage[],
  known: readonly KnownMessage[],
  isMarked: IsMarked,
): Interruptible<MessagePair[]> {
  const pairs = pairByPosition(messages, known);
  for (const [position, pair] of pairs.entries()) {
    if (!hasEqualAnchors(pair) && !(hasEqualRoles(pair) && isMarked(pair))) return pairs.slice(0, position);
    yield;
  }
  return pairs;
}

/** Pairs the messages before a distinct pair: all if none was added or removed, or else those at each end. */
function* pairGap(
  messages: readonly ClientMessage[],
  known: readonly KnownMessage[],
  isMarked: IsMarked,
): Interruptible<MessagePair[]> {
  const pairs = pairByPosition(messages, known);
  if (messages.length === known.length && pairs.every(hasEqualRoles)) return pairs;
  const endPairs = yield* pairLeading(messages.toReversed(), known.toReversed(), isMarked);
  const omitEnd = <Item>(items: readonly Item[]): Item[] => items.slice(0, items.length - endPairs.length);
  return [...(yield* pairLeading(omitEnd(messages), omitEnd(known), isMarked)), ...endPairs];
}

/** Pairs each message that has an anchor with its stored version, although any of them may have been edited. */
export function* pairEditedMessages(
  allMessages: readonly ClientMessage[],
  allKnown: readonly KnownMessage[],
  isMarked: IsMarked,
): Interruptible<PairedMessages> {
  const messages = allMessages.filter(({ anchorHash }) => anchorHash);
  const known = allKnown.filter(({ anchorHash }) => anchorHash);
  const clientPositions = Map.groupBy(messages.keys(), (position) => messages[position]?.anchorHash);
  yield;
  const knownPositions = Map.groupBy(known.keys(), (position) => known[position]?.anchorHash);
  const distinctPairs: MessagePair[] = [];
  const ranges: MessagePair[][] = [];
  let [clientStart, knownStart] = [0, 0];
  for (const [position, client] of messages.entries()) {
    yield;
    const [knownPosition = -1, duplicatePosition] = knownPositions.get(client.anchorHash) ?? [];
    const isDistinct = duplicatePosition === undefined && clientPositions.get(client.anchorHash)?.length === 1;
    if (!isDistinct || knownPosition < knownStart) continue;
    distinctPairs.push([client, known[knownPosition] as KnownMessage]);
    if (position > clientStart && knownPosition > knownStart)
      ranges.push(
        yield* pairGap(messages.slice(clientStart, position), known.slice(knownStart, knownPosition), isMarked),
      );
    [clientStart, knownStart] = [position + 1, knownPosition + 1];
  }
  ranges.push(yield* pairLeading(messages.slice(clientStart), known.slice(knownStart), isMarked));
  return { distinctPairs, pairs: [...distinctPairs, ...ranges.flat()] };
}
