import {
  computeMetadataHash,
  computeShortHash,
  fingerprintMessage,
  getAnchorHash,
  getHumanLines,
  getInlineReasoning,
  getResponseTexts,
  type MessageFingerprint,
} from "../../history/fingerprint-message.ts";
import type { History } from "../../history/history.ts";
import type { ParsedMessage } from "../../history/parsed-message.ts";
import type { AttributionOptions } from "../../history/text-rules.ts";
import type { Message } from "../../messages/message.ts";
import type { Format } from "../../providers/format.ts";
import type { OriginalMessage } from "../resolve-originals.ts";
import type { StoredCheckpoint, UnfoldedMessage } from "../stored-checkpoint.ts";
import { hasRandomCallId } from "./random-call-ids.ts";
import { addsRedactionMarker } from "./redaction-markers.ts";

const MIN_DISTINCT_RESPONSES = 3;
const MIN_DISTINCT_RESPONSE_CHARS = 400;

/** Whether these shared responses, each of which occurs only once, identify a history without its oldest messages. */
export function isEvidenceOfConversation(responses: readonly Message[]): boolean {
  const charCount = responses.reduce((sum, message) => sum + getResponseTexts(message).join("").length, 0);
  const evidence = charCount >= MIN_DISTINCT_RESPONSE_CHARS ? responses : responses.filter(hasRandomCallId);
  return evidence.length >= MIN_DISTINCT_RESPONSES;
}

/** A message of the conversation as a checkpoint knows it. */
export interface KnownMessage extends MessageFingerprint {
  readonly number: number;
  readonly hash: string;
  readonly unfolded?: UnfoldedMessage;
  /** Present for a folded message. `withContent` also sets it for a clipped or retained one. */
  readonly original?: OriginalMessage;
}

export function buildKnownMessage(original: OriginalMessage, options: AttributionOptions): KnownMessage {
  return { ...fingerprintMessage(original.message, options), number: original.number, hash: original.hash, original };
}

/** Gives an unfolded message its stored content, if there is any. */
export function withContent(known: KnownMessage, native: unknown, format: Format): KnownMessage {
  if (native === undefined) return known;
  const { number, hash } = known;
  return {
    ...known,
    original: { number, hash, native, message: format.parseMessage(native), prefixHash: "", tokenCount: 0 },
  };
}

export interface ClientMessage extends Pick<ParsedMessage, "index" | "hash" | "message"> {
  readonly anchorHash: string | undefined;
}

export interface CoveredMatch {
  /** By index in the client's history. */
  readonly matches: Map<number, KnownMessage>;
  /** The index after the last covered message. */
  readonly endIndex: number;
  /** The known messages that the client has dropped, and the index at which they belong. */
  readonly dropped?: { readonly startIndex: number; readonly messages: readonly KnownMessage[] };
}

export interface Mismatch {
  /** The index of the first client message that differs. */
  readonly mismatchIndex: number;
}

/** A digest quotes inline reasoning, so the client may only remove it, and only from a response that is not folded. */
function hasChangedInlineReasoning({ hash, message }: ClientMessage, known: KnownMessage): boolean {
  if (hash === known.hash) return false;
  const text = getInlineReasoning(message);
  if (!known.original) return text !== "";
  const oldText = getInlineReasoning(known.original.message);
  // `findAuxiliaryRedactions` needs the match of a redacted response.
  return text !== oldText && !addsRedactionMarker(oldText, text);
}

function hasChangedMetadata({ message }: ClientMessage, { metadataHash }: KnownMessage): boolean {
  return metadataHash !== undefined && metadataHash !== computeMetadataHash(message);
}

/**
 * Matches `messages` to `known` in order until `known` is exhausted. Anchors must be equal; a message without an
 * anchor matches an equal one between the same two anchors, if there is one.
 */
