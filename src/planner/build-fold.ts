import { computeId, type Fold } from "../checkpoint/checkpoint.ts";
import { getFoldedMessages } from "../checkpoint/project-history.ts";
import { renderMessages } from "../checkpoint/render-request.ts";
import { findPreviousDigestText, resolveOriginals, type StoredOriginals } from "../checkpoint/resolve-originals.ts";
import type { DigestInput } from "../digest/digest-input.ts";
import { attributeText } from "../history/attribute-text.ts";
import type { History } from "../history/history.ts";
import { getStartNumber, type ParsedMessage } from "../history/parsed-message.ts";
import { hashMediaParts } from "../history/pinned-media.ts";
import { renderDigestTag } from "../messages/digest-tag.ts";
import { mergeByNumber } from "../messages/merge-by-number.ts";
import { getParts } from "../messages/message.ts";
import { getGeneratedText, joinSummaryTexts, type Summary } from "../messages/summary.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { TOKENS_PER_MESSAGE } from "../tokens/measure-message.ts";
import type { Interruptible } from "../util/yield-to-event-loop.ts";
import { dropStaleReasoning, planReasoningTransfer } from "./adjust-reasoning.ts";
import {
  type CheckpointDraft,
  type EditOptions,
  withChanges,
  withFold,
  withOverriddenRules,
} from "./checkpoint-draft.ts";
import { computeMaxEditedSummaryTokens } from "./digest-budget.ts";
import type { FoldPlan } from "./plan-fold.ts";

const DIGEST_TAG_TOKENS = 48;
/** A summary has few of the exact lines that it displaces, so this fraction of its size is added to the budget. */
const SUMMARY_EXTENSION_FRACTION = 0.5;

/** The inputs of a fold that come from outside the history. */
export interface FoldInputs {
  readonly originals: StoredOriginals;
  readonly summary: Summary | undefined;
  readonly buildDigest: (input: DigestInput) => Interruptible<string>;
}

interface FoldTask extends FoldInputs {
  readonly plan: FoldPlan;
  readonly limits: TokenLimits;
}

/**
 * A model's summary is dated if later messages are folded, because they may supersede it. An edited summary that
 * was written for a much larger window is clipped like a model's.
 */
function selectSummaryTexts(
  { summary, limits, plan }: FoldTask,
  { tokenCounter }: EditOptions,
): Pick<DigestInput, "summary" | "editedSummary"> & { readonly editedTokens: number } {
  if (summary?.editedText === undefined) {
    const isOutdated = summary && summary.through < (plan.newlyFoldedMessages.at(-1)?.number ?? 0);
    const note = isOutdated ? `(Written at m${summary.through}; later entries are newer.)\n` : "";
    return { summary: summary && note + summary.text, editedTokens: 0 };
  }
  const [editedSummary, generatedText] = [summary.editedText, getGeneratedText(summary)];
  const editedTokens = tokenCounter.countTokens(editedSummary);
  return editedTokens <= 2 * computeMaxEditedSummaryTokens(limits)
    ? { summary: generatedText, editedSummary, editedTokens }
    : { summary: joinSummaryTexts(editedSummary, generatedText), editedTokens: 0 };
}

/** The pinned user messages that may be merged with the digest, including one that starts the tail. */
function listMergedPins({ messages }: History, plan: FoldPlan, { constraints }: EditOptions): ParsedMessage[] {
  if (!constraints.requiresAlternatingRoles) return [];
  const following = [...plan.messagesAfterDigest, ...messages.slice(plan.tailStartIndex, plan.tailStartIndex + 1)];
  return [...plan.messagesBeforeDigest, ...following].filter(
    ({ pinned, message }) => pinned && message.role === "user",
  );
}

