import { LRUCache } from "lru-cache";
import type { Usage } from "../messages/message.ts";
import type { CompactionResult } from "../planner/build-checkpoint.ts";
import { buildCostModel, type CostModel, computeCost, hasCacheExpired, withoutCache } from "../policy/cost-model.ts";
import type { Policy } from "../policy/resolve-policy.ts";
import { findRequestedTtl, lacksCacheMarker } from "../providers/catalogue/cache-markers.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import type { PrepareOptions } from "./compactor.ts";
import { estimateRequestCost } from "./estimate-request-cost.ts";
import type { CostEstimate, Report } from "./report.ts";

const MAX_CACHED_MODELS = 100;
const MIN_CACHED_FRACTION = 0.7;
/** Allows for the error of the estimate of the system prompt and the tools. */
const FIXED_TOKENS_MARGIN = 1.25;

interface TrackedRequest extends Pick<PrepareOptions, "model" | "baseUrl" | "isCached"> {
  readonly request: unknown;
  readonly state: ConversationState;
  readonly timeMs: number;
  readonly isPreview: boolean | undefined;
}

/** The prices and the accounting for one request. */
export interface RequestCosts {
  readonly costModel: CostModel;
  readonly isCacheExpired: boolean;
  /** Adds one response of the summarizer to the conversation's next report. */
  addSummaryUsage(usage: Usage): void;
  /** The cost of the responses that `addSummaryUsage` has received since the previous call. */
  takeAttemptCost(): CostEstimate | undefined;
  /** Sets `report.cost`, and returns the function that corrects it with the provider's usage. */
  trackReport(report: Report, compaction: CompactionResult): (usage: Usage) => void;
}

/** Whether the provider has read most of the request from its cache, and more than the system prompt and the tools. */
function hasCachedMessages({ inputTokens, cachedTokens = 0 }: Usage, fixedTokens: number): boolean {
  return cachedTokens > Math.max(MIN_CACHED_FRACTION * inputTokens, FIXED_TOKENS_MARGIN * fixedTokens);
}

export function createCostTracker({ models, ...policy }: Policy): (request: TrackedRequest) => RequestCosts {
  const costModels = new LRUCache<string, CostModel>({ max: MAX_CACHED_MODELS });
  /** By `History.cacheKey`. */
  const unreportedCosts = new WeakMap<object, number>();
  /** The same keys. A gateway or a later middleware may add the markers that a request lacks. */
  const cachedConversations = new WeakSet<object>();

  function getCostModel(model: string | undefined, baseUrl: string | undefined, requestedTtl?: string): CostModel {
    const key = `${model} ${baseUrl} ${requestedTtl}`;
    const costModel = costModels.get(key) ?? buildCostModel({ model, baseUrl, models, requestedTtl });
    costModels.set(key, costModel);
    return costModel;
  }

  return ({ request, model, baseUrl, isCached, timeMs, isPreview, state: { clientHistory, lastRequestTimeMs } }) => {
    const { cacheKey, nativeMessages } = clientHistory;
    const cachedModel = getCostModel(model, baseUrl, findRequestedTtl(request, nativeMessages));
    const isUncached =
      !isCached && !cachedConversations.has(cacheKey) && lacksCacheMarker(model, request, nativeMessages);
    const costModel = isUncached ? withoutCache(cachedModel) : cachedModel;
    let attemptCost: number | undefined;
    const isCacheExpired = hasCacheExpired(costModel, timeMs - (lastRequestTimeMs ?? timeMs));
    return {
      costModel,
      isCacheExpired,

      addSummaryUsage({ inputTokens, cachedTokens = 0, outputTokens: output }): void {
        // A summarizer whose prices are unknown is billed like the request's model.
        const ownModel = getCostModel(policy.model ?? model, policy.summaryUrl ?? baseUrl);
        const tokens = { cacheRead: cachedTokens, input: Math.max(0, inputTokens - cachedTokens), output };
        const cost = computeCost(ownModel.unit === costModel.unit ? ownModel : cachedModel, tokens);
        attemptCost = (attemptCost ?? 0) + cost;
        unreportedCosts.set(cacheKey, (unreportedCosts.get(cacheKey) ?? 0) + cost);
      },

      takeAttemptCost(): CostEstimate | undefined {
        const cost = attemptCost;
        attemptCost = undefined;
        return cost === undefined ? undefined : { withFoldback: cost, withoutFoldback: 0, unit: costModel.unit };
      },

      trackReport(report, { draft, isRebuilt }): (usage: Usage) => void {
        const { tokensBefore, tokensAfter } = report;
        const summaryCost = unreportedCosts.get(cacheKey) ?? 0;
        if (!isPreview) unreportedCosts.delete(cacheKey);
        const inputs = {
          costModel: cachedModel,
          draft,
          isRebuilt,
          isCacheExpired,
          summaryCost,
          tokensBefore,
          tokensAfter,
        };
        const updateCost = (usage?: Usage): void => {
          const isHit = usage && hasCachedMessages(usage, draft.calibration.scale * draft.projection.fixedTokens);
          if (isHit) cachedConversations.add(cacheKey);
          Object.assign(report, { cost: estimateRequestCost({ ...inputs, isUncached: isUncached && !isHit }, usage) });
        };
        updateCost();
        return updateCost;
      },
    };
  };
}
