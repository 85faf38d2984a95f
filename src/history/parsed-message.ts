import { findMarkerIds, isPlaceholder } from "../messages/clip-marker.ts";
import { type ParsedDigestTag, parseDigestTag } from "../messages/digest-tag.ts";
import { isExcerptsText } from "../messages/excerpts-tag.ts";
import { getUnhashedText, hashMessageInSlices } from "../messages/hash-message.ts";
import { getMessageText, hasPart, type Message } from "../messages/message.ts";
import type { NumberedMessage } from "../messages/numbered-message.ts";
import { advancePairingState, type PairingState } from "../messages/pairing-state.ts";
import type { Format } from "../providers/format.ts";
import type { TokenCounter } from "../tokens/measure-media.ts";
import { type MessageSize, measureMessageInSlices } from "../tokens/measure-message.ts";
import { hashStrings } from "../util/hash-strings.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { carryContext } from "./carry-context.ts";
import { getMessageFlags, hasFlagFields } from "./message-flags.ts";
import { findPinnedMedia, type PinnedMedia } from "./pinned-media.ts";
import { extendPortablePrefix, type PortablePrefix } from "./portable-prefix.ts";

/** The result is cached, so it must depend on the message alone. */
export type MessagePredicate = (message: Message, native: unknown) => boolean;

export interface ParseOptions {
  readonly format: Format;
  /** The hash of the caller's scope. It seeds `prefixHash`. */
  readonly scopeHash: string;
  readonly tokenCounter: TokenCounter;
  readonly isPinned: MessagePredicate | undefined;
  readonly isDroppable: MessagePredicate | undefined;
}

/** One message of the client's history, with the values that are derived from it once. */
export interface ParsedMessage extends NumberedMessage {
  readonly index: number;
  /** `prefixHash` without `getUnhashedText`, as `c1` checkpoints have it. */
  readonly legacyPrefixHash: string;
  readonly size: MessageSize;
  readonly pairing: PairingState;
  readonly pinned: boolean;
  readonly hasFlagFields: boolean;
  readonly hasOrphanResult: boolean;
  /** It has a text part, and is not a response. */
  readonly hasInputText: boolean;
  /** It contains a clip marker, as in a history that the client replaced with a result. The marker may be quoted. */
  readonly hasClipMarker: boolean;
  /** It is one of the leading system messages. */
  readonly isSystemPrompt: boolean;
  /** No response precedes it, except those that the provider has compacted. */
  readonly precedesFirstResponse: boolean;
  /** Foldback's digest, in a history that the client replaced with a result. */
  readonly digestTag: ParsedDigestTag | undefined;
  /** The media that `digestTag` lists. */
  readonly pinnedMedia: PinnedMedia | undefined;
  /** A digest precedes it. Otherwise any excerpts in it are a quotation by the user. */
  readonly followsDigest: boolean;
  /** Excerpts that have come back in a replaced history. They have the number of the previous message. */
  readonly isInsertion: boolean;
  /** The numbers of the next messages, when a digest tag states that they are not consecutive. */
  readonly upcomingNumbers: readonly number[];
  /** The estimate for the messages up to and including this one, without the system prompt. */
  readonly cumulativeTokens: number;
  /** The index of the newest special message up to and including this one, or -1. See `listSpecialMessages`. */
  readonly specialIndex: number;
  /** Up to and including this message. */
  readonly portablePrefix: PortablePrefix;
}

interface MessageInput {
  readonly message: Message;
  readonly native: unknown;
  readonly previous: ParsedMessage | undefined;
  /** The message at the same index in an earlier request. Its size is reused when the content is equal. */
  readonly cached: ParsedMessage | undefined;
}

/** The first number that no message before `parsed` has. */
export function getStartNumber({ number, isInsertion }: ParsedMessage): number {
  return isInsertion ? number + 1 : number;
}

function precedesResponse(previous: ParsedMessage | undefined): boolean {
  if (!previous || previous.message.providerCompaction) return true;
  return previous.precedesFirstResponse && previous.message.role !== "assistant";
}

function getNumbersAfterDigest({ retainedNumbers = [], nextNumber }: ParsedDigestTag): number[] {
  return [...retainedNumbers, retainedNumbers.reduce((highest, number) => Math.max(highest, number + 1), nextNumber)];
}

