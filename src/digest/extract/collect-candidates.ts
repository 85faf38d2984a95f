import { linkToolCalls } from "../../history/link-tool-calls.ts";
import { type PersistentText, selectCurrentTexts } from "../../history/persistent-text.ts";
import { mergeByNumber } from "../../messages/merge-by-number.ts";
import { getMessageText, type Message } from "../../messages/message.ts";
import type { NumberedMessage } from "../../messages/numbered-message.ts";
import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import type { DigestInput } from "../digest-input.ts";
import { MAX_REPLY_LENGTH } from "./collapse-repeats.ts";
import { collectEntries } from "./collect-entries.ts";
import type { Block } from "./create-block-scanner.ts";
import { createCallEntryBuilder } from "./create-call-entry-builder.ts";
import type { PartParser } from "./create-part-parser.ts";
import { type DigestEntry, type FileChange, REQUIRED_SCORE } from "./digest-entry.ts";
import { FileVersions } from "./file-versions.ts";
import { findWorkingDirectory, type WorkingDirectory } from "./find-working-directory.ts";
import { collectHumanMessages, type HumanMessage } from "./human-messages.ts";
import type { IndexedText } from "./index-lines.ts";
import { memoizeWeakly } from "./memoize-weakly.ts";
import { type HistoryFacts, mergeHistoryFacts, type UserTurn } from "./merge-history-facts.ts";
import type { PreviousDigest } from "./parse-previous-digest.ts";
import type { PlanItem } from "./plan-calls.ts";
import { findApprovedResponse } from "./scan-text-facts.ts";
import { hasText } from "./visit-newest-first.ts";
import { CHOICE_WORDING } from "./wording.ts";

interface AnsweredResponse {
  readonly number: number;
  /** The reply selects an option by its ordinal, letter or number. */
  readonly isChoice: boolean;
  getContent(): IndexedText;
}

/** Everything that a digest could include. Messages, entries and changes are newest first. */
export interface DigestCandidates {
  readonly directory: WorkingDirectory;
  readonly fileVersions: FileVersions;
  readonly humanMessages: readonly HumanMessage[];
  /** The current version of each, unless it stays in the request. */
  readonly persistentTexts: readonly PersistentText[];
  /** See `OpenTurn.startNumber`. */
  readonly turnStartNumber: number;
  /** The responses that precede a choice, and then those that precede another short reply. */
  readonly answeredResponses: readonly AnsweredResponse[];
  /** Short injected texts. */
  readonly notices: readonly DigestEntry[];
  readonly entries: readonly DigestEntry[];
  /** The entries of the tail, which stays in the request. */
  readonly retainedEntries: readonly DigestEntry[];
  /** The identifier keys in the human text that stays in the request. */
  readonly retainedIdentifiers: readonly number[];
  /** The identifier keys in the open request. */
  readonly requestIdentifiers: readonly number[];
  readonly fileChanges: readonly FileChange[];
  readonly plan: readonly PlanItem[];
  readonly foldedTokens: number;
}

interface CandidateSources {
  readonly parser: PartParser;
  /** The blocks of `foldedMessages`. */
  readonly blocks: readonly Block[];
  readonly previousDigest: PreviousDigest;
  readonly workingDirectory: string | undefined;
}

/** The maximum age of parsed output, which bounds the duration of a fold for any history length. */
const OUTPUT_LOOKBACK = { baseTokens: 20_000, budgetMultiple: 24, maxTokens: 200_000 };
/** The lookback for calls and assistant text, as a multiple of the output lookback. */
const ENTRY_LOOKBACK_FACTOR = 1.3;
/** Beyond the lookback, this many of the oldest turns and of the newest turns are sampled. */
const SAMPLED_TURN_COUNT = 12;
const MAX_NOTICE_LENGTH = 1200;
const MAX_NOTICES = 30;
const MAX_SHORT_REPLIES = 500;
/** Among this many of the newest messages, a long reply or a question is also checked for a choice. */
const MAX_LONG_REPLIES = 200;
const MAX_CHOICE_OFFSET = 30;
export const ZERO_AGE = { steps: 0, tokens: 0, turns: 0 };