/** Executes `plan`. The digest is built from the originals, never from an earlier digest, so folds do not compound loss. */
export function* buildFold(
  draft: CheckpointDraft,
  task: FoldTask,
  options: EditOptions,
): Interruptible<CheckpointDraft> {
  const { plan, limits, originals, summary } = task;
  const { history } = draft.projection;
  const { messagesBeforeDigest, messagesAfterDigest, tailStartIndex } = plan;
  const indexesBeforeDigest = messagesBeforeDigest.map(({ index }) => index);
  const indexesAfterDigest = messagesAfterDigest.map(({ index }) => index);
  const range = { indexesBeforeDigest, indexesAfterDigest, tailStartIndex };
  const ownMessages = resolveOriginals(getFoldedMessages(history, range), { history, originals }, options);
  const { foldedHistory } = originals;
  const reasoning =
    limits.policy.carryReasoning === false
      ? {}
      : yield* planReasoningTransfer(draft.projection, plan, options.constraints);

  const pins = listMergedPins(history, plan, options);
  // The tag shows that text after the digest is pinned by listing its message as retained.
  const listedMessages =
    messagesAfterDigest.length > 0 ? messagesAfterDigest : pins.filter(({ index }) => index === tailStartIndex);
  const mediaHashes = [
    ...(history.digestMessage?.pinnedMedia?.hashes ?? []),
    ...(yield* hashMediaParts(pins.flatMap(({ message }) => getParts(message, "media")))),
  ];
  const tagTokens = DIGEST_TAG_TOKENS + 2 * listedMessages.length + 6 * mediaHashes.length;
  const warnings = draft.warnings.filter(({ code }) => code !== "text-omitted");
  if (plan.omitsOpenMedia) {
    const message = "The attachments of the open request are too large for the window, so the fold has removed them.";
    warnings.push({ code: "text-omitted", message });
  }
  const { editedTokens, ...summaryTexts } = selectSummaryTexts(task, options);
  // An edited summary takes at most half of a budget, and extends it by the remainder.
  const toBodyBudget = (budget: number): number =>
    Math.max(0, Math.floor(Math.max(budget - tagTokens, editedTokens && editedTokens + budget / 2)));
  const summaryTokens = options.tokenCounter.countTokens(summaryTexts.summary ?? "");
  const digestBudget = Math.min(plan.maxDigestBudget, plan.digestBudget + SUMMARY_EXTENSION_FRACTION * summaryTokens);
  const body = yield* task.buildDigest({
    foldedMessages: foldedHistory ? mergeByNumber(foldedHistory.messages, ownMessages) : ownMessages,
    retainedMessages: [...messagesBeforeDigest, ...messagesAfterDigest, ...history.messages.slice(tailStartIndex)],
    tokenBudget: toBodyBudget(digestBudget),
    maxTokenBudget: toBodyBudget(plan.maxDigestBudget),
    maxOpenRequestTokens: Math.ceil(plan.maxOpenRequestTokens),
    freeTokens: Math.max(0, plan.freeTokens - tagTokens),
    freeWindowTokens: Math.max(0, plan.freeWindowTokens - tagTokens),
    onTextOmitted: (description) =>
      warnings.push({ code: "text-omitted", message: `${description} Recall can read the originals.` }),
    previousDigestText: findPreviousDigestText(history, originals),
    ...summaryTexts,
    reasoning: reasoning.text,
    recallToolName: history.systemAndTools.recallToolName,
  });
  yield;
  const segmentId = computeId(
    "fold",
    options.idSeed,
    history.messages.at(-1)?.prefixHash ?? "",
    `${indexesBeforeDigest};${indexesAfterDigest};${tailStartIndex};${draft.previousCheckpoint?.fold?.segmentId}`,
  );
  const renderDigest = (followingMessageCount: number): string =>
    renderDigestTag(body, {
      segmentId,
      retainedNumbers: listedMessages.map(({ number }) => number),
      mediaHashes,
      nextNumber: getStartNumber(history.messages[plan.cutIndex] as ParsedMessage),
      followingMessageCount,
      tokenLimit: limits.foldThresholdTokens,
    });
  const digest = renderDigest(0);
  const tokenCount = options.tokenCounter.countTokens(digest) + TOKENS_PER_MESSAGE + 2;
  const fold: Fold = { ...range, segmentId, digest, tokenCount, summary };

  // The tag states how many messages follow it, which is known only after merges and repairs are rendered.
  const reasoningChanges = reasoning.change ? [reasoning.change] : [];
  const folded = dropStaleReasoning(withChanges(withFold(draft, fold), reasoningChanges, options), options);
  const { followingMessageCount } = renderMessages(folded.projection, { ...options, tokenScale: 1 });
  const result = withFold({ ...folded, warnings }, { ...fold, digest: renderDigest(followingMessageCount) });
  const foldsSystemMessage = plan.foldedMessages.some(
    ({ message, droppable, hash }) =>
      message.role === "system" &&
      !droppable &&
      attributeText(message, limits.policy).some(
        ({ author, lifetime }) => author === "harness" && lifetime === "historical",
      ) &&
      !messagesAfterDigest.some((retained) => retained.hash === hash),
  );
  return withOverriddenRules(
    result,
    ...plan.overriddenRules,
    ...(foldsSystemMessage ? ["systemMessages" as const] : []),
  );
}
