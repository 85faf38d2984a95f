import { attributeText } from "../history/attribute-text.ts";
import { findOpenTurn, type OpenTurn } from "../history/find-open-turn.ts";
import type { History } from "../history/history.ts";
import type { ParsedMessage } from "../history/parsed-message.ts";
import { findPersistentTexts, selectCurrentTexts } from "../history/persistent-text.ts";
import type { AttributionOptions } from "../history/text-rules.ts";

export interface StaleText {
  readonly openTurn: OpenTurn<ParsedMessage>;
  /** Whether a newer version replaces some of the message's text, or its mode has expired. */
  hasReplacedText(parsed: ParsedMessage): boolean;
  /** Whether all of the message's text is replaced or ephemeral. */
  isStale(parsed: ParsedMessage): boolean;
}

const staleTextCache = new WeakMap<History, StaleText>();

/** The number of replaced texts in each message that has one, by message number. */
function countReplacedTexts(
  { messages }: History,
  turnStartNumber: number,
  options: AttributionOptions,
): Map<number, number> {
  // Text inside a tool result replaces only other such text, so only text parts are scanned.
  const texts = messages
    .filter(({ hasInputText, isSystemPrompt }) => hasInputText && !isSystemPrompt)
    .flatMap((parsed) => findPersistentTexts(parsed, options));
  const counts = new Map<number, number>();
  for (const { number } of new Set(texts).difference(new Set(selectCurrentTexts(texts, turnStartNumber)))) {
    counts.set(number, (counts.get(number) ?? 0) + 1);
  }
  return counts;
}

function computeStaleText(history: History, options: AttributionOptions): StaleText {
  const openTurn = findOpenTurn(history.messages, options);
  let replacedCounts: Map<number, number> | undefined;
  /** Scans the whole history only if `parsed` has persistent text. */
  function getReplacedCount(parsed: ParsedMessage): number {
    if (findPersistentTexts(parsed, options).length === 0) return 0;
    replacedCounts ??= countReplacedTexts(history, openTurn.startNumber, options);
    return replacedCounts.get(parsed.number) ?? 0;
  }
  return {
    openTurn,
    hasReplacedText: (parsed) => getReplacedCount(parsed) > 0,
    isStale(parsed): boolean {
      const ranges = attributeText(parsed.message, options);
      const lastingCount = ranges.filter(({ lifetime }) => lifetime !== "ephemeral").length;
      return ranges.length > 0 && lastingCount === getReplacedCount(parsed);
    },
  };
}

/** The result is cached, because one plan tries several cuts. */
export function findStaleText(history: History, options: AttributionOptions): StaleText {
  return staleTextCache.getOrInsertComputed(history, () => computeStaleText(history, options));
}