/** Samples the messages before `endIndex`: requests with their first step and final response, and the lasting calls. */
function sampleOldMessages(
  messages: readonly NumberedMessage[],
  facts: HistoryFacts,
  endIndex: number,
): NumberedMessage[] {
  const sample = new Set<NumberedMessage>();
  function addStep(startIndex: number): void {
    for (let index = startIndex; index < endIndex; index++) {
      const source = messages[index];
      if (source?.message.role !== (index === startIndex ? "assistant" : "tool")) return;
      sample.add(source as NumberedMessage);
    }
  }
  const oldTurns = facts.turns.filter(({ index }) => index < endIndex);
  const sampledTurns = [...oldTurns.slice(0, SAMPLED_TURN_COUNT), ...oldTurns.slice(-SAMPLED_TURN_COUNT)];
  for (const { userMessage, index, finalResponse } of sampledTurns) {
    sample.add(userMessage.source);
    addStep(index + 1);
    const isOld = finalResponse && finalResponse.number < (messages[endIndex]?.number ?? 0);
    if (isOld && finalResponse.message.parts.every(({ type }) => type !== "call")) sample.add(finalResponse);
  }
  for (const index of facts.lastingCallIndexes) addStep(index);
  return [...sample].sort((a, b) => a.number - b.number);
}

/** The newest distinct short injected texts, such as an interruption, a command's output or the environment. */
function collectNotices(turns: readonly UserTurn[]): DigestEntry[] {
  const notices = new Map<string, DigestEntry>();
  for (const { userMessage } of turns) {
    const { number, injectedText, hasToolOutput } = userMessage;
    if (!injectedText || hasToolOutput || injectedText.length > MAX_NOTICE_LENGTH || notices.has(injectedText))
      continue;
    notices.set(injectedText, {
      type: "harness",
      number,
      sortKey: number + 0.1,
      label: "Harness",
      score: REQUIRED_SCORE,
      identifiers: [],
      age: ZERO_AGE,
      verbatimText: injectedText,
      excerpts: [],
    });
    if (notices.size === MAX_NOTICES) break;
  }
  return [...notices.values()];
}

/** Removes the responses to collapsed prompts that only repeat a newer response. */
function dropRepeatedResponses(
  entries: readonly DigestEntry[],
  turns: readonly UserTurn[],
  humanMessages: readonly HumanMessage[],
): readonly DigestEntry[] {
  if (humanMessages.every(({ repeatCount }) => repeatCount === 1)) return entries;
  const humanNumbers = new Set(humanMessages.map(({ number }) => number));
  const responseTexts = new Set<string>();
  const repeatedNumbers = new Set<number>();
  for (const { userMessage, finalResponse } of turns) {
    if (!userMessage.humanText || !finalResponse) continue;
    const text = getMessageText(finalResponse.message);
    if (responseTexts.has(text) && !humanNumbers.has(userMessage.number)) repeatedNumbers.add(finalResponse.number);
    responseTexts.add(text);
  }
  return entries.filter(({ type, number }) => type !== "assistant" || !repeatedNumbers.has(number));
}

/** A question does not accept an offer. */
const isShortReply = (text: string): boolean => text !== "" && text.length <= MAX_REPLY_LENGTH && !/[?？]$/.test(text);

/** A longer reply counts as a choice only if it starts with one. */
const isChoiceReply = (text: string): boolean =>
  CHOICE_WORDING.test(text.length <= MAX_REPLY_LENGTH ? text.trim() : text.slice(0, MAX_CHOICE_OFFSET));

/** The results of `isChoiceReply` for the replies to a response. */
const getChoiceCache = memoizeWeakly((_response: Message) => new Map<string, boolean>());

function collectAnsweredResponses(
  replies: readonly Pick<HumanMessage, "text" | "answeredResponse">[],
  parser: PartParser,
): AnsweredResponse[] {
  const responses = new Map<number, AnsweredResponse>();
  for (const { text, answeredResponse } of replies) {
    if (responses.size === MAX_SHORT_REPLIES) break;
    if (!answeredResponse) continue;
    const { number, message } = answeredResponse;
    const isChoice = getChoiceCache(message).getOrInsertComputed(text, isChoiceReply);
    if (isChoice || (isShortReply(text) && !responses.has(number)))
      responses.set(number, { number, isChoice, getContent: () => parser.parseProse(message) });
  }
  return [...responses.values()].sort((a, b) => Number(b.isChoice) - Number(a.isChoice));
}

