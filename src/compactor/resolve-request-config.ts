import type { ParseOptions } from "../history/parsed-message.ts";
import type { EditOptions } from "../planner/checkpoint-draft.ts";
import type { PlanOptions } from "../planner/plan-compaction.ts";
import type { Policy } from "../policy/resolve-policy.ts";
import { type ResolvedWindow, resolveWindow } from "../policy/token-limits.ts";
import { createTokenCounter } from "../providers/catalogue/create-token-counter.ts";
import { getPriorTokenScale } from "../providers/catalogue/token-scale.ts";
import { detectFormat } from "../providers/detect-format.ts";
import type { RequestFields } from "../providers/format.ts";
import { computeRequestKeys, type RequestKeys } from "../repository/keys.ts";
import type { CompactOptions, CompactorOptions } from "./compactor.ts";

/** Approximately the 95th percentile of the estimator's error on one message. */
const ESTIMATOR_ERROR_MARGIN = 0.12;

/** The validated options of a compactor. */
export interface CompactorConfig extends Pick<CompactorOptions, "countTokens" | "isPinned" | "isDroppable"> {
  readonly policy: Policy;
  readonly serializedPolicy: string;
  readonly serializedLegacyPolicy: string;
  /** The default store is in memory, and may not outlive a request. */
  readonly hasDefaultStore: boolean;
}

/** The values that follow from a request's format, model and options, before any message is parsed. */
export interface RequestConfig
  extends ParseOptions,
    Omit<EditOptions, "idSeed" | "resultCache">,
    RequestKeys,
    ResolvedWindow,
    Pick<PlanOptions, "bypassReason" | "bestEffort"> {
  readonly fields: RequestFields;
  readonly model: string | undefined;
  readonly policy: Policy;
  readonly replyTokens: number | undefined;
  readonly isScopeImplicit: boolean | undefined;
  readonly isResultHidden: boolean | undefined;
  readonly errorMargin: number;
  readonly priorScale: number;
}

export function resolveRequestConfig(
  request: unknown,
  options: CompactOptions,
  compactorConfig: CompactorConfig,
): RequestConfig {
  const { policy, countTokens, isPinned, isDroppable } = compactorConfig;
  options.signal?.throwIfAborted();
  const { scope, baseUrl } = options;
  const format = detectFormat(request, options.format);
  const fields = format.getRequestFields(request);
  const serverWindow = fields.window ?? options.window;
  const model = fields.model ?? options.model;
  return {
    ...computeRequestKeys({ ...compactorConfig, scope, formatName: format.name, model, baseUrl, serverWindow }),
    format,
    fields,
    model,
    policy,
    isPinned,
    isDroppable,
    constraints: format.getConstraints(request, model, baseUrl),
    tokenCounter: createTokenCounter({ model, countTokens }),
    bestEffort: options.bestEffort,
    isScopeImplicit: options.isScopeImplicit,
    isResultHidden: options.isResultHidden,
    ...resolveWindow(policy, { model, baseUrl, serverWindow }),
    replyTokens: fields.replyTokens,
    errorMargin: countTokens ? 0 : ESTIMATOR_ERROR_MARGIN,
    priorScale: getPriorTokenScale(model),
    bypassReason: fields.isServerHeld ? "server-held" : policy.enabled === false ? "disabled" : undefined,
  };
}
