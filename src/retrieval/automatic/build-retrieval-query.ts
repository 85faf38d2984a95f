import { attributeText, getRangeText, isRequestText } from "../../history/attribute-text.ts";
import type { History } from "../../history/history.ts";
import type { ParsedMessage } from "../../history/parsed-message.ts";
import { containsExcerpts } from "../../messages/excerpts-tag.ts";
import { getMessageText } from "../../messages/message.ts";
import { analyzeText } from "../bm25/analyze-text.ts";

/** Only this many characters from each end of a message are searched for. The middle of a long one is a paste. */
const EDGE_LENGTH = 600;
const MAX_TERMS = 64;
/** A message asks for something if questions make up this fraction of it. A closing "And you?" does not. */
const MIN_QUESTION_FRACTION = 0.4;
/** The weight of a message's statements beside its questions, and of the previous turn beside a short follow-up. */
const CONTEXT_WEIGHT = 0.4;
const MAX_FOLLOW_UP_TERMS = 4;
/** The number of earlier human messages from which the rate of questions is estimated. */
const RATE_SAMPLE_SIZE = 12;
const ROUTINE_FRACTION = 0.6;
const MAX_SCANNED_MESSAGES = 200;

const SENTENCE = /[^.!?。！？\n]*(?:\.(?=\S)[^.!?。！？\n]*)*(?:[.!?。！？\n]+|$)/g;
const QUESTION =
  /[?？]|^\s*(?:what|when|where|which|who|why|how (?:many|much|long|did|do|was|is)|did|wann|welche[rsmn]?|warum|когда|какой|сколько)(?![\p{L}'’])[^.!]*$|[吗呢か][。\s]*$|什么|哪|多少/iu;
const RECALL_REQUEST =
  /^\s*(?:please,? )?(?:remind|recall|recap|repeat|summari[sz]e|list|tell me|give me|show me|walk me)\b|\b(?:you|we|I) (?:said|mentioned|told|discussed|agreed|decided|suggested)\b|erinner|напомни|提醒我|之前|思い出|以前/iu;
/** An instruction that is worded as a question. */
const POLITE_REQUEST =
  /\b(?:can|could|would|will|shall|should) (?:you|we)\b(?!.{0,20}\b(?:remind|recall|remember|recap|tell|what|which)\b)/i;
const FOLLOW_UP =
  /^\s*(?:and|also|what about|how about|und|а |и |那|では|じゃあ)|\b(?:other|that|those|it|them|one)\b/i;
const IDENTIFIER = /[\w./-]*(?:\w_\w|[a-z][A-Z]|[A-Za-z][-/]?\d|\w\.[a-z]{1,4}\b)[\w./-]*/g;

export interface RetrievalQuery {
  /** The index of the message before which excerpts are inserted. */
  readonly messageIndex: number;
  /** `question`: the message asks for something. `reference`: it only names identifiers. */
  readonly kind: "question" | "reference";
  /** Every question of the message asks for work, as in "Can you add a test?". */
  readonly isPoliteRequest: boolean;
  readonly text: string;
  readonly termWeights: ReadonlyMap<string, number>;
  /** The terms that can justify excerpts: not small numbers, which match by chance, nor words of nearly every message. */
  readonly keyTerms: readonly string[];
  /** The identifiers of a `reference`. */
  readonly identifiers: readonly string[];
  /** The fraction of the recent human messages that were questions. */
  readonly questionRate: number;
}

function getQueryText({ attributionOptions }: History, { message }: ParsedMessage): string {
  if (message.role !== "user") return "";
  const ranges = attributeText(message, attributionOptions).filter(isRequestText);
  const text = ranges.map((range) => getRangeText(message, range)).join("\n");
  return text.length > 2 * EDGE_LENGTH ? `${text.slice(0, EDGE_LENGTH)}\n${text.slice(-EDGE_LENGTH)}` : text;
}

/** The sentences of `text` that ask for something, if they are its point. */
function findQuestions(text: string): string[] {
  const sentences = text.match(SENTENCE) ?? [];
  const questions = sentences.filter((sentence) => QUESTION.test(sentence) || RECALL_REQUEST.test(sentence));
  const isMainlyQuestion = questions.join("").length >= MIN_QUESTION_FRACTION * Math.min(text.length, EDGE_LENGTH / 2);
  return isMainlyQuestion ? questions : [];
}

/** The query for a history that ends with a new human message. Undefined when that message needs no excerpts. */
export function buildRetrievalQuery(history: History): RetrievalQuery | undefined {
  const { messages } = history;
  const last = messages.findLast(({ message }) => message.role !== "system");
  const text = last ? getQueryText(history, last) : "";
  if (!last || text === "") return undefined;
  const earlier = messages.slice(Math.max(0, last.index - MAX_SCANNED_MESSAGES), last.index).reverse();
  if ([last, earlier[0]].some((parsed) => parsed && containsExcerpts(getMessageText(parsed.message)))) return undefined;
  const questions = findQuestions(text);
  const identifiers = [...new Set(text.match(IDENTIFIER))].filter(({ length }) => length >= 5);
  if (questions.length + identifiers.length === 0) return undefined;

  const termWeights = new Map<string, number>();
  const addTerms = (source: string, weight: number): void => {
    for (const term of analyzeText(source)) if (termWeights.size < MAX_TERMS) termWeights.getOrInsert(term, weight);
  };
  addTerms((questions.length > 0 ? questions : identifiers).join(" "), 1);
  const earlierTexts = earlier
    .values()
    .map((parsed) => getQueryText(history, parsed))
    .filter(Boolean)
    .take(RATE_SAMPLE_SIZE)
    .toArray();
  const isFollowUp = questions.length > 0 && termWeights.size <= MAX_FOLLOW_UP_TERMS && FOLLOW_UP.test(text);
  addTerms(text, CONTEXT_WEIGHT);
  if (isFollowUp) addTerms(earlierTexts[0] ?? "", 2 * CONTEXT_WEIGHT);
  const earlierTerms = earlierTexts.map((earlierText) => new Set(analyzeText(earlierText)));
  const isRoutine = (term: string): boolean =>
    earlierTerms.filter((terms) => terms.has(term)).length > RATE_SAMPLE_SIZE * ROUTINE_FRACTION;
  const questionCount = earlierTexts.filter((earlierText) => findQuestions(earlierText).length > 0).length;
  return {
    messageIndex: last.index,
    kind: questions.length > 0 ? "question" : "reference",
    isPoliteRequest: questions.every((question) => POLITE_REQUEST.test(question) && !RECALL_REQUEST.test(question)),
    text,
    termWeights,
    keyTerms: [...termWeights.keys()].filter((term) => !/^\d{1,2}$/.test(term) && !isRoutine(term)),
    identifiers,
    questionRate: (questionCount + 1) / (RATE_SAMPLE_SIZE + 1),
  };
}
