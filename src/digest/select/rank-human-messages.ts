import { getMessageText, hasPart, type Message } from "../../messages/message.ts";
import { type HumanMessage, isOpen } from "../extract/human-messages.ts";
import { memoizeWeakly } from "../extract/memoize-weakly.ts";
import { MAX_SHORT_TEXT_LENGTH } from "../extract/user-text.ts";
import { findTerms } from "../extract/wording.ts";
import { countKeys } from "../float-table.ts";

/** The number of oldest messages, and of newest messages, that have the highest priority. */
const BOUNDARY_MESSAGE_COUNT = 3;
const MAX_MESSAGES_SEARCHED = 3000;
/** A term can name a subject if at most this many messages contain it. */
const MAX_MESSAGES_PER_SUBJECT = 5;
/** Two messages have one subject if such terms are this fraction of the shorter one's terms. */
const MIN_SHARED_FRACTION = 0.2;
/** Bounds the length of a chain of rules that replace each other. */
const MAX_SUBJECT_DEPTH = 4;
/** This many messages after a rule, of up to this length, may refer to it by a pronoun alone. */
const MAX_REFERENCE_DISTANCE = 2;
const MAX_REFERENCE_LENGTH = 120;
/** This many revocations after a rule precede it, because they need not name it. */
const MAX_REVOCATIONS_PER_RULE = 8;
/** The start of a response usually names the subject of the message that it acknowledges. */
const ACKNOWLEDGMENT_LENGTH = 80;
/** A call, its result and a final response take at least this many messages. */
const MIN_TOOL_TURN_LENGTH = 3;
const QUESTION_MARKS = "?？؟";

/** The label's share of a message's size, and a margin that keeps a remark of one rare word from ranking first. */
const OVERHEAD_CHARACTERS = 120;
/** A date or a number usually belongs to a fact, and counts as this many unique terms. */
const DATE_OR_NUMBER_WEIGHT = 3;

interface RankingOptions {
  /** No tool was called. An old message of a chat is as likely to be needed as a new one, unlike a finished task. */
  readonly isChat: boolean;
}

export interface HumanRanking {
  /** In order of priority. */
  readonly messages: Iterable<HumanMessage>;
  /** Revocations, newest first, and then rules, oldest first. */
  listInstructions(): HumanMessage[];
  /** Lists the newer messages that may correct `message`, and then `message`, except for those in `selected`. */
  listWithCorrections(message: HumanMessage, selected: Pick<ReadonlySet<HumanMessage>, "has">): HumanMessage[];
}

/** Orders `messages` by their rare terms per character, which estimates how much they state that no other does. */
function sortByInformation(messages: readonly HumanMessage[]): HumanMessage[] {
  const termCounts = countKeys(messages.map((message) => message.getMetrics().terms));
  return messages
    .map((message) => {
      const { terms, hasDateOrNumber } = message.getMetrics();
      const rarity = terms.reduce((sum, term) => sum + 1 / termCounts.getValue(term), 0);
      const length = Math.min(message.text.length, MAX_SHORT_TEXT_LENGTH);
      return {
        message,
        density: (rarity + (hasDateOrNumber ? DATE_OR_NUMBER_WEIGHT : 0)) / (length + OVERHEAD_CHARACTERS),
      };
    })
    .sort((a, b) => b.density - a.density)
    .map(({ message }) => message);
}

/** Whether `message` is no question and was answered without a tool call, as a rule or a retraction is in any language. */
function isStatement({ number, text, response }: HumanMessage): boolean {
  if (!response || response.number - number >= MIN_TOOL_TURN_LENGTH) return false;
  return !hasPart(response.message.parts, "call") && !QUESTION_MARKS.includes(text.slice(-1));
}

/**
 * Alternates `messages`, which are newest first, with those of `shortMessages` that may set or retract a rule in unknown
 * wording: statements, and then tasks, each by information.
 */
function* interleaveStatements(
  messages: readonly HumanMessage[],
  shortMessages: readonly HumanMessage[],
): Generator<HumanMessage> {
  const sorted = sortByInformation(shortMessages);
  const candidates = [...sorted.filter(isStatement), ...sorted.filter((message) => !isStatement(message))];
  for (const [index, message] of messages.entries()) yield* [...candidates.slice(index, index + 1), message];
}

const findAcknowledgmentTerms = memoizeWeakly((response: Message) =>
  findTerms(getMessageText(response).slice(0, ACKNOWLEDGMENT_LENGTH)),
);

/** Lists the messages that have each term, up to one more than `MAX_MESSAGES_PER_SUBJECT`. */
function indexTerms(
  messages: readonly HumanMessage[],
  getTerms: (message: HumanMessage) => readonly number[],
): Map<number, HumanMessage[]> {
  const messagesByTerm = new Map<number, HumanMessage[]>();
  for (const message of messages) {
    for (const term of getTerms(message)) {
      const termMessages = messagesByTerm.get(term);
      if (!termMessages) messagesByTerm.set(term, [message]);
      else if (termMessages.length <= MAX_MESSAGES_PER_SUBJECT) termMessages.push(message);
    }
  }
  return messagesByTerm;
}

/**
 * Creates a function that lists the newer messages about the subject of a message, which may correct it. A retraction
 * may be a paraphrase, so for a rule one rare term suffices, even in the response to the newer message. A short
 * message directly after a rule needs no term at all, nor does a revocation at any distance.
 */