function matchInOrder(messages: readonly ClientMessage[], known: readonly KnownMessage[]): CoveredMatch | Mismatch {
  const matches = new Map<number, KnownMessage>();
  const lastAnchorPosition = known.findLastIndex(({ anchorHash }) => anchorHash);
  let position = 0;
  let endIndex = messages[0]?.index ?? 0;
  for (const parsed of messages) {
    const { anchorHash } = parsed;
    let next = position;
    while (next < known.length && !known[next]?.anchorHash && known[next]?.hash !== parsed.hash) next++;
    const candidate = known[next];
    if (!candidate) break;
    if (
      candidate.anchorHash !== anchorHash ||
      hasChangedInlineReasoning(parsed, candidate) ||
      hasChangedMetadata(parsed, candidate)
    ) {
      if (anchorHash) return { mismatchIndex: parsed.index };
      continue;
    }
    matches.set(parsed.index, candidate);
    position = next + 1;
    endIndex = parsed.index + 1;
  }
  return position > lastAnchorPosition ? { matches, endIndex } : { mismatchIndex: endIndex };
}

/** Matches a history that keeps its newest messages, and at most its opening, to the end of `known`. */
function matchAfterDrop(
  messages: readonly ClientMessage[],
  known: readonly KnownMessage[],
): CoveredMatch | Mismatch | undefined {
  const knownAnchors = known.filter(({ anchorHash }) => anchorHash);
  const occurrences = Map.groupBy(knownAnchors, ({ anchorHash }) => anchorHash);
  const anchors = messages.filter(({ anchorHash }) => anchorHash);
  const isDistinctResponse = (parsed: ClientMessage): boolean =>
    parsed.message.role === "assistant" && occurrences.get(parsed.anchorHash)?.length === 1;
  let position = anchors.findIndex(isDistinctResponse);
  if (position < 0) return undefined;
  const pivotHash = anchors[position]?.anchorHash;
  const offset = knownAnchors.findIndex(({ anchorHash }) => anchorHash === pivotHash) - position;
  while (position > 0 && anchors[position - 1]?.anchorHash === knownAnchors[position - 1 + offset]?.anchorHash) {
    position--;
  }
  const opening = anchors.slice(0, position);
  const keepsOpening = opening.every(
    (parsed, index) => parsed.message.role === "user" && parsed.anchorHash === knownAnchors[index]?.anchorHash,
  );
  if (offset <= 0 || !keepsOpening) return undefined;

  const droppedStart = position > 0 ? known.indexOf(knownAnchors[position - 1] as KnownMessage) + 1 : 0;
  const droppedEnd = known.indexOf(knownAnchors[position + offset] as KnownMessage);
  const match = matchInOrder(messages, known.toSpliced(droppedStart, droppedEnd - droppedStart));
  // The messages before this mismatch may still match an earlier checkpoint.
  if ("mismatchIndex" in match) return match;
  const evidence = anchors.filter((parsed) => match.matches.has(parsed.index) && isDistinctResponse(parsed));
  if (!isEvidenceOfConversation(evidence.map(({ message }) => message))) return undefined;
  const startIndex = (opening.at(-1)?.index ?? (messages[0] as ClientMessage).index - 1) + 1;
  return { ...match, dropped: { startIndex, messages: known.slice(droppedStart, droppedEnd) } };
}

function getClientMessages(
  { messages, attributionOptions }: History,
  startIndex: number,
  endIndex?: number,
): ClientMessage[] {
  return messages.slice(startIndex, endIndex).map(({ index, hash, message }) => ({
    index,
    hash,
    message,
    anchorHash: getAnchorHash(message, attributionOptions),
  }));
}

/**
 * Gives each paste the anchor with which it was stored. It may have counted as harness text, as does the output of a
 * call in a response's text until the client drops that response.
 */
