export { isRecallTool } from "../../messages/recall-tool-name.ts";
export { type RecoveryOptions, type RecoveryResult, sendWithRecovery } from "../../model-call/send-with-recovery.ts";
export { recallTool } from "../../retrieval/recall-tool.ts";
export { type CompactingFetch, createFetch, type FetchOptions } from "./create-fetch.ts";
