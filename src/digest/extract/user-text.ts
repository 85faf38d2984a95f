import { type AttributedText, attributeText, getRangeText, isRequestText } from "../../history/attribute-text.ts";
import type { AttributionOptions } from "../../history/text-rules.ts";
import type { Message } from "../../messages/message.ts";
import type { CountTokens } from "../digest-input.ts";
import { findIdentifiers } from "./identifiers.ts";
import { truncateMiddle } from "./text.ts";
import { CORRECTION_WORDING, findTerms, RELATIVE_DATE_WORDING, REVOCATION_WORDING, RULE_WORDING } from "./wording.ts";

/** The historical text of a message's text parts, split by author. */
export interface UserText {
  /** Includes another agent's text, and the annotations that a harness added to the human text. */
  readonly humanText: string;
  /** For example `Kim` or `agent reviewer`. */
  readonly speaker?: string | undefined;
  /** Text from the harness: attached files, notifications, tool output that is sent as user text. */
  readonly injectedText: string;
  readonly hasToolOutput: boolean;
  /** `injectedText` has a background sub-agent's report. */
  readonly hasReport?: boolean;
  /** The message has media or a named text part. */
  readonly hasAttachment: boolean;
}

export function splitUserText(message: Message, options: AttributionOptions): UserText {
  const ranges = attributeText(message, options).filter(({ partIndex }) => message.parts[partIndex]?.type === "text");
  const joinRanges = (isSelected: (range: AttributedText) => boolean): string =>
    ranges.flatMap((range) => (isSelected(range) ? getRangeText(message, range) : [])).join("\n");
  const request =
    ranges.find(({ author, isRelayed }) => author === "human" && !isRelayed) ?? ranges.find(isRequestText);
  const isQuoted = (range: AttributedText): boolean => isRequestText(range) || Boolean(request && range.isAnnotation);
  const isInjected = (range: AttributedText): boolean =>
    message.role !== "system" && range.lifetime === "historical" && range.author !== "human" && !isQuoted(range);
  return {
    humanText: joinRanges(isQuoted),
    speaker: request?.author === "agent" ? `agent ${request.authorName ?? ""}`.trim() : message.authorName,
    injectedText: joinRanges(isInjected),
    hasToolOutput: ranges.some(({ author }) => author === "tool"),
    hasReport: ranges.some(({ isReport }) => isReport),
    hasAttachment: message.parts.some((part) => part.type === "media" || (part.type === "text" && part.name)),
  };
}

export interface HumanTextMetrics {
  readonly tokenCount: number;
  readonly identifiers: readonly number[];
  readonly isRevocation: boolean;
  /** These two fields describe the first `MAX_SHORT_TEXT_LENGTH` characters. */
  readonly terms: readonly number[];
  readonly hasDateOrNumber: boolean;
  /** The remaining fields are set only for a short text. */
  readonly isRule: boolean;
  /** The terms of the sentences that start with rule wording, in a text of up to `MAX_RULE_LENGTH`. */
  readonly ruleTerms: readonly number[];
  /** The text has such sentences and at most one other, unlike small talk that happens to contain "always". */
  readonly isBareRule: boolean;
  readonly isCorrection: boolean;
}

export const MAX_SHORT_TEXT_LENGTH = 600;
const MAX_SCANNED_LENGTH = 20_000;
/** The token count of a longer text is extrapolated, because no digest quotes all of it. */
const MAX_COUNTED_LENGTH = 2 ** 21;

const MAX_RULE_LENGTH = 200;
const MAX_RULE_WORDING_OFFSET = 12;

/** Rule wording later in a sentence is often narration, as in "the food there is always good". */
const isImperativeRule = (sentence: string): boolean =>
  (RULE_WORDING.exec(sentence)?.index ?? Infinity) <= MAX_RULE_WORDING_OFFSET;

function extrapolateTokenCount(text: string, countTokens: CountTokens): number {
  return Math.ceil((countTokens(text.slice(0, MAX_COUNTED_LENGTH).toWellFormed()) * text.length) / MAX_COUNTED_LENGTH);
}

export function measureHumanText(text: string, countTokens: CountTokens): HumanTextMetrics {
  const opening = text.slice(0, MAX_SHORT_TEXT_LENGTH);
  const shortText = opening.length === text.length ? text : "";
  const isRule = RULE_WORDING.test(shortText);
  const sentences = isRule && text.length <= MAX_RULE_LENGTH ? shortText.trim().split(/[.!?]\s+|[。\n]+(?!$)/) : [];
  const ruleSentences = sentences.filter(isImperativeRule);
  const isCorrection = CORRECTION_WORDING.test(shortText);
  const isRevocation =
    (isCorrection || !shortText) && REVOCATION_WORDING.test(truncateMiddle(text, MAX_SCANNED_LENGTH));
  return {
    tokenCount: text.length <= MAX_COUNTED_LENGTH ? countTokens(text) : extrapolateTokenCount(text, countTokens),
    identifiers: findIdentifiers(text.slice(0, MAX_SCANNED_LENGTH)),
    isRevocation,
    terms: findTerms(opening),
    hasDateOrNumber: /\p{Nd}/u.test(opening) || RELATIVE_DATE_WORDING.test(opening),
    isRule,
    ruleTerms: isRule ? findTerms(ruleSentences.join(" ")) : [],
    isBareRule: ruleSentences.length > 0 && sentences.length - ruleSentences.length <= 1,
    isCorrection,
  };
}
