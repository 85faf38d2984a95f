import type { OpenTurn } from "../../history/find-open-turn.ts";
import { getParts, type Message } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import { collapseRepeats, type RepeatableMessage } from "./collapse-repeats.ts";
import type { PartParser } from "./create-part-parser.ts";
import type { IndexedText } from "./index-lines.ts";
import type { UserTurn } from "./merge-history-facts.ts";
import type { DateStatement } from "./scan-text-facts.ts";
import { abbreviateText } from "./text.ts";
import type { HumanTextMetrics } from "./user-text.ts";
import { RELATIVE_DATE_WORDING } from "./wording.ts";

/** The methods are lazy because a long history has many messages that are never measured or parsed. */
export interface HumanMessage extends RepeatableMessage {
  /** The key of its label. A `sameTurn` message precedes the open request with no response between them. */
  readonly status: "openRequest" | "sameTurn" | "followUp" | "pastRequest";
  /** The last response before the next human message. */
  readonly response?: NumberedMessage | undefined;
  /** The speaker, the date and the attachments; for example `, from Kim, with an attachment`. */
  getLabelSuffix(): string;
  getMetrics(): HumanTextMetrics;
  getContent(): IndexedText;
}

interface CollectOptions {
  readonly parser: PartParser;
  /** The human messages of the previous digest. */
  readonly previousMessages: readonly HumanMessage[];
  /** Among the folded and the retained messages. */
  readonly openTurn: OpenTurn<NumberedMessage>;
  /** Oldest first. */
  readonly dates: readonly DateStatement[];
}

const MAX_NAME_LENGTH = 120;
const MAX_ATTACHMENT_NAMES = 20;
const MAX_SCANNED_LENGTH = 4000;

export const isOpen = ({ status }: HumanMessage): boolean => status === "openRequest" || status === "sameTurn";

/** A label ends at its first colon, and has one line. */
const formatName = (name: string): string => abbreviateText(name.replace(/[\s:]+/g, " "), MAX_NAME_LENGTH);

function describeAttachments(message: Message): string {
  const media = getParts(message, "media");
  const names = [...media, ...getParts(message, "text")].flatMap(({ name }) => (name ? `"${formatName(name)}"` : []));
  const listedNames = names.slice(0, MAX_ATTACHMENT_NAMES);
  const count = names.length + media.filter(({ name }) => !name).length;
  if (count === 0) return "";
  const list = [...listedNames, ...(listedNames[0] && count > listedNames.length ? ["…"] : [])];
  return `, with ${count === 1 ? "an attachment" : `${count} attachments`} ${list.join(" ")}`.trimEnd();
}

/** A date from an earlier turn is only a lower bound, and is printed only where the text depends on it. */
function describeDate({ number, text, answeredResponse }: HumanMessage, statement: DateStatement | undefined): string {
  if (!statement?.date) return "";
  const date = formatName(statement.date);
  const isSameMessage = statement.number === number;
  if (statement.isInline && isSameMessage) return "";
  if (!statement.isInline && (isSameMessage || statement.number > (answeredResponse?.number ?? -1)))
    return `, on ${date}`;
  return RELATIVE_DATE_WORDING.test(text.slice(0, MAX_SCANNED_LENGTH)) ? `, on or after ${date}` : "";
}

/** A class, because a long chat has thousands of these in every fold, and closures would triple their size. */
class FoldedHumanMessage implements HumanMessage {
  readonly number: number;
  readonly text: string;
  readonly speaker: string | undefined;
  readonly textHash: number;
  readonly mayBeScheduled: boolean;
  readonly answeredResponse: NumberedMessage | undefined;
  readonly response: NumberedMessage | undefined;
  status: HumanMessage["status"] = "pastRequest";
  repeatCount = 1;
  dateStatement: DateStatement | undefined;
  attachments = "";
  readonly #source: NumberedMessage;
  readonly #parser: PartParser;
  #metrics: HumanTextMetrics | undefined;

  constructor({ userMessage, answeredResponse, finalResponse }: UserTurn, parser: PartParser) {
    this.number = userMessage.number;
    this.text = userMessage.humanText;
    this.speaker = userMessage.speaker;
    this.textHash = userMessage.textHash;
    this.mayBeScheduled = userMessage.mayBeScheduled;
    this.answeredResponse = answeredResponse;
    this.response = finalResponse;
    this.#source = userMessage.source;
    this.#parser = parser;
  }

  getLabelSuffix(): string {
    const { speaker, dateStatement, attachments } = this;
    return `${speaker ? `, from ${formatName(speaker)}` : ""}${describeDate(this, dateStatement)}${attachments}`;
  }

  getMetrics(): HumanTextMetrics {
    this.#metrics ??= this.#parser.measureHumanText(this.#source.message);
    return this.#metrics;
  }

  getContent(): IndexedText {
    return this.#parser.parseProse(this.#source.message);
  }
}

/** Returns the human messages, newest first. Consecutive duplicates with no response between them appear once. */
export function collectHumanMessages(turns: readonly UserTurn[], options: CollectOptions): readonly HumanMessage[] {
  const { parser, previousMessages, openTurn } = options;
  // An inline timestamp may be from a pasted log, so a harness's dates take precedence.
  const harnessDates = options.dates.filter(({ isInline }) => !isInline);
  const dates = harnessDates.length > 0 ? harnessDates : options.dates;
  const previousRequestNumber = previousMessages.find(({ status }) => status === "openRequest")?.number ?? -1;
  const isPreviousOpen = previousRequestNumber > (openTurn.requests[0]?.number ?? -1);
  const requestNumber = isPreviousOpen
    ? previousRequestNumber
    : ((openTurn.requests[0] ?? openTurn.followUps.at(-1))?.number ?? Infinity);
  const sameTurnNumbers = isPreviousOpen ? [] : openTurn.requests.map(({ number }) => number);
  const getStatus = (number: number): HumanMessage["status"] => {
    if (number >= requestNumber) return number === requestNumber ? "openRequest" : "followUp";
    return sameTurnNumbers.includes(number) ? "sameTurn" : "pastRequest";
  };

  const messages: HumanMessage[] = [];
  const attachmentNumbers = new Set<number>();
  let dateIndex = dates.length - 1;
  for (const turn of turns) {
    const { source, number, humanText, speaker, hasAttachment } = turn.userMessage;
    const attachments = hasAttachment && source.message.role === "user" ? describeAttachments(source.message) : "";
    const newerMessage = messages.at(-1);
    const isDuplicate = !turn.finalResponse && humanText === newerMessage?.text && speaker === newerMessage.speaker;
    // The digest already quotes it as persistent text.
    if (source.wasPinned && getStatus(number) === "pastRequest") continue;
    if (attachments) attachmentNumbers.add(number);
    else if (!humanText || isDuplicate) continue;
    while (dateIndex >= 0 && (dates[dateIndex] as DateStatement).number > number) dateIndex--;
    const message = new FoldedHumanMessage(turn, parser);
    message.status = getStatus(number);
    message.dateStatement = dateIndex < 0 ? undefined : dates[dateIndex];
    message.attachments = attachments;
    messages.push(message);
  }
  for (const message of previousMessages) {
    if (message.getLabelSuffix().includes(" attachment")) attachmentNumbers.add(message.number);
    messages.push(isPreviousOpen ? message : { ...message, status: getStatus(message.number) });
  }
  // The opening message can be folded later than the messages that follow it.
  return collapseRepeats(
    messages.sort((a, b) => b.number - a.number),
    attachmentNumbers,
  );
}
