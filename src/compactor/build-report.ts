import type { RenderedRequest } from "../checkpoint/render-request.ts";
import { getClientIndex } from "../history/derive-history.ts";
import type { History } from "../history/history.ts";
import { findNewestStepIndex } from "../history/steps.ts";
import type { Usage } from "../messages/message.ts";
import { getGeneratedText, joinSummaryTexts } from "../messages/summary.ts";
import type { CompactionResult } from "../planner/build-checkpoint.ts";
import type { CheckpointDraft } from "../planner/checkpoint-draft.ts";
import { hasChanges } from "../planner/checkpoint-draft.ts";
import type { FoldPlan } from "../planner/plan-fold.ts";
import { predictTokenCount } from "../planner/predict-token-count.ts";
import { getBudgetTokens, type TokenLimits } from "../policy/token-limits.ts";
import type { SummaryOutcome } from "../summary/summary-service.ts";
import { predictProviderTokens } from "../tokens/calibration.ts";
import type { CompactorEventData } from "./events.ts";
import type { Report } from "./report.ts";

interface ReportInput extends Pick<Report, "format" | "model" | "warnings" | "conversation"> {
  readonly clientHistory: History;
  readonly compaction: CompactionResult;
  readonly rendered: RenderedRequest<unknown>;
  readonly limits: TokenLimits;
  readonly summaryOutcome: SummaryOutcome | undefined;
  readonly removedUsage: Usage | undefined;
}

function getAction({ compaction: { draft, foldPlan }, rendered }: ReportInput): Report["action"] {
  if (foldPlan) return "folded";
  if (hasChanges(draft)) return "edited";
  if (draft.projection.fold || Object.keys(draft.projection.messageEdits).length > 0) return "reused";
  return rendered.repairs.length > 0 ? "edited" : "none";
}

function buildFoldFields({ compaction, summaryOutcome, removedUsage }: ReportInput): Partial<Report> {
  if (!compaction.foldPlan) return {};
  const { history, fold } = compaction.draft.projection;
  const { foldedMessages } = compaction.foldPlan;
  const [first, last] = [foldedMessages[0], foldedMessages.at(-1)];
  const { summary, ...outcome } = summaryOutcome ?? { status: "off" };
  return {
    range: first &&
      last && {
        start: getClientIndex(history, first.index),
        end: getClientIndex(history, last.index),
        length: foldedMessages.length,
      },
    digest: fold?.digest,
    summary: {
      usage: outcome.status === "fresh" ? summary?.usage : undefined,
      ...outcome,
      ...(summary && { text: joinSummaryTexts(summary.editedText, getGeneratedText(summary)) }),
      ...(summary?.editedText && { isEdited: true }),
    },
    removedUsage,
  };
}

export function buildReport(input: ReportInput): Report {
  const { compaction, rendered, limits } = input;
  const { draft } = compaction;
  const { history, messageEdits } = draft.projection;
  const newestStepIndex = findNewestStepIndex(history);
  const insertion = draft.projection.insertions?.find(({ beforeIndex }) => beforeIndex >= newestStepIndex);
  const withClientIndex = <Item extends { readonly index: number }>(item: Item): Item => ({
    ...item,
    index: getClientIndex(history, item.index),
  });
  return {
    format: input.format,
    model: input.model,
    action: getAction(input),
    skipped: compaction.skipReason,
    trigger: compaction.trigger,
    tokensBefore: predictProviderTokens(draft.calibration, input.clientHistory.tokenCount),
    tokensAfter: predictTokenCount(draft),
    messagesBefore: input.clientHistory.messages.length,
    messagesAfter: rendered.messages.length,
    window: limits.window,
    windowSource: limits.windowSource,
    ceiling: limits.ceiling,
    ...(limits.autoBudget && { autoBudget: getBudgetTokens(limits, draft.calibration.scale) }),
    cannotFit: compaction.cannotFit,
    clipped: draft.clips
      .filter(({ index }) => index in messageEdits)
      .map((clip) =>
        clip.what === "result" && history.messages[clip.index]?.message.role !== "tool"
          ? { ...clip, what: "message" as const }
          : clip,
      )
      .map(withClientIndex),
    repairs: [...draft.repairs, ...rendered.repairs].map(withClientIndex),
    ...(insertion && {
      retrieved: { numbers: insertion.numbers, tokens: Math.round(draft.calibration.scale * insertion.tokenCount) },
    }),
    yielded: draft.overriddenRules,
    warnings: input.warnings,
    conversation: input.conversation,
    ...buildFoldFields(input),
  };
}

export function buildBeforeCompactionEvent(
  draft: CheckpointDraft,
  { options }: FoldPlan,
  { ceiling }: TokenLimits,
): CompactorEventData {
  return { type: "before-compaction", trigger: options.trigger, tokens: predictTokenCount(draft), ceiling };
}
