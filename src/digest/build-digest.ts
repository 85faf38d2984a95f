import { joinSummaryTexts } from "../messages/summary.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { clipText } from "./clip/clip-result.ts";
import type { CountTokens, DigestInput } from "./digest-input.ts";
import type { DigestCandidates } from "./extract/collect-candidates.ts";
import type { DigestEntry, Excerpt } from "./extract/digest-entry.ts";
import { isOpen } from "./extract/human-messages.ts";
import { FILE_SHAPE, findIdentifiers, getIdentifierShape } from "./extract/identifiers.ts";
import type { PreviousDigest } from "./extract/parse-previous-digest.ts";
import { escapeLabels } from "./labels.ts";
import { buildEntryView, type DigestView } from "./render/digest-view.ts";
import { IdentifierWeights } from "./select/identifier-weights.ts";
import { type HumanRanking, rankHumanMessages } from "./select/rank-human-messages.ts";
import { selectEntries } from "./select/select-entries.ts";
import { selectHumanMessages } from "./select/select-human-messages.ts";
import { selectOffers } from "./select/select-offers.ts";
import { type RequiredText, selectRequiredText } from "./select/select-required-text.ts";
import { selectFiles, selectPlanItems } from "./select/select-sections.ts";
import { computeFlexibleFraction, computeSectionBudget, takeWithinBudget } from "./select/token-budget.ts";

interface BuildInput {
  readonly input: DigestInput;
  readonly candidates: DigestCandidates;
  readonly previousDigest: PreviousDigest;
  readonly renderView: (view: DigestView) => string;
  readonly countTokens: CountTokens;
}

/** Entries other than human text take at most this fraction of the tokens that they replace, plus `BASE_WORK_TOKENS`. */
const MAX_COMPRESSION_RATIO = 0.3;
const BASE_WORK_TOKENS = 300;
/** The fraction of the budget that human text may take before long messages are clipped. */
const HUMAN_TEXT_FRACTION = 0.25;
/** The fraction of the budget that is reserved for other entries if tools were called, unless rules need it or all human text then fits. */
const MIN_WORK_FRACTION = 0.25;
/** The fraction of the budget for the questions and options that short replies answer. */
const OFFER_FRACTION = 0.12;
const MAX_ATTEMPTS = 8;
const MAX_REPORTED_IDS = 10;

/** What the attempts of one digest share. */
interface AttemptInput extends BuildInput {
  readonly required: RequiredText;
  readonly isChat: boolean;
  readonly ranking: HumanRanking;
}

interface Attempt {
  readonly text: string;
  /** `tokenBudget`, extended for human text. It excludes required text. */
  readonly tokenLimit: number;
  readonly droppedCount: number;
  readonly clippedCount: number;
}

/** Removes the entries that `selected` replaces, and the excerpts of results that it quotes in full. */
function removeDuplicates(entries: readonly DigestEntry[], selected: readonly DigestEntry[]): DigestEntry[] {
  const selectedByNumber = Map.groupBy(selected, ({ number }) => number);
  const isQuoted = ({ number, source, content }: Excerpt, resultNumber: number): boolean => {
    const lastLine = content.lines.at(-1)?.text.trim() ?? "";
    const quotes = selectedByNumber.get(source === "proposal" ? resultNumber : number);
    const isResult = source !== "file" && source !== "search" && lastLine.length > 0;
    return isResult && Boolean(quotes?.some(({ verbatimText }) => verbatimText?.includes(lastLine)));
  };
  return entries.flatMap((entry) => {
    const { type, number, label, call } = entry;
    const others = selectedByNumber.get(number);
    if (!others) return entry;
    if (call) return { ...entry, excerpts: entry.excerpts.filter((excerpt) => !isQuoted(excerpt, number)) };
    return others.some((other) => other.type === type && other.label === label) ? [] : entry;
  });
}

