import { ORIGIN_DISTANCES, type PersistentText } from "../../history/persistent-text.ts";
import { clipText } from "../clip/clip-result.ts";
import type { CountTokens, DigestInput } from "../digest-input.ts";
import { type DigestCandidates, ZERO_AGE } from "../extract/collect-candidates.ts";
import { type DigestEntry, REQUIRED_SCORE } from "../extract/digest-entry.ts";
import { type HumanMessage, isOpen } from "../extract/human-messages.ts";
import { findIdentifiers } from "../extract/identifiers.ts";
import { LABELS, renderPersistentLabel } from "../labels.ts";
import { buildHumanEntry } from "./select-human-messages.ts";

/** The text that is outside the digest's `tokenBudget`. */
export interface RequiredText {
  readonly entries: readonly DigestEntry[];
  readonly tokenCount: number;
  /** The human messages that are among `entries`. */
  readonly humanMessages: readonly HumanMessage[];
  /** The human messages that are not among `entries`. */
  readonly otherHumanMessages: readonly HumanMessage[];
  /** The persistent texts that are clipped or dropped. */
  readonly incompleteTexts: readonly PersistentText[];
}

/** The fraction of the window's free tokens that required text may take. The remainder is for the next steps. */
const MAX_WINDOW_FRACTION = 0.8;
/** The fractions of the budget's free tokens for whole results, and for envelopes and the skills of earlier requests. */
const RESULT_FRACTION = 0.45;
const ENVELOPE_FRACTION = 0.2;
const REQUEST_LABEL_TOKENS = 25;
const MIN_CLIPPED_TOKENS = 100;
const MAX_SCANNED_LENGTH = 20_000;

function buildEntry(source: PersistentText, text: string): DigestEntry {
  return {
    type: "harness",
    number: source.number,
    // A result's text follows its call, and an instruction precedes the request in its message.
    sortKey: source.number + (source.origin === "harness" ? -0.01 : 0.05),
    label: `${renderPersistentLabel(source)}${text === source.text && !source.isClipped ? "" : LABELS.clipped}`,
    score: REQUIRED_SCORE,
    identifiers: findIdentifiers(text.slice(0, MAX_SCANNED_LENGTH)),
    age: ZERO_AGE,
    verbatimText: text,
    excerpts: [],
  };
}

/** Takes each of `texts` that fits whole, in order, and then clips the first that does not. */
function fillBudget(
  texts: readonly PersistentText[],
  tokenBudget: number,
  countTokens: CountTokens,
): Omit<RequiredText, "humanMessages" | "otherHumanMessages"> {
  const entries: DigestEntry[] = [];
  const incompleteTexts: PersistentText[] = [];
  const countLabelTokens = (source: PersistentText): number => countTokens(renderPersistentLabel(source)) + 8;
  let tokenCount = 0;
  for (const source of texts) {
    const cost = tokenCount < tokenBudget ? countLabelTokens(source) + countTokens(source.text) : Infinity;
    if (tokenCount + cost > tokenBudget) incompleteTexts.push(source);
    else {
      entries.push(buildEntry(source, source.text));
      tokenCount += cost;
    }
  }
  const [first] = incompleteTexts;
  const clippedTokens = first ? tokenBudget - tokenCount - countLabelTokens(first) : 0;
  if (!first || clippedTokens < MIN_CLIPPED_TOKENS) return { entries, tokenCount, incompleteTexts };
  entries.push(buildEntry(first, clipText(first.text, clippedTokens, countTokens)));
  return { entries, tokenCount: tokenBudget, incompleteTexts };
}

/** The distance of each text. A skill from before the open request, except the newest, ranks as an envelope. */
function groupByDistance({ persistentTexts, turnStartNumber }: DigestCandidates): Map<number, PersistentText[]> {
  const isSkill = ({ key }: PersistentText): boolean => key.startsWith("skill ");
  const activeNumber = Math.min(turnStartNumber, persistentTexts.find(isSkill)?.number ?? 0);
  const repliesFirst = persistentTexts.toSorted(
    (a, b) => Number(b.lifetime === "historical") - Number(a.lifetime === "historical"),
  );
  return Map.groupBy(repliesFirst, (text) =>
    isSkill(text) && text.number < activeNumber ? ORIGIN_DISTANCES.result : ORIGIN_DISTANCES[text.origin],
  );
}

/**
 * Selects persistent text, and an open request above `maxOpenRequestTokens`. Both may exceed the request's budget, but
 * not its window. Text from tool results stays within the budget.
 */
export function selectRequiredText(
  candidates: DigestCandidates,
  { maxOpenRequestTokens, maxTokenBudget, freeTokens = maxTokenBudget, freeWindowTokens = Infinity }: DigestInput,
  countTokens: CountTokens,
): RequiredText {
  const { humanMessages } = candidates;
  const maxTokens = MAX_WINDOW_FRACTION * freeWindowTokens;
  const openMessages = humanMessages.filter(isOpen);
  const openTokens = openMessages.reduce((sum, message) => sum + message.getMetrics().tokenCount, 0);
  const includesRequest = openTokens > maxOpenRequestTokens && openTokens <= maxTokens;
  const requestTokens = includesRequest ? openTokens : Math.min(openTokens, maxOpenRequestTokens);

  const groups = groupByDistance(candidates);
  const fillGroup = (distance: number, tokenBudget: number): ReturnType<typeof fillBudget> =>
    fillBudget(groups.get(distance) ?? [], tokenBudget, countTokens);
  const direct = fillGroup(ORIGIN_DISTANCES.harness, maxTokens - requestTokens);
  const remainingTokens = freeTokens - requestTokens - direct.tokenCount;
  const selections = [
    direct,
    fillGroup(ORIGIN_DISTANCES.tool, RESULT_FRACTION * remainingTokens),
    fillGroup(ORIGIN_DISTANCES.result, ENVELOPE_FRACTION * remainingTokens),
  ];
  const requiredMessages = includesRequest ? openMessages : [];
  const requestEntries = requiredMessages.map((message) =>
    buildHumanEntry(message, { tokenBudget: Infinity }, { turns: 0, countTokens }),
  );
  return {
    entries: [...requestEntries, ...selections.flatMap(({ entries }) => entries)],
    tokenCount: selections.reduce(
      (sum, { tokenCount }) => sum + tokenCount,
      includesRequest ? openTokens + REQUEST_LABEL_TOKENS : 0,
    ),
    humanMessages: requiredMessages,
    otherHumanMessages: includesRequest ? humanMessages.filter((message) => !isOpen(message)) : humanMessages,
    incompleteTexts: selections.flatMap(({ incompleteTexts }) => incompleteTexts),
  };
}