function createSubjectIndex(
  messages: readonly HumanMessage[],
  { isChat, revocations }: RankingOptions & { readonly revocations: readonly HumanMessage[] },
): (message: HumanMessage) => HumanMessage[] {
  const messagesByTerm = indexTerms(messages, (message) => message.getMetrics().terms);
  let messagesByResponseTerm: typeof messagesByTerm | undefined;
  function findRuleMentions(term: number): HumanMessage[] {
    messagesByResponseTerm ??= indexTerms(messages, ({ response }) =>
      response ? findAcknowledgmentTerms(response.message) : [],
    );
    const mentions = new Set([...(messagesByTerm.get(term) ?? []), ...(messagesByResponseTerm.get(term) ?? [])]);
    return mentions.size <= MAX_MESSAGES_PER_SUBJECT ? [...mentions] : [];
  }
  function findShortSuccessors(rule: HumanMessage): HumanMessage[] {
    const index = Math.max(0, messages.indexOf(rule));
    const successors = messages.slice(Math.max(0, index - MAX_REFERENCE_DISTANCE), index);
    return successors.filter(({ text }) => text.length <= MAX_REFERENCE_LENGTH);
  }
  return (message) => {
    const { terms, isRule, isBareRule, ruleTerms } = message.getMetrics();
    const matches: HumanMessage[] = [];
    for (const term of terms) {
      const termMessages = messagesByTerm.get(term);
      if (!termMessages || termMessages.length > MAX_MESSAGES_PER_SUBJECT) continue;
      for (const other of termMessages) if (other.number > message.number) matches.push(other);
    }
    const ruleMentions = ruleTerms.flatMap(findRuleMentions).filter((other) => other.number > message.number);
    if (isChat ? isBareRule : ruleTerms.length > 0) ruleMentions.push(...findShortSuccessors(message));
    if (isRule)
      ruleMentions.push(
        ...revocations.filter(({ number }) => number > message.number).slice(-MAX_REVOCATIONS_PER_RULE),
      );
    if (matches.length + ruleMentions.length === 0) return matches;
    const hasSameSubject = (other: HumanMessage, sharedCount: number): boolean =>
      ruleMentions.includes(other) ||
      other.getMetrics().isCorrection ||
      sharedCount >= MIN_SHARED_FRACTION * Math.min(terms.length, other.getMetrics().terms.length);
    return [...Map.groupBy([...matches, ...ruleMentions], (other) => other)]
      .flatMap(([other, { length }]) => (hasSameSubject(other, length) ? other : []))
      .sort((a, b) => b.number - a.number);
  };
}

/** Iterates `source` on demand and only once, although a fold iterates the result for each of several budgets. */
function cacheIterator<Item>(source: Iterator<Item>): Iterable<Item> {
  const items: Item[] = [];
  return {
    *[Symbol.iterator](): Generator<Item> {
      yield* items;
      for (let next = source.next(); !next.done; next = source.next()) {
        items.push(next.value);
        yield next.value;
      }
    },
  };
}

/**
 * Orders `messages`, which are newest first, by priority: the open turn, the newest and the oldest messages,
 * revocations, corrections, and then alternately the oldest rule and the next of `interleaveStatements`. Newer messages about the
 * subject of a message precede it, so that a correction outlives what it corrects. In a chat, information replaces age.
 */
export function rankHumanMessages(messages: readonly HumanMessage[], { isChat }: RankingOptions): HumanRanking {
  const sample = messages.toSpliced(MAX_MESSAGES_SEARCHED / 2, Math.max(0, messages.length - MAX_MESSAGES_SEARCHED));
  const searched = sample.filter(({ text }) => text.length <= MAX_SHORT_TEXT_LENGTH);
  let findNewerMessages: ReturnType<typeof createSubjectIndex> | undefined;
  let revocations: readonly HumanMessage[] | undefined;
  const listRevocations = (): readonly HumanMessage[] =>
    (revocations ??= sample.filter((message) => message.getMetrics().isRevocation));
  const listRules = (source: readonly HumanMessage[]): HumanMessage[] =>
    source.filter((message) => message.getMetrics().isRule);

  const listWithCorrections: HumanRanking["listWithCorrections"] = (root, selected) => {
    const group = new Set<HumanMessage>();
    function addMessage(message: HumanMessage, depth: number): void {
      if (selected.has(message) || group.has(message)) return;
      findNewerMessages ??= createSubjectIndex(sample, { isChat, revocations: listRevocations() });
      // A message that precedes another one may itself be a rule that is retracted.
      const isSearched = depth === 0 || (depth < MAX_SUBJECT_DEPTH && message.getMetrics().ruleTerms.length > 0);
      if (isSearched) for (const newer of findNewerMessages(message)) addMessage(newer, depth + 1);
      group.add(message);
    }
    addMessage(root, 0);
    return [...group];
  };

  function* generateCandidates(): Generator<HumanMessage | undefined> {
    yield* messages.filter(({ status }) => status === "followUp");
    for (let index = 0; index < BOUNDARY_MESSAGE_COUNT; index++) yield* [messages[index], messages.at(-1 - index)];
    yield* listRevocations();
    yield* searched.filter((message) => message.getMetrics().isCorrection);
    const byInformation = isChat ? sortByInformation(sample) : undefined;
    const rules = listRules(byInformation?.toReversed() ?? searched);
    const ordered = byInformation ?? interleaveStatements(messages, searched);
    for (const message of ordered) yield* [rules.pop(), message];
    yield* messages;
  }

  function* generateRanking(): Generator<HumanMessage> {
    const ranked = new Set(messages.filter(isOpen));
    yield* [...ranked];
    for (const candidate of generateCandidates()) {
      if (!candidate || ranked.has(candidate)) continue;
      for (const message of listWithCorrections(candidate, ranked)) {
        ranked.add(message);
        yield message;
      }
    }
  }

  return {
    messages: cacheIterator(generateRanking()),
    listInstructions: () => [...listRevocations(), ...listRules(searched).reverse()],
    listWithCorrections,
  };
}
