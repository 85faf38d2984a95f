import type { CompactionResult } from "../planner/build-checkpoint.ts";
import { buildCheckpoint } from "../planner/build-checkpoint.ts";
import type { CheckpointDraft } from "../planner/checkpoint-draft.ts";
import { hasChanges } from "../planner/checkpoint-draft.ts";
import { createResultCache } from "../planner/create-result-cache.ts";
import { planCompaction } from "../planner/plan-compaction.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import { getRootId } from "../repository/keys.ts";
import type { CheckpointUpdate } from "../repository/save-checkpoint.ts";
import type { SummaryOutcome } from "../summary/summary-service.ts";
import type { Warning } from "../util/warning.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import { buildBeforeCompactionEvent } from "./build-report.ts";
import type { LoadedConversation } from "./load-conversation.ts";
import { loadFoldInputs, postponeFold } from "./load-fold-inputs.ts";
import type { PipelineCall, PipelineServices } from "./pipeline-call.ts";
import { insertExcerpts, planRetrieval } from "./plan-retrieval.ts";
import { replayWithoutCheckpoint } from "./replay-without-checkpoint.ts";
import { buildCheckpointUpdate } from "./resolve-manual-fold.ts";

export interface CompactedConversation {
  /** Its draft includes the excerpts. */
  readonly compaction: CompactionResult;
  /** The draft without new excerpts. */
  readonly plannedDraft: CheckpointDraft;
  readonly savedState: ConversationState;
  readonly newlyFoldedMessages: CheckpointUpdate["newlyFoldedMessages"];
  readonly summaryOutcome: SummaryOutcome | undefined;
  readonly warnings: readonly Warning[];
}

/** Whether the stored checkpoint must be replaced even if the request is unchanged, and the store is available. */
function isCheckpointOutdated({ checkpoint, mustSaveCheckpoint = false, warnings }: ConversationState): boolean {
  return (
    (checkpoint?.isArchived === false || mustSaveCheckpoint) && !warnings.some(({ code }) => code === "store-failed")
  );
}

/** Stages 4 to 8: plans, builds and saves the checkpoint, and inserts excerpts. */
export async function compactConversation(
  { digestBuilder, summaryService, openRetriever, prewarmDigestCache, scheduleDryRun }: PipelineServices,
  { overrides, events }: PipelineCall,
  conversation: LoadedConversation,
): Promise<CompactedConversation> {
  const { config, repository, loadedState, state, planOptions, draft: initialDraft, limits, features } = conversation;
  const { manual, isPreview } = overrides;

  // 4. Plan: reserve tokens for excerpts, then reuse the checkpoint, edit messages, or fold.
  // Reasoning that is signed against an undone digest would be rejected.
  const dropsReasoning =
    overrides.dropsReasoning || (state.undoneFold === "answered" && config.constraints.reasoning === "bound");
  const editOptions = {
    ...config,
    ...overrides,
    ...planOptions,
    dropsReasoning,
    idSeed: config.policyHash + getRootId(state.facts.conversationId),
    resultCache: createResultCache(config.tokenCounter),
  };
  if (!config.bypassReason) prewarmDigestCache(initialDraft, limits);
  const retrieval = await planRetrieval(openRetriever(events), repository.segmentReader, conversation);
  const planningLimits = retrieval?.planningLimits ?? limits;
  const foldQuery = { ...conversation, manual };
  const duePlan = await runInSlices(planCompaction(retrieval?.draft ?? initialDraft, planningLimits, editOptions));
  const plan = await postponeFold(repository, summaryService, { ...foldQuery, plan: duePlan });
  if (!config.bypassReason && !isPreview) scheduleDryRun(plan, limits, editOptions);
  if (plan.foldPlan && !isPreview) events.emit(buildBeforeCompactionEvent(plan.draft, plan.foldPlan, limits));

  // 5. For a fold, load the originals and the newest summary.
  const loaded = await loadFoldInputs(repository, summaryService, { ...foldQuery, plan });
  const summaryOutcome = loaded?.summaryOutcome;

  // 6. Build the checkpoint. Without stable state, rebuild the last fold that was due instead.
  const { buildDigest } = digestBuilder;
  const foldInputs = loaded && { ...loaded, summary: summaryOutcome?.summary, buildDigest };
  const replay = { state, draft: initialDraft, limits, editOptions, buildDigest, retrieval };
  const replayed =
    features.replaysFolds && plan.action !== "reuse" && (await replayWithoutCheckpoint(repository, replay));
  const compaction =
    replayed || (await runInSlices(buildCheckpoint({ plan, foldInputs, limits: planningLimits }, editOptions)));
  const { draft } = compaction;

  // 7. Save it with the originals that it removes, after a change or a failed write.
  const update = buildCheckpointUpdate(state, compaction, { manual, scopeHash: config.scopeHash });
  const { newlyFoldedMessages } = update;
  const changesManualFold = state.undoneFold || update.state.facts.manualFoldId !== loadedState.facts.manualFoldId;
  // If only the earlier excerpts were removed, stage 8 saves that with the new ones.
  const isSavedWithExcerpts = draft === retrieval?.draft && retrieval.excerpts && !retrieval.isTemporary;
  const mustSave =
    (hasChanges(draft) && !isSavedWithExcerpts) ||
    isCheckpointOutdated(state) ||
    changesManualFold ||
    (manual && state.checkpoint);
  const savedState = mustSave && !isPreview ? await repository.saveCheckpoint(update) : state;
  events.emitWarnings([...draft.warnings, ...savedState.warnings.slice(state.warnings.length)]);

  // 8. Insert excerpts for a new human message.
  const sent = await insertExcerpts(repository, retrieval, { state: savedState, draft, limits });
  return {
    compaction: { ...compaction, draft: sent.draft },
    plannedDraft: draft,
    savedState: sent.state,
    newlyFoldedMessages,
    summaryOutcome,
    warnings: [...limits.warnings, ...draft.warnings, ...savedState.warnings],
  };
}