export function* collectCandidates(
  { foldedMessages, retainedMessages, tokenBudget }: DigestInput,
  { parser, blocks, previousDigest, workingDirectory }: CandidateSources,
): Interruptible<DigestCandidates> {
  const configuredPath = workingDirectory ?? previousDigest.directory;
  const directory = findWorkingDirectory([foldedMessages, retainedMessages], parser, configuredPath);
  yield;
  const facts = mergeHistoryFacts(blocks, directory);
  yield;
  const fileVersions = new FileVersions(directory);
  const { baseTokens, budgetMultiple, maxTokens } = OUTPUT_LOOKBACK;
  const maxOutputAge = Math.min(baseTokens + budgetMultiple * tokenBudget, maxTokens);
  const options = { parser, buildCallEntry: createCallEntryBuilder(parser, directory, fileVersions), maxOutputAge };
  const tailMessages = retainedMessages.filter(({ number }) => number > (foldedMessages.at(-1)?.number ?? 0));
  const tail = yield* collectEntries(tailMessages, { ...options, initialAge: ZERO_AGE, maxEntryAge: maxOutputAge });
  const recent = yield* collectEntries(foldedMessages, {
    ...options,
    // The fractional turn prevents a folded call from being merged into a retained one.
    initialAge: { ...tail.age, tokens: 0, turns: tail.age.turns + 0.5 },
    maxEntryAge: ENTRY_LOOKBACK_FACTOR * maxOutputAge,
  });
  const oldMessages = sampleOldMessages(foldedMessages, facts, recent.startIndex);
  const old = yield* collectEntries(oldMessages, { ...options, initialAge: recent.age, maxEntryAge: Infinity });

  const retainedRequests = retainedMessages.filter(
    (source) =>
      !source.droppable &&
      /user|tool/.test(source.message.role) &&
      hasText(source) &&
      parser.splitUserText(source.message).humanText,
  );
  const systemPromptLength = retainedMessages.findIndex(({ message }) => message.role !== "system");
  // The system prompt is excluded: a client may rewrite it, so its date is not that of the oldest messages.
  const conversation = retainedMessages.slice(Math.max(0, systemPromptLength));
  const openTurn = parser.findOpenTurn(mergeByNumber(foldedMessages, conversation));
  const retainedFacts = parser.scanTextFacts(conversation, linkToolCalls(conversation));
  const foldedFacts = blocks.map(({ textFacts }) => textFacts);
  yield;
  const humanMessages = collectHumanMessages(facts.turns, {
    parser,
    previousMessages: previousDigest.humanMessages,
    openTurn,
    dates: [retainedFacts, ...foldedFacts].flatMap(({ dates }) => dates).sort((a, b) => a.number - b.number),
  });
  yield;
  // The first retained request may answer the last folded response.
  const lastFolded = foldedMessages.at(-1);
  const nextMessage = tailMessages[0]?.message;
  const replies = [
    ...(nextMessage?.role === "user" && lastFolded?.message.role === "assistant"
      ? [{ text: parser.splitUserText(nextMessage).humanText, answeredResponse: lastFolded }]
      : []),
    ...humanMessages,
  ].filter(({ text }, index) => index < MAX_LONG_REPLIES || isShortReply(text));
  const retainedTexts = new Set(retainedFacts.persistentTexts);
  const texts = [
    ...retainedTexts,
    ...foldedFacts.flatMap(({ persistentTexts }) => persistentTexts),
    ...replies
      .filter(({ text }) => isShortReply(text))
      .flatMap(({ text, answeredResponse }) => findApprovedResponse(text, answeredResponse)),
    ...previousDigest.persistentTexts,
  ];
  return {
    directory,
    fileVersions,
    humanMessages,
    persistentTexts: selectCurrentTexts(texts, openTurn.startNumber).filter((text) => !retainedTexts.has(text)),
    turnStartNumber: openTurn.startNumber,
    answeredResponses: collectAnsweredResponses(replies, parser),
    notices: collectNotices(facts.turns),
    entries: [
      ...dropRepeatedResponses([...recent.entries, ...old.entries], facts.turns, humanMessages),
      ...previousDigest.entries,
    ],
    retainedEntries: tail.entries,
    retainedIdentifiers: [...retainedRequests.slice(0, 1), ...retainedRequests.slice(-50)].flatMap(
      ({ message }) => parser.measureHumanText(message).identifiers,
    ),
    requestIdentifiers: openTurn.requests.flatMap(({ message }) => parser.measureHumanText(message).identifiers),
    fileChanges: [...facts.fileChanges, ...previousDigest.fileChanges],
    plan: facts.plan ?? previousDigest.plan,
    foldedTokens: facts.tokenCount,
  };
}
