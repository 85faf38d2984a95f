import type { NumberedMessage } from "../../messages/numbered-message.ts";
import { isExcluded } from "../../messages/numbered-message.ts";
import type { Interruptible } from "../../util/yield-to-event-loop.ts";
import { computeDecay, ENTRY_SCORES } from "../scores.ts";
import type { CallEntryBuilder } from "./create-call-entry-builder.ts";
import type { PartParser } from "./create-part-parser.ts";
import type { Age, DigestEntry, LineSource } from "./digest-entry.ts";
import { findCorrectionIndexes, linkCorrections } from "./link-corrections.ts";
import { hasText, visitNewestFirst } from "./visit-newest-first.ts";

interface CollectOptions {
  readonly parser: PartParser;
  readonly buildCallEntry: CallEntryBuilder;
  /** The age of the newest message. */
  readonly initialAge: Age;
  /** In tokens. Older output is not parsed. */
  readonly maxOutputAge: number;
  /** In tokens. Older messages are not visited. */
  readonly maxEntryAge: number;
}

interface CollectedEntries {
  /** Newest first. */
  readonly entries: DigestEntry[];
  /** The index and age of the oldest visited message. */
  readonly startIndex: number;
  readonly age: Age;
}

/** The range of the age that one message adds. Parsing is capped for a large message, and is not free for a small one. */
const MAX_MESSAGE_TOKENS = 25_000;
const MIN_MESSAGE_TOKENS = 150;
/** A shorter sentence, such as "Done.", does not represent a response. */
const MIN_REQUIRED_LINE_TOKENS = 9;

const getAgeTokens = ({ tokenCount }: NumberedMessage): number =>
  Math.max(MIN_MESSAGE_TOKENS, Math.min(tokenCount, MAX_MESSAGE_TOKENS));

/** The number of newest messages that reach back to `maxAgeTokens`. It is bounded even if most messages are skipped. */
function countMessagesWithin(messages: readonly NumberedMessage[], maxAgeTokens: number): number {
  const maxCount = Math.min(messages.length, (2 * maxAgeTokens) / MIN_MESSAGE_TOKENS);
  let count = 0;
  for (let ageTokens = 0; count < maxCount && ageTokens <= maxAgeTokens; count++) {
    const source = messages.at(-1 - count) as NumberedMessage;
    if (!isExcluded(source)) ageTokens += getAgeTokens(source);
  }
  return count;
}

function buildTextEntry(
  { message, number }: NumberedMessage,
  source: LineSource,
  age: Age,
  parser: PartParser,
): DigestEntry {
  const isInjected = source === "injected" || source === "agentReport";
  const content = isInjected ? parser.parseInjectedText(message) : parser.parseProse(message);
  const firstIndex = content.lines.findIndex(
    ({ kind, tokenCount }) => kind !== "intent" && tokenCount >= MIN_REQUIRED_LINE_TOKENS,
  );
  const isFinal = source === "finalResponse" && content.lines.length > 0;
  const correctionIndexes = isInjected ? [] : findCorrectionIndexes(content);
  const requiredIndexes = [...new Set([...(isFinal ? [Math.max(0, firstIndex)] : []), ...correctionIndexes])];
  const { score, halfLifeTurns } = ENTRY_SCORES.finalResponse;
  return {
    type: isInjected ? "harness" : "assistant",
    number,
    sortKey: number + 0.1,
    label: isInjected ? "Harness" : "Assistant",
    score: isFinal ? score * computeDecay(age.turns, halfLifeTurns) : 0,
    identifiers: [],
    age,
    excerpts: [{ content, source, number, age, requiredIndexes }],
    retention: correctionIndexes.length > 0 ? "correction" : undefined,
  };
}

/** Raises the scores of a turn's first and last calls, because a model repeats a request that shows no outcome. */
function boostBoundaryCalls(newestFirst: readonly DigestEntry[]): void {
  const { score, halfLifeTurns } = ENTRY_SCORES.boundaryCall;
  const firstEntry = newestFirst.findLast(({ call }) => call && !["read", "search", "plan"].includes(call.kind));
  const lastEntry = newestFirst.find((entry) => (entry.call ? entry.call.kind !== "plan" : entry.score > 0));
  for (const entry of [firstEntry, lastEntry]) {
    if (entry?.call) entry.score = Math.max(entry.score, score * computeDecay(entry.age.turns, halfLifeTurns));
  }
}

/** Builds the entries for everything except human text, back to `maxEntryAge`. */
export function* collectEntries(
  messages: readonly NumberedMessage[],
  options: CollectOptions,
): Interruptible<CollectedEntries> {
  const { parser, buildCallEntry, maxOutputAge, maxEntryAge } = options;
  const entries: DigestEntry[] = [];
  let age = options.initialAge;
  let startIndex = messages.length;
  let turnStartIndex = 0;
  let newerRole = "user";

  yield* visitNewestFirst(messages, countMessagesWithin(messages, maxEntryAge), {
    visitMessage(source, index): boolean {
      const { message } = source;
      const isResponse = message.role === "assistant";
      if (age.tokens > maxEntryAge && newerRole !== "tool") return false;
      const {
        humanText = "",
        injectedText = "",
        hasReport,
      } = !isResponse && hasText(source) ? parser.splitUserText(message) : {};
      age = {
        steps: age.steps + Number(isResponse && newerRole !== "assistant"),
        tokens: age.tokens + getAgeTokens(source),
        turns: age.turns + Number(humanText !== ""),
      };
      if (humanText) {
        boostBoundaryCalls(entries.slice(turnStartIndex));
        turnStartIndex = entries.length;
      }
      if (hasReport) entries.push(buildTextEntry(source, "agentReport", age, parser));
      else if (injectedText && age.tokens <= maxOutputAge)
        entries.push(buildTextEntry(source, "injected", age, parser));
      if (isResponse && hasText(source)) {
        const isFinal = newerRole === "user" && !message.parts.some(({ type }) => type === "call");
        entries.push(buildTextEntry(source, isFinal ? "finalResponse" : "commentary", age, parser));
      }
      newerRole = message.role;
      startIndex = index;
      return true;
    },
    visitCall({ call, result }, { number }): void {
      const isBeyondLookback = age.tokens > maxOutputAge;
      // Old messages are sampled, so a call's result may exist outside `messages`.
      if (isBeyondLookback && !result) return;
      const entry = buildCallEntry({ call, result, number, age, isBeyondLookback });
      if (entry) entries.push(entry);
    },
  });
  linkCorrections(entries);
  return { entries, startIndex, age };
}
