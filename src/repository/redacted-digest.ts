// A client that replaces its history with each result can redact a folded message only in the digest and the excerpts.
import type { Redaction } from "../checkpoint/align/redaction.ts";
import { addsRedactionMarker, countRedactionMarkers, getAllText } from "../checkpoint/align/redaction-markers.ts";
import type { OriginalMessage } from "../checkpoint/resolve-originals.ts";
import { getAnchorHash } from "../history/fingerprint-message.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { parseDigestTag } from "../messages/digest-tag.ts";
import { listQuotes, type Quote, removeExcerptsTags } from "../messages/excerpts-tag.ts";
import { getMessageText, type Message } from "../messages/message.ts";
import { type Interruptible, runInSlices } from "../util/yield-to-event-loop.ts";
import type { CheckpointRecord } from "./checkpoint-record.ts";
import type { ConversationState, Storage } from "./conversation-state.ts";
import type { RedactedConversation } from "./find-checkpoint.ts";
import { findRetainedRedactions, listMarkedRetainedTexts } from "./redacted-retained-messages.ts";
import type { SegmentHeader } from "./segment.ts";
import { loadCheckpointRecords } from "./shared-texts.ts";

/** A word, or several that form an address or an identifier. */
const COMPOUND_WORD = /[\p{L}\d]+(?:[-.@_+][\p{L}\d]+)*/gu;

interface DigestRedaction extends RedactedConversation {
  /** The client has redacted folded text, and not only a retained message. */
  readonly isDigestInvalid: boolean;
}

export interface CachedDigestRedaction {
  /** The result for the client's digest message and marked messages with these joined hashes. */
  digestRedaction?: { readonly hash: string; readonly redacted: DigestRedaction | undefined };
}

const collectTerms = (text: string): Set<string> => new Set(text.match(COMPOUND_WORD));

export function describeDigest(digest: string, checkpointKey: string): SegmentHeader["digest"] {
  return { markerCount: countRedactionMarkers(parseDigestTag(digest)?.body ?? ""), checkpointKey };
}

const markedQuotesByMessage = new WeakMap<Message, Quote[]>();

function getMarkedQuotes({ message }: ParsedMessage): Quote[] {
  if (message.role !== "user") return [];
  return markedQuotesByMessage.getOrInsertComputed(message, () =>
    listQuotes(getMessageText(message)).filter(({ text }) => countRedactionMarkers(text) > 0),
  );
}

function* findQuotedMessages(
  { attributionOptions, digestMessage: replacement }: History,
  originals: readonly OriginalMessage[],
  { removedTerms, quotes }: { readonly removedTerms: ReadonlySet<string>; readonly quotes: readonly Quote[] },
): Interruptible<Redaction[]> {
  const redactions: Redaction[] = [];
  const quotesByNumber = Map.groupBy(quotes, ({ number }) => number);
  for (const { number, hash, message } of originals) {
    if (!removedTerms.size && !quotesByNumber.has(number)) continue;
    // JSON arguments escape their line breaks, which would join a letter to the next term.
    const oldText = removeExcerptsTags(getAllText(message)).replaceAll(/\\[nt]/g, " ");
    const isRedacted =
      quotesByNumber.get(number)?.some(({ text }) => addsRedactionMarker(oldText, text)) ||
      !collectTerms(oldText).isDisjointFrom(removedTerms);
    if (replacement && isRedacted) {
      const anchorHash = getAnchorHash(message, attributionOptions);
      redactions.push({ number, hash, anchorHash, replacement, isRetained: false });
    }
    yield;
  }
  return redactions;
}

/** The terms that markers have replaced in a digest's `body`. Undefined if the client has added no marker. */
function findRemovedTerms(record: CheckpointRecord | undefined, body: string): Set<string> | undefined {
  const oldBody = parseDigestTag(record?.fold?.digest ?? "")?.body;
  return addsRedactionMarker(oldBody, body) ? collectTerms(oldBody ?? "").difference(collectTerms(body)) : undefined;
}

/** The stored messages whose text a replaced history has a marker for. Rejects if the store does. */
export async function findDigestRedaction(
  { store, originalsLoader }: Storage,
  history: History,
  { header, cached }: { readonly header: SegmentHeader | undefined; readonly cached: CachedDigestRedaction },
): Promise<DigestRedaction | undefined> {
  const { digestMessage } = history;
  if (!digestMessage?.digestTag || !header) return undefined;
  const markedExcerpts = history.messages.filter((parsed) => getMarkedQuotes(parsed).length > 0);
  const markedTexts = listMarkedRetainedTexts(history);
  const markedMessages = [...markedExcerpts, ...markedTexts.map(({ parsed }) => parsed)];
  const hash = markedMessages.reduce((joined, parsed) => joined + parsed.hash, digestMessage.hash);
  if (cached.digestRedaction?.hash === hash) return cached.digestRedaction.redacted;
  const { body } = digestMessage.digestTag;
  const hasNewMarker = countRedactionMarkers(body) > (header.digest?.markerCount ?? Infinity);
  const [record] =
    header.digest && (hasNewMarker || markedTexts.length > 0)
      ? await loadCheckpointRecords((keys) => store.get(keys), [header.digest.checkpointKey])
      : [];
  const removedTerms = hasNewMarker ? findRemovedTerms(record, body) : undefined;
  let redactions: Redaction[] = [];
  if (removedTerms || markedExcerpts.length > 0) {
    const originals = (await originalsLoader.loadFoldedHistory(header.id, header.scopeHash))?.messages ?? [];
    const edits = { removedTerms: removedTerms ?? new Set<string>(), quotes: markedExcerpts.flatMap(getMarkedQuotes) };
    redactions = await runInSlices(findQuotedMessages(history, originals, edits));
  }
  const isDigestInvalid = removedTerms !== undefined || redactions.length > 0;
  if (record) redactions.push(...(await findRetainedRedactions(store, header, { record, markedTexts })));
  const { conversationId } = header;
  const redacted =
    isDigestInvalid || redactions.length > 0 ? { conversationId, redactions, isDigestInvalid } : undefined;
  cached.digestRedaction = { hash, redacted };
  return redacted;
}

/** Disconnects the client's digest from its originals, so that the next fold carries its text forward instead. */
export function detachDigest(state: ConversationState): ConversationState {
  const { history, facts } = state;
  if (!history.digestMessage?.digestTag) return state;
  const digestMessage = { ...history.digestMessage, digestTag: { ...history.digestMessage.digestTag, segmentId: "" } };
  const prefixHashes = new Set(history.messages.map(({ prefixHash }) => prefixHash));
  return {
    ...state,
    history: { ...history, digestMessage, messages: history.messages.with(digestMessage.index, digestMessage) },
    facts: { ...facts, summaryAnchors: facts.summaryAnchors.filter(({ prefixHash }) => prefixHashes.has(prefixHash)) },
  };
}
