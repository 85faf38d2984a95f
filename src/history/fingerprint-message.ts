import { getUnhashedText, hashMessageInSlices } from "../messages/hash-message.ts";
import { getParts, hasPart, type Message, type Part, type ResultPart } from "../messages/message.ts";
import { hashStrings, hashStringsInSlices } from "../util/hash-strings.ts";
import { type Interruptible, runToCompletion, SLICE_LENGTH } from "../util/yield-to-event-loop.ts";
import { attributeText, getRangeText, isRequestText } from "./attribute-text.ts";
import type { AttributionOptions } from "./text-rules.ts";

/** Tool output is compared separately from the rest of its message, because clients shorten it. */
interface ResultFingerprint {
  readonly hash: string;
  /** The length of its text and its inline media. */
  readonly length: number;
}

/** What identifies a message when a client edits its history around it. */
export interface MessageFingerprint {
  /**
   * The hash of a response's text and calls, or of human text and the ids of results. Undefined for a message with
   * none of these, such as a system message or a harness's reminder, which a client may add or remove freely.
   * Checkpoints store it, so it must never change.
   */
  readonly anchorHash?: string | undefined;
  /** The hash of `getUnhashedText`, such as the author's name. Undefined if that is empty, and in older records. */
  readonly metadataHash?: string | undefined;
  readonly results: readonly ResultFingerprint[];
}

const SHORT_HASH_LENGTH = 10;
const INLINE_REASONING_START = /^\s{0,20}<(think|thinking|thought|reasoning)>/;
// A `Message` belongs to one compactor, so its attribution options never change.
const anchorHashes = new WeakMap<Message, string | undefined>();
const toolOutputs = new WeakMap<Message, readonly ResultPart[]>();
const largePartHashes = new WeakMap<Part, string>();
const fingerprints = new WeakMap<Message, MessageFingerprint>();

export function computeShortHash(...texts: string[]): string {
  return hashStrings(texts).slice(0, SHORT_HASH_LENGTH);
}

function* hashPartInSlices(part: Part): Interruptible<string> {
  return (yield* hashMessageInSlices({ role: "user", parts: [part] })).slice(0, SHORT_HASH_LENGTH);
}

const hashPart = (part: Part): string => largePartHashes.get(part) ?? runToCompletion(hashPartInSlices(part));

/** Joins the trimmed, non-blank lines that a person or a delegating agent wrote in `message`. */
function* joinHumanLines(message: Message, options: AttributionOptions): Interruptible<string> {
  if (message.role === "system" || message.role === "assistant" || !hasPart(message.parts, "text")) return "";
  const chunks: string[] = [];
  for (const range of attributeText(message, options).filter(isRequestText)) {
    const text = getRangeText(message, range);
    for (let start = 0; start < text.length;) {
      if (start > 0) yield;
      const end = text.indexOf("\n", start + SLICE_LENGTH) + 1 || text.length;
      const lines = text.slice(start, end).match(/\S[^\n]*/g);
      if (lines) chunks.push(lines.map((line) => line.trimEnd()).join("\n"));
      start = end;
    }
  }
  return chunks.join("\n");
}

const hashAttachments = (message: Message): string[] =>
  message.role === "system" || message.role === "assistant" ? [] : getParts(message, "media").map(hashPart);

/** The non-blank lines that a person or a delegating agent wrote in `message`, and a hash for each attachment. */
export function getHumanLines(message: Message, options: AttributionOptions): string[] {
  const text = runToCompletion(joinHumanLines(message, options));
  return [...(text ? text.split("\n") : []), ...hashAttachments(message)];
}

/** Splits off the reasoning that a server without a reasoning parser leaves at the start of a response's text. */
export function splitInlineReasoning(text: string): { reasoning: string; answer: string } {
  const name = INLINE_REASONING_START.exec(text)?.[1];
  const closingIndex = name ? text.indexOf(`</${name}>`) : -1;
  const endOffset = closingIndex < 0 ? 0 : text.indexOf(">", closingIndex) + 1;
  return { reasoning: text.slice(0, endOffset), answer: text.slice(endOffset).trim() };
}

