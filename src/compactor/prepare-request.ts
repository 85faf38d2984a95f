import { renderRequest } from "../checkpoint/render-request.ts";
import type { SummaryAnchor } from "../checkpoint/stored-checkpoint.ts";
import { hasChanges } from "../planner/checkpoint-draft.ts";
import { getErrorMessage } from "../util/errors.ts";
import { buildReport } from "./build-report.ts";
import { type CompactedConversation, compactConversation } from "./compact-conversation.ts";
import type { Result } from "./compactor.ts";
import { createFeedbackHandlers } from "./create-feedback-handlers.ts";
import type { CallEvent } from "./events.ts";
import { type LoadedConversation, loadConversation } from "./load-conversation.ts";
import type { Overrides, PipelineCall, PipelineServices } from "./pipeline-call.ts";
import { recallOriginals } from "./recall-originals.ts";
import { isNextSummaryDue, scheduleSummary } from "./schedule-summary.ts";
import { validateCallOptions } from "./validate-options.ts";

/** Saves the request's time, indexes a new fold, and starts the next summary. */
function startBackgroundTasks(
  { backgroundTasks, summaryService, openRetriever }: PipelineServices,
  { request, options, overrides, events }: PipelineCall,
  {
    repository,
    limits,
    features,
    summaryOptions,
    timeMs,
    compaction,
    plannedDraft: draft,
    savedState: state,
    newlyFoldedMessages,
    summaryOutcome,
  }: LoadedConversation & CompactedConversation,
  onAnchors: (summaryAnchors: readonly SummaryAnchor[]) => void,
): void {
  const taskOptions = {
    waitUntil: options.waitUntil,
    onError: (error: unknown) =>
      events.emit({ type: "summary", status: "failed", summary: undefined, error: getErrorMessage(error) }),
  };
  if (limits.autoBudget && !overrides.isPreview && !overrides.manual && !options.fresh) {
    backgroundTasks.add(repository.saveRequestTime(state.history, timeMs), taskOptions);
  }
  if (newlyFoldedMessages && features.indexesFolds) {
    backgroundTasks.add(openRetriever(events).indexFold(repository.segmentReader, draft.projection), taskOptions);
  }
  if (features.summarizesInBackground) {
    const schedule = { state, compaction: { ...compaction, draft }, limits, summaryOptions, summaryOutcome, request };
    backgroundTasks.add(scheduleSummary(repository, summaryService, { ...schedule, onAnchors }), taskOptions);
  }
}

async function runStages<Request>(services: PipelineServices, call: PipelineCall<Request>): Promise<Result<Request>> {
  const { request, options, overrides, events } = call;
  const { isPreview } = overrides;
  const conversation = await loadConversation(services, call);
  const compacted = await compactConversation(services, call, conversation);
  const { config, repository, loadedState, state, limits, costs } = conversation;
  const { compaction, plannedDraft, savedState, newlyFoldedMessages } = compacted;
  const { format, model, bypassReason } = config;
  const { clientHistory } = state;

  // 9. Render the request and its manifest.
  const renderOptions = { ...config, tokenScale: state.calibration.scale, isBypassed: Boolean(bypassReason) };
  const rendered = renderRequest(request, compaction.draft.projection, renderOptions);

  // 10. Report, and start the index and the summary in the background.
  const isStored =
    (isPreview ? loadedState : savedState).isStored ||
    (conversation.features.summarizesInBackground &&
      isNextSummaryDue(services.summaryService, {
        ...conversation,
        compaction: { ...compaction, draft: plannedDraft },
      }));
  const report = buildReport({
    ...compacted,
    format: format.name,
    model,
    clientHistory,
    rendered,
    limits,
    conversation: isStored ? state.facts.conversationId : undefined,
    removedUsage: newlyFoldedMessages && (await repository.loadTotalUsage(state.history, newlyFoldedMessages)),
  });
  if (!isPreview && !overrides.manual && !options.fresh && !state.warnings.some(({ code }) => code === "store-failed"))
    repository.recordOwnerId(clientHistory, report.conversation);
  const onUsage = costs.trackReport(report, compaction);
  if (!isPreview && (hasChanges(plannedDraft) || report.skipped === "no-smaller")) {
    events.emit({ type: "after-compaction", report });
  }
  if (!options.isResultHidden && !options.fresh && !bypassReason) {
    const taskOptions = { waitUntil: options.waitUntil, onError: () => {} };
    services.backgroundTasks.add(repository.saveFlagNote(clientHistory, rendered), taskOptions);
  }
  let { facts } = savedState;
  startBackgroundTasks(
    services,
    { ...call, request: rendered.request },
    { ...conversation, ...compacted },
    (summaryAnchors) => {
      facts = { ...facts, summaryAnchors };
    },
  );

  return {
    request: rendered.request,
    report,
    requestId: events.requestId,
    manifest: rendered.manifest,
    recall: (query) => recallOriginals(repository, { draft: plannedDraft, ceiling: limits.ceiling, query }),
    ...createFeedbackHandlers<Request>(repository, {
      ...config,
      state: savedState,
      draft: compaction.draft,
      sentMessages: rendered.messages,
      onUsage,
      prepareAgain: (correctedState, { dropsReasoning }) =>
        prepareRequest(services, {
          request: format.withMessages(request, clientHistory.nativeMessages),
          options: { ...options, requestId: events.requestId },
          overrides: {
            isPreview,
            state: { ...correctedState, facts },
            dropsReasoning: dropsReasoning || overrides.dropsReasoning,
            mayExceedBudget: true,
          },
        }),
    }),
  };
}

function getOperation({ state, manual, isPreview }: Overrides): CallEvent["operation"] {
  if (state) return "recover";
  if (isPreview) return "preview";
  return manual ? "compact" : "prepare";
}

export async function prepareRequest<Request>(
  services: PipelineServices,
  call: Omit<PipelineCall<Request>, "events">,
): Promise<Result<Request>> {
  validateCallOptions(call.options);
  const events = services.emitter.openRequest(call.options);
  return events.observeCall(getOperation(call.overrides), () => runStages(services, { ...call, events }));
}
