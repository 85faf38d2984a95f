// Finds redactions in a stored conversation that no checkpoint connects to the history: the client has also changed
// other messages, or its model, format or policy.
import { fingerprintMessage, getAnchorText, getToolOutputs } from "../../history/fingerprint-message.ts";
import type { History } from "../../history/history.ts";
import type { ParsedMessage } from "../../history/parsed-message.ts";
import { isPlaceholder } from "../../messages/clip-marker.ts";
import type { Message, ResultPart } from "../../messages/message.ts";
import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import { compareResults, findAuxiliaryRedactions } from "./find-changes.ts";
import { type ComparedResult, cacheResultShape, isRestored, isShortenedByRule } from "./is-shortened-by-rule.ts";
import { type ClientMessage, isEvidenceOfConversation, type KnownMessage } from "./match-messages.ts";
import { hasEqualAnchors, type MessagePair, type PairedMessages, pairEditedMessages } from "./pair-edited-messages.ts";
import { hasRandomCallId, isRandomCallId } from "./random-call-ids.ts";
import { buildRedaction, type Redaction } from "./redaction.ts";
import { addsRedactionMarker } from "./redaction-markers.ts";

const MIN_SHARED_CALL_FRACTION = 0.5;
/** A text of this length identifies its conversation without any response. */
export const MIN_LONG_TEXT_LENGTH = 2000;

interface KnownResult {
  readonly known: KnownMessage;
  readonly result: ResultPart;
}

/** `known` is set if the result has changed. */
type MatchedResult = ComparedResult & { readonly known?: KnownMessage | undefined };

interface KnownConversation {
  readonly known: readonly KnownMessage[];
  readonly hasSameFormat: boolean;
}

interface TextComparison extends PairedMessages {
  readonly messages: readonly ClientMessage[];
  readonly editedPairs: readonly MessagePair[];
  /** The edited pairs in which the client has added a marker. */
  readonly markedPairs: readonly MessagePair[];
}

/** A provider with a fixed seed gives the same ids to other calls, so the calls must be shared, and not only their ids. */
function hasSameRandomCalls(sharedMessages: readonly Message[]): boolean {
  const parts = sharedMessages.filter(hasRandomCallId).flatMap((message) => message.parts);
  const { call = [], result = [] } = Object.groupBy(parts, ({ type }) => type);
  return call.length > 0 && call.length >= MIN_SHARED_CALL_FRACTION * result.length;
}

/** The index of the response after the last unchanged one. From there, a result with a known id may answer another call. */
function findBranchIndex(messages: readonly ClientMessage[], pairs: readonly MessagePair[]): number {
  const isResponse = ({ message, anchorHash }: ClientMessage): boolean =>
    message.role === "assistant" && anchorHash !== undefined;
  const lastIndex = pairs.reduce(
    (max, pair) => (isResponse(pair[0]) && hasEqualAnchors(pair) ? Math.max(max, pair[0].index) : max),
    -1,
  );
  return messages.slice(lastIndex + 1).find(isResponse)?.index ?? Infinity;
}

function* filterInterruptibly<Item>(
  items: readonly Item[],
  isIncluded: (item: Item) => boolean,
): Interruptible<Item[]> {
  const included: Item[] = [];
  for (const item of items) {
    if (isIncluded(item)) included.push(item);
    yield;
  }
  return included;
}

/** Foldback's own changes come back in a history that the client replaces with each result. */
function isOwnOutput({ digestTag, hasClipMarker, message }: ParsedMessage): boolean {
  return Boolean(digestTag) || hasClipMarker || isPlaceholder(message);
}

/** Formats group results differently, so a stored result is found by its call id wherever that is unique. */
function* matchResults(
  history: History,
  { known, knownByIndex }: { known: readonly KnownMessage[]; knownByIndex: ReadonlyMap<number, KnownMessage> },
): Interruptible<{ results: MatchedResult[]; unchangedCount: number }> {
  const getOutputs = (message: Message): readonly ResultPart[] => getToolOutputs(message, history.attributionOptions);
  const knownResults = known.flatMap((entry) =>
    entry.original ? getOutputs(entry.original.message).map((result): KnownResult => ({ known: entry, result })) : [],
  );
  const knownByCallId = Map.groupBy(knownResults, ({ result }) => result.callId);
  const results: MatchedResult[] = [];
  let [unchangedCount, matchedLength] = [0, 0];
  for (const parsed of history.messages) {
    const paired = knownByIndex.get(parsed.index);
    for (const compared of isOwnOutput(parsed) ? [] : compareResults(history, parsed, paired)) {
      const { callId, text } = compared.result;
      const [old, duplicate] = (!paired && isRandomCallId(callId) && knownByCallId.get(callId)) || [];
      const previous = old && !duplicate ? { length: old.result.text.length, result: old.result } : compared.previous;
      const isChanged =
        previous !== undefined &&
        !(previous.result && text.includes(previous.result.text)) &&
        !isRestored({ ...compared, previous });
      results.push({ ...compared, previous: isChanged ? previous : undefined, known: paired ?? old?.known });
      if (paired || old) matchedLength = results.length;
      if ((paired || old) && !isChanged) unchangedCount++;
    }
    yield;
  }
  return { results: results.slice(0, matchedLength), unchangedCount };
}

