import { cloneMessage } from "../history/clone-message.ts";
import {
  computeShortHash,
  fingerprintMessage,
  getHumanLines,
  type MessageFingerprint,
} from "../history/fingerprint-message.ts";
import { getHistorySignature, type History, type HistoryPrefix } from "../history/history.ts";
import { getStartNumber, type ParsedMessage } from "../history/parsed-message.ts";
import type { Role } from "../messages/message.ts";
import type { Fold, Insertion, MessageEdit } from "./checkpoint.ts";
import { findMessageEdit, type Projection } from "./project-history.ts";

/** Lines are hashed from both ends of the last question, up to this many from each. */
const MAX_EDGE_LINES = 200;
const MAX_INLINE_QUESTION_CHARS = 1000;

/** One message that a checkpoint does not fold. */
export interface UnfoldedMessage extends MessageFingerprint {
  readonly number: number;
  readonly role: Role;
  readonly hash: string;
  /** For a message that a fold retains: its offset from the digest, negative before it. */
  readonly digestOffset?: number | undefined;
  /** A retained message itself, which is sent if the client drops it. */
  readonly native?: unknown;
  /** The insertion that precedes it. */
  readonly insertion?: Omit<Insertion, "beforeIndex"> | undefined;
  readonly edit?: (Omit<MessageEdit, "reasoningSourceIndex"> & { readonly reasoningSourceNumber?: number }) | undefined;
}

/** The key under which a background summary that ends at message `number` is stored. */
export interface SummaryAnchor {
  readonly number: number;
  readonly prefixHash: string;
}

export interface StoredFold extends Pick<Fold, "segmentId" | "digest" | "tokenCount"> {
  readonly summary?: Fold["summary"];
  /** The client's history through the last folded message, if it equals the stored originals. It spares loading them. */
  readonly clientPrefix?: HistoryPrefix | undefined;
}

/** The facts that a conversation carries from one checkpoint to the next. */
export interface ConversationFacts {
  readonly conversationId: string;
  /** The checkpoint was built for the conversation's first stored request. */
  readonly isFirst: boolean;
  /** The number of consecutive checkpoints before this one that the client's next request invalidated. */
  readonly missCount: number;
  /** The other conversations that those checkpoints belong to. */
  readonly missedIds?: readonly string[] | undefined;
  /** The system prompt has changed between requests, so a summary must not depend on it. */
  readonly hasVolatileSystemPrompt: boolean;
  /** Another conversation has equal responses, so an equal prefix hash does not imply that a summary saw equal text. */
  readonly hasPrivateSummaries?: boolean | undefined;
  readonly summaryAnchors: readonly SummaryAnchor[];
  /** The newest manual fold that the checkpoint derives from. Undoing that fold makes the checkpoint unusable. */
  readonly manualFoldId?: string | undefined;
}

/** A checkpoint by message number. `alignHistory` converts it to indexes in a later history. */
export interface StoredCheckpoint extends ConversationFacts {
  readonly systemPromptHash: string;
  /** The client's whole history at the time of the save. */
  readonly sourcePrefix: HistoryPrefix;
  readonly sourceTokens: number;
  readonly fold?: StoredFold | undefined;
  readonly foldSignature?: string | undefined;
  /** Through the newest response and the last folded message, without the system prompt. */
  readonly coveredMessages: readonly UnfoldedMessage[];
  /** The rest of the request, which clients often rewrite. Their numbers are not fixed yet. */
  readonly trailingMessages: readonly UnfoldedMessage[];
  readonly trailingLineHashes: readonly string[];
  /** The number of the first message after the covered ones. */
  readonly nextNumber: number;
}

interface CheckpointSource extends ConversationFacts {
  readonly projection: Projection;
  /** The history as the client sent it, before alignment. */
  readonly clientHistory: History;
  /** Alignment changed no message and no number. */
  readonly isVerbatim: boolean;
  readonly foldSignature: string | undefined;
  readonly hasNewFold: boolean;
}

