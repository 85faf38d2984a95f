export type { ManifestRow, RequestManifest } from "./checkpoint/manifest.ts";
export type { CompactOptions, Compactor, CompactorOptions, PrepareOptions, Result } from "./compactor/compactor.ts";
export { createCompactor } from "./compactor/create-compactor.ts";
export { createResponseHook, type ResponseHookOptions } from "./compactor/create-response-hook.ts";
export type { CallEvent, CompactorEvent, EventContext, Subscriber } from "./compactor/events.ts";
export { recallOriginal } from "./compactor/recall-original.ts";
export type { Report } from "./compactor/report.ts";
export type { MessagePredicate } from "./history/parsed-message.ts";
export type { Message, Part, Role, Usage } from "./messages/message.ts";
export { isRecallTool } from "./messages/recall-tool-name.ts";
export { sumUsage } from "./messages/sum-usage.ts";
export type { PolicyOptions } from "./policy/options-schema.ts";
export { presets } from "./policy/presets.ts";
export {
  evict,
  keepRecentCut,
  max,
  min,
  type Range,
  retain,
  type Strategy,
  type StrategyMessage,
} from "./policy/strategies.ts";
export { ceilingFor, clampTrigger, findFiredTrigger, shouldCompact, type Trigger } from "./policy/triggers.ts";
export { anthropicSummarizer } from "./providers/anthropic/summarizer.ts";
export { findCatalogueEntry, windowFor } from "./providers/catalogue/catalogue.ts";
export { classifyFailure } from "./providers/classify-failure.ts";
export type { Failure } from "./providers/failure.ts";
export type { FormatName, Problem } from "./providers/format.ts";
export type { EmbedTexts } from "./providers/http/create-configured-embedder.ts";
export type { EndpointOptions } from "./providers/http/summary-endpoint.ts";
export { openAiSummarizer } from "./providers/openai-chat/summarizer.ts";
export type { DefaultSummarizer, Summarize, SummaryReply, SummaryRequest } from "./providers/summarizer.ts";
export { type ValidateOptions, validate } from "./providers/validate.ts";
export type { ExportedConversation, ExportedMessage, ExportOptions } from "./repository/export-conversation.ts";
export {
  copyConversations,
  type DeleteScopeOptions,
  deleteScope,
  exportScope,
  listScope,
  type UnattributedData,
} from "./repository/tenants.ts";
export type { RecallQuery } from "./retrieval/recall-query.ts";
export { RECALL_TOOL, recallTool } from "./retrieval/recall-tool.ts";
export { createMemoryStore } from "./stores/memory.ts";
export type { PutOptions, Store, StoredConversation, StoredRecord, StoreLimits } from "./stores/store.ts";
export { capSummary } from "./summary/cap-summary.ts";
export type { SummaryOutcome } from "./summary/summary-service.ts";
export { estimateTokens } from "./tokens/estimate-tokens.ts";
export {
  CannotFitError,
  FoldbackError,
  InputError,
  OptionsError,
  type RequiredTokenBreakdown,
  StoreError,
} from "./util/errors.ts";
