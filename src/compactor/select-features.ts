import type { PlanOptions } from "../planner/plan-compaction.ts";
import { canReplay } from "../planner/replay-compaction.ts";
import type { ConversationState } from "../repository/conversation-state.ts";
import type { CompactorConfig } from "./resolve-request-config.ts";

/** The optional parts of the pipeline that apply to one request. */
export interface RequestFeatures {
  readonly waitsForSummary: boolean;
  readonly summarizesInBackground: boolean;
  /** Rebuild the last fold that was due, because no checkpoint will reach the next request. */
  readonly replaysFolds: boolean;
  /** `temporary`: only excerpts that the next request may drop, because it may not find this one's checkpoint. */
  readonly excerpts: "none" | "temporary" | "stored";
  readonly indexesFolds: boolean;
}

interface FeatureInputs
  extends Pick<CompactorConfig, "policy" | "hasDefaultStore">,
    Pick<PlanOptions, "bypassReason" | "forcedTrigger"> {
  readonly fresh: boolean | undefined;
  /** Present for a call of `compact`. */
  readonly manual?: object | undefined;
  readonly isPreview?: boolean | undefined;
  /** Present for a retry. */
  readonly state?: ConversationState;
}

export function selectFeatures(inputs: FeatureInputs, state: ConversationState): RequestFeatures {
  const { policy, hasDefaultStore, bypassReason, fresh, forcedTrigger, isPreview } = inputs;
  const waitsForSummary = inputs.manual !== undefined || (policy.waitForSummary ?? false);
  const isRetry = inputs.state !== undefined;
  // The default store may not outlive the request, until a second request of the conversation shows that it does.
  const mayLoseStore = hasDefaultStore && !state.isStored;
  const hasStableState = !(mayLoseStore && !state.clientHistory.wasCached) && !state.isUnstable;
  // A preset reproduces another system, which retrieves nothing.
  const isRetrievalEnabled = (policy.retrievalTokens ?? (policy.preset ? 0 : 1)) > 0 && !bypassReason;
  const retrieves = isRetrievalEnabled && !isRetry && !inputs.manual;
  return {
    waitsForSummary,
    summarizesInBackground: hasStableState && !waitsForSummary && !bypassReason && !isPreview,
    replaysFolds:
      !hasStableState &&
      !(waitsForSummary || forcedTrigger || fresh || isRetry || state.isReplaced) &&
      canReplay(policy),
    excerpts: !retrieves ? "none" : mayLoseStore || state.isUnstable ? "temporary" : "stored",
    indexesFolds: isRetrievalEnabled && hasStableState && !fresh && !isPreview,
  };
}