function restorePasteAnchors(messages: readonly ClientMessage[], known: readonly KnownMessage[]): ClientMessage[] {
  let knownByHash: Map<string, KnownMessage[]> | undefined;
  return messages.map((parsed) => {
    if (parsed.message.envelope !== "pasted") return parsed;
    knownByHash ??= Map.groupBy(known, ({ hash }) => hash);
    const copies = knownByHash.get(parsed.hash);
    const stored = copies?.find(({ anchorHash }) => anchorHash === parsed.anchorHash) ?? copies?.[0];
    return stored ? { ...parsed, anchorHash: stored.anchorHash } : parsed;
  });
}

/** Matches the messages from `startIndex` to all of `known`, or with `allowsDrop` to its end. */
export function matchCoveredMessages(
  history: History,
  known: readonly KnownMessage[],
  { startIndex, allowsDrop }: { readonly startIndex: number; readonly allowsDrop: boolean },
): CoveredMatch | Mismatch {
  const messages = restorePasteAnchors(getClientMessages(history, startIndex), known);
  const match = matchInOrder(messages, known);
  return ("mismatchIndex" in match && allowsDrop && matchAfterDrop(messages, known)) || match;
}

/**
 * Matches the messages between the covered ones and the next response. The client may have removed lines from its
 * question, such as retrieved passages, but only a request that has since been answered shows that.
 * `isContinued` means that another question follows the checkpoint's own, which may have lost lines.
 */
export function matchTrailingMessages(
  history: History,
  { trailingMessages, trailingLineHashes }: StoredCheckpoint,
  { startIndex, endIndex }: { readonly startIndex: number; readonly endIndex: number },
): { matches: Map<number, KnownMessage>; isEquivalent: boolean; isContinued: boolean } {
  const messages = getClientMessages(history, startIndex, endIndex);
  const isAnswered = endIndex < history.messages.length;
  const matches = new Map<number, KnownMessage>();
  const unmatched = new Set(trailingMessages);
  const matchBy = (isMatch: (parsed: ClientMessage, unfolded: UnfoldedMessage) => boolean): void => {
    for (const parsed of messages) {
      const unfolded = matches.has(parsed.index)
        ? undefined
        : unmatched.values().find((other) => isMatch(parsed, other));
      if (unfolded && unmatched.delete(unfolded)) matches.set(parsed.index, { ...unfolded, unfolded });
    }
  };
  matchBy((parsed, { anchorHash, hash }) => (anchorHash ? anchorHash === parsed.anchorHash : hash === parsed.hash));
  const missingAnchors = [...unmatched].filter(({ anchorHash }) => anchorHash);
  const addedAnchors = messages.filter((parsed) => parsed.anchorHash && !matches.has(parsed.index));
  if (missingAnchors.length + addedAnchors.length === 0) return { matches, isEquivalent: true, isContinued: false };

  matchBy((parsed, { role, anchorHash }) => role === parsed.message.role && Boolean(anchorHash && parsed.anchorHash));
  // After an aborted response, the next question follows the checkpoint's own.
  const question = trailingMessages.findLast(({ anchorHash }) => anchorHash);
  const questionIndex =
    (question && messages.find(({ index }) => matches.get(index)?.unfolded === question)?.index) ?? endIndex;
  const hasNextQuestion = messages.some(({ index, anchorHash }) => anchorHash && index > questionIndex);
  const knownLines = new Set(trailingLineHashes);
  const hasKnownLines = ({ message }: ClientMessage): boolean =>
    getHumanLines(message, history.attributionOptions).every((line) => knownLines.has(computeShortHash(line)));
  const isSubset =
    messages.some(({ anchorHash }) => anchorHash) &&
    missingAnchors.every(({ role }) => role === "user") &&
    addedAnchors.every((parsed) => parsed.index > questionIndex || hasKnownLines(parsed));
  return {
    matches,
    // Without a response, the user may be the one who removed text, so a summary that has seen it must not apply.
    isEquivalent: isSubset && (hasNextQuestion ? missingAnchors.length === 0 : isAnswered),
    isContinued: isSubset && hasNextQuestion,
  };
}