export function* buildParsedMessage(input: MessageInput, options: ParseOptions): Interruptible<ParsedMessage> {
  const { native, previous, cached } = input;
  const flags = getMessageFlags(native);
  const hash = input.message === cached?.message ? cached.hash : yield* hashMessageInSlices(input.message);
  const unhashedText = getUnhashedText(input.message);
  const { message, size } =
    cached?.hash === hash && getUnhashedText(cached.message) === unhashedText
      ? cached
      : { ...input, size: yield* measureMessageInSlices(input.message, options.tokenCounter) };
  const pinned = Boolean(flags.pinned === true || message.pinned || options.isPinned?.(message, native));
  const followsDigest = Boolean(previous?.followsDigest || previous?.digestTag);
  const isInsertion = followsDigest && message.role === "user" && isExcerptsText(getMessageText(message));
  const droppable =
    !pinned &&
    Boolean(
      flags.droppable === true || isInsertion || isPlaceholder(message) || options.isDroppable?.(message, native),
    );
  const isSystemPrompt = message.role === "system" && (previous?.isSystemPrompt ?? true);
  const precedesFirstResponse = precedesResponse(previous);
  const mayContainDigest = precedesFirstResponse && message.role !== "assistant" && !isSystemPrompt;
  const digestTag = mayContainDigest ? parseDigestTag(getMessageText(message)) : undefined;
  const pairing = advancePairingState(message, previous, options.format.splitsResponses);
  const attributedMessage = carryContext(message, previous?.message);
  const { envelope } = attributedMessage;
  const dependsOnResponse = envelope === "called" || (envelope === "pasted" && previous?.message.role === "assistant");
  const numbers = digestTag ? getNumbersAfterDigest(digestTag) : (previous?.upcomingNumbers ?? []);
  const endsWithDigest = digestTag?.textAfter === "";
  const index = (previous?.index ?? -1) + 1;
  const hasClipMarker = findMarkerIds(message).length > 0;
  const isSpecial =
    isSystemPrompt ||
    digestTag ||
    hasClipMarker ||
    pairing.lateResults.length > 0 ||
    message.providerCompaction ||
    message.expiresAtNextInput ||
    message.isDelegatedTask ||
    message.loadedTools;
  // The system prompt is excluded: it is never folded, and some clients put the current time in it.
  const extendPrefixHash = (previousHash: string | undefined, content: string): string =>
    hashStrings([
      previousHash ?? options.scopeHash,
      isSystemPrompt ? "" : content,
      pinned ? "p" : droppable ? "d" : "",
    ]);
  const prefixHash = extendPrefixHash(previous?.prefixHash, hash + unhashedText);
  return {
    index,
    cumulativeTokens: (previous?.cumulativeTokens ?? 0) + (isSystemPrompt ? 0 : size.tokens),
    specialIndex: isSpecial ? index : (previous?.specialIndex ?? -1),
    followsDigest,
    isInsertion,
    number: isInsertion
      ? (previous?.number ?? 0)
      : endsWithDigest
        ? digestTag.nextNumber - 1
        : (numbers[0] ?? (previous?.number ?? -1) + 1),
    upcomingNumbers: endsWithDigest || isInsertion || numbers.length === 0 ? numbers : numbers.slice(1),
    message: attributedMessage,
    hash,
    prefixHash,
    legacyPrefixHash:
      unhashedText || previous?.legacyPrefixHash !== previous?.prefixHash
        ? extendPrefixHash(previous?.legacyPrefixHash, hash)
        : prefixHash,
    portablePrefix: yield* extendPortablePrefix(
      { message, hash },
      {
        previous: previous?.portablePrefix,
        cached: cached?.hash === hash ? cached.portablePrefix : undefined,
      },
    ),
    tokenCount: size.tokens,
    size,
    // A cut before it would remove the response that shows whether it is a paste.
    pairing: dependsOnResponse ? { ...pairing, startsStep: false } : pairing,
    pinned,
    droppable,
    hasFlagFields: hasFlagFields(native),
    hasOrphanResult: message.role === "tool" && pairing.answeredCalls.includes(undefined),
    hasInputText: message.role !== "assistant" && hasPart(message.parts, "text"),
    hasClipMarker,
    isSystemPrompt,
    precedesFirstResponse,
    digestTag,
    pinnedMedia:
      digestTag?.mediaHashes && (yield* findPinnedMedia(message, digestTag.mediaHashes, options.tokenCounter)),
  };
}

/**
 * The few messages before `endIndex` that affect the whole request, oldest first: the system prompt, digests, clip
 * markers, late results, and what a provider treats specially. The time does not depend on the number of other messages.
 */
export function listSpecialMessages(messages: readonly ParsedMessage[], endIndex = messages.length): ParsedMessage[] {
  const specialMessages: ParsedMessage[] = [];
  for (
    let index = messages[endIndex - 1]?.specialIndex ?? -1;
    index >= 0;
    index = messages[index - 1]?.specialIndex ?? -1
  ) {
    specialMessages.push(messages[index] as ParsedMessage);
  }
  return specialMessages.reverse();
}
