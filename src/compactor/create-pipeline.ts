import { createHistoryParser } from "../history/create-history-parser.ts";
import { buildDraft } from "../planner/checkpoint-draft.ts";
import { computeTokenLimits } from "../policy/token-limits.ts";
import { createRepositoryFactory } from "../repository/conversation-repository.ts";
import type { RecallQuery } from "../retrieval/recall-query.ts";
import { StoreError } from "../util/errors.ts";
import { runInSlices } from "../util/yield-to-event-loop.ts";
import type { CompactOptions, Result } from "./compactor.ts";
import { createCostTracker } from "./create-cost-tracker.ts";
import { createDryRunScheduler } from "./create-dry-run-scheduler.ts";
import { createImplicitScopes } from "./create-implicit-scopes.ts";
import type { Overrides, PipelineOptions } from "./pipeline-call.ts";
import { prepareRequest } from "./prepare-request.ts";
import { createDigestPrewarmer } from "./prewarm-digest-cache.ts";
import { recallOriginals } from "./recall-originals.ts";
import { resolveRequestConfig } from "./resolve-request-config.ts";
import { validateCallOptions } from "./validate-options.ts";

export interface Pipeline {
  prepareRequest<Request>(request: Request, options: CompactOptions, overrides?: Overrides): Promise<Result<Request>>;
  /** Runs the first three stages, and answers `query` from the state that they find. */
  recallFromRequest(request: unknown, query: RecallQuery | string, options: CompactOptions): Promise<string>;
  undoManualFold(request: unknown, options: CompactOptions): Promise<boolean>;
  /** Without a scope, adds that of the credential with which this process last sent the conversation. */
  addImplicitScope(request: unknown, options: CompactOptions): Promise<CompactOptions>;
}

export function createPipeline(pipelineOptions: PipelineOptions): Pipeline {
  const { compactorConfig, store, digestBuilder, emitter, summaryService } = pipelineOptions;
  const parseHistory = createHistoryParser();
  const trackCosts = createCostTracker(compactorConfig.policy);
  const openRepository = createRepositoryFactory(store);
  const prewarmDigestCache = createDigestPrewarmer(digestBuilder);
  const scheduleDryRun = createDryRunScheduler(digestBuilder);
  const implicitScopes = createImplicitScopes();
  const services = {
    ...pipelineOptions,
    implicitScopes,
    parseHistory,
    trackCosts,
    openRepository,
    prewarmDigestCache,
    scheduleDryRun,
  };

  async function recallFromRequest(
    request: unknown,
    query: RecallQuery | string,
    options: CompactOptions,
  ): Promise<string> {
    validateCallOptions(options);
    const config = resolveRequestConfig(request, options, compactorConfig);
    const history = { ...(await runInSlices(parseHistory(config.fields, config))), ignoresSystemPrompt: true };
    const repository = openRepository(config);
    const state = await repository.loadState(history, options);
    const events = emitter.openRequest(options);
    events.setConversation(state);
    events.emitWarnings(state.warnings);
    const { ceiling } = computeTokenLimits(config, state.learnedLimits);
    return recallOriginals(repository, {
      draft: await runInSlices(buildDraft(state.history, state)),
      ceiling,
      query,
      fallback: compactorConfig.hasDefaultStore ? { history, format: config.format.name } : undefined,
    });
  }

  async function addImplicitScope(request: unknown, options: CompactOptions): Promise<CompactOptions> {
    validateCallOptions(options);
    if (options.scope !== undefined || implicitScopes.isEmpty()) return options;
    const config = resolveRequestConfig(request, options, compactorConfig);
    return { ...options, ...implicitScopes.findScope(await runInSlices(parseHistory(config.fields, config))) };
  }

  async function undoManualFold(request: unknown, options: CompactOptions): Promise<boolean> {
    const config = resolveRequestConfig(request, await addImplicitScope(request, options), compactorConfig);
    const repository = openRepository(config);
    const state = await repository.loadState(await runInSlices(parseHistory(config.fields, config)), {
      isManual: true,
    });
    const storeFailure = state.warnings.find(({ code }) => code === "store-failed");
    if (storeFailure) throw new StoreError(`Nothing was undone. ${storeFailure.message}`);
    // The digest is all that this client has of the folded messages.
    const lacksOriginals = Boolean(state.originals?.foldedHistory?.messages.length);
    const { manualFold } = state;
    if (!manualFold || lacksOriginals) return false;
    if (manualFold.summary) await summaryService.deleteSummaries(manualFold.conversationId, manualFold.summary.text);
    return repository.undoManualFold(manualFold);
  }

  return {
    prepareRequest: (request, options, overrides = {}) => prepareRequest(services, { request, options, overrides }),
    recallFromRequest,
    undoManualFold,
    addImplicitScope,
  };
}