function* compareTexts(history: History, known: readonly KnownMessage[]): Interruptible<TextComparison> {
  const { attributionOptions } = history;
  const messages: ClientMessage[] = [];
  for (const { index, hash, message } of history.messages) {
    const { anchorHash } = fingerprintMessage(message, attributionOptions);
    messages.push({ index, hash, message, anchorHash });
    yield;
  }
  const isEdited = (pair: MessagePair): boolean =>
    !hasEqualAnchors(pair) && !isOwnOutput(history.messages[pair[0].index] as ParsedMessage);
  const getText = (message: Message): string => getAnchorText(message, attributionOptions);
  const isMarked = ([{ message }, { original }]: MessagePair): boolean =>
    addsRedactionMarker(original && getText(original.message), getText(message));
  const { distinctPairs, pairs } = yield* pairEditedMessages(messages, known, isMarked);
  const editedPairs = pairs.filter(isEdited);
  return {
    messages,
    pairs,
    distinctPairs,
    editedPairs,
    markedPairs: yield* filterInterruptibly(editedPairs, isMarked),
  };
}

/** What shows that `history` and `known` are one conversation. Only random call ids exclude a scripted assistant. */
function findIdentityEvidence(
  { attributionOptions }: History,
  known: readonly KnownMessage[],
  { pairs, distinctPairs, markedPairs }: TextComparison,
): "call-ids" | "text" | undefined {
  const verifiedPairs = markedPairs.filter(([, { original }]) => original);
  const sharedMessages = [...distinctPairs, ...verifiedPairs].map(([{ message }]) => message);
  if (hasSameRandomCalls(sharedMessages)) return "call-ids";
  const hasSameText =
    pairs.filter(hasEqualAnchors).length === known.filter(({ anchorHash }) => anchorHash).length ||
    verifiedPairs.some(([{ message }]) => getAnchorText(message, attributionOptions).length >= MIN_LONG_TEXT_LENGTH) ||
    isEvidenceOfConversation(sharedMessages.filter(({ role }) => role === "assistant"));
  return hasSameText ? "text" : undefined;
}

/** The changed results that no rule and no conversion explains, and whether any of them adds a marker. */
function* findRedactedResults(
  history: History,
  { known, hasSameFormat }: KnownConversation,
  knownByIndex: ReadonlyMap<number, KnownMessage>,
): Interruptible<{ redacted: MatchedResult[]; hasMarkedResult: boolean }> {
  const { results, unchangedCount } = yield* matchResults(history, { known, knownByIndex });
  const changed = results.filter(({ previous }) => previous);
  const marked = yield* filterInterruptibly(changed, ({ previous, result }) =>
    addsRedactionMarker(previous?.result?.text, result.text),
  );
  for (const compared of changed.length > 0 ? results : []) {
    cacheResultShape(compared);
    yield;
  }
  if (isShortenedByRule(results)) return { redacted: [], hasMarkedResult: false };
  // A client that converts its history to another format may serialize every result differently.
  const isConverted = !hasSameFormat && changed.length > unchangedCount;
  return { redacted: isConverted ? marked : changed, hasMarkedResult: marked.length > 0 };
}

/**
 * The messages in `known` whose results `history` has redacted, and those whose text it has edited as part of a
 * redaction. An edit of text alone is a redaction only if it adds a marker.
 */
export function* findRedactions(history: History, conversation: KnownConversation): Interruptible<Redaction[]> {
  const { known, hasSameFormat } = conversation;
  const comparison = yield* compareTexts(history, known);
  const evidence = findIdentityEvidence(history, known, comparison);
  if (!evidence) return [];
  yield;

  const { messages, pairs, editedPairs, markedPairs } = comparison;
  const knownByIndex = new Map(pairs.map(([{ index }, entry]) => [index, entry]));
  const auxiliary = findAuxiliaryRedactions(history, knownByIndex, known);
  yield;
  const { redacted, hasMarkedResult } = yield* findRedactedResults(history, conversation, knownByIndex);
  yield;
  const hasMarker = hasMarkedResult || markedPairs.length + auxiliary.length > 0;
  // Two users of a scripted assistant get equal responses to different text.
  const mayBeOtherUser = evidence === "text" && editedPairs.some(([{ message }]) => message.role !== "assistant");
  const branchIndex = findBranchIndex(messages, pairs);
  const hasRedactedResult = redacted.some(({ messageIndex }) => messageIndex < branchIndex);
  if (!hasMarker && (!hasRedactedResult || mayBeOtherUser)) return [];
  return [
    ...redacted.map(({ messageIndex, known: entry }) => buildRedaction(history, [messageIndex, entry as KnownMessage])),
    ...auxiliary.map((match) => buildRedaction(history, match)),
    // Another format may change a message's anchor without an edit.
    ...(hasSameFormat ? editedPairs : markedPairs).map(([{ index }, entry]) => buildRedaction(history, [index, entry])),
  ];
}
