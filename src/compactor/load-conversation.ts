import type { History } from "../history/history.ts";
import type { CheckpointDraft } from "../planner/checkpoint-draft.ts";
import { buildDraft } from "../planner/checkpoint-draft.ts";
import { planAutoBudget } from "../planner/plan-auto-budget.ts";
import type { TokenLimits } from "../policy/token-limits.ts";
import { computeTokenLimits } from "../policy/token-limits.ts";
import type { ConversationRepository } from "../repository/conversation-repository.ts";
import { buildInitialState, type ConversationState } from "../repository/conversation-state.ts";
import type { SummaryAttempt } from "../summary/summary-service.ts";
import type { Warning } from "../util/warning.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import type { SummaryCallOptions } from "./build-summary-input.ts";
import type { PrepareOptions } from "./compactor.ts";
import type { RequestCosts } from "./create-cost-tracker.ts";
import type { PipelineCall, PipelineServices } from "./pipeline-call.ts";
import type { ManualFoldInputs } from "./resolve-manual-fold.ts";
import { resolveManualFold, validateEditedSummary } from "./resolve-manual-fold.ts";
import type { RequestConfig } from "./resolve-request-config.ts";
import { resolveRequestConfig } from "./resolve-request-config.ts";
import type { RequestFeatures } from "./select-features.ts";
import { selectFeatures } from "./select-features.ts";

export interface LoadedConversation extends ManualFoldInputs {
  readonly config: RequestConfig;
  readonly repository: ConversationRepository;
  /** `state` before a manual fold changed it. */
  readonly loadedState: ConversationState;
  readonly draft: CheckpointDraft;
  readonly limits: TokenLimits;
  readonly features: RequestFeatures;
  readonly storedSummary: ManualFoldInputs["storedSummary"];
  readonly timeMs: number;
  readonly costs: RequestCosts;
  readonly summaryOptions: SummaryCallOptions;
}

interface StateQuery extends Pick<PrepareOptions, "fresh" | "isResultHidden"> {
  readonly isManual: boolean;
  parseMessages(messages: unknown[]): Promise<History>;
}

/** Restores the `pinned` and `droppable` fields of an earlier result, unless the client kept its history after a fold. */
async function loadStateWithFlags(
  repository: ConversationRepository,
  history: History,
  { fresh, isResultHidden, isManual, parseMessages }: StateQuery,
): Promise<ConversationState> {
  const [state, flaggedMessages] = await Promise.all([
    repository.loadState(history, { fresh, isManual }),
    fresh || isResultHidden ? undefined : repository.loadFlaggedMessages(history),
  ]);
  if (!flaggedMessages || state.checkpoint?.fold) return state;
  return repository.loadState(await parseMessages(flaggedMessages), { isManual });
}

/** Without `bestEffort`, such a request throws a `CannotFitError` instead. */
function listBudgetWarnings({ projection, calibration }: CheckpointDraft, limits: TokenLimits): Warning[] {
  const fixedTokens = Math.ceil(projection.fixedTokens * calibration.scale);
  if (fixedTokens <= limits.ceiling || limits.ceiling === limits.maxInputTokens) return [];
  const message = `The system prompt and tools (${fixedTokens} tokens) exceed the budget (${limits.ceiling}), so folds are frequent and retain little. Raise "budget", or set it to "auto".`;
  return [{ code: "budget-too-small", message }];
}

/** Stages 1 to 3: all that is known about a request before planning. */
export async function loadConversation(
  { compactorConfig, parseHistory, openRepository, trackCosts, summaryService, implicitScopes }: PipelineServices,
  { request, options, overrides, events }: PipelineCall,
): Promise<LoadedConversation> {
  // 1. Resolve the format, the model and the options.
  const config = resolveRequestConfig(request, options, compactorConfig);
  const { model, bypassReason } = config;
  const { manual, isPreview } = overrides;

  // 2. Parse the new messages.
  const clientHistory = overrides.state?.clientHistory ?? (await runInSlices(parseHistory(config.fields, config)));
  if (options.isScopeImplicit) implicitScopes.recordRequest(clientHistory, options);

  // 3. Find the conversation, align its checkpoint, and load its calibration and limits.
  const repository = openRepository(config);
  const loadedState = bypassReason
    ? buildInitialState(clientHistory, config)
    : (overrides.state ??
      (await loadStateWithFlags(repository, clientHistory, {
        fresh: options.fresh,
        isResultHidden: options.isResultHidden,
        isManual: Boolean(manual),
        parseMessages: (messages) => runInSlices(parseHistory({ ...config.fields, messages }, config)),
      })));
  const { state, planOptions, storedSummary } = resolveManualFold(loadedState, manual);
  const policy = overrides.dropsReasoning ? { ...config.policy, carryReasoning: false } : config.policy;
  const hardLimits = computeTokenLimits({ ...config, policy }, state.learnedLimits);
  const features = selectFeatures(
    { ...compactorConfig, ...overrides, ...planOptions, fresh: options.fresh, bypassReason },
    state,
  );
  const { baseUrl, isCached, timeMs = Date.now() } = options;
  const costs = trackCosts({ request, model, baseUrl, isCached, timeMs, state, isPreview });
  const onOutcome = (attempt: SummaryAttempt): void =>
    events.emit({ type: "summary", ...attempt, cost: costs.takeAttemptCost() });
  const summaryOptions = { ...options, model, onOutcome, onBilled: costs.addSummaryUsage };
  events.setConversation(state);
  if (manual?.summary) validateEditedSummary(manual.summary, config, hardLimits);
  events.emitWarnings(state.warnings);
  events.emitWarningsOnce(hardLimits.warnings, config.endpointKey);

  const draft = await runInSlices(buildDraft(state.history, state));
  if (config.bestEffort && !bypassReason)
    events.emitWarningsOnce(listBudgetWarnings(draft, hardLimits), `budget:${config.endpointKey}`);
  const hasSummarizer = summaryService.isEnabled(options.defaultSummarizer);
  const limits =
    policy.budget === "auto" && !bypassReason
      ? {
          ...hardLimits,
          autoBudget: planAutoBudget(draft, hardLimits, { ...costs, ...features, hasSummarizer }),
        }
      : hardLimits;
  return {
    config,
    repository,
    loadedState,
    state,
    planOptions,
    storedSummary,
    draft,
    limits,
    features,
    timeMs,
    costs,
    summaryOptions,
  };
}
