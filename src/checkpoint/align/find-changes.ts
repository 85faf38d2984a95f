import { attributeText, getRangeText } from "../../history/attribute-text.ts";
import {
  fingerprintMessage,
  getAnchorHash,
  getAuxiliaryText,
  getToolOutputs,
} from "../../history/fingerprint-message.ts";
import type { History } from "../../history/history.ts";
import type { ParsedMessage } from "../../history/parsed-message.ts";
import type { Message, ResultPart } from "../../messages/message.ts";
import { type ComparedResult, isRestored, isShortenedByRule, showsShortening } from "./is-shortened-by-rule.ts";
import type { KnownMessage } from "./match-messages.ts";
import { hasRandomCallId } from "./random-call-ids.ts";
import { addsRedactionMarker } from "./redaction-markers.ts";

/** By index in the client's history. */
type Matches = ReadonlyMap<number, KnownMessage>;
type Match = [index: number, known: KnownMessage];

const MIN_INTACT_RESULT_COUNT = 3;
const MIN_INTACT_RESULT_LENGTH = 200;

/** The results of `parsed`, each with its previous content if that differs. */
export function compareResults(
  { attributionOptions }: History,
  parsed: ParsedMessage,
  known: KnownMessage | undefined,
): ComparedResult[] {
  const results = getToolOutputs(parsed.message, attributionOptions);
  const oldResults = known?.original ? getToolOutputs(known.original.message, attributionOptions) : [];
  return fingerprintMessage(parsed.message, attributionOptions).results.map(({ hash, length }, position) => {
    const old = known?.results[position];
    return {
      messageIndex: parsed.index,
      result: results[position] as ResultPart,
      toolName: parsed.pairing.answeredCalls[position]?.name,
      length,
      previous: old && old.hash !== hash ? { length: old.length, result: oldResults[position] } : undefined,
    };
  });
}

/** The matched messages whose results have changed. One redaction makes all that are not restored count as redacted. */
export function classifyResultChanges(
  history: History,
  matches: Matches,
  endIndex: number,
): Record<"shortened" | "redacted" | "restored", Match[]> {
  const { restored = [], changed = [] } = Object.groupBy(matches, ([index, known]) => {
    const parsed = history.messages[index] as ParsedMessage;
    const changes =
      parsed.hash === known.hash ? [] : compareResults(history, parsed, known).filter(({ previous }) => previous);
    return changes.length === 0 ? "unchanged" : changes.every(isRestored) ? "restored" : "changed";
  });
  const results =
    changed.length > 0
      ? history.messages
          .slice(0, endIndex)
          .flatMap((parsed) => compareResults(history, parsed, matches.get(parsed.index)))
          .filter((compared) => !isRestored(compared))
      : [];
  return changed.length === 0 || isShortenedByRule(results)
    ? { shortened: changed, redacted: [], restored }
    : { shortened: [], redacted: changed, restored };
}

/**
 * Whether the changed results of `matches` are shortened copies. If call ids are not random, a model can send two users
 * equal calls, and the short results of one, such as "[]" or an error, look like placeholders for those of the other.
 */
export function hasEvidenceOfShortening(history: History, matches: Matches): boolean {
  let intactCount = 0;
  for (const [index, known] of matches) {
    const parsed = history.messages[index] as ParsedMessage;
    if (hasRandomCallId(parsed.message)) return true;
    const results = compareResults(history, parsed, known);
    intactCount += results.filter(({ previous, length }) => !previous && length >= MIN_INTACT_RESULT_LENGTH).length;
    if (intactCount >= MIN_INTACT_RESULT_COUNT || results.some(showsShortening)) return true;
  }
  return false;
}

/** The stored messages in whose reasoning, system text or harness text the client has put a redaction marker. */
export function findAuxiliaryRedactions(history: History, matches: Matches, known: readonly KnownMessage[]): Match[] {
  const redacted: Match[] = [];
  let position = 0;
  for (const parsed of history.messages) {
    const matched = matches.get(parsed.index);
    while (matched && (known[position]?.number ?? Infinity) <= matched.number) position++;
    if (parsed.isSystemPrompt || (!matched && getAnchorHash(parsed.message, history.attributionOptions))) continue;
    // An edited message without an anchor has no match, so it is paired by its position after the previous one.
    const entry = matched ?? (known[position]?.anchorHash ? undefined : known[position++]);
    if (!entry?.original || entry.hash === parsed.hash) continue;
    const hasChangedResult = (): boolean => compareResults(history, parsed, entry).some(({ previous }) => previous);
    const oldText = getAuxiliaryText(entry.original.message);
    if (addsRedactionMarker(oldText, getAuxiliaryText(parsed.message)) && !hasChangedResult())
      redacted.push([parsed.index, entry]);
  }
  return redacted;
}

/** The index of a folded message that the digest no longer represents: it has new persistent text, or other flags. */
export function findChangedInstruction(history: History, matches: Matches): number | undefined {
  const getPersistentTexts = (message: Message): string[] =>
    attributeText(message, history.attributionOptions)
      .filter(({ lifetime }) => lifetime === "persistent")
      .map((range) => getRangeText(message, range));
  const foldedEndIndex = [...matches].reduce(
    (end, [index, { original }]) => (original ? Math.max(end, index + 1) : end),
    0,
  );
  return history.messages.slice(0, foldedEndIndex).find(({ index, hash, message, pinned, droppable }) => {
    const { original, unfolded } = matches.get(index) ?? {};
    // An unfolded message, or a system message that the client has added, is sent as the client has it.
    if (unfolded || (!original && message.role === "system")) return false;
    if (pinned || (original && droppable !== Boolean(original.droppable))) return true;
    if (hash === original?.hash) return false;
    const oldTexts = original ? getPersistentTexts(original.message) : [];
    return getPersistentTexts(message).some((text) => !oldTexts.includes(text));
  })?.index;
}
