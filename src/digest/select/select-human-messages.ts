import { clipText } from "../clip/clip-result.ts";
import type { CountTokens } from "../digest-input.ts";
import { type DigestEntry, REQUIRED_SCORE } from "../extract/digest-entry.ts";
import { type HumanMessage, isOpen } from "../extract/human-messages.ts";
import { LABELS } from "../labels.ts";
import { countLineTokens, findBoundaryLines, findRuleLines } from "./find-required-lines.ts";
import type { HumanRanking } from "./rank-human-messages.ts";

/** The limits are in tokens. */
interface SelectionOptions {
  readonly ranking: HumanRanking;
  /** Long messages stay verbatim while the total is within this limit. */
  readonly softLimit: number;
  /** Messages beyond this total are dropped. */
  readonly hardLimit: number;
  /** The limit that leaves no room for tool lines. It replaces `hardLimit` for rules, or if every message then fits. */
  computeMaxLimit(): number;
  /** Applies to the messages of the open request alone. */
  readonly openRequestLimit: number;
}

interface HumanSelection {
  readonly messages: ReadonlySet<HumanMessage>;
  readonly entries: DigestEntry[];
  readonly tokenCount: number;
  readonly clippedCount: number;
}

/** `ruleIndexes` are the lines of a clipped message that `tokenBudget` includes besides both ends. */
interface Allocation {
  readonly tokenBudget: number;
  readonly ruleIndexes?: readonly number[];
}

interface BudgetPlan {
  /** Dropped messages have no allocation. */
  readonly allocations: Map<HumanMessage, Allocation>;
  usedTokens: number;
  /** No message of the ranking was dropped. */
  readonly isComplete: boolean;
}

interface PassOptions {
  readonly level: ClipLevel;
  readonly limit: number;
  /** The tokens of the allocation and of the message's label. */
  computeCost(message: HumanMessage, allocation: Allocation): number;
}

const LABEL_TOKENS = 9;
const GAP_LABEL_TOKENS = 5;
/** A longer message is usually pasted content. */
export const LONG_MESSAGE_TOKENS = 450;
/**
 * A message above `maxTokens` is clipped to `clippedTokens`, plus at most `ruleTokens` for its rules. Every level is
 * tried before a message is dropped.
 */
const CLIP_LEVELS = [
  { maxTokens: LONG_MESSAGE_TOKENS, clippedTokens: 100, ruleTokens: 350 },
  { maxTokens: 100, clippedTokens: 60, ruleTokens: 40 },
] as const;
type ClipLevel = (typeof CLIP_LEVELS)[number];
/** The sentence of the default template that counts the dropped messages. */
const OMISSION_NOTE_TOKENS = 18;
/** The age in tokens that each later human message adds. */
const TOKENS_PER_TURN = 8000;

/** The suffix of a message from a previous digest may already mark the gap. */
function buildLabel(message: HumanMessage, precedesGap = false): string {
  const { status, repeatCount } = message;
  const suffix = message.getLabelSuffix();
  const gap = precedesGap && !suffix.includes(LABELS.precedesGap) ? LABELS.precedesGap : "";
  return `${LABELS[status]}${suffix}${gap}${repeatCount > 1 ? `, ${repeatCount} times` : ""}`;
}

function countLabelTokens(label: string, countTokens: CountTokens): number {
  return label === LABELS.pastRequest ? LABEL_TOKENS : countTokens(label) + 5;
}

function allocateClipped(message: HumanMessage, level: ClipLevel): Allocation {
  const { tokenCount } = message.getMetrics();
  if (tokenCount <= level.maxTokens) return { tokenBudget: tokenCount };
  const content = message.getContent();
  const ruleIndexes = findRuleLines(content, level.ruleTokens, message.getMetrics());
  return { tokenBudget: level.clippedTokens + countLineTokens(content, ruleIndexes), ruleIndexes };
}

/** Allocates the longest prefix of the ranking within `limit`. */
function allocatePrefix(
  { ranking, openRequestLimit }: SelectionOptions,
  { level, limit, computeCost }: PassOptions,
): BudgetPlan {
  const allocations = new Map<HumanMessage, Allocation>();
  let usedTokens = 0;
  for (const message of ranking.messages) {
    const openTokens = Math.min(message.getMetrics().tokenCount, openRequestLimit - usedTokens);
    const isRequired = isOpen(message) && (allocations.size === 0 || openTokens > 0);
    const allocation = isRequired ? { tokenBudget: openTokens } : allocateClipped(message, level);
    const cost = computeCost(message, allocation);
    if (!isRequired && usedTokens + cost > limit) return { allocations, usedTokens, isComplete: false };
    allocations.set(message, allocation);
    usedTokens += cost;
  }
  return { allocations, usedTokens, isComplete: true };
}

/** Adds to `plan` each remaining rule that fits `limit` together with its corrections. */
function addInstructions(plan: BudgetPlan, ranking: HumanRanking, { level, limit, computeCost }: PassOptions): void {
  for (const instruction of ranking.listInstructions()) {
    const minTokens = Math.min(level.clippedTokens, instruction.getMetrics().tokenCount);
    if (plan.usedTokens + computeCost(instruction, { tokenBudget: minTokens }) > limit) continue;
    const group = ranking
      .listWithCorrections(instruction, plan.allocations)
      .map((message) => [message, allocateClipped(message, level)] as const);
    const cost = group.reduce((sum, pair) => sum + computeCost(...pair), 0);
    if (plan.usedTokens + cost > limit) continue;
    for (const pair of group) plan.allocations.set(...pair);
    plan.usedTokens += cost;
  }
}