/** A response's text and calls. Reasoning is excluded, because clients remove it from older responses. */
export function getResponseTexts(message: Message): string[] {
  return message.parts.flatMap((part) => {
    if (part.type === "call") return [part.id, part.name, part.arguments];
    return (part.type === "text" && splitInlineReasoning(part.text).answer) || [];
  });
}

/** What a model or a person wrote in `message`, without its attachments. */
export function getAnchorText(message: Message, options: AttributionOptions): string {
  return runToCompletion(getAnchorTextInSlices(message, options));
}

export function* getAnchorTextInSlices(message: Message, options: AttributionOptions): Interruptible<string> {
  return message.role === "assistant" ? getResponseTexts(message).join("\n") : yield* joinHumanLines(message, options);
}

/** The reasoning at the start of a response's text parts, with its tags. */
export function getInlineReasoning(message: Message): string {
  const parts = message.role === "assistant" ? getParts(message, "text") : [];
  return parts.map(({ text }) => splitInlineReasoning(text).reasoning).join("");
}

/** A response's reasoning, or the text of any other message, which includes system and harness text. */
export function getAuxiliaryText(message: Message): string {
  const parts = getParts(message, message.role === "assistant" ? "reasoning" : "text");
  return parts.map(({ text }) => text).join("\n") + getInlineReasoning(message);
}

/** The output of the client's tools without harness text, including output that a harness sends as user text. */
export function getToolOutputs(message: Message, options: AttributionOptions): readonly ResultPart[] {
  if (message.role === "system" || message.role === "assistant") return [];
  return toolOutputs.getOrInsertComputed(message, () => {
    const ranges = attributeText(message, options).filter(({ author, isRelayed }) => author === "tool" && !isRelayed);
    const rangesByPart = Map.groupBy(ranges, ({ partIndex }) => partIndex);
    return message.parts.flatMap((part, partIndex): ResultPart | ResultPart[] => {
      const text = rangesByPart
        .get(partIndex)
        ?.map((range) => getRangeText(message, range))
        .join("\n");
      if (part.type === "result") return { ...part, text: text ?? "" };
      return text === undefined ? [] : { type: "result", callId: "", text };
    });
  });
}

function* computeAnchorHash(message: Message, options: AttributionOptions): Interruptible<string | undefined> {
  const isResponse = message.role === "assistant";
  const results = message.role === "user" ? getToolOutputs(message, options) : getParts(message, "result");
  const humanText = yield* joinHumanLines(message, options);
  const texts = isResponse
    ? getResponseTexts(message)
    : [...results.map(({ callId }) => callId), ...(humanText ? [humanText] : []), ...hashAttachments(message)];
  if (texts.length === 0) return undefined;
  return (yield* hashStringsInSlices([isResponse ? "a" : "u", texts.join("\n")])).slice(0, SHORT_HASH_LENGTH);
}

/** See `MessageFingerprint.anchorHash`. */
export function getAnchorHash(message: Message, options: AttributionOptions): string | undefined {
  return anchorHashes.getOrInsertComputed(message, () => runToCompletion(computeAnchorHash(message, options)));
}

export function computeMetadataHash(message: Message): string | undefined {
  const text = getUnhashedText(message);
  return text ? computeShortHash(text) : undefined;
}

export function fingerprintMessage(message: Message, options: AttributionOptions): MessageFingerprint {
  return fingerprints.getOrInsertComputed(message, () => ({
    anchorHash: getAnchorHash(message, options),
    metadataHash: computeMetadataHash(message),
    results: getToolOutputs(message, options).map((result) => ({
      hash: hashPart(result),
      length: (result.media ?? []).reduce((sum, { data }) => sum + (data?.length ?? 0), result.text.length),
    })),
  }));
}

/** Hashes a large message in slices, so that the synchronous functions above are fast for it. */
export function* cacheFingerprint(message: Message, options: AttributionOptions): Interruptible<void> {
  if (fingerprints.has(message)) return;
  yield;
  for (const part of [...getToolOutputs(message, options), ...getParts(message, "media")])
    largePartHashes.set(part, yield* hashPartInSlices(part));
  yield;
  anchorHashes.set(message, yield* computeAnchorHash(message, options));
  fingerprintMessage(message, options);
}