/** Builds the view without its entries. */
function buildSections({ input, candidates, previousDigest, countTokens }: BuildInput, budget: number): DigestView {
  const summaryBudget = Math.max(0, budget - countTokens(input.editedSummary ?? "")) / 2;
  return {
    ...selectFiles(candidates, budget, countTokens),
    entries: [],
    plan: selectPlanItems(candidates.plan, budget, countTokens),
    summary: escapeLabels(
      joinSummaryTexts(
        input.editedSummary,
        clipText(input.summary ?? previousDigest.summary, summaryBudget, countTokens),
      ),
    ),
    reasoning: escapeLabels(clipText(input.reasoning ?? "", computeSectionBudget(budget, 0.08), countTokens)),
    omitted: 0,
    hasQuotes: true,
    workingDirectory: candidates.directory.path,
    hasOtherDirectories: candidates.directory.hasExceptions,
    recallTool: input.recallToolName,
  };
}

/** Renders a digest with every budget multiplied by `scale`. */
function* renderAttempt(buildInput: AttemptInput, scale: number): Interruptible<Attempt> {
  const { input, candidates, previousDigest, renderView, countTokens, required, isChat, ranking } = buildInput;
  const { retainedEntries, retainedIdentifiers } = candidates;
  const humanMessages = required.otherHumanMessages;
  const budget = scale * input.tokenBudget;
  const maxBudget = Math.max(input.tokenBudget, input.maxTokenBudget);
  const sections = buildSections(buildInput, budget);
  const sectionText = renderView(sections);
  const countNoticeTokens = ({ verbatimText = "" }: DigestEntry): number => countTokens(verbatimText) + 6;
  const notices = takeWithinBudget(candidates.notices, budget / 10, countNoticeTokens);
  const noticeTokens = notices.reduce((sum, notice) => sum + countNoticeTokens(notice), 0);
  const sectionTokens = countTokens(sectionText) + noticeTokens;

  // If little else was folded, as in a chat, human text may use the remaining budget.
  const humanTokens = humanMessages.slice(0, 100).reduce((sum, message) => sum + message.getMetrics().tokenCount, 0);
  const proportionalTokens =
    MAX_COMPRESSION_RATIO * Math.max(0, candidates.foldedTokens - humanTokens - required.tokenCount) +
    2 * countTokens(input.previousDigestText ?? "");
  const workBudget = proportionalTokens + BASE_WORK_TOKENS;
  const softLimit = Math.max(HUMAN_TEXT_FRACTION * budget, budget - sectionTokens - workBudget);
  const minWorkTokens = Math.min(workBudget, (isChat ? OFFER_FRACTION : MIN_WORK_FRACTION) * budget);
  const hardLimit = scale * maxBudget - sectionTokens - minWorkTokens;
  const computeMaxLimit = (): number =>
    isChat
      ? hardLimit
      : hardLimit +
        minWorkTokens -
        selectOffers(candidates, candidates.humanMessages, OFFER_FRACTION * budget).tokenCount;
  const humanOptions = { softLimit, hardLimit, computeMaxLimit, openRequestLimit: input.maxOpenRequestTokens, ranking };
  yield;
  const human = selectHumanMessages(humanMessages, humanOptions, countTokens);
  yield;
  const replies = [...required.humanMessages, ...human.messages];
  const offers = selectOffers(candidates, replies, OFFER_FRACTION * budget);
  const fixedTokens = sectionTokens + offers.tokenCount;
  const extendedBudget = Math.min(
    input.tokenBudget + human.tokenCount - softLimit,
    fixedTokens + human.tokenCount + proportionalTokens,
    maxBudget,
  );
  const tokenLimit = Math.max(input.tokenBudget, extendedBudget);

  const selected = [...required.entries, ...notices, ...offers.entries];
  const entries = [...human.entries, ...selected, ...removeDuplicates(candidates.entries, selected)];
  const weights = new IdentifierWeights([...retainedEntries, ...entries], candidates.requestIdentifiers);
  weights.markIdentifiersVisible(findIdentifiers(sectionText));
  weights.markIdentifiersVisible(retainedIdentifiers);
  for (const entry of retainedEntries) weights.markEntryVisible(entry, input.maxOpenRequestTokens / 2);
  const humanIdentifiers = [...retainedIdentifiers, ...human.entries.flatMap(({ identifiers }) => identifiers)];
  yield;
  const selections = yield* selectEntries({
    entries,
    weights,
    fileVersions: candidates.fileVersions,
    userNamedFiles: new Set(humanIdentifiers.filter((key) => getIdentifierShape(key) === FILE_SHAPE)),
    tokenBudget: Math.min(scale * tokenLimit - fixedTokens - human.tokenCount, workBudget),
    countTokens,
  });
  yield;
  const entryViews = selections.map((selection) => buildEntryView(selection, candidates.directory));
  const droppedCount = humanMessages.length - human.messages.size;
  const text = renderView({
    ...sections,
    entries: entryViews,
    omitted: previousDigest.omittedCount + droppedCount,
    hasQuotes: entryViews.some(({ isUser, isAssistant, body }) => !isUser && !isAssistant && body !== ""),
  });
  return { text: text.toWellFormed(), tokenLimit, droppedCount, clippedCount: human.clippedCount };
}

