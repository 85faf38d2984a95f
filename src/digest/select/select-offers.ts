import type { DigestCandidates } from "../extract/collect-candidates.ts";
import { type DigestEntry, REQUIRED_SCORE } from "../extract/digest-entry.ts";
import type { HumanMessage } from "../extract/human-messages.ts";
import { countLineTokens, findOfferLines } from "./find-required-lines.ts";

const MAX_OFFER_TOKENS = 250;
const LABEL_TOKENS = 8;

/** Builds required entries for the questions and options that the short `replies` answer, in the order of `answeredResponses`. */
export function selectOffers(
  { answeredResponses, entries }: DigestCandidates,
  replies: readonly HumanMessage[],
  tokenBudget: number,
): { entries: DigestEntry[]; tokenCount: number } {
  const agesByNumber = new Map(entries.map(({ number, age }) => [number, age]));
  const answeredNumbers = new Set(replies.map(({ answeredResponse }) => answeredResponse?.number));
  const offers: DigestEntry[] = [];
  let tokenCount = 0;
  for (const { number, isChoice, getContent } of answeredResponses) {
    if (!answeredNumbers.has(number)) continue;
    const content = getContent();
    const requiredIndexes = findOfferLines(
      content,
      Math.min(MAX_OFFER_TOKENS, isChoice ? tokenBudget - LABEL_TOKENS : Infinity),
      { isChoice },
    );
    if (requiredIndexes.length === 0) continue;
    const cost = countLineTokens(content, requiredIndexes) + LABEL_TOKENS;
    if (tokenCount + cost > tokenBudget) break;
    tokenCount += cost;
    const age = agesByNumber.get(number) ?? { steps: 1000, tokens: 1_000_000, turns: 100 };
    offers.push({
      type: "assistant",
      number,
      sortKey: number + 0.1,
      label: "Assistant",
      score: REQUIRED_SCORE,
      identifiers: [],
      age,
      excerpts: [{ content, source: "finalResponse", number, age, requiredIndexes }],
    });
  }
  return { entries: offers, tokenCount };
}