/** Also hashes each line without a template's label or tags, which a client may remove along with retrieved text. */
function hashTrailingLines({ messages, attributionOptions }: History, startIndex: number): string[] {
  const lines = messages.slice(startIndex).flatMap(({ message }) => getHumanLines(message, attributionOptions));
  const edgeLines = lines.filter((_, index) => index < MAX_EDGE_LINES || index >= lines.length - MAX_EDGE_LINES);
  const variants = edgeLines.flatMap((line) => [line, line.replace(/^(?:[^:<]{1,40}:\s*|<\w+>)|<\/\w+>$/g, "")]);
  // A template may put its label and the question on the last line of the retrieved text.
  const ending = lines.at(-1)?.slice(-MAX_INLINE_QUESTION_CHARS) ?? "";
  const suffixes = ending.matchAll(/: (?=(.+))/g).map(([, suffix = ""]) => suffix);
  return [...new Set([...variants, ...suffixes])].map((line) => computeShortHash(line));
}

function buildUnfoldedMessage(projection: Projection, parsed: ParsedMessage, digestOffset?: number): UnfoldedMessage {
  const { messages, nativeMessages, firstFoldableIndex } = projection.history;
  const { number, hash, index, message } = parsed;
  const messageEdit = findMessageEdit(projection, parsed);
  const isRestorable = digestOffset !== undefined && index >= firstFoldableIndex;
  const convertEdit = ({ reasoningSourceIndex = -1, ...edit }: MessageEdit): UnfoldedMessage["edit"] => ({
    ...edit,
    reasoningSourceNumber: messages[reasoningSourceIndex]?.number,
  });
  return {
    ...fingerprintMessage(message, projection.history.attributionOptions),
    number,
    role: message.role,
    hash,
    digestOffset,
    native: isRestorable ? cloneMessage(nativeMessages[index]) : undefined,
    insertion: projection.insertions?.find(({ beforeIndex }) => beforeIndex === index),
    edit: messageEdit && convertEdit(messageEdit),
  };
}

function getPrefix({ index, prefixHash }: ParsedMessage): HistoryPrefix {
  return { index, prefixHash };
}

export function buildStoredCheckpoint(source: CheckpointSource): StoredCheckpoint {
  const { projection, clientHistory, isVerbatim, hasNewFold, foldSignature, ...facts } = source;
  const { history, fold } = projection;
  const { messages } = history;
  const digestOffsets = new Map<number, number>([
    ...(fold?.indexesBeforeDigest ?? []).map((index, position, all) => [index, position - all.length] as const),
    ...(fold?.indexesAfterDigest ?? []).map((index, position) => [index, position] as const),
  ]);
  const lastFolded = messages.slice(0, fold?.tailStartIndex ?? 0).findLast(({ index }) => !digestOffsets.has(index));
  const lastCovered = messages.findLast(
    (parsed) => parsed.message.role === "assistant" || parsed === lastFolded || parsed.isSystemPrompt,
  );
  const trailingIndex = (lastCovered?.index ?? -1) + 1;
  const firstTrailing = messages[trailingIndex];
  const unfolded = projection.includedMessages
    .filter((parsed) => !parsed.isSystemPrompt)
    .sort((a, b) => a.index - b.index);
  const convertMessage = (parsed: ParsedMessage): UnfoldedMessage =>
    buildUnfoldedMessage(projection, parsed, digestOffsets.get(parsed.index));
  return {
    ...facts,
    systemPromptHash: history.systemPromptHash,
    sourcePrefix: getPrefix(clientHistory.messages.at(-1) as ParsedMessage),
    sourceTokens: clientHistory.tokenCount,
    fold: fold && {
      segmentId: fold.segmentId,
      digest: fold.digest,
      tokenCount: fold.tokenCount,
      summary: fold.summary,
      clientPrefix: isVerbatim && lastFolded ? getPrefix(lastFolded) : undefined,
    },
    foldSignature: hasNewFold ? getHistorySignature(history) : foldSignature,
    coveredMessages: unfolded.filter(({ index }) => index < trailingIndex).map(convertMessage),
    trailingMessages: unfolded.filter(({ index }) => index >= trailingIndex).map(convertMessage),
    trailingLineHashes: hashTrailingLines(history, trailingIndex),
    nextNumber: firstTrailing ? getStartNumber(firstTrailing) : (lastCovered?.number ?? -1) + 1,
  };
}