function reportOmissions(input: DigestInput, { incompleteTexts }: RequiredText, attempt: Attempt): void {
  const { droppedCount, clippedCount } = attempt;
  const ids = incompleteTexts.slice(0, MAX_REPORTED_IDS).map(({ number }) => `m${number}`);
  const omissions = [
    droppedCount > 0 && `omits ${droppedCount} of the user's messages`,
    clippedCount > 0 && `clips ${clippedCount} of the user's messages`,
    ids.length > 0 && `clips or omits persistent text (${ids.join(", ")})`,
  ].filter(Boolean);
  if (omissions.length > 0) input.onTextOmitted?.(`The digest ${omissions.join(" and ")}.`);
}

/** Reduces the budgets of `input` by the share of the free tokens that required text takes. */
function reserveTokens(input: DigestInput, requiredTokens: number): DigestInput {
  if (requiredTokens === 0) return input;
  const { tokenBudget, maxTokenBudget, freeTokens = maxTokenBudget, freeWindowTokens = Infinity } = input;
  const fraction = computeFlexibleFraction(requiredTokens, freeTokens);
  const reduceBudget = (budget: number): number => Math.min(fraction * budget, (freeWindowTokens - requiredTokens) / 2);
  return { ...input, tokenBudget: reduceBudget(tokenBudget), maxTokenBudget: reduceBudget(maxTokenBudget) };
}

/** Selection uses estimated costs and a template can add text, so it retries with smaller budgets until the text fits. */
export function* buildDigest(buildInput: BuildInput): Interruptible<string> {
  const { candidates, countTokens } = buildInput;
  const required = selectRequiredText(candidates, buildInput.input, countTokens);
  const input = reserveTokens(buildInput.input, required.tokenCount);
  const isChat = !candidates.entries.some(({ call }) => call);
  const ranking = rankHumanMessages(required.otherHumanMessages, { isChat });
  let scale = 1;
  let previousText = "";
  for (let attempt = 1; ; attempt++) {
    const result = yield* renderAttempt({ ...buildInput, input, required, isChat, ranking }, scale);
    const { text, tokenLimit } = result;
    const tokenCount = countTokens(text) - required.tokenCount;
    const fits = tokenCount <= tokenLimit;
    if (fits || attempt === MAX_ATTEMPTS || (text === previousText && scale < 0.5)) {
      reportOmissions(input, required, result);
      const isRequired = required.entries.length > 0 || candidates.humanMessages.some(isOpen);
      return fits || isRequired ? text : clipText(text, tokenLimit, countTokens);
    }
    previousText = text;
    scale *= (0.99 * tokenLimit) / tokenCount / (attempt > 2 ? 1.5 : 1);
  }
}
