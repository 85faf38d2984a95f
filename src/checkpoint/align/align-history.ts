import { renumberHistory, restoreMessages } from "../../history/derive-history.ts";
import { type History, hasPrefix } from "../../history/history.ts";
import type { ParsedMessage, ParseOptions } from "../../history/parsed-message.ts";
import { type CheckpointEdits, NO_EDITS } from "../checkpoint.ts";
import type { FoldedHistory, OriginalMessage, StoredOriginals } from "../resolve-originals.ts";
import type { StoredCheckpoint, SummaryAnchor, UnfoldedMessage } from "../stored-checkpoint.ts";
import { buildAlignedEdits } from "./build-aligned-edits.ts";
import {
  classifyResultChanges,
  findAuxiliaryRedactions,
  findChangedInstruction,
  hasEvidenceOfShortening,
} from "./find-changes.ts";
import {
  buildKnownMessage,
  type CoveredMatch,
  type KnownMessage,
  type Mismatch,
  matchCoveredMessages,
  matchTrailingMessages,
  withContent,
} from "./match-messages.ts";
import { buildRedaction, type Redaction } from "./redaction.ts";

/** A client that drops its oldest messages keeps a history of similar size. A much smaller one is another conversation. */
const MIN_SIZE_FRACTION_AFTER_DROP = 0.4;

export interface Alignment {
  /** The client's history with the conversation's message numbers, and with the retained messages that it dropped. */
  readonly history: History;
  /** Empty when `invalidIndex` is set. */
  readonly edits: CheckpointEdits;
  /** The index of a client message whose change invalidates the digest or its summary, such as a redacted result. */
  readonly invalidIndex?: number | undefined;
  /** The originals of folded messages that the client has dropped or shortened. The store has their only copy. */
  readonly originals?: StoredOriginals | undefined;
  readonly summaryAnchors: readonly SummaryAnchor[];
  /** The client has the checkpoint's last question, not another one. */
  readonly hasSameQuestion: boolean;
  /** The history continues past the request for which the checkpoint was saved. */
  readonly isAnswered: boolean;
  /** The request replaces the last question of a checkpoint with a fold or a summary, or is a variant of a first request. */
  readonly isQuestionReplaced: boolean;
  readonly hasDroppedMessages: boolean;
  /** The hashes of the stored messages that the checkpoint uses although the client has dropped or shortened them. */
  readonly storedHashes: readonly string[];
  readonly redactions: readonly Redaction[];
}

/** Whether `alignHistory` needs the fold's originals, because the client's copy of them differs or may differ. */
export function needsOriginals(history: History, { fold }: StoredCheckpoint): boolean {
  return fold !== undefined && !(fold.clientPrefix && hasPrefix(history, fold.clientPrefix));
}

/** The number of leading messages that the prefix hash has verified, so that they need no comparison. */
function getVerifiedLength({ fold }: StoredCheckpoint, foldedHistory: FoldedHistory | undefined): number {
  return fold?.clientPrefix && !foldedHistory ? fold.clientPrefix.index + 1 : 0;
}

function matchCovered(
  history: History,
  checkpoint: StoredCheckpoint,
  foldedHistory: FoldedHistory | undefined,
): (CoveredMatch & { readonly known: readonly KnownMessage[] }) | Mismatch {
  const known: KnownMessage[] = checkpoint.coveredMessages.map((unfolded) => ({ ...unfolded, unfolded }));
  const { messages } = history;
  const prefixLength = getVerifiedLength(checkpoint, foldedHistory);
  const startIndex = Math.max(
    prefixLength,
    messages.findIndex(({ isSystemPrompt }) => !isSystemPrompt),
  );
  const prefixMatches = new Map<number, KnownMessage>();
  for (let index = 0; index < prefixLength && known[0]?.unfolded?.digestOffset !== undefined; index++) {
    const { number, hash } = messages[index] as ParsedMessage;
    if (number === known[0].number && hash === known[0].hash) prefixMatches.set(index, known.shift() as KnownMessage);
  }
  for (const original of foldedHistory?.messages ?? [])
    known.push(buildKnownMessage(original, history.attributionOptions));
  if (foldedHistory) known.sort((a, b) => a.number - b.number);

  const allowsDrop = prefixLength === 0 && history.tokenCount >= MIN_SIZE_FRACTION_AFTER_DROP * checkpoint.sourceTokens;
  const match = matchCoveredMessages(history, known, { startIndex, allowsDrop });
  if ("mismatchIndex" in match) return match;
  return {
    ...match,
    known,
    matches: new Map([...prefixMatches, ...match.matches]),
    endIndex: Math.max(startIndex, match.endIndex),
  };
}