/** Restores the clipped messages of `plan` to their full size where it fits. */
function restoreClippedMessages(plan: BudgetPlan, { softLimit, hardLimit }: SelectionOptions): void {
  for (const [message, { tokenBudget }] of plan.allocations) {
    const { tokenCount } = message.getMetrics();
    const isUrgent = tokenCount <= LONG_MESSAGE_TOKENS || (message.status === "followUp" && !message.speaker);
    const limit = isUrgent ? hardLimit : Math.min(softLimit, hardLimit);
    if (isOpen(message) || plan.usedTokens + tokenCount - tokenBudget > limit) continue;
    plan.allocations.set(message, { tokenBudget: tokenCount });
    plan.usedTokens += tokenCount - tokenBudget;
  }
}

/** Returns the first plan that has every message: by clip level, and then within the maximum limit. Otherwise it drops messages. */
function allocateBudgets(options: SelectionOptions, countTokens: CountTokens): BudgetPlan {
  const { hardLimit, ranking } = options;
  const computeCost: PassOptions["computeCost"] = (message, { tokenBudget }) =>
    tokenBudget + countLabelTokens(buildLabel(message), countTokens);
  for (const level of CLIP_LEVELS) {
    const plan = allocatePrefix(options, { level, limit: hardLimit, computeCost });
    if (plan.isComplete) return plan;
  }
  const level = CLIP_LEVELS[1];
  const maxLimit = options.computeMaxLimit();
  if (maxLimit > hardLimit) {
    const plan = allocatePrefix(options, { level, limit: maxLimit, computeCost });
    if (plan.isComplete) return plan;
  }
  const lossyPass: PassOptions = {
    level,
    limit: hardLimit,
    computeCost: (message, allocation) =>
      computeCost(message, allocation) + (message.getMetrics().isBareRule ? GAP_LABEL_TOKENS : 0),
  };
  const plan = allocatePrefix(options, lossyPass);
  if (maxLimit > hardLimit) addInstructions(plan, ranking, { ...lossyPass, limit: maxLimit - OMISSION_NOTE_TOKENS });
  return plan;
}

/** A message above `tokenBudget` keeps both ends and its rules. Its other lines compete for the remaining budget. */
export function buildHumanEntry(
  message: HumanMessage,
  { tokenBudget, ruleIndexes = [] }: Allocation,
  {
    turns,
    precedesGap,
    countTokens,
  }: { readonly turns: number; readonly precedesGap?: boolean; readonly countTokens: CountTokens },
): DigestEntry {
  const { number, text } = message;
  const { tokenCount, identifiers } = message.getMetrics();
  const isVerbatim = tokenBudget >= tokenCount;
  const baseLabel = buildLabel(message, precedesGap);
  const label = isVerbatim || baseLabel.includes(LABELS.clipped) ? baseLabel : `${baseLabel}${LABELS.clipped}`;
  const age = { steps: 0, tokens: turns * TOKENS_PER_TURN, turns };
  const entry = { type: "user", number, sortKey: number, label, score: REQUIRED_SCORE, age } as const;
  if (isVerbatim) return { ...entry, identifiers, verbatimText: text || LABELS.noText, excerpts: [] };
  const content = message.getContent();
  const boundaryIndexes = isOpen(message)
    ? []
    : findBoundaryLines(content, tokenBudget - countLineTokens(content, ruleIndexes));
  const requiredIndexes = [...boundaryIndexes, ...ruleIndexes];
  return boundaryIndexes[0] === 0 || ruleIndexes.length > 0
    ? { ...entry, identifiers: [], excerpts: [{ content, source: "human", number, age, requiredIndexes }] }
    : { ...entry, identifiers: [], verbatimText: clipText(text, tokenBudget, countTokens), excerpts: [] };
}

/** Builds entries for the `messages` that fit the limits, and returns their total size. */
export function selectHumanMessages(
  messages: readonly HumanMessage[],
  options: SelectionOptions,
  countTokens: CountTokens,
): HumanSelection {
  const entries: DigestEntry[] = [];
  let [tokenCount, clippedCount] = [0, 0];
  const plan = allocateBudgets(options, countTokens);
  restoreClippedMessages(plan, options);
  const { allocations } = plan;
  const lastDroppedNumber = messages.find((message) => !allocations.has(message))?.number ?? -1;
  for (const [message, allocation] of allocations) {
    const isClipped = allocation.tokenBudget < message.getMetrics().tokenCount;
    const entry = buildHumanEntry(message, allocation, {
      turns: isClipped ? messages.indexOf(message) : 0,
      precedesGap: message.number < lastDroppedNumber && message.getMetrics().isBareRule,
      countTokens,
    });
    entries.push(entry);
    tokenCount += allocation.tokenBudget + countLabelTokens(entry.label, countTokens);
    clippedCount += Number(isClipped);
  }
  return { messages: new Set(allocations.keys()), entries, tokenCount, clippedCount };
}