/**
 * The numbers of the messages from `startIndex`. A matched message keeps its number. An added one inside the covered
 * range shares the number of the one before it.
 */
function assignNumbers(
  history: History,
  { matches, endIndex }: CoveredMatch,
  startIndex: number,
  nextNumber: number,
): number[] {
  const numbers: number[] = [];
  let lastNumber = nextNumber - 1;
  for (const { index, number, isSystemPrompt, isInsertion } of history.messages.slice(startIndex)) {
    if (isSystemPrompt) numbers.push(number);
    else if (index >= endIndex) numbers.push(isInsertion ? lastNumber : ++lastNumber);
    else numbers.push(matches.get(index)?.number ?? numbers.at(-1) ?? history.messages[index - 1]?.number ?? 0);
  }
  return numbers;
}

/**
 * Decides whether `checkpoint` belongs to the client's `history`, and converts it to that history's indexes. Responses
 * and human text must be equal, except that the oldest may be missing and the last question may have lost lines.
 * System and harness text is ignored. `foldedHistory` is required when `needsOriginals` says so.
 */
export function alignHistory(
  history: History,
  { checkpoint, foldedHistory }: { checkpoint: StoredCheckpoint; foldedHistory: FoldedHistory | undefined },
  options: ParseOptions,
): Alignment | (Mismatch & Partial<Pick<Alignment, "redactions" | "isQuestionReplaced">>) {
  const { messages, systemPromptHash } = history;
  const { fold } = checkpoint;
  const covered = matchCovered(history, checkpoint, foldedHistory);
  if ("mismatchIndex" in covered) return covered;
  const { endIndex, dropped } = covered;
  const nextResponse = messages.slice(endIndex).find(({ message }) => message.role === "assistant");
  const trailingEndIndex = nextResponse?.index ?? messages.length;
  const isAnswered = nextResponse !== undefined;
  const trailing = matchTrailingMessages(history, checkpoint, { startIndex: endIndex, endIndex: trailingEndIndex });
  const matches = new Map([...covered.matches, ...trailing.matches]);

  const changes = classifyResultChanges(history, matches, trailingEndIndex);
  const [firstShortened] = changes.shortened;
  if (firstShortened && !hasEvidenceOfShortening(history, matches)) return { mismatchIndex: firstShortened[0] };
  const marked = foldedHistory
    ? findAuxiliaryRedactions(
        history,
        covered.matches,
        // A retained message without an anchor has no match after an edit, so its content is compared.
        covered.known.map((known) =>
          known.anchorHash ? known : withContent(known, known.unfolded?.native, options.format),
        ),
      )
    : [];
  const redactions = [...changes.redacted, ...marked].map((match) => buildRedaction(history, match));
  // A restored result is no redaction, but the digest and the summary no longer represent it either.
  const redacted = [...changes.redacted, ...marked, ...changes.restored];
  const isAppended = hasPrefix(history, checkpoint.sourcePrefix);
  const hasSameQuestion = isAppended || (trailing.isEquivalent && redacted.every(([index]) => index < endIndex));
  // A first request that has not been answered yet belongs to the conversation only if it is the very same request.
  const hasSameOpening = isAnswered ? hasSameQuestion : isAppended && systemPromptHash === checkpoint.systemPromptHash;
  const isQuestionReplaced =
    !isAnswered &&
    (hasSameQuestion ? checkpoint.isFirst && !isAppended : fold !== undefined || checkpoint.summaryAnchors.length > 0);
  if ((checkpoint.isFirst && !hasSameOpening) || (dropped && !hasSameQuestion && !trailing.isContinued))
    return { mismatchIndex: endIndex, redactions: trailing.isEquivalent ? redactions : [], isQuestionReplaced };

  // A summary may cover unfolded messages too, so it is valid only below the first one that differs.
  const firstChangedNumber = redacted.reduce(
    (min, [, { number }]) => Math.min(min, number),
    hasSameQuestion ? Infinity : checkpoint.nextNumber,
  );
  const summary = fold?.summary;
  const isSummaryInvalid =
    summary !== undefined &&
    (summary.through >= firstChangedNumber ||
      (!history.ignoresSystemPrompt && (summary.systemPromptHash ?? systemPromptHash) !== systemPromptHash));
  const prefixLength = getVerifiedLength(checkpoint, foldedHistory);
  const invalidIndex =
    redacted.find(([, { original }]) => original)?.[0] ??
    (foldedHistory && findChangedInstruction(history, matches)) ??
    (isSummaryInvalid ? (redacted[0]?.[0] ?? (hasSameQuestion ? 0 : endIndex)) : undefined);

  const numbers = assignNumbers(history, covered, prefixLength, checkpoint.nextNumber);
  const restored = (dropped?.messages ?? []).flatMap(({ unfolded }) => (unfolded?.native ? unfolded : []));
  const startIndex = dropped?.startIndex ?? 0;
  const shiftIndex = (index: number): number => (index < startIndex ? index : index + restored.length);
  const alignedHistory = renumberHistory(
    restoreMessages(history, { startIndex, natives: restored.map(({ native }) => native) }, options),
    numbers.toSpliced(startIndex, 0, ...restored.map(({ number }) => number)),
  );

  const unfoldedByIndex = new Map<number, UnfoldedMessage>(
    restored.map((unfolded, offset) => [startIndex + offset, unfolded]),
  );
  let foldedEndIndex = prefixLength;
  for (const [index, { unfolded }] of matches) {
    if (unfolded) unfoldedByIndex.set(shiftIndex(index), unfolded);
    else foldedEndIndex = Math.max(foldedEndIndex, shiftIndex(index) + 1);
  }
  const addedSystemIndexes = messages
    .slice(prefixLength)
    .filter(({ index, message, isSystemPrompt }) => message.role === "system" && !isSystemPrompt && !matches.has(index))
    .map(({ index }) => shiftIndex(index))
    .filter((index) => index < foldedEndIndex);

  const droppedOriginals = (dropped?.messages ?? []).flatMap(({ original }) => original ?? []);
  const shortenedOriginals = changes.shortened.flatMap(([index, { original }]): [number, OriginalMessage][] =>
    original ? [[shiftIndex(index), original]] : [],
  );
  const hasOriginals = foldedHistory && droppedOriginals.length + shortenedOriginals.length > 0;
  const lastTrailingNumber = alignedHistory.messages[shiftIndex(trailingEndIndex - 1)]?.number ?? 0;
  return {
    history: alignedHistory,
    edits:
      invalidIndex === undefined
        ? buildAlignedEdits(alignedHistory, fold, { unfoldedByIndex, foldedEndIndex, addedSystemIndexes })
        : NO_EDITS,
    invalidIndex,
    originals: hasOriginals
      ? {
          foldedHistory: { ...foldedHistory, messages: droppedOriginals, summary: undefined },
          unclippedMessages: new Map(shortenedOriginals),
        }
      : undefined,
    summaryAnchors: checkpoint.summaryAnchors
      .filter(({ number }) => number < firstChangedNumber)
      .map((anchor) => (anchor.number < checkpoint.nextNumber ? anchor : { ...anchor, number: lastTrailingNumber })),
    hasSameQuestion,
    isAnswered,
    isQuestionReplaced,
    hasDroppedMessages: dropped !== undefined,
    storedHashes: [...droppedOriginals, ...restored, ...shortenedOriginals.map(([, original]) => original)].map(
      ({ hash }) => hash,
    ),
    redactions,
  };
}
